"""Which segments are arteries and which are veins.

A class is given to a whole segment, so that a model's flicker along a vessel does not break it up. An artery and a vein
that run side by side are one segment of the vessel mask, which then has both classes and is shared between them.
CRAE and CRVE rest on a few wide vessels, so there a segment marked partly as each class counts in part for each.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lumenseg.vessels.columns import ARTERY, VEIN
from lumenseg.vessels.disc import is_inside
from lumenseg.vessels.tracing.tree import Tree

BOTH = "both"

_MIN_COVER = 0.25  # of a segment's centre line
_STRAY = 0.1  # of a centre line may have the other class, and the segment still counts wholly for its own
_MIN_SIDE = 3.0  # working pixels of a section that each class of a pair has to itself
_MIN_PAIRED = 0.5  # of a segment's sections
_ACROSS = (np.arange(12) + 0.5) / 12 - 0.5


class Classes(NamedTuple):
    """The class of each segment of a tree.

    Attributes:
        names: text, for each segment: "artery", "vein", `BOTH` or "".
        artery_shares: for each segment, the artery's share of its width if it is `BOTH`.
        areas: class → for each segment, that class's share of the area of its cross-section, averaged along it.
    """

    names: np.ndarray
    artery_shares: np.ndarray
    areas: Mapping[str, np.ndarray]

    def shares(self, kind: str) -> np.ndarray:
        """For each segment: the share of its width that is of this class, or NaN if none is."""
        of_pairs = self.artery_shares if kind == ARTERY else 1 - self.artery_shares
        return np.select([self.names == kind, self.names == BOTH], [1.0, of_pairs], np.nan)


def classify(tree: Tree, masks: Mapping[str, np.ndarray]) -> Classes:
    """`masks` holds a bool mask, height × width, for "artery", "vein", both or neither."""
    lines = tree.centre.lines
    covers = [lines.total(is_inside(mask, tree.points).astype(float)) / lines.counts for mask in masks.values()]
    names = np.array(["", *masks])[np.argmax([np.full(len(lines.counts), _MIN_COVER), *covers], axis=0)]
    if len(masks) < 2:
        return Classes(names, np.full(len(names), np.nan), {kind: 1.0 * (names == kind) for kind in masks})

    wide = np.flatnonzero(tree.centre.widths > 2 * _MIN_SIDE)
    sections, widths = tree.centre.sections[wide], tree.centre.widths[wide]
    spans = lines.directions(sections) * 1j * widths / tree.canvas.scale
    points = tree.points[sections, None] + spans[:, None] * _ACROSS
    artery, vein = is_inside(masks[ARTERY], points), is_inside(masks[VEIN], points)
    only_artery, only_vein = (artery > vein).mean(axis=1), (vein > artery).mean(axis=1)
    paired = np.zeros(len(tree.centre.sections), bool)
    paired[wide] = side_by_side = np.minimum(only_artery, only_vein) * widths >= _MIN_SIDE
    shares = lines.means(sections[side_by_side], (1 + only_artery - only_vein)[side_by_side] / 2)
    pairing = np.nan_to_num(lines.means(tree.centre.sections, paired))

    areas, marked = {}, np.sum(covers, axis=0).clip(_MIN_COVER)
    for kind, cover in zip(masks, covers, strict=True):
        alone = np.interp(cover / marked, (_STRAY, 1 - _STRAY), (0, 1)) * (names != "")
        areas[kind] = (1 - pairing) * alone + pairing * np.nan_to_num(shares if kind == ARTERY else 1 - shares) ** 2
    return Classes(np.where(pairing > _MIN_PAIRED, BOTH, names), shares, areas)
