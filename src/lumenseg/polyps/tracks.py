"""Link the regions of successive frames into tracks. A track that lasts becomes a finding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lumenseg.polyps.regions import Box, Region

CONFIRM_S = 0.15
"""A track is a finding once it has been in view for this long in all."""
PATIENCE_S = 1.0
"""A track ends after this much clear view without it…"""
LONGEST_GAP_S = 5.0
"""…or this much time of any kind: a polyp often outlasts a blur or a splash."""
REACH = 0.1
"""How far a region may move beyond its own size between two sightings, as a share of the field's diameter."""


@dataclass(frozen=True)
class Sighting:
    """A region in one frame. `clear` is whether that frame could be seen well; `field` is its field's box."""

    frame: int
    time_s: float
    region: Region
    clear: bool
    field: Box


@dataclass(frozen=True)
class Track:
    """One polyp, as far as it has been followed. `best` is its most confident sighting, in a clear frame if any."""

    id: int
    start_s: float
    last: Sighting
    best: Sighting
    frames: int
    seen_s: float

    @property
    def end_s(self) -> float:
        return self.last.time_s

    @property
    def confirmed(self) -> bool:
        """Whether it has lasted long enough to be a finding."""
        return self.seen_s >= CONFIRM_S


class Tracker:
    """Follows regions from frame to frame, keeping only the tracks that are still open."""

    def __init__(self) -> None:
        self._open: dict[int, Track] = {}
        self._missed_s: dict[int, float] = {}
        self._count = 0
        self._time_s: float | None = None

    def update(
        self, frame: int, time_s: float, regions: Sequence[Region], field: Box, *, clear: bool = True
    ) -> tuple[list[Track], list[Track]]:
        """Take the next frame's regions and the box of its field of view.

        Returns the track of each region, in the regions' order, and the tracks that are now over.
        """
        step_s = 0.0 if self._time_s is None else time_s - self._time_s
        self._time_s = time_s
        ended = self._close([id for id, track in self._open.items() if time_s - track.end_s > LONGEST_GAP_S])
        matches = self._match(regions, field)
        if clear:
            for id in self._open:
                self._missed_s[id] += step_s
        tracks = [
            self._extend(matches.get(index), Sighting(frame, time_s, region, clear, field), step_s)
            for index, region in enumerate(regions)
        ]
        return tracks, ended + self._close([id for id, missed in self._missed_s.items() if missed > PATIENCE_S])

    def _match(self, regions: Sequence[Region], field: Box) -> dict[int, Track]:
        """Pair regions (by index) with open tracks, nearest first. Findings choose before passing specks.

        If the field has changed, a polyp may have kept its place on the screen (a shadow) or in the field (a layout).
        """
        reach = REACH * max(field[2] - field[0], field[3] - field[1])
        pairs = sorted(
            (not track.confirmed, _distance(box, region.box), id, index)
            for id, track in self._open.items()
            for box in (track.last.region.box, _carried(track.last, field))
            for index, region in enumerate(regions)
            if _gap(box, region.box) <= reach
        )
        matches: dict[int, Track] = {}
        taken = set()
        for _, _, id, index in pairs:
            if index not in matches and id not in taken:
                matches[index] = self._open[id]
                taken.add(id)
        return matches

    def _extend(self, track: Track | None, sighting: Sighting, shown_s: float) -> Track:
        if track is None:
            self._count += 1
            track = Track(self._count, sighting.time_s, sighting, sighting, 0, 0.0)
        best = max(track.best, sighting, key=lambda each: (each.clear, each.region.confidence))
        track = replace(track, last=sighting, best=best, frames=track.frames + 1, seen_s=track.seen_s + shown_s)
        self._open[track.id], self._missed_s[track.id] = track, 0.0
        return track

    def _close(self, ids: list[int]) -> list[Track]:
        for id in ids:
            del self._missed_s[id]
        return [self._open.pop(id) for id in ids]


def _carried(sighting: Sighting, field: Box) -> Box:
    """The region's box, at the same place in another field."""
    (left, right), (top, bottom) = (
        np.interp(sighting.region.box[axis::2], sighting.field[axis::2], field[axis::2]) for axis in (0, 1)
    )
    return round(left), round(top), round(right), round(bottom)


def _distance(first: Box, second: Box) -> float:
    """Small only if the boxes agree in both place and size."""
    return math.dist(first, second)


def _gap(first: Box, second: Box) -> float:
    """The distance between two boxes' nearest points; 0 if they overlap."""
    across = max(first[0] - second[2], second[0] - first[2], 0)
    down = max(first[1] - second[3], second[1] - first[3], 0)
    return math.hypot(across, down)
