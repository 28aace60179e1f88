"""Find the field of view: the lit, convex part of a fundus photograph or of an endoscopy processor's screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import cv2
import numpy as np

from lumenseg.framing.rim import fit_rim

_SMALLEST_FIELD = 0.04  # of the picture's area; anything smaller is a label or a thumbnail
_DARK = 45
_PAGE_SHARE = 0.4  # of the picture's edge
_SPECK = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Framing:
    """How one kind of picture's field of view is found, and brought to a model's working square.

    Attributes:
        thumbnail_side: the search runs on a copy with this longer side.
        steps: how far a lit pixel is from the surround's level towards the bright parts', in 0..1. The first is used
            unless only a later one shows a round rim.
        round_rim: the field is a red ellipse, and whatever sticks out of that is no part of it.
        panels: the screen may hold flat blue or green panels, such as a scope guide.
        stretch: the field is stretched to fill the working square, in place of keeping its proportions.
    """

    thumbnail_side: int
    steps: tuple[float, ...]
    round_rim: bool
    panels: bool
    stretch: bool


@dataclass(frozen=True, eq=False)
class Field:
    """Where the anatomy lies in a picture.

    Attributes:
        shape: the picture's height and width.
        outline: a convex polygon, float32, corners × (x, y). Pixel centres lie on whole numbers.
        found: False when nothing was lit; the outline is then the whole picture.
    """

    shape: tuple[int, int]
    outline: np.ndarray
    found: bool = True

    @classmethod
    def whole(cls, shape: tuple[int, ...], *, found: bool = True) -> Self:
        right, bottom = shape[1] - 1, shape[0] - 1
        return cls((shape[0], shape[1]), np.array([[0, 0], [right, 0], [right, bottom], [0, bottom]], "f4"), found)

    @classmethod
    def from_mask(cls, mask: np.ndarray) -> Self:
        """The convex hull of a bool mask, height × width."""
        contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not contours:
            return cls.whole(mask.shape, found=False)
        return cls((mask.shape[0], mask.shape[1]), cv2.convexHull(np.concatenate(contours))[:, 0].astype("f4"))

    @cached_property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, the last two exclusive."""
        left, top, width, height = cv2.boundingRect(np.rint(self.outline).astype(np.int32))
        return max(left, 0), max(top, 0), min(left + width, self.shape[1]), min(top + height, self.shape[0])

    @property
    def diameter(self) -> float:
        """The box's longer side in pixels: cameras cut a round field at its top and bottom."""
        left, top, right, bottom = self.box
        return float(max(right - left, bottom - top))

    @property
    def bordered(self) -> bool:
        """Whether any surround was seen, as opposed to a picture that is cropped inside the field."""
        return cv2.contourArea(self.outline) < 0.99 * (self.shape[0] - 1) * (self.shape[1] - 1)

    def resized(self, shape: tuple[int, ...]) -> Field:
        """The same field in a copy of the picture that has this height and width."""
        if shape[:2] == self.shape:
            return self
        scale = np.divide(shape[1::-1], self.shape[::-1], dtype="f4")
        return Field((shape[0], shape[1]), (self.outline + 0.5) * scale - 0.5, self.found)

    def mask(self) -> np.ndarray:
        """Bool, height × width: true inside the field."""
        canvas = np.zeros(self.shape, np.uint8)
        cv2.fillConvexPoly(canvas, np.rint(self.outline).astype(np.int32), (1,))
        return canvas.view(bool)


def find_field(rgb: np.ndarray, framing: Framing, shape: tuple[int, int] | None = None) -> Field:
    """Find the field of view in an RGB uint8 picture, height × width × 3.

    If `rgb` is a reduced copy, give the original's `shape` to get the field there.
    """
    height, width = shape = shape or rgb.shape[:2]
    thumbnail = make_thumbnail(rgb, framing)
    size = thumbnail.shape[1::-1]
    contour = _largest_region(thumbnail, framing, framing.steps[0])
    if contour is None:
        return Field.whole(shape, found=False)
    if framing.round_rim:
        contour = _round_field(thumbnail, framing, contour)
    hull = cv2.convexHull(contour)[:, 0].astype("f4")
    if cv2.contourArea(hull) < _SMALLEST_FIELD * size[0] * size[1]:
        return Field.whole(shape, found=False)

    last = np.array([width - 1, height - 1], "f4")
    outline = (hull + 0.5) * (last + 1) / size - 0.5
    outline = np.where(hull == 0, 0, np.where(hull == np.subtract(size, 1), last, outline))  # edge stays edge
    return Field((height, width), outline.astype("f4"))


