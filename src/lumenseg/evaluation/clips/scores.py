"""The arithmetic of clip scores, from what each frame's regions hit."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from lumenseg.media.video.frames import NOMINAL_FPS

PERSISTENCES_S = (0, 0.5, 1, 2)
ON_LABEL = 0.25
"""A region is true if at least this share of it lies on a labelled polyp."""
ABSENCE_S = 1.0
"""A polyp that is labelled again within this time is the same appearance."""
PROTOCOL = (
    f"every frame at its own size; a region is true if {ON_LABEL:.0%} of it is on the label; a false alarm is an "
    "unbroken run of one track's false regions; rates are per minute of the whole recording"
)

_ROUNDING_S = 1e-6


@dataclass(frozen=True)
class ClipFrame:
    """One frame against its label.

    Attributes:
        true, false: the ids of its regions' tracks.
        findings: a track's id → its finding's number, for the tracks that ended here.
        polyp: the name of the labelled polyp; None in a clip that does not name its polyps.
        trained_on: whether the model was trained on this very frame.
    """

    time_s: float
    labelled: bool
    true: frozenset[int]
    false: frozenset[int]
    findings: Mapping[int, int] = field(default_factory=dict)
    clear: bool = True
    polyp: str | None = None
    trained_on: bool = False


def score_clips(clips: Sequence[Sequence[ClipFrame]]) -> dict[str, Any]:
    """Scores pooled over `clips`. One that is undefined is None, and `note` says why."""
    frames = [frame for clip in clips for frame in clip]
    labelled = [frame for frame in frames if frame.labelled]
    duration_s = sum(_end_s(clip) - clip[0].time_s for clip in clips)
    delays = [delay for clip in clips for delay in _detection_delays(clip)]
    detected = [delay for delay in delays if delay is not None]
    alarms = [length for clip in clips for length in _alarm_lengths(clip)]
    empty = [frame for frame in frames if not frame.labelled]
    trained_on = sum(frame.trained_on for frame in frames)
    notes = (
        f"the model was trained on {trained_on} of these frames: no test" if trained_on else "",
        "" if detected else "no labelled polyp was detected" if labelled else "no frame has a labelled polyp",
    )
    return {
        "frames": len(frames),
        "duration_s": round(duration_s, 3),
        "frames_with_polyp": len(labelled),
        "frames_unclear": sum(not frame.clear for frame in frames),
        "frames_trained_on": trained_on,
        "frame_sensitivity": statistics.fmean(bool(frame.true) for frame in labelled) if labelled else None,
        "polyp_free_frames_marked": statistics.fmean(bool(frame.false) for frame in empty) if empty else None,
        "appearances": len(delays),
        "appearances_detected": len(detected),
        "time_to_first_detection_s": round(statistics.median(detected), 4) if detected else None,
        "false_alarms_per_minute": {
            f"{least:g}": 60 * sum(length >= least - _ROUNDING_S for length in alarms) / duration_s
            for least in PERSISTENCES_S
        },
        **_count_scores(clips),
        "note": "; ".join(filter(None, notes)),
    }


def _end_s(clip: Sequence[ClipFrame]) -> float:
    """The last frame lasts as long as the others usually do."""
    steps = [after.time_s - before.time_s for before, after in pairwise(clip)]
    return clip[-1].time_s + (statistics.median(steps) if steps else 1 / NOMINAL_FPS)


def _detection_delays(clip: Sequence[ClipFrame]) -> list[float | None]:
    """For each appearance of a polyp, the seconds until its first true region; None if it was missed."""
    delays: list[float | None] = []
    start_s, absent_since_s, was_labelled = 0.0, -float("inf"), False
    for frame in clip:
        if was_labelled and not frame.labelled:
            absent_since_s = frame.time_s
        if frame.labelled and not was_labelled and frame.time_s - absent_since_s > ABSENCE_S:
            start_s = frame.time_s
            delays.append(None)
        if frame.true and delays[-1] is None:
            delays[-1] = frame.time_s - start_s
        was_labelled = frame.labelled
    return delays


def _alarm_lengths(clip: Sequence[ClipFrame]) -> Iterator[float]:
    """How long each false alarm stayed on the screen, in seconds."""
    since_s: dict[int, float] = {}
    for frame in clip:
        yield from (frame.time_s - start_s for id, start_s in since_s.items() if id not in frame.false)
        since_s = {id: since_s.get(id, frame.time_s) for id in frame.false}
    yield from (_end_s(clip) - start_s for start_s in since_s.values())


def _count_scores(clips: Sequence[Sequence[ClipFrame]]) -> dict[str, Any]:
    """How well the findings count the polyps. A wrong join can be seen only in a clip that names its polyps."""
    shown = [_polyps_of_findings(clip) for clip in clips]
    findings = [polyps for each in shown for polyps in each]
    found = sum(len(set().union(*each)) for each in shown)
    named = any(frame.polyp for clip in clips for frame in clip)
    return {
        "polyps": sum(len({frame.polyp for frame in clip if frame.labelled}) for clip in clips),
        "polyps_found": found,
        "findings": len(findings),
        "findings_per_polyp": sum(map(len, findings)) / found if found else None,
        "wrong_joins": sum(len(polyps) - 1 for polyps in findings if polyps) if named else None,
        "false_findings": findings.count(set()),
    }


def _polyps_of_findings(clip: Sequence[ClipFrame]) -> list[set[str | None]]:
    """For each finding, the polyps on which any of its regions lay."""
    finding_of = {id: number for frame in clip for id, number in frame.findings.items()}
    polyps: dict[int, set[str | None]] = {number: set() for number in finding_of.values()}
    for frame in clip:
        for id in frame.true & finding_of.keys():
            polyps[finding_of[id]].add(frame.polyp)
    return list(polyps.values())
