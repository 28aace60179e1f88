"""Frames in, results out: the field held steady, each frame's status, its polyps and their tracks."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lumenseg.analysis.tasks import check_loaded, task_of
from lumenseg.errors import InputError, UsageError
from lumenseg.framing.field import Field, find_field
from lumenseg.framing.steady import SteadyField, common_field
from lumenseg.inference.result import Result
from lumenseg.inference.segmenter import Segmenter
from lumenseg.media.video.frames import NOMINAL_FPS, TimedFrame
from lumenseg.polyps.embedding import fit_for
from lumenseg.polyps.memory import FrameMemory
from lumenseg.polyps.quality import assess, colon_score, reconsider
from lumenseg.polyps.regions import Region, find_regions, with_scores
from lumenseg.polyps.sighting import Sighting
from lumenseg.polyps.tracks import Track, Tracker
from lumenseg.task.definition import Settings
from lumenseg.task.quality import BLURRED, DARK, NO_FIELD, OVEREXPOSED, Quality

Frames = Iterable[np.ndarray | tuple[float, np.ndarray] | TimedFrame]

_OVERSAMPLING = 1.5  # a field that is this much wider than the working square gains nothing from more pixels


@dataclass(frozen=True, eq=False)
class FrameResult:
    """What one frame holds. Arrays and coordinates are at the frame's own size, as displayed.

    Attributes:
        index: the frame's number, from 0. Dropped frames count.
        status: "ok", or why the frame could not be seen well: "no_field", "wrong_kind", "dark", "overexposed",
            "blurred" or "damaged".
        frame: the input, burned-in print included.
        prediction: what the model said; None where the frame shows no endoscopic field.
        field: the steady field of view that was analysed.
        visible: the part of `field` that this very frame confirms as endoscopic, and so is safe to show.
        sightings, tracks: one for each region of `mask`, largest first.
        ended: tracks that were closed at this frame.
    """

    index: int
    status: str
    frame: TimedFrame
    prediction: Result | None
    field: Field
    visible: Field
    sightings: Sequence[Sighting]
    tracks: Sequence[Track] = ()
    ended: Sequence[Track] = ()

    @property
    def time_s(self) -> float:
        return self.frame.time_s

    @property
    def dropped_s(self) -> tuple[float, ...]:
        """The times of the live frames that went stale since the result before."""
        return self.frame.dropped_s

    @property
    def rgb(self) -> np.ndarray:
        """The input: RGB uint8, height × width × 3."""
        return self.frame.rgb

    @property
    def mask(self) -> np.ndarray:
        """Bool, height × width."""
        return self.prediction.mask if self.prediction else np.zeros(self.field.shape, bool)

    @property
    def regions(self) -> list[Region]:
        return [each.region for each in self.sightings]

    @property
    def polyps(self) -> int | None:
        """How many regions there are. None, not 0, where the frame could not be seen."""
        return len(self.sightings) if self.sightings or self.status == "ok" else None

    def tracked_by(self, tracker: Tracker) -> FrameResult:
        """A copy with `tracks` and `ended` filled in. The tracker must get every result, in order."""
        tracks, ended = tracker.update(self.time_s, self.sightings)
        return replace(self, tracks=tracks, ended=ended)


def track(
    frames: Frames | Path | str,
    segmenter: Segmenter,
    *,
    fps: float = NOMINAL_FPS,
    min_confidence: float | None = None,
    tracker: Tracker | None = None,
) -> Generator[FrameResult]:
    """Yield one result for each frame, as soon as that frame is done. No frame is kept.

    Args:
        frames: a video file, an `rtsp://` address, `camera:N`, or any iterable of RGB uint8 arrays
            (height × width × 3) or of `(seconds, array)` pairs.
        fps: times bare arrays.
        min_confidence: in the place of the model's own.
        tracker: a new one, for a caller that wants `tracker.finish()` to give the tracks still open at the end.
    """
    tracker = tracker or Tracker()
    results = segment_frames(frames, segmenter, fps=fps, min_confidence=min_confidence)
    return (result.tracked_by(tracker) for result in results)


def segment_frames(
    frames: Frames | Path | str, segmenter: Segmenter, *, fps: float = NOMINAL_FPS, min_confidence: float | None = None
) -> Generator[FrameResult]:
    """`track` without the tracks."""
    check_loaded(segmenter, "track")
    if not task_of(segmenter.model).recordings:
        raise UsageError(f"tracking needs a polyp model, and this one segments {segmenter.model.task}")
    if not fps > 0:
        raise UsageError(f"fps must be above 0, not {fps}")
    if isinstance(frames, Path | str):
        from lumenseg.media.video.reader import VideoReader

        frames = VideoReader(frames)
    return _analyse(_timed(frames, fps), segmenter, Settings(min_confidence=min_confidence))


def _analyse(frames: Iterable[TimedFrame], segmenter: Segmenter, settings: Settings) -> Generator[FrameResult]:
    steady, memory, framing, index = SteadyField(), FrameMemory(), task_of(segmenter.model).framing, -1
    for frame in frames:
        index += 1 + len(frame.dropped_s)
        seen = find_field(frame.reduced, framing, frame.shape)
        quality, prediction = Quality([NO_FIELD]), None
        if seen.found:
            quality, prediction = _analyse_frame(frame, seen, steady, segmenter, settings)
        if prediction is None or quality.wrong_kind:
            prediction, seen = None, Field.whole(seen.shape, found=False)
        else:
            prediction = memory.steadied(prediction, frame.time_s)
        status = _status(frame, quality)
        field = prediction.field if prediction else steady.update(seen, frame.time_s)
        sightings = [
            Sighting(index, frame.time_s, region, status == "ok", seen.box, _embedding(region, segmenter))
            for region in (_regions(prediction) if prediction else ())
        ]
        yield FrameResult(index, status, frame, prediction, field, common_field(field, seen), sightings)


def _analyse_frame(
    frame: TimedFrame, seen: Field, steady: SteadyField, segmenter: Segmenter, settings: Settings
) -> tuple[Quality, Result]:
    """As for a still, but in the steady field. The slow test for a retina runs only if the encoder sees no colon."""
    model = segmenter.model
    enough = seen.resized(frame.reduced.shape).diameter >= _OVERSAMPLING * model.size
    rgb = frame.reduced if enough else frame.rgb
    seen_in_rgb = seen.resized(rgb.shape)
    quality = assess(rgb, seen_in_rgb, maybe_fundus=False)
    field = seen if quality.wrong_kind else steady.update(seen, frame.time_s)
    prediction = settings.applied_to(segmenter(rgb, field.resized(rgb.shape)))
    prediction.crop = replace(prediction.crop, field=field)  # so that its mask is made at the frame's own size
    if not quality.wrong_kind and colon_score(prediction, model) <= 0:
        quality = assess(rgb, seen_in_rgb)
    return reconsider(quality, prediction, model) if quality.wrong_kind else quality, prediction


def _regions(prediction: Result) -> list[Region]:
    if prediction.confidence < prediction.min_confidence:  # most frames, which so need no mask
        return []
    return [with_scores(region, prediction) for region in find_regions(prediction.mask)]


def _embedding(region: Region, segmenter: Segmenter) -> np.ndarray | None:
    return fit.embed(region.features) if region.features is not None and (fit := fit_for(segmenter.model)) else None


def _status(frame: TimedFrame, quality: Quality) -> str:
    if quality.wrong_kind:
        return "wrong_kind"
    if frame.damaged:
        return "damaged"
    if NO_FIELD in quality.flags:
        return "no_field"
    return next((flag for flag in (DARK, OVEREXPOSED, BLURRED) if flag in quality.flags), "ok")


def _timed(frames: Frames, fps: float) -> Generator[TimedFrame]:
    last_s = -np.inf
    for index, item in enumerate(frames):
        frame = item if isinstance(item, TimedFrame) else _checked(item, index, fps)
        if not frame.time_s >= last_s:
            raise InputError(f"frame {index}, at {frame.time_s} s, comes before the frame ahead of it")
        last_s = frame.time_s
        yield frame


def _checked(item: np.ndarray | tuple[float, np.ndarray], index: int, fps: float) -> TimedFrame:
    if isinstance(item, tuple) and (len(item) != 2 or np.ndim(item[0])):
        raise InputError(f"frame {index} is not a pair of (seconds, array)")
    time_s, rgb = item if isinstance(item, tuple) else (index / fps, item)
    if not (isinstance(rgb, np.ndarray) and rgb.dtype == np.uint8 and rgb.shape[2:] == (3,) and rgb.size):
        raise InputError(f"frame {index} is not an RGB uint8 array of height × width × 3")
    return TimedFrame.of(float(time_s), rgb)
