"""Random lines of print, as stencils that can be inked onto any picture."""

import string
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont
from PIL.ImageFont import Layout

# Parts of file names. The first five families are kept for benchmarks/privacy.py, and the rest hold no letters.
_LEFT_OUT = ("opensans", "caladea", "cantarell", "hack", "inconsolata", "d050", "symbol", "math", "_", "fallback")
_EAST_ASIAN = ("wqy", "vlgothic", "nanum")
_SIZES = (7, 64)  # of the font, in pixels
_ALPHABETS = (
    "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЮЯ",
    "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ",
    "ابتجحدرسشصطعفقكلمنهوي",
    "אבגדהוזחטיכלמנסעפצקרשת",
)


@dataclass(frozen=True)
class Stencil:
    """Uint8 H × W × 3: the opacity of the letters, that of their outline or shadow, and 255 in the box of each line.

    `light` print is inked white or light grey.
    """

    layers: np.ndarray
    size: int
    light: bool


def find_fonts(folder: Path) -> list[list[Path]]:
    """The font files below `folder`, grouped by their own folder so that a family of many styles counts once."""
    families: dict[Path, list[Path]] = {}
    for path in sorted(folder.rglob("*.[ot]t[fc]")):
        if not any(part in path.name.lower() for part in _LEFT_OUT):
            families.setdefault(path.parent, []).append(path)
    return [fonts for fonts in families.values() for _ in range(1 + len(fonts) // 8)]


def random_stencil(rng: Generator, families: list[list[Path]]) -> Stencil:
    family = families[rng.integers(len(families))]
    font = family[rng.integers(len(family))]
    if from_processor := rng.random() < 0.25:
        size = int(rng.integers(9, 22))
        letters = _processor_letters(rng, font, size)
    else:
        size = round(_SIZES[0] * (_SIZES[1] / _SIZES[0]) ** rng.random() ** 1.35)
        letters = _letters(rng, font, size)
    if not letters.any():
        return random_stencil(rng, families)
    if rng.random() < 0.25:  # video's pixels need not be square
        letters = cv2.resize(letters, None, fx=rng.uniform(0.65, 1.4), fy=1)
    left, top, width, height = cv2.boundingRect(letters)
    reach = 1 + int(rng.integers(0, 1 + size // 14))
    letters = np.pad(letters[top : top + height, left : left + width], reach + 2)
    if size > 14 and rng.random() < 0.1:
        letters = cv2.dilate(letters, np.ones((2 + size // 30,) * 2, np.uint8))
    edge = np.zeros_like(letters)
    if (style := rng.random() * (3 if from_processor else 1)) < 0.16:
        edge = cv2.dilate(letters, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2))
    elif style < 0.22:
        edge = np.roll(letters, (reach, reach), (0, 1))
    return Stencil(np.dstack([letters, edge, _line_boxes(letters | edge)]), size, from_processor and rng.random() < 0.8)


def _line_boxes(inked: np.ndarray) -> np.ndarray:
    boxes = np.zeros_like(inked)
    for top, bottom in np.flatnonzero(np.diff(inked.any(1), prepend=False, append=False)).reshape(-1, 2):
        left, _, width, _ = cv2.boundingRect(inked[top:bottom])
        boxes[top:bottom, left : left + width] = 255
    return boxes


def _letters(rng: Generator, path: Path, size: int) -> np.ndarray:
    """Uint8 opacity of a few lines: in the font at `path` or, now and then, in Pillow's or OpenCV's own."""
    kind, lines = rng.random(), int(rng.choice([1, 2, 3], p=[0.8, 0.12, 0.08]))
    longest = max(4, 200 // size)
    if kind < 0.06:
        canvas = np.zeros((3 * size, 2 * size * longest), np.uint8)
        smooth = cv2.LINE_AA if rng.random() < 0.6 else cv2.LINE_8
        face, weight = int(rng.integers(5)), 1 + int(rng.integers(1 + size // 14))
        cv2.putText(canvas, _text(rng, "")[:longest], (2, 2 * size), face, max(size, 9) / 27, (255,), weight, smooth)
        return canvas
    font = ImageFont.load_default(size) if kind < 0.12 else ImageFont.truetype(path, size, layout_engine=Layout.BASIC)
    text = "\n".join(_text(rng, str(path) if kind >= 0.12 else "")[:longest] for _ in range(lines))
    if rng.random() < 0.06:
        text = " ".join(text)
    picture = Image.new("L", (size * (len(text) // lines + 4), size * (2 * lines + 1)))
    draw = ImageDraw.Draw(picture)
    draw.fontmode = "1" if size > 8 and rng.random() < 0.15 else "L"
    draw.text((size // 2, size // 2), text, 255, font, spacing=rng.uniform(0.1, 0.5) * size)
    return np.asarray(picture)


def _processor_letters(rng: Generator, path: Path, size: int) -> np.ndarray:
    """As an endoscopy processor writes: evenly spaced, and reduced by dropping rows, which breaks level strokes."""
    drawn = round(size * rng.uniform(1.3, 2.4))
    font, lines = ImageFont.truetype(path, drawn, layout_engine=Layout.BASIC), int(rng.integers(1, 4))
    pitch, leading = drawn * rng.uniform(0.6, 0.95), drawn * rng.uniform(1.1, 1.7)
    picture = Image.new("L", (round(pitch * 14), round(leading * (lines + 1))))
    draw = ImageDraw.Draw(picture)
    for line in range(lines):
        for place, character in enumerate(_text(rng, str(path))[:12]):
            draw.text((round(pitch * (place + 1)), round(leading * (line + 1))), character, 255, font, "ms")
    scale = size / drawn
    thickened = cv2.dilate(np.asarray(picture), np.ones((1, rng.integers(1, 4)), np.uint8))
    rows = cv2.resize(thickened, None, fx=1, fy=scale, interpolation=cv2.INTER_NEAREST)
    narrowed = cv2.resize(rows, None, fx=scale * rng.uniform(0.7, 1.1), fy=1, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(narrowed, alpha=rng.uniform(1, 2))


def _text(rng: Generator, font: str) -> str:
    """Initials, names, dates and record numbers, of at least two characters."""

    def some(characters: str, fewest: int, most: int) -> str:
        return "".join(characters[i] for i in rng.integers(len(characters), size=rng.integers(fewest, most + 1)))

    def name() -> str:
        return some(string.ascii_uppercase, 1, 1) + some(string.ascii_lowercase + "aaeeiioonrsl", 1, 8)

    if any(part in font for part in _EAST_ASIAN) and rng.random() < 0.5:
        first, last = (0xAC00, 0xD7A3) if "nanum" in font else (0x4E00, 0x9FA5) if "wqy" in font else (0x3041, 0x30F6)
        return "".join(map(chr, rng.integers(first, last, rng.integers(2, 6))))
    if "DejaVuSans." in font or ("Free" in font and rng.random() < 0.3):
        word = some(_ALPHABETS[rng.integers(4 if "DejaVu" in font else 2)], 3, 9)
        return word.title() if rng.random() < 0.5 else word
    kind = rng.random()
    if kind < 0.15:
        initials = some(string.ascii_uppercase, 2, 3)
        return initials if rng.random() < 0.6 else ".".join(initials) + "."
    if kind < 0.3:
        return some("-/.:", 1, 1).join(some(string.digits, 2, most) for most in rng.permutation([2, 2, 4]))
    if kind < 0.4:
        return some(string.ascii_uppercase, 0, 3) + some(" :#-", 0, 1) + some(string.digits, 3, 9)
    words = str(rng.choice([" ", " ", ", ", "^"])).join(name() for _ in range(rng.integers(1, 4)))
    return words.upper() if rng.random() < 0.45 else words
