"""Training tiles: a view of tissue, print drawn on it, and the damage that files and video do to both."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from experiments.print_detector.stencils import Stencil
from experiments.print_detector.tissue import Tissue
from lumenseg.inference.print_detector import CELL
from lumenseg.training.augment import random_look
from lumenseg.training.recipe import Augment

SIDE = 192

_CAMERAS = Augment(contrast=0.35, colour=0.3, grey=0.06)
_LUMA = np.array([0.299, 0.587, 0.114])
_USUAL_INKS = np.array(
    [(255, 255, 255)] * 4
    + [(0, 0, 0)] * 2
    + [(255, 0, 0)] * 2
    + [(255, 255, 0), (0, 255, 0), (0, 255, 255), (0, 0, 255), (255, 128, 0), (200, 200, 200), (128, 128, 128)]
)
_FAINTEST = 13  # the contrast of print that can still be read, in grey levels


@dataclass(frozen=True)
class View:
    """A square of a picture: its centre (x, y), and how much it is enlarged."""

    tissue: Tissue
    centre: np.ndarray
    zoom: float


def random_view(tissue: Tissue, rng: Generator) -> View:
    """Reduced views stand for the search at a quarter of the size, and enlarged ones for HD video."""
    left, top, width, height = cv2.boundingRect(tissue.unlettered)
    zoom = rng.choice([1, rng.uniform(0.2, 0.5), rng.uniform(0.5, 1), rng.uniform(1, 2.3)], p=[0.42, 0.18, 0.13, 0.27])
    slack = np.maximum(np.array([width, height]) - 0.8 * SIDE / zoom, 0)
    return View(tissue, (left + width / 2, top + height / 2) + slack * rng.uniform(-0.5, 0.5, 2), float(zoom))


def draw_tile(view: View, stencils: list[Stencil], rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """RGB uint8 with `stencils` inked on it; each cell's weight as print; and whether it is surely background.

    Cells that border on print, and those where the photograph may have print of its own, are neither.
    """
    rgb, unlettered = _cut(view, rng)
    if rng.random() < 0.5:
        rgb = random_look(rgb, unlettered, rng, _CAMERAS)
    if rng.random() < 0.12:
        _add_panel(rgb, rng)
    weights, near = np.zeros((SIDE // CELL,) * 2, np.float32), _cells(unlettered * 255) < 255
    for stencil in stencils:
        letters, edge, box = cv2.split(_placed(stencil, rng))
        share = _cells(box)
        if not letters.any() or (weights[share > 0] > 0).any():
            continue
        before = rgb.copy()
        visible = _ink(rgb, letters, edge, box, stencil, rng)
        near |= share > 0
        # A piece that the tile's edge has cut off may no longer look like print.
        whole = cv2.countNonZero(box) > min(0.9 * cv2.countNonZero(stencil.layers[..., 2]), 1.2 * stencil.size**2)
        # Nor does the part of a line that runs over ground of its own colour.
        changed = _cells(cv2.bitwise_not(cv2.inRange(cv2.absdiff(rgb, before), (0, 0, 0), (_FAINTEST,) * 3)))
        changed = cv2.dilate(changed, np.ones((3 + 2 * (stencil.size // 32),) * 2, np.uint8))
        if visible and whole and (cells := (share > 40) & (changed > 10)).any():
            weights[cells] = cells.sum() ** -0.75  # so that initials count nearly as much as a long line
    background = cv2.dilate(near.view(np.uint8), np.ones((3, 3), np.uint8)) == 0
    return _damaged(rgb, rng), weights, background


def _cells(values: np.ndarray) -> np.ndarray:
    """The mean of each cell. Three halvings are far quicker than one reduction by eight."""
    while len(values) > SIDE // CELL:
        values = cv2.resize(values, None, fx=0.5, fy=0.5)
    return values


def _cut(view: View, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The view's pixels and its unlettered part, turned by right angles and mirrored at random."""
    span = round(SIDE / view.zoom)
    left, top = (view.centre - span / 2 + rng.uniform(-12, 12, 2) / view.zoom).astype(int).tolist()
    turned, flip = rng.random() < 0.5, int(rng.integers(-1, 3))
    cuts = []
    for values, outside in ((view.tissue.rgb, 0), (view.tissue.unlettered, 1)):
        part = values[max(top, 0) : max(top + span, 1), max(left, 0) : max(left + span, 1)]
        above, before = max(-top, 0), max(-left, 0)
        below, after = max(span - above - part.shape[0], 0), max(span - before - part.shape[1], 0)
        part = cv2.copyMakeBorder(part, above, below, before, after, cv2.BORDER_CONSTANT, value=(outside,))
        if view.zoom < 0.5:
            part = cv2.resize(part, (2 * SIDE, 2 * SIDE))
        part = cv2.resize(part, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC if view.zoom > 1 and not outside else 1)
        part = cv2.transpose(part) if turned else part
        cuts.append(cv2.flip(part, flip) if flip < 2 else part)
    return cuts[0], cuts[1]


