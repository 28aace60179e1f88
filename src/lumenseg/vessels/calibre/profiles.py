"""Cross-sections of the photograph along the vessels. Lengths are in working pixels.

Each vessel is divided into stretches, and the cross-sections of one stretch are averaged into one profile, which
removes most of the noise and leaves few enough profiles to fit.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from lumenseg.vessels.tracing.tree import Tree

SAMPLES = 28  # across a profile
_SECTIONS_A_STRETCH = 8
_LONGEST_STEP = 6  # points of a centre line between two sections of one stretch
_MARGIN = 6.0  # a profile reaches this, plus the mask's width, to each side
_ACROSS = np.linspace(-1, 1, SAMPLES, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Stretches:
    """The sections of a tree that has at least one, in groups of neighbours.

    Attributes:
        first, counts: int, each stretch's first section and its number of sections.
    """

    tree: Tree
    first: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, tree: Tree) -> Stretches:
        """Each unbroken run of sections is divided evenly."""
        sections = tree.centre.sections
        owner = tree.centre.lines.owner[sections]
        breaks = (np.diff(sections, prepend=0) > _LONGEST_STEP) | (np.diff(owner, prepend=-1) != 0)
        starts, run = np.flatnonzero(breaks), np.cumsum(breaks) - 1
        lengths = np.diff(starts, append=len(sections))
        divisions = np.rint(lengths / _SECTIONS_A_STRETCH).clip(1)
        number = (np.arange(len(sections)) - starts[run]) * divisions[run] // lengths[run]
        first = np.flatnonzero(breaks | (np.diff(number, prepend=0) != 0))
        return cls(tree, first, np.diff(first, append=len(sections)))

    @cached_property
    def mask_widths(self) -> np.ndarray:
        return np.add.reduceat(self.tree.centre.widths, self.first) / self.counts

    @cached_property
    def offsets(self) -> np.ndarray:
        """Float32, stretches × `SAMPLES`: how far from the centre line each sample lies, with a sign for the side."""
        return (self.mask_widths + _MARGIN).astype(np.float32)[:, None] * _ACROSS

    @property
    def middles(self) -> np.ndarray:
        """Int: the point of the centre lines at the middle of each stretch."""
        return self.tree.centre.sections[self.first + self.counts // 2]

    def read(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each stretch's profile of an RGB uint8 photograph, and its grain. Both are float16, to be small when stored.

        The profiles are stretches × `SAMPLES` of green levels, 0 to 255. The grain is the variance that the sensor's
        noise leaves in one sample of a profile, judged from the differences between neighbouring sections.
        """
        left, top, right, bottom = self.tree.canvas.field.box
        levels = self._sampled(cv2.extractChannel(rgb[top:bottom, left:right], 1))
        middle = self.first + self.counts // 2
        before, at, after = (levels.take(middle + step, axis=0, mode="clip") for step in (-1, 0, 1))
        grain = ((before - 2 * at + after) ** 2).mean(axis=1) / 6 / self.counts
        return self._averaged(levels).astype(np.float16), grain.astype(np.float16)

    def room(self, fov: np.ndarray) -> np.ndarray:
        """Float32, stretches × `SAMPLES`: how far each sample is from the next vessel or the rim, further outwards.

        It is negative for a sample that lies beyond either, and large where there is neither.
        """
        canvas, away = self.tree.canvas, np.abs(self.offsets)
        left, top, right, bottom = canvas.field.box
        ground = cv2.compare(fov[top:bottom, left:right].view(np.uint8), canvas.source, cv2.CMP_GT)
        beyond_wall = away > 0.6 * self.mask_widths[:, None] + 1.5
        blocked = np.where(beyond_wall & (self._averaged(self._sampled(ground)) < 0.6 * 255), away, np.float32(99))
        nearest = blocked.reshape(-1, 2, SAMPLES // 2).min(axis=2)
        return np.repeat(nearest, SAMPLES // 2, axis=1) - away

    def _sampled(self, image: np.ndarray) -> np.ndarray:
        """Float32, sections × `SAMPLES`, from an image of the size of the canvas's source."""
        lines, sections = self.tree.centre.lines, self.tree.centre.sections
        reaches = lines.directions(sections) * 1j * np.repeat(self.offsets[:, -1], self.counts)
        return self.tree.canvas.along_rays(image, lines.points[sections], reaches, _ACROSS).astype(np.float32)

    def _averaged(self, levels: np.ndarray) -> np.ndarray:
        return np.add.reduceat(levels, self.first) / self.counts[:, None].astype(np.float32)
