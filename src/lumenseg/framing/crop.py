"""Bring the field of view to a model's working square, and bring the model's answer back."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from lumenseg.framing.field import Field


@dataclass(frozen=True)
class Crop:
    """The mapping between a picture and a working square of `size` pixels.

    The field's box keeps its proportions and lies at the square's top left or, with `stretch`, fills the square.
    Everything outside the field is zero.
    """

    field: Field
    size: int
    stretch: bool

    @cached_property
    def _extent(self) -> tuple[int, int]:
        """The width and height that the field's box takes in the square."""
        if self.stretch:
            return self.size, self.size
        left, top, right, bottom = self.field.box
        scale = self.size / self.field.diameter
        return max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))

    @property
    def _scale(self) -> np.ndarray:
        return self._extent / np.subtract(self.field.box[2:], self.field.box[:2])

    def enter(self, pixels: np.ndarray) -> np.ndarray:
        """Uint8, height × width (× 3) → uint8, size × size (× 3)."""
        left, top, right, bottom = self.field.box
        width, height = self._extent
        square = np.zeros((self.size, self.size, *pixels.shape[2:]), np.uint8)
        inside = square[:height, :width]
        resize_into(pixels[top:bottom, left:right], inside)
        _blank_outside(inside, self.to_square(self.field.outline))
        return square

    def restore(self, square: np.ndarray) -> np.ndarray:
        """Uint8, size × size → uint8, at the picture's height × width."""
        left, top, right, bottom = self.field.box
        width, height = self._extent
        pixels = np.zeros(self.field.shape, np.uint8)
        inside = pixels[top:bottom, left:right]
        resize_into(square[:height, :width], inside)
        _blank_outside(inside, self.field.outline - (left, top))
        return pixels

    def to_square(self, points: np.ndarray) -> np.ndarray:
        """(x, y) in the picture → (x, y) in the square, along the last axis."""
        return (points - self.field.box[:2] + 0.5) * self._scale - 0.5

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `to_square`."""
        return (points + 0.5) / self._scale - 0.5 + self.field.box[:2]


def resize_into(source: np.ndarray, target: np.ndarray) -> None:
    """Fill `target` with `source`, resized bilinearly; a strong reduction averages 2 × 2 samples against aliasing.

    An area filter at an arbitrary ratio would take longer than the polyp network does.
    """
    height, width = target.shape[:2]
    if source.shape[0] >= 4 * height:  # every other row is enough for that, and reading them takes most of the time
        source = source[::2]
    if source.shape[0] * source.shape[1] > 4 * height * width:
        source = cv2.resize(source, (2 * width, 2 * height))
    cv2.resize(source, (width, height), dst=target)


def _blank_outside(pixels: np.ndarray, outline: np.ndarray) -> None:
    inside = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillConvexPoly(inside, np.rint(outline).astype(np.int32), (255,))
    cv2.bitwise_and(pixels, inside if pixels.ndim == 2 else cv2.cvtColor(inside, cv2.COLOR_GRAY2RGB), dst=pixels)
