"""From FFmpeg's frames to RGB as displayed.

Conversion at full size is slow, so a large frame is reduced plane by plane first, and converted whole only on demand.
"""

import threading
from functools import cache, partial

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from lumenseg.media.pictures.overlay import resize, shrunk_size
from lumenseg.media.video.frames import (
    REDUCED_SIDE,
    TimedFrame,
    as_displayed,
    displayed_width,
    is_combed,
    swaps_axes,
    upright,
)

_PLANAR = {f"yuv{full_range}{chroma}p" for full_range in ("", "j") for chroma in (420, 422, 444)}
_BT709, _UNTAGGED, _BT601 = 1, 2, (5, 6)  # FFmpeg's AVColorSpace


class Converter:
    """Converts the frames of one stream. `pixel_aspect` and `matrix` are as for `as_displayed`."""

    def __init__(self, pixel_aspect: float, matrix: np.ndarray | None) -> None:
        self._pixel_aspect, self._matrix = pixel_aspect, matrix
        self._reformatter, self._reformatting = VideoReformatter(), threading.Lock()

    def timed(self, frame: av.VideoFrame, time_s: float) -> TimedFrame:
        height, width = frame.height, displayed_width(frame.width, self._pixel_aspect)
        usual = frame.format.name in _PLANAR and frame.colorspace in (_BT709, _UNTAGGED, *_BT601)
        bottom_up = frame.planes[0].line_size < 0
        if not usual or bottom_up or max(height, width) <= REDUCED_SIDE:
            return TimedFrame.of(time_s, self._whole(frame), damaged=frame.is_corrupt)
        reduced = upright(_reduced(frame, shrunk_size((height, width), REDUCED_SIDE)), self._matrix)
        shape = (width, height) if swaps_axes(self._matrix) else (height, width)
        return TimedFrame(time_s, shape, reduced, partial(self._whole, frame), frame.is_corrupt)

    def _whole(self, frame: av.VideoFrame) -> np.ndarray:
        with self._reformatting:
            rgb = self._reformatter.reformat(
                frame, format="rgb24", src_colorspace=_assumed_colorspace(frame), threads=1
            )
        return as_displayed(
            rgb.to_ndarray(), interlaced=frame.interlaced_frame, pixel_aspect=self._pixel_aspect, matrix=self._matrix
        )


def _assumed_colorspace(frame: av.VideoFrame) -> Colorspace | None:
    """BT.709 for HD video that states none, as players assume. FFmpeg would take BT.601 at any size."""
    is_hd = max(frame.width, frame.height) >= 1280 or min(frame.width, frame.height) >= 720
    return Colorspace.ITU709 if is_hd and frame.colorspace == _UNTAGGED and not frame.format.is_rgb else None


def _reduced(frame: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
    """A frame of three 8-bit planes → RGB uint8 at this width and height, from one field if it is interlaced."""
    planes = [_as_array(plane) for plane in frame.planes]
    step = 2 if frame.interlaced_frame or is_combed(planes[0]) else 1
    yuv = cv2.merge([resize(plane[::step], size) for plane in planes])
    bt709 = frame.colorspace == _BT709 or _assumed_colorspace(frame) is not None
    full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
    return cv2.transform(yuv, _to_rgb(bt709, full_range))


def _as_array(plane: VideoPlane) -> np.ndarray:
    lines = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
    return lines[: plane.height, : plane.width]


@cache
def _to_rgb(bt709: bool, full_range: bool) -> np.ndarray:
    """The 3 × 4 matrix from (Y, Cb, Cr, 1) to RGB."""
    red, blue = (0.2126, 0.0722) if bt709 else (0.299, 0.114)
    luma = np.array([red, 1 - red - blue, blue])
    from_rgb = np.array([luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)])
    black, spans = (0, (255, 255, 255)) if full_range else (16, (219, 224, 224))
    linear = np.linalg.inv(from_rgb) * 255 / spans
    return np.column_stack([linear, -linear @ (black, 128, 128)])
