"""The training sequences in which one polyp is seen from many sides, and recordings joined from them at random.

They are CVC-ClinicDB's training rows and the training clips. fit_embedding.py fits and cross-validates on them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lumenseg.analysis.stream import segment_frames
from lumenseg.datasets.clips import find_clips
from lumenseg.datasets.sample import Sample
from lumenseg.evaluation.clips.evaluate import findings_of, on_label
from lumenseg.evaluation.clips.scores import ClipFrame
from lumenseg.inference.segmenter import Segmenter
from lumenseg.media.pictures.masks import read_mask
from lumenseg.media.reader import read_picture
from lumenseg.polyps.embedding import EncoderFit
from lumenseg.polyps.sighting import Sighting
from lumenseg.polyps.tracks import Tracker

TRAINING_CLIPS = [f"seq{number}" for number in (2, 3, 4, 6, 8, 9, 12, 15)]
STILLS_FPS = 5  # CVC-ClinicDB kept only frames that lie far apart


@dataclass(frozen=True)
class Frame:
    """The regions that the model marked, and whether each lies on the label of `polyp`. None: no label."""

    polyp: str | None
    sightings: Sequence[Sighting] = ()
    true: Sequence[bool] = ()


def read_sequences(samples: Iterable[Sample], segmenter: Segmenter) -> list[list[Frame]]:
    """One for each group of `samples`, whose file names number their frames."""
    groups = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: int(sample.image.stem)):
        groups[sample.group].append(sample)
    return [
        _segmented(name, (read_picture(each.image).rgb for each in group), (each.mask for each in group), segmenter)
        for name, group in groups.items()
    ]


def read_clips(data: Path, segmenter: Segmenter) -> list[list[Frame]]:
    clips = (clip for clip in find_clips(data) if clip.video.stem in TRAINING_CLIPS)
    return [_segmented(clip.name, clip.video, clip.masks, segmenter) for clip in clips]


def _segmented(name: str, frames: Iterable | Path, masks: Iterable[Path], segmenter: Segmenter) -> list[Frame]:
    return [
        Frame(name if label.any() else None, result.sightings, [on_label(each, label) for each in result.regions])
        for result, label in zip(segment_frames(frames, segmenter, fps=STILLS_FPS), map(read_mask, masks), strict=True)
    ]


def true_features(frames: Sequence[Frame]) -> np.ndarray:
    """Frames × the pooled features of the largest true region, for the frames that have one."""
    return np.array([each.sightings[each.true.index(True)].region.features for each in frames if any(each.true)])


def shuffled(
    sequences: Sequence[Sequence[Frame]], pieces: int, gap: int, random: np.random.Generator
) -> Iterator[Frame]:
    """Each sequence cut into `pieces`, and all of those in a random order, with `gap` empty frames after each."""
    parts = [(frames, part) for frames in sequences for part in np.array_split(range(len(frames)), pieces)]
    for frames, part in (parts[index] for index in random.permutation(len(parts))):
        yield from (*(frames[index] for index in part), *[Frame(None)] * gap)


def tracked(frames: Iterable[Frame], fps: float, fit: EncoderFit) -> list[ClipFrame]:
    """The frames as one recording, ready for `score_clips`."""
    tracker, clip = Tracker(), []
    for index, frame in enumerate(frames):
        sightings = [
            replace(each, frame=index, time_s=index / fps, embedding=fit.embed(each.region.features))
            for each in frame.sightings
        ]
        tracks, ended = tracker.update(index / fps, sightings)
        true = frozenset(track.id for track, is_true in zip(tracks, frame.true, strict=True) if is_true)
        false = frozenset(track.id for track in tracks) - true
        clip.append(ClipFrame(index / fps, bool(frame.polyp), true, false, findings_of(ended), polyp=frame.polyp))
    return [*clip, ClipFrame(len(clip) / fps, False, frozenset(), frozenset(), findings_of(tracker.finish()))]
