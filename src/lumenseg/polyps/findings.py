"""The polyps seen so far, one numbered finding each, and the test of whether a track shows one of them again.

Hiding one polyp in another's finding is far worse than listing one twice, so a doubtful track does not join.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lumenseg.polyps.embedding import similarity
from lumenseg.polyps.sighting import Sighting, distance

SAME = 0.48
"""The similarity at which a track joins a finding, however long ago that was seen."""
SOON_S = 2.0
"""Without embeddings, a track joins only a finding that was last seen at most this long before it started."""
REMEMBERED = 100
"""Only this many findings, those seen last, can be joined, so that memory stays flat."""
VIEWS = 16
VIEW_S = 1.0
"""A finding remembers its mean embedding, and that of each of its latest `VIEWS` stretches of this length."""

_FRAMES = 256  # more than pass while a track waits for its finding


@dataclass(eq=False)
class _Finding:
    """
    Attributes:
        frames: the latest in which it was seen.
        total, views: sums of embeddings. `view_s` is the time in view that the last of `views` covers.
    """

    last: Sighting
    frames: deque[int] = field(default_factory=lambda: deque(maxlen=_FRAMES))
    total: np.ndarray | float = 0.0
    views: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=VIEWS))
    view_s: float = math.inf


class Findings:
    """Numbers run from 1 without a gap."""

    def __init__(self) -> None:
        self._known: dict[int, _Finding] = {}  # the one seen last comes last
        self._count = 0

    def closest(self, first: Sighting, frames: Sequence[int], embedding: np.ndarray | None) -> tuple[int | None, float]:
        """The finding most like a track, and by how much its similarity exceeds what joining needs.

        `first` is the track's first sighting and `embedding` the sum of its embeddings. Without embeddings, only a
        finding that was seen soon before and nearby can be joined.
        """
        margins = {}
        for number, known in self._known.items():
            gap_s = first.time_s - known.last.time_s
            if gap_s <= 0 and not set(frames).isdisjoint(known.frames):  # in view together, so two polyps
                continue
            if embedding is not None:
                alike = similarity(np.array([known.total, *known.views]), embedding).max()
                margins[number] = float(alike) - SAME
            elif abs(gap_s) <= SOON_S and distance(known.last, first) < math.inf:
                margins[number] = SOON_S - gap_s
        return max(margins.items(), key=lambda item: item[1], default=(None, -math.inf))

    def new_number(self) -> int:
        self._count += 1
        return self._count

    def remember(
        self, number: int, last: Sighting, frames: Sequence[int], embedding: np.ndarray | None, seen_s: float
    ) -> None:
        """Add `seen_s` more of a finding in view, up to the sighting `last`, with the sum of its embeddings."""
        last = replace(last, region=replace(last.region, pixels=np.empty(0, bool)))  # only its place is needed
        known = self._known.pop(number, None) or _Finding(last)
        self._known[number], known.last = known, last
        known.frames.extend(frames)
        if len(self._known) > REMEMBERED:
            del self._known[next(iter(self._known))]
        if embedding is not None:
            known.total = known.total + embedding
            if known.view_s >= VIEW_S:
                known.views.append(np.zeros_like(embedding))
                known.view_s = 0.0
            known.views[-1] += embedding
            known.view_s += seen_s
