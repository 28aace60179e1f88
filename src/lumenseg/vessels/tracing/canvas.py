"""Bring a mask to the working scale, at which every field of view is `WORKING_DIAMETER` pixels wide.

Shapes are measured there, so that a camera's resolution does not decide what is a spur, a bend or a box.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from lumenseg.framing.field import Field

WORKING_DIAMETER = 1024
_LARGEST_PINHOLE = 40  # working pixels of area
_SOFTNESS = 1.0  # a Gaussian's σ, in working pixels
_RAYS_AT_ONCE = 2000  # stays in the cache, and under OpenCV's limit on rows
_CUT = 64  # of 255
_DIAGONAL_CUT = 100  # the highest at which a one-pixel vessel holds together across a diagonal step


@dataclass(frozen=True, eq=False)
class Canvas:
    """A mask, cut to the box of its field of view.

    Attributes:
        source: uint8 0/255, the box's height × width in the input's own pixels.
        working: bool, the same at the working scale, with an empty border one pixel wide.
        field: the field of view, in the input's own pixels.
        scale: working pixels to one of the input's.
    """

    source: np.ndarray
    working: np.ndarray
    field: Field
    scale: float

    @property
    def inside(self) -> np.ndarray:
        """`working` without its border."""
        return self.working[1:-1, 1:-1]

    @cached_property
    def corner(self) -> complex:
        """Where `source` starts in the whole picture."""
        return complex(*self.field.box[:2])

    def to_source(self, points: np.ndarray) -> np.ndarray:
        """Map complex points (x + iy) from `working` to `source`."""
        return (points - (0.5 + 0.5j)) / self.scale - (0.5 + 0.5j)

    def to_input(self, points: np.ndarray) -> np.ndarray:
        """Map complex points (x + iy) from `working` to the whole picture."""
        return self.to_source(points) + self.corner

    def depths(self, points: np.ndarray) -> np.ndarray:
        """How far inside the field's edge each working point lies, in working pixels."""
        outline, places = self.field.outline, self.to_input(points).tolist()
        return self.scale * np.array([cv2.pointPolygonTest(outline, (at.real, at.imag), True) for at in places])

    def along_rays(self, image: np.ndarray, origins: np.ndarray, steps: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Rays × samples: `image`, interpolated at each origin plus each of `times` its step. It is 0 beyond its edges.

        `image` has one channel and the size of `source`. `origins` and `steps` are complex, in working pixels.
        """
        rays = np.column_stack([self.to_source(origins), steps / self.scale]).astype(np.complex64).view(np.float32)
        weights = np.array([np.ones(len(times)), times], np.float32)
        batches = np.array_split(rays, len(rays) // _RAYS_AT_ONCE + 1)
        return np.concatenate(
            [cv2.remap(image, each[:, ::2] @ weights, each[:, 1::2] @ weights, cv2.INTER_LINEAR) for each in batches]
        )


def make_canvas(mask: np.ndarray, field: Field) -> Canvas:
    """`mask` is bool, height × width, and empty outside the field."""
    left, top, right, bottom = field.box
    source = mask[top:bottom, left:right] * np.uint8(255)
    scale = WORKING_DIAMETER / field.diameter
    if min(source.shape) * scale < 1:
        return Canvas(source, np.zeros((3, 3), bool), field, scale)
    working = np.pad(_resample(source, scale), 1)
    _fill_pinholes(working.view(np.uint8))
    return Canvas(source, working, field, scale)


def _resample(source: np.ndarray, scale: float) -> np.ndarray:
    """Bool. Softening every mask alike and cutting it low closes the hairline breaks that depend on resolution."""
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    resized = cv2.resize(source, None, fx=scale, fy=scale, interpolation=interpolation)
    lacking = _SOFTNESS**2 - (scale**2 / 4 if scale > 1 else (1 + scale**2) / 12)  # resizing has softened it already
    if lacking <= 0:  # a wall's slope is longer, so a higher cut lies as far outside it
        return resized > min(_DIAGONAL_CUT, int(128 - 2 * (128 - _CUT) / scale))
    soft = cv2.GaussianBlur(resized, (5, 5), np.sqrt(lacking))
    # A reduced one-pixel vessel covers only part of a pixel, or of two, and would not outlast the softening.
    return (soft > _CUT) | (resized > int(_DIAGONAL_CUT * min(1, scale)))


def _fill_pinholes(mask: np.ndarray) -> None:
    """Thinning would lead the skeleton round both sides of each, and make two junctions."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for contour in contours:
        if 0 < cv2.contourArea(contour, oriented=True) <= _LARGEST_PINHOLE:  # outer contours run the other way
            cv2.drawContours(mask, [contour], 0, (1,), cv2.FILLED)
