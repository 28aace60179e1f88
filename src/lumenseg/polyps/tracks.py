"""Link the regions of successive frames into tracks. A track that lasts joins a finding, or starts a new one.

Only past frames are used, and a track's finding is never changed, so what a live viewer saw agrees with the tables.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lumenseg.polyps.embedding import similarity
from lumenseg.polyps.findings import SAME, Findings
from lumenseg.polyps.sighting import Sighting, distance

CONFIRM_S = 0.15
"""A track is part of a finding once it has been in view for this long in all, and in two frames…"""
LONE_FRAME_S = 0.5
"""…or in one, where frames are this far apart."""
DECIDE_S = 1.0
"""A track that resembles an earlier finding, but not enough to join it, starts its own after this long in view."""
DOUBT = 0.27
"""How far under the similarity that joins a finding a track still resembles it."""
PATIENCE_S = 1.0
"""A track ends after this long without it."""
FOLLOW = 0.38
"""A region nearby continues a track only at this similarity, so that a cut to another polyp starts a new one."""
RECENT_S = 0.3
"""The time constant of the running mean of embeddings that a region is compared with."""

_ROUNDING_S = 1e-6


@dataclass(frozen=True)
class Track:
    """One polyp from frame to frame, as far as it has been followed.

    Attributes:
        id: counts all tracks, flickers too.
        finding: the number of its finding. None until that is decided, which every confirmed track is when it ends.
        best: the sighting that shows it best.
        seen_s: its time in view.
        waiting: the frames in which it was seen before its finding was decided.
        total, recent: the sum and the running mean of its embeddings, if there are any.
    """

    id: int
    first: Sighting
    last: Sighting
    best: Sighting
    frames: int = 0
    seen_s: float = 0.0
    finding: int | None = None
    waiting: tuple[int, ...] = field(default=(), repr=False)
    total: np.ndarray | None = field(default=None, compare=False, repr=False)
    recent: np.ndarray | None = field(default=None, compare=False, repr=False)

    @property
    def start_s(self) -> float:
        return self.first.time_s

    @property
    def end_s(self) -> float:
        return self.last.time_s

    @property
    def confirmed(self) -> bool:
        """Whether it has lasted long enough to be part of a finding."""
        return self.seen_s >= (CONFIRM_S if self.frames > 1 else LONE_FRAME_S) - _ROUNDING_S


class Tracker:
    """Follows regions from frame to frame. It keeps the open tracks and a little of each recent finding."""

    def __init__(self) -> None:
        self._open: dict[int, Track] = {}
        self._findings = Findings()
        self._count = 0
        self._time_s: float | None = None

    def update(self, time_s: float, sightings: Sequence[Sighting]) -> tuple[list[Track], list[Track]]:
        """Take the next frame's regions. Returns the track of each, in order, and the tracks that are now over."""
        step_s = 0.0 if self._time_s is None else time_s - self._time_s
        self._time_s = time_s
        patience_s = PATIENCE_S + _ROUNDING_S
        ended = self._close([id for id, track in self._open.items() if time_s - track.end_s > patience_s])
        matches = self._match(sightings)
        tracks = [self._extend(matches.get(index), sighting, step_s) for index, sighting in enumerate(sightings)]
        tracks = [self._decide(track, over=False) for track in tracks]
        # A finding goes on in the track that joined it last, so that no frame shows it twice.
        shown_by = {track.finding: track.id for track in tracks if track.finding}
        replaced = [id for id, track in self._open.items() if track.finding and shown_by.get(track.finding, id) != id]
        return tracks, ended + self._close(replaced)

    def finish(self) -> list[Track]:
        """End the tracks that are still open."""
        return self._close(list(self._open))

    def _match(self, sightings: Sequence[Sighting]) -> dict[int, Track]:
        """Pair sightings (by index) with open tracks, nearest first. Confirmed tracks choose before passing specks."""
        pairs = []
        for track in self._open.values():
            for index, sighting in enumerate(sightings):
                apart = distance(track.last, sighting)
                if track.recent is None or sighting.embedding is None:
                    follows = apart < math.inf
                else:
                    follows = float(similarity(track.recent, sighting.embedding)) >= (
                        FOLLOW if apart < math.inf else SAME
                    )
                if follows:
                    pairs.append((apart == math.inf, not track.confirmed, apart, track.id, index))
        matches: dict[int, Track] = {}
        taken = set()
        for *_, id, index in sorted(pairs):
            if index not in matches and id not in taken:
                matches[index] = self._open[id]
                taken.add(id)
        return matches

    def _extend(self, track: Track | None, sighting: Sighting, shown_s: float) -> Track:
        if track is None:
            self._count += 1
            track = Track(self._count, sighting, sighting, sighting)
        total = recent = embedding = sighting.embedding
        if embedding is not None and track.total is not None and track.recent is not None:
            total = track.total + embedding
            recent = track.recent + (embedding - track.recent) * -math.expm1(-shown_s / RECENT_S)
        if track.finding:
            self._findings.remember(track.finding, sighting, [sighting.frame], embedding, shown_s)
        else:
            track = replace(track, waiting=(*track.waiting, sighting.frame))
        best = max(track.best, sighting, key=lambda each: each.rank)
        frames, seen_s = track.frames + 1, track.seen_s + shown_s
        track = replace(track, last=sighting, best=best, frames=frames, seen_s=seen_s, total=total, recent=recent)
        self._open[track.id] = track
        return track

    def _decide(self, track: Track, *, over: bool) -> Track:
        """Give a confirmed track its finding, unless more frames may yet show that it is an earlier one."""
        if track.finding or not track.confirmed:
            return track
        number, margin = self._findings.closest(track.first, track.waiting, track.total)
        if number is None or margin < 0:
            if margin > -DOUBT and track.seen_s < DECIDE_S and not over:
                return track
            number = self._findings.new_number()
        self._findings.remember(number, track.last, track.waiting, track.total, track.seen_s)
        self._open[track.id] = track = replace(track, finding=number)
        return track

    def _close(self, ids: list[int]) -> list[Track]:
        ended = [self._decide(self._open[id], over=True) for id in ids]
        for id in ids:
            del self._open[id]
        return ended
