"""Timed frames, and the steps that make a stored frame look as a player shows it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from lumenseg.errors import InputError
from lumenseg.media.pictures.overlay import shrink

NOMINAL_FPS = 25.0
MAX_FRAME_PIXELS = 8192 * 4320
REDUCED_SIDE = 960
"""The longer side of the copy in which a frame is analysed and drawn."""

_COMBED = 1.15


@dataclass(frozen=True, eq=False)
class TimedFrame:
    """One frame of a recording or live source.

    Attributes:
        time_s: seconds since the first frame.
        shape: its height and width, as displayed.
        reduced: `rgb` with no side over `REDUCED_SIDE`.
        make_rgb: computes `rgb`, which most frames never need.
        damaged: the decoder met errors in it.
        dropped_s: the times of the live frames that went stale since the frame before.
    """

    time_s: float
    shape: tuple[int, int]
    reduced: np.ndarray
    make_rgb: Callable[[], np.ndarray]
    damaged: bool = False
    dropped_s: tuple[float, ...] = ()

    @classmethod
    def of(cls, time_s: float, rgb: np.ndarray, *, damaged: bool = False) -> Self:
        return cls(time_s, (rgb.shape[0], rgb.shape[1]), shrink(rgb, REDUCED_SIDE), lambda: rgb, damaged)

    @classmethod
    def lost(cls, time_s: float, shape: tuple[int, int]) -> Self:
        """A black stand-in that keeps the place of a frame that could not be decoded."""
        return cls.of(time_s, np.zeros((*shape, 3), np.uint8), damaged=True)

    @cached_property
    def rgb(self) -> np.ndarray:
        """RGB uint8, height × width × 3, as displayed."""
        return self.make_rgb()


class Clock:
    """Turn a stream's timestamps into seconds since its first frame that always increase."""

    _RESTART_S = 0.5  # A longer step back is a new clock, as where two recordings were joined.
    _TICK_S = 0.001

    def __init__(self, step_s: float) -> None:
        self._step_s = step_s
        self._origin: float | None = None
        self._last: float | None = None

    def time(self, stamp_s: float | None) -> float:
        expected = 0.0 if self._last is None else self._last + self._step_s
        if stamp_s is None:
            now = expected
        else:
            if self._origin is None or stamp_s - self._origin < expected - self._step_s - self._RESTART_S:
                self._origin = stamp_s - expected
            now = stamp_s - self._origin
        self._last = now if self._last is None or now > self._last else self._last + self._TICK_S
        return self._last


def check_frame(width: int, height: int, pixel_aspect: float) -> None:
    """Refuse, before decoding, frames that would not fit in memory as displayed."""
    if width * height > MAX_FRAME_PIXELS:
        raise InputError(f"its frames of {width} × {height} exceed the limit of 8192 × 4320 pixels")
    if not 1 / 4 <= pixel_aspect <= 4:
        raise InputError(f"its pixel aspect ratio of {pixel_aspect:.3g} is outside 1:4 to 4:1")


def as_displayed(
    rgb: np.ndarray, *, interlaced: bool = False, pixel_aspect: float = 1, matrix: np.ndarray | None = None
) -> np.ndarray:
    """Undo interlacing, make pixels square and turn the picture upright. RGB uint8, H × W × 3, in and out.

    An interlaced frame weaves two moments together. One of them is kept: its lines are still more than the network
    sees, and nothing is blended. `pixel_aspect` is a pixel's width over its height. `matrix` is as for `upright`.
    """
    size = (displayed_width(rgb.shape[1], pixel_aspect), rgb.shape[0])
    if interlaced or is_combed(rgb[..., 1]):
        rgb = rgb[::2]
    if rgb.shape[1::-1] != size:
        rgb = cv2.resize(rgb, size)
    return upright(rgb, matrix)


def displayed_width(width: int, pixel_aspect: float) -> int:
    return max(1, round(width * pixel_aspect))


def upright(rgb: np.ndarray, matrix: np.ndarray | None) -> np.ndarray:
    """`matrix` is the 2 × 2 part of a container's display matrix, which maps a row vector (x, y)."""
    if matrix is not None:
        if swaps_axes(matrix):
            rgb, matrix = cv2.transpose(rgb), matrix[::-1]
        if matrix[0, 0] < 0:
            rgb = cv2.flip(rgb, 1)
        if matrix[1, 1] < 0:
            rgb = cv2.flip(rgb, 0)
    return np.ascontiguousarray(rgb)


def swaps_axes(matrix: np.ndarray | None) -> bool:
    return matrix is not None and abs(matrix[0, 1]) > abs(matrix[0, 0])


def is_combed(channel: np.ndarray) -> bool:
    """Whether lines resemble the next but one more than the next. Capture cards often save 1080i without the flag."""
    if len(channel) < 32:
        return False
    lines = np.ascontiguousarray(channel[:, :: max(1, channel.shape[1] // 32)])
    return cv2.norm(lines[:-2], lines[1:-1], cv2.NORM_L1) > _COMBED * cv2.norm(lines[:-2], lines[2:], cv2.NORM_L1)
