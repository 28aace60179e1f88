"""Score labelled clips: frame sensitivity, time to first detection, false alarms a minute, and the count of polyps.

A clip is a recording `NAME.mp4` beside a folder `NAME_masks/` with one numbered mask for every frame. It shows one
polyp, unless a table `NAME_polyps.csv` says which frames show which.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lumenseg.errors import InputError, UsageError
from lumenseg.evaluation.clips.scores import ON_LABEL, PROTOCOL, ClipFrame, score_clips
from lumenseg.media.files import is_litter
from lumenseg.media.kind import Kind, kind_by_name, kind_of
from lumenseg.media.pictures.masks import read_mask
from lumenseg.media.tables import read_numbered_table, write_table

if TYPE_CHECKING:
    from lumenseg.inference.segmenter import Segmenter
    from lumenseg.polyps.regions import Region
    from lumenseg.polyps.tracks import Track

_MASKS_ENDING = "_masks"
_POLYPS_ENDING = "_polyps.csv"


@dataclass(frozen=True)
class Clip:
    name: str
    video: Path
    masks: tuple[Path, ...]


def find_clips(data: Path) -> list[Clip]:
    """The labelled clips in the folder `data` and below it, or the one clip that `data` is. Empty if none."""
    root = data if data.is_dir() else data.parent
    clips = []
    for folder in sorted(root.rglob("*") if data.is_dir() else root.glob("*")):
        if not (folder.name.lower().endswith(_MASKS_ENDING) and folder.is_dir()):
            continue
        if any(is_litter(Path(part)) for part in folder.relative_to(root).parts):
            continue
        stem = folder.name[: -len(_MASKS_ENDING)].casefold()
        beside = sorted(folder.parent.iterdir()) if data.is_dir() else [data]
        videos = [path for path in beside if path.stem.casefold() == stem and kind_of(path) is Kind.RECORDING]
        if len(videos) > 1:
            raise UsageError(f"{folder} could label either {videos[0].name} or {videos[1].name}; keep one of them")
        clips += [Clip(video.relative_to(root).as_posix(), video, _numbered_masks(folder)) for video in videos]
    return clips


def check_paired(clips: Sequence[Clip]) -> None:
    """Stop at a recording without masks, or masks without a recording, that lies beside any of `clips`."""
    paired = {path for clip in clips for path in (clip.video, clip.masks[0].parent)}
    for folder in sorted({clip.video.parent for clip in clips}):
        for path in sorted(path for path in set(folder.iterdir()) - paired if not is_litter(Path(path.name))):
            if path.is_dir() and path.name.lower().endswith(_MASKS_ENDING):
                raise UsageError(f"unpaired folder: {path} has no recording of its name")
            if kind_of(path) is Kind.RECORDING:
                raise UsageError(f"unpaired file: {path} has no folder {path.stem}{_MASKS_ENDING}")


def evaluate_clips(
    clips: Sequence[Clip], segmenter: "Segmenter", out: Path | None = None, min_confidence: float | None = None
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


def _numbered_masks(folder: Path) -> tuple[Path, ...]:
    """The masks in the order of the last number in their names, which must run without a gap."""
    numbered: dict[int, Path] = {}
    for path in sorted(folder.iterdir()):
        if is_litter(path) or kind_by_name(path) is not Kind.PICTURE:
            continue
        if not (numbers := re.findall(r"\d+", path.stem)):
            raise UsageError(f"{path} has no frame number in its name")
        if (other := numbered.setdefault(int(numbers[-1]), path)) != path:
            raise UsageError(f"{other} and {path.name} label the same frame")
    if not numbered:
        raise UsageError(f"{folder} holds no masks")
    order = range(min(numbered), min(numbered) + len(numbered))
    if missing := [number for number in order if number not in numbered]:
        raise UsageError(f"{folder} has no mask numbered {missing[0]}; a frame without a polyp needs an empty one")
    return tuple(numbered[number] for number in order)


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


def _compare(clip: Clip, segmenter: "Segmenter", min_confidence: float | None) -> list[ClipFrame]:
    from lumenseg.analysis.stream import track
    from lumenseg.polyps.tracks import Tracker

    names, tracker = _polyp_names(clip), Tracker()
    frames: list[ClipFrame] = []
    try:
        for result in track(clip.video, segmenter, min_confidence=min_confidence, tracker=tracker):
            if result.index >= len(clip.masks):
                raise UsageError(f"{clip.video} has more frames than its {len(clip.masks)} masks")
            label = _read_label(clip.masks[result.index], result.mask.shape)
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
                )
            )
    except InputError as error:
        raise UsageError(f"{clip.video}: {error}") from error
    if len(frames) < len(clip.masks):
        raise UsageError(f"{clip.video} has {len(frames)} frames but {len(clip.masks)} masks")
    return [*frames[:-1], replace(frames[-1], findings={**frames[-1].findings, **findings_of(tracker.finish())})]


def findings_of(tracks: Sequence["Track"]) -> dict[int, int]:
    return {each.id: each.finding for each in tracks if each.finding}


def _read_label(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    try:
        label = read_mask(path)
    except InputError as error:
        raise UsageError(f"{path}: {error}") from error
    if label.shape != shape:
        raise UsageError(f"{path} is {label.shape[1]} × {label.shape[0]}, but its frame is {shape[1]} × {shape[0]}")
    return label


def on_label(region: "Region", label: np.ndarray) -> bool:
    left, top, right, bottom = region.box
    return bool(np.count_nonzero(label[top:bottom, left:right] & region.pixels) >= ON_LABEL * region.area_px)


def _flatten(row: dict[str, Any]) -> dict[str, Any]:
    rates = {f"false_alarms_per_minute_{seconds}s": rate for seconds, rate in row["false_alarms_per_minute"].items()}
    return {key: value for key, value in row.items() if key != "false_alarms_per_minute"} | rates