def make_thumbnail(rgb: np.ndarray, framing: Framing) -> np.ndarray:
    """The small copy of a picture on which its field of view is searched."""
    height, width = rgb.shape[:2]
    scale = min(1.0, framing.thumbnail_side / max(height, width))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR if framing.round_rim else cv2.INTER_NEAREST_EXACT)


def lit_regions(thumbnail: np.ndarray, framing: Framing, step: float) -> Sequence[np.ndarray]:
    """The outer contour of each lit region, pixel by pixel, at one of `Framing.steps`."""
    lit = cv2.morphologyEx(_lit(thumbnail, framing, step), cv2.MORPH_OPEN, _SPECK)  # drops text, and thin bridges to it
    return cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]


def _largest_region(thumbnail: np.ndarray, framing: Framing, step: float) -> np.ndarray | None:
    return max(lit_regions(thumbnail, framing, step), key=cv2.contourArea, default=None)


def _round_field(thumbnail: np.ndarray, framing: Framing, dimmest: np.ndarray) -> np.ndarray:
    """The contour at the lowest step that shows a round rim, less what sticks out of that rim; else `dimmest`."""
    shape = thumbnail.shape[:2]
    brighter = (_largest_region(thumbnail, framing, step) for step in framing.steps[1:])
    for contour in chain([dimmest], brighter):
        if contour is None:
            break
        points = contour[:, 0]
        if rim := fit_rim(points[((points > 0) & (points < np.subtract(shape[::-1], 1))).all(1)].astype("f4")):
            region, disc = np.zeros((2, *shape), np.uint8)
            cv2.fillPoly(region, [contour], (1,))
            cv2.ellipse(disc, (rim[0], (rim[1][0] + 1, rim[1][1] + 1), rim[2]), (1,), cv2.FILLED)
            if cv2.countNonZero(kept := region & disc) > 0.7 * cv2.contourArea(dimmest):
                return np.concatenate(cv2.findContours(kept, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    return dimmest


def _lit(thumbnail: np.ndarray, framing: Framing, step: float) -> np.ndarray:
    """Uint8 0/255: the pixels that are neither the surround nor a scope-guide panel."""
    red, green, blue = cv2.split(thumbnail)
    brightness = cv2.max(cv2.max(red, green), blue)
    if framing.round_rim and cv2.mean(red)[0] > 0.7 * cv2.mean(brightness)[0]:
        brightness = red  # glare in the surround is green or blue

    # The surround is whatever level the frame's darker corners have, if they are dark beside the rest.
    corners = np.s_[[1, 1, -2, -2], [1, -2, 1, -2]] if min(red.shape) > 2 else np.s_[[0] * 4, [0] * 4]
    counts = np.cumsum(cv2.calcHist([brightness], [0], None, [256], [0, 256]))
    bright = float(np.searchsorted(counts, 0.9 * counts[-1]))
    darkest, _, third, _ = sorted(brightness[corners].tolist())
    surround = next(level for level in (third, darkest, 0) if level <= min(_DARK, 0.5 * bright))
    lit = cv2.inRange(brightness, surround + max(4, step * (bright - surround)), 255)

    # A page or a program's window is light instead, but of one colour, and not the colour of tissue.
    for colour in {tuple(colour) for colour in thumbnail[corners].tolist()}:
        if max(colour) > _DARK and colour[0] - colour[2] < 30:
            edge = np.concatenate([thumbnail[[0, -1]].reshape(-1, 3), thumbnail[:, [0, -1]].reshape(-1, 3)])
            if (abs(edge - np.array(colour)).max(1) <= 2).mean() > _PAGE_SHARE:
                lit = cv2.subtract(lit, cv2.inRange(thumbnail, np.subtract(colour, 15.0), np.add(colour, 15.0)))

    if framing.panels:
        # A panel is bluer or greener than it is red, as dye can be, but it is also perfectly flat.
        cold = cv2.inRange(cv2.subtract(brightness, red), 40, 255)
        flat = cv2.inRange(cv2.morphologyEx(brightness, cv2.MORPH_GRADIENT, _SPECK[:3, :3]), 0, 4)
        if cv2.countNonZero(cv2.min(cold, flat)) > 0.2 * cv2.countNonZero(cold):
            lit = cv2.subtract(lit, cold)
    return lit
