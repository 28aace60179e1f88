"""Masks drawn on pictures. Only the field of view is shown, so that names in the border do not travel."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from lumenseg.media.pictures.masks import to_grey

Colour = tuple[int, int, int]

# RGB. These stand out from red tissue, and from each other, under the common kinds of colour blindness.
MARK = (0, 229, 255)
CLASS_COLOURS = ((255, 214, 0), (0, 80, 255), (255, 255, 255), (0, 158, 115), (204, 121, 167))
HIT = (255, 255, 255)
FALSE = (230, 159, 0)
MISSED = (0, 114, 255)

_FILL_OPACITY = 0.75
_OUTLINED_FILL_OPACITY = 0.15
_BAND = 64  # rows that are tinted at a time, so that they stay in the cache


class Layer(NamedTuple):
    """A bool mask to draw, of any size. `outline` draws each region's edge around a faint fill, to leave it visible."""

    mask: np.ndarray
    colour: Colour = MARK
    outline: bool = False


class Circle(NamedTuple):
    """In pixels."""

    x: float
    y: float
    radius: float


def shown_picture(rgb: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A copy of `rgb` (uint8 H × W × 3), black outside the field of view `inside` (bool H × W)."""
    return cv2.copyTo(rgb, inside.view(np.uint8))


def draw_layers(rgb: np.ndarray, layers: Iterable[Layer], circles: Iterable[Circle], inside: np.ndarray) -> np.ndarray:
    """A copy of `rgb` (uint8 H × W × 3) with the layers and then the circles on it, black outside `inside` (bool)."""
    drawn, side = rgb.copy(), max(rgb.shape[:2])
    for mask, colour, outline in layers:
        cover = shrink(to_grey(mask), side)
        left, top, width, height = cv2.boundingRect(cover)
        if not width:
            continue
        opacity = _OUTLINED_FILL_OPACITY if outline else _FILL_OPACITY
        tint = np.column_stack([np.eye(3) * (1 - opacity), np.multiply(colour, opacity)])
        for row in range(top, top + height, _BAND):
            band = np.s_[row : row + _BAND, left : left + width]
            _tint(drawn[band], cover[band], tint)
        if outline:
            marked = (cover[top : top + height, left : left + width] > 127).view(np.uint8)
            contours, _ = cv2.findContours(marked, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
            cv2.drawContours(drawn, contours, -1, colour, max(2, round(side / 400)), cv2.LINE_AA)
    for x, y, radius in circles:
        cv2.circle(drawn, (round(x), round(y)), round(radius), HIT, max(1, round(side / 800)), cv2.LINE_AA)
    return shown_picture(drawn, inside)


def _tint(rgb: np.ndarray, cover: np.ndarray, matrix: np.ndarray) -> None:
    """Apply a 3 × 4 colour matrix to `rgb` in place: wholly where `cover` is 255, and partly where it is less."""
    tinted = cv2.transform(rgb, matrix)
    if len(partly := np.flatnonzero(cover - np.uint8(1) < 254)):  # the edges of a mask that was reduced
        at = np.divmod(partly, cover.shape[1])
        share = cover[at][:, None] / np.float32(255)
        tinted[at] = cv2.blendLinear(tinted[at][:, None], rgb[at][:, None], share, 1 - share)[:, 0]
    cv2.copyTo(tinted, cover, rgb)


def shrink(values: np.ndarray, max_side: int | None) -> np.ndarray:
    """Reduce uint8 H × W or H × W × 3 by averaging until no side exceeds `max_side`. Never enlarges."""
    if max_side is None or max(values.shape[:2]) <= max_side:
        return values
    return resize(values, shrunk_size(values.shape, max_side))


def shrunk_size(shape: tuple[int, ...], max_side: int) -> tuple[int, int]:
    """The width and height of a picture of this shape, once its longer side is `max_side`."""
    scale = max_side / max(shape[:2])
    return max(1, round(shape[1] * scale)), max(1, round(shape[0] * scale))


def resize(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Uint8 H × W (× 3) at this width and height, averaged where it is reduced. `values` itself if it has that size."""
    # Halving has a vectorised path, and what is left after it is too little for linear interpolation to alias.
    while values.shape[1] >= 2 * size[0] and values.shape[0] >= 2 * size[1]:
        values = cv2.resize(values, (values.shape[1] // 2, values.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return values if values.shape[1::-1] == size else cv2.resize(values, size, interpolation=cv2.INTER_LINEAR)


def encode_jpeg(rgb: np.ndarray, quality: int = 88, *, full_colour: bool = True) -> bytes:
    """RGB uint8 H × W × 3 → a JPEG with no metadata. Thin coloured marks need `full_colour` resolution."""
    subsampling = "444" if full_colour else "420"
    return simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), quality, colorsubsampling=subsampling, fastdct=True)
