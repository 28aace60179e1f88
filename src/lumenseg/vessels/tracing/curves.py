"""Many plane curves in one array, so that no loop runs over them. A point is the complex number x + iy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np


def _positions(counts: np.ndarray) -> np.ndarray:
    """0 … count - 1 for each count in turn."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


@dataclass(frozen=True, eq=False)
class Curves:
    """Any number of curves, of two or more points each.

    Attributes:
        points: complex: the first curve's points, then the second's, and so on.
        counts: int: how many points each curve has.
    """

    points: np.ndarray
    counts: np.ndarray

    @classmethod
    def through(cls, paths: Sequence[np.ndarray]) -> Curves:
        """Polygons through the paths, as evenly spaced points at most one unit apart."""
        corners = cls(np.concatenate(paths), np.array([len(path) for path in paths]))
        counts = np.ceil(corners.lengths).astype(int) + 2
        owner = np.repeat(np.arange(len(counts)), counts)
        return cls(corners.at(owner, _positions(counts) * (corners.lengths / (counts - 1))[owner]), counts)

    @cached_property
    def last(self) -> np.ndarray:
        """The index of each curve's last point."""
        return np.cumsum(self.counts) - 1

    @cached_property
    def first(self) -> np.ndarray:
        return self.last + 1 - self.counts

    @cached_property
    def owner(self) -> np.ndarray:
        """The curve that each point belongs to."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def steps(self) -> np.ndarray:
        """Complex: from each point to the next. A curve's last point repeats the step that led to it."""
        steps = np.diff(self.points, append=0)
        steps[self.last] = steps[self.last - 1]
        return steps

    @cached_property
    def odometer(self) -> np.ndarray:
        """The distance travelled to each point; only differences within one curve have a meaning."""
        return np.concatenate([[0], np.cumsum(np.abs(self.steps[:-1]))])

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.odometer[self.last] - self.odometer[self.first]

    @property
    def chords(self) -> np.ndarray:
        return np.abs(self.points[self.last] - self.points[self.first])

    @cached_property
    def turns(self) -> np.ndarray:
        """The signed change of direction at each point in radians; 0 at a curve's ends."""
        turns = np.angle(self.steps * np.roll(self.steps, 1).conj())
        turns[self.first] = 0
        return turns

    def directions(self, index: np.ndarray) -> np.ndarray:
        """Complex, of length 1: the way forward at these points."""
        steps = self.steps[index]
        steps = np.where(steps == 0, 1, steps)
        return steps / np.abs(steps)

    def at(self, curve: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """The points that lie `distance` along each `curve`, or at its nearer end."""
        reading = self.odometer[self.first[curve]] + np.clip(distance, 0, self.lengths[curve])
        return np.interp(reading, self.odometer, self.points)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each curve's sum of one value a point."""
        return np.add.reduceat(values, self.first)

    def means(self, index: np.ndarray, values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Each curve's weighted mean of `values`, taken at the points `index`, leaving out NaN; NaN if it has none."""
        known = ~np.isnan(values)
        owner, weights = self.owner[index[known]], np.broadcast_to(weights, known.shape)[known]
        totals, sums = (np.bincount(owner, each, len(self.counts)) for each in (weights, weights * values[known]))
        return sums / np.where(totals, totals, np.nan)

    def parts(self, keep: np.ndarray) -> Curves:
        """Each run of two or more points at which the bool array `keep` is true, as a curve of its own."""
        joined = keep & np.roll(keep, 1)  # to the point before
        joined[self.first] = False
        kept = joined | np.roll(joined, -1)
        starts = np.flatnonzero(~joined[kept])
        return Curves(self.points[kept], np.diff(starts, append=np.count_nonzero(kept)))

    def smoothed(self, sigma: float) -> Curves:
        """Smooth over `sigma` points, with the ends held in place.

        A Gaussian G cuts corners and so shortens every bend. 2G - G∗G gives back what is lost, to second order.
        """
        reach = int(np.ceil(5 * sigma))
        squares = (np.arange(-reach, reach + 1) / sigma) ** 2
        once, twice = np.exp(-squares / 2), np.exp(-squares / 4)
        kernel = 2 * once / once.sum() - twice / twice.sum()

        # Each curve is continued past its ends by point reflection, as often as the kernel needs, which mirrors its
        # steps. Steps are small numbers, so single precision is enough for them.
        padded_counts = self.counts + 2 * reach
        spans = np.repeat(self.counts - 1, padded_counts).astype(np.int32)
        index = (_positions(padded_counts).astype(np.int32) - reach) % (2 * spans)
        index = np.repeat(self.first, padded_counts) + np.minimum(index, 2 * spans - 1 - index)
        padded = self.steps.astype(np.complex64).take(index).view(np.float32).reshape(1, -1, 2)
        filtered = cv2.sepFilter2D(padded, -1, kernel, np.ones(1)).view(np.complex64).ravel()

        steps = filtered.take(np.arange(len(self.points)) + reach * (2 * self.owner + 1))
        reached = np.cumsum(steps, dtype=complex) - steps
        return Curves(reached + np.repeat(self.points[self.first] - reached[self.first], self.counts), self.counts)
