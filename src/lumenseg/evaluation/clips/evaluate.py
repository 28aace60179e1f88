"""Score labelled clips: frame sensitivity, time to first detection, false alarms a minute, and the count of polyps.

A clip shows one polyp, unless a table `NAME_polyps.csv` beside it says which frames show which.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lumenseg.datasets.clips import Clip
from lumenseg.datasets.sample import pixel_hash
from lumenseg.errors import InputError, UsageError
from lumenseg.evaluation.clips.scores import ON_LABEL, PROTOCOL, ClipFrame, score_clips
from lumenseg.media.tables import read_numbered_table, write_table

if TYPE_CHECKING:
    from lumenseg.inference.segmenter import Segmenter
    from lumenseg.polyps.regions import Region
    from lumenseg.polyps.tracks import Track

_POLYPS_ENDING = "_polyps.csv"


def evaluate_clips(
    clips: Sequence[Clip], segmenter: Segmenter, out: Path | None = None, min_confidence: float | None = None
) -> dict[str, Any]:
    """Run each clip as `lumenseg polyps` does. Returns the pooled scores, `clips` (each one's own) and `protocol`.

    With `out`, also writes `clips.csv` there. `min_confidence` takes the place of the model's own.
    """
    model = segmenter.model
    frames = {clip.name: _compare(clip, segmenter, min_confidence) for clip in clips}
    rows = [{"clip": name, **score_clips([each])} for name, each in frames.items()]
    limit = model.min_confidence if min_confidence is None else min_confidence
    described = f"threshold {model.threshold:g}; minimum confidence {limit:g}; {PROTOCOL}"
    if out is not None and rows:
        flat = [_flatten(row) | {"protocol": described} for row in rows]
        write_table(out / "clips.csv", list(flat[0]), flat)
    return {**score_clips(list(frames.values())), "clips": rows, "protocol": described}


def _polyp_names(clip: Clip) -> dict[int, str] | None:
    """Frame → the polyp that is labelled in it, from the clip's table. None if it has no table."""
    path = clip.video.with_name(clip.video.stem + _POLYPS_ENDING)
    if not path.is_file():
        return None
    names: dict[int, str] = {}
    for line, row in read_numbered_table(path):
        name, first, last = (row.get(column, "") for column in ("polyp", "first_frame", "last_frame"))
        if not (name and first.isdecimal() and last.isdecimal() and int(first) <= int(last) < len(clip.masks)):
            raise UsageError(
                f"{path}, line {line}: give a polyp, and its first_frame and last_frame from 0 to {len(clip.masks) - 1}"
            )
        for frame in range(int(first), int(last) + 1):
            if names.setdefault(frame, name) != name:
                raise UsageError(f"{path}, line {line}: frame {frame} already shows the polyp {names[frame]}")
    return names


def _compare(clip: Clip, segmenter: Segmenter, min_confidence: float | None) -> list[ClipFrame]:
    from lumenseg.analysis.stream import track
    from lumenseg.polyps.tracks import Tracker

    names, tracker = _polyp_names(clip), Tracker()
    frames: list[ClipFrame] = []
    try:
        for result in track(clip.video, segmenter, min_confidence=min_confidence, tracker=tracker):
            label = clip.read_label(result.index, result.mask.shape)
            if names is not None and label.any() and result.index not in names:
                raise UsageError(f"{clip.video.stem}{_POLYPS_ENDING} names no polyp for frame {result.index}")
            true = frozenset(each.id for each in result.tracks if on_label(each.last.region, label))
            frames.append(
                ClipFrame(
                    result.time_s,
                    labelled=bool(label.any()),
                    true=true,
                    false=frozenset(each.id for each in result.tracks) - true,
                    findings=findings_of(result.ended),
                    clear=result.status == "ok",
                    polyp=names.get(result.index) if names else None,
                    trained_on=pixel_hash(result.rgb) in segmenter.model.trained_on,
                )
            )
    except InputError as error:
        raise UsageError(f"{clip.video}: {error}") from error
    clip.check_ended(len(frames))
    return [*frames[:-1], replace(frames[-1], findings={**frames[-1].findings, **findings_of(tracker.finish())})]


def findings_of(tracks: Sequence[Track]) -> dict[int, int]:
    return {each.id: each.finding for each in tracks if each.finding}


def on_label(region: Region, label: np.ndarray) -> bool:
    left, top, right, bottom = region.box
    return bool(np.count_nonzero(label[top:bottom, left:right] & region.pixels) >= ON_LABEL * region.area_px)


def _flatten(row: dict[str, Any]) -> dict[str, Any]:
    rates = {f"false_alarms_per_minute_{seconds}s": rate for seconds, rate in row["false_alarms_per_minute"].items()}
    return {key: value for key, value in row.items() if key != "false_alarms_per_minute"} | rates