def _add_panel(rgb: np.ndarray, rng: Generator) -> None:
    """A blank box, a frame or a rule: straight edges alone are not print."""
    first, last = rng.integers(-SIDE // 2, SIDE * 3 // 2, (2, 2)).tolist()
    colour = [0, 0, 0] if rng.random() < 0.6 else rng.integers(0, 256, 3).tolist()
    cv2.rectangle(rgb, first, last, colour, cv2.FILLED if rng.random() < 0.8 else int(rng.integers(1, 4)))


def _placed(stencil: Stencil, rng: Generator) -> np.ndarray:
    """The stencil's layers somewhere on a tile, in any direction. Upright and sideways print stays crisp."""
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.3 else np.pi / 2 * rng.choice(4, p=[0.5, 0.2, 0.1, 0.2])
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear[:, 0] *= -1 if rng.random() < 0.15 else 1
    shift = rng.uniform(8, SIDE - 8, 2) - linear @ np.divide(stencil.layers.shape[1::-1], 2)
    return cv2.warpAffine(stencil.layers, np.column_stack([linear, shift.round()]), (SIDE, SIDE))


def _ink(
    rgb: np.ndarray, letters: np.ndarray, edge: np.ndarray, box: np.ndarray, stencil: Stencil, rng: Generator
) -> bool:
    """Draw into `rgb`, and say whether the result can be read."""
    if rng.random() < 0.1:
        label = cv2.dilate(box, np.ones((int(rng.integers(3, 14)),) * 2, np.uint8))
        _blend(rgb, label, _random_ink(rng, np.array(cv2.mean(rgb, box)[:3])), float(rng.choice([1, 1, 0.5])))
    ground = np.array(cv2.mean(rgb, letters)[:3])
    opacity = rng.uniform(0.35, 1) if rng.random() < 0.12 else 1
    strength = opacity * min(1, cv2.mean(letters, letters)[0] / 170)  # thin strokes never reach their ink's colour
    for _ in range(4):
        ink = np.full(3, rng.integers(200, 256)) if stencil.light else _random_ink(rng, ground)
        if visible := strength * _contrast(ink, ground) > _FAINTEST * (1.4 if stencil.size < 12 else 1):
            break
    if edge.any():
        _blend(rgb, edge, np.full(3, 0 if ink @ _LUMA > 90 else 255) if rng.random() < 0.8 else 255 - ink, opacity)
    _blend(rgb, letters, ink, opacity)
    return bool(visible)


def _random_ink(rng: Generator, ground: np.ndarray) -> np.ndarray:
    """A usual colour, any colour, or one near the tissue's own."""
    if (kind := rng.random()) < 0.5:
        return _USUAL_INKS[rng.integers(len(_USUAL_INKS))]
    if kind < 0.72:
        return rng.integers(0, 256, 3)
    return np.clip(ground * np.exp(rng.uniform(-0.9, 0.6)) + rng.normal(0, 18, 3), 0, 255)


def _contrast(ink: np.ndarray, ground: np.ndarray) -> float:
    """In grey levels. A difference of hue alone counts for less, since the eye and JPEG both blur it."""
    return float(max(abs((ink - ground) @ _LUMA), abs(ink - ground).max() / 3.5))


def _blend(rgb: np.ndarray, stencil: np.ndarray, colour: np.ndarray, opacity: float) -> None:
    left, top, width, height = cv2.boundingRect(stencil)
    if width:
        part = np.s_[top : top + height, left : left + width]
        weight, flat = stencil[part] * np.float32(opacity / 255), np.zeros((height, width, 3), np.uint8)
        rgb[part] = cv2.blendLinear(cv2.add(flat, (*map(float, colour), 0)), rgb[part], weight, 1 - weight)


def _damaged(rgb: np.ndarray, rng: Generator) -> np.ndarray:
    if (kind := rng.random()) < 0.2:
        rgb = cv2.GaussianBlur(rgb, (5, 5), rng.uniform(0.3, 0.8))
    elif kind < 0.35:  # processors sharpen
        amount = rng.uniform(0.3, 1.5)
        rgb = cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (5, 5), 1.1), -amount, 0)
    if rng.random() < 0.15:  # analogue video smears colour along its lines
        luma, *chroma = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
        reach = rng.permutation([1, int(rng.integers(3, 8))]).tolist()
        rgb = cv2.cvtColor(cv2.merge([luma, *(cv2.blur(plane, reach) for plane in chroma)]), cv2.COLOR_YCrCb2RGB)
    if rng.random() < 0.12:
        amount = rng.uniform(0.01, 0.07)
        rgb = cv2.addWeighted(rgb, 1, rng.integers(0, 256, rgb.shape, np.uint8), amount, -127.5 * amount)
    if rng.random() < 0.6:
        shift = rng.integers(0, 8, 2).tolist()  # so that JPEG's blocks do not line up with the cells
        padded = cv2.copyMakeBorder(rgb[..., ::-1], shift[0], 0, shift[1], 0, cv2.BORDER_REPLICATE)
        coded = cv2.imencode(".jpg", padded, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 96))])[1]
        rgb = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR_RGB))[shift[0] :, shift[1] :]
    return rgb
