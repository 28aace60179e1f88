"""Drawn colonoscopy screens, a stand-in network that marks yellow, and ways to store frames as recordings."""

import csv
import time
from fractions import Fraction
from functools import cache
from types import SimpleNamespace

import av
import cv2
import numpy as np

from lumenseg.framing.crop import Crop
from lumenseg.inference.operating_point import OperatingPoint
from lumenseg.inference.result import Result
from lumenseg.store.outputs import Outputs

HEIGHT, WIDTH = 216, 384
RIGHT = (140, 8, 376, 208)
LEFT = (8, 40, 168, 176)
POLYP = (235, 215, 110)
NAME_AT = np.s_[10:34, 4:120]


@cache
def _tissue(height, width):
    noise = np.random.default_rng(0).random((2, height, width), dtype=np.float32)
    shade = cv2.normalize(cv2.GaussianBlur(noise[0], (0, 0), 14), None, 0.5, 1, cv2.NORM_MINMAX)
    grain = cv2.normalize(cv2.GaussianBlur(noise[1], (0, 0), 1.5), None, 0.6, 1.2, cv2.NORM_MINMAX)
    return ((shade * grain)[..., None] * (205, 115, 100)).astype(np.uint8)


def screen(*polyps, box=RIGHT, gain=1.0, radius=18):
    """A processor's screen: an octagonal picture in `box`, a name, a scope-guide panel, and a polyp at each (x, y)."""
    left, top, right, bottom = box
    right, bottom, cut = right - 1, bottom - 1, (bottom - top) // 5
    octagon = [(left + cut, top), (right - cut, top), (right, top + cut), (right, bottom - cut)]
    octagon += [(right - cut, bottom), (left + cut, bottom), (left, bottom - cut), (left, top + cut)]
    inside = cv2.fillConvexPoly(np.zeros((HEIGHT, WIDTH), np.uint8), np.array(octagon), 1)
    tissue = _tissue(HEIGHT, WIDTH).copy()
    for centre in polyps:
        cv2.circle(tissue, centre, radius, POLYP, cv2.FILLED)
    rgb = cv2.copyTo(cv2.convertScaleAbs(tissue, alpha=gain), inside)
    if box == RIGHT:
        cv2.putText(rgb, "DOE, JANE", (6, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255))
        rgb[140:208, 20:110] = (40, 190, 150)
    else:
        cv2.putText(rgb, "DOE, JANE", (230, 110), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255))
    return rgb


def passing_polyp(count=30, present=range(10, 22)):
    return [screen(*([(200 + 3 * (index - present[0]), 100)] if index in present else [])) for index in range(count)]


def yellow(rgb):
    return cv2.inRange(rgb, (200, 180, 60), (255, 250, 160)) > 0


class YellowSegmenter:
    main_classes, companion, threads = ("polyp",), None, 1
    model = SimpleNamespace(task="polyps", size=128, threshold=0.5, min_confidence=0, trained_on=frozenset())

    def __init__(self, delay_s=0.0, marks=True):
        self.delay_s, self.marks = delay_s, marks

    def __call__(self, rgb, field):
        time.sleep(self.delay_s)
        crop = Crop(field, 128, True)
        square = crop.enter(rgb)
        marked = yellow(square) & self.marks
        logits = np.where(marked, (square[..., 1] - np.float32(170)) / 15, np.float32(-4))
        return Result(crop, logits[None], Outputs(("polyp",)), OperatingPoint())


def record(path, frames, *, times=None, codec="libx264", options=None, muxer=None, prepare=None, format=None):
    """Store RGB frames at 25 a second, or at `times`. `prepare(container, stream)` runs before the first frame."""
    with av.open(str(path), "w", format=format, container_options=muxer or {}) as container:
        defaults = {"crf": "14", "preset": "veryfast"} if codec == "libx264" else {"qmax": "3"}
        stream = container.add_stream(codec, 25, options=defaults | (options or {}))
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt, stream.cctx.thread_count = "yuvj420p" if codec == "mjpeg" else "yuv420p", 1
        if times:
            stream.time_base = stream.cctx.time_base = Fraction(1, 1000)
        if prepare:
            prepare(container, stream)
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
            frame.pts = round(times[index] * 1000) if times else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def play(path):
    """The times and RGB pictures of a recording, by plain PyAV."""
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
        return [frame.time for frame in frames], [frame.to_ndarray(format="rgb24") for frame in frames]


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def difference(first, second):
    assert first.shape == second.shape
    return float(cv2.absdiff(first, second).mean())
