"""Write timed frames as an MP4 that browsers play. It is built from pixels alone, so no metadata is carried over."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.video.frame import PictureType

from lumenseg.media.video.frames import NOMINAL_FPS

_TICKS_PER_S = 90_000
_ENCODER = {
    "preset": "ultrafast",
    "tune": "zerolatency",
    "qp": "28",  # a constant quantiser spares the encoder a second look at each frame
    "g": "50",
    "forced-idr": "1",
    "x264-params": "deblock=0,0",
}
# Written in fragments, which play even after a kill, and turned into an ordinary, seekable MP4 on closing.
_MUXER = {"movflags": "hybrid_fragmented+frag_keyframe+empty_moov", "flush_packets": "1"}
_BT601, _BT709, _LIMITED_RANGE = 6, 1, 1


class VideoWriter:
    """H.264 at the size of the first frame; a later frame of another size is fitted into it."""

    def __init__(self, path: Path) -> None:
        # FFmpeg would read a colon in a path as a protocol. A kill would lose the fragments in a buffer.
        self._file = path.open("wb", buffering=0)
        self._container = av.open(self._file, "w", format="mp4", container_options=_MUXER)
        self._stream: av.VideoStream | None = None
        self._ticks = -1
        self._step = round(_TICKS_PER_S / NOMINAL_FPS)

    def write(self, rgb: np.ndarray, time_s: float, *, key: bool = False) -> None:
        """Add RGB uint8, H × W × 3, to be shown from `time_s`. With `key`, playing can start at this frame."""
        if self._stream is None:
            self._stream, time_s = self._add_stream(*rgb.shape[:2]), 0  # Players move a later start to zero.
        stream = self._stream
        planes = cv2.cvtColor(_fit(rgb, stream.cctx.height, stream.cctx.width), cv2.COLOR_RGB2YUV_I420).view(np.uint8)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        if key:
            frame.pict_type = PictureType.I
        ticks = max(round(time_s * _TICKS_PER_S), self._ticks + 1)
        if self._ticks >= 0:
            self._step = ticks - self._ticks
        frame.pts, frame.duration, self._ticks = ticks, self._step, ticks
        self._container.mux(stream.encode(frame))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file, self._container:
            if self._stream:
                self._container.mux(self._stream.encode(None))

    def _add_stream(self, height: int, width: int) -> av.VideoStream:
        stream = self._container.add_stream("libx264", rate=round(NOMINAL_FPS), options=_ENCODER)
        stream.cctx.height, stream.cctx.width = height + height % 2, width + width % 2
        stream.cctx.pix_fmt, stream.cctx.thread_count = "yuv420p", 1
        stream.time_base = stream.cctx.time_base = Fraction(1, _TICKS_PER_S)
        stream.cctx.colorspace, stream.cctx.color_range = _BT601, _LIMITED_RANGE  # as OpenCV converts
        stream.cctx.color_primaries = stream.cctx.color_trc = _BT709
        return stream


def _fit(rgb: np.ndarray, height: int, width: int) -> np.ndarray:
    """Centre `rgb` on a black canvas, keeping its proportions."""
    if rgb.shape[:2] == (height, width):
        return rgb
    scale = min(height / rgb.shape[0], width / rgb.shape[1])
    rgb = cv2.resize(rgb, (max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))))
    rows, columns = height - rgb.shape[0], width - rgb.shape[1]
    top, left = rows // 2, columns // 2
    return cv2.copyMakeBorder(rgb, top, rows - top, left, columns - left, cv2.BORDER_CONSTANT)
