"""Arteries and veins as layers of one vessel tree, and their measures in the whole field or in a zone."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import cv2
import numpy as np

from lumenseg.task.columns import Row
from lumenseg.task.definition import Segmented
from lumenseg.vessels.calibre.calibres import measure_calibres
from lumenseg.vessels.classes import Classes, classify
from lumenseg.vessels.columns import CALIBRE, DENSITY, FRACTAL_DIMENSION, KINDS, LENGTH, WIDTH, Zone
from lumenseg.vessels.disc import Disc
from lumenseg.vessels.measure import measure_tree
from lumenseg.vessels.shape import fractal_dimension, tortuosities
from lumenseg.vessels.tracing.tree import Tree, trace_tree


@dataclass(frozen=True, eq=False)
class Layers:
    """Sizes are in the input's own pixels.

    Attributes:
        fov: bool, height × width, as are `masks`, which has "artery", "vein", both or neither.
        calibres, readings: as in `Calibres`.
    """

    tree: Tree
    fov: np.ndarray
    masks: Mapping[str, np.ndarray]
    classes: Classes
    calibres: np.ndarray
    readings: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, segmented: Segmented, vessels: Tree, fov: np.ndarray) -> Layers:
        """The tree is that of the vessel mask, `vessels`, unless arteries or veins were drawn outside that mask."""
        masks = {kind: segmented.masks[kind] for kind in KINDS if kind in segmented.masks}
        every = reduce(np.logical_or, masks.values(), segmented.mask)
        tree = vessels if np.array_equal(every, segmented.mask) else trace_tree(every, fov)
        classes = classify(tree, masks)
        return cls(tree, fov, masks, classes, *measure_calibres(segmented, tree, fov, classes))

    def widths_of(self, kind: str) -> np.ndarray:
        """The mask's width of an artery or a vein at each of the tree's sections; NaN where there is none."""
        return self.tree.centre.widths / self.tree.canvas.scale * self._shares[kind]

    def calibres_of(self, kind: str) -> np.ndarray:
        """The same for calibre."""
        return self.calibres * self._shares[kind]

    def in_field(self) -> Row:
        everywhere = np.ones(len(self.tree.centre.lines.points), bool)
        return {CALIBRE.name(): _mean(self.calibres), **self._measure(None, self._boxed(self.fov), None, everywhere)}

    def in_zone(self, zone: Zone, disc: Disc) -> Row:
        canvas, distances = self.tree.canvas, disc.distances(self.tree.points)
        centre = disc.centre - canvas.corner
        pixels = _ring(zone, Disc(centre, disc.diameter), canvas.source.shape)
        pixels &= self._boxed(self.fov)
        working = _ring(zone, Disc(centre * canvas.scale, disc.diameter * canvas.scale), canvas.inside.shape)
        return self._measure(zone, pixels, working, (zone.inner <= distances) & (distances < zone.outer))

    def by_segment(self, disc: Disc | None) -> dict[str, np.ndarray]:
        """An array for each column of the segments table. A segment's zone is that of its middle."""
        lines, sections = self.tree.centre.lines, self.tree.centre.sections
        columns = measure_tree(self.tree)[1] | {
            "class": np.array([name or None for name in self.classes.names.tolist()]),
            CALIBRE.name(): lines.means(sections, self.calibres),
        }
        if disc:
            columns["zone"] = disc.zone_names(self.tree.points[(lines.first + lines.last) // 2])
        return columns

    def _measure(self, zone: Zone | None, region: np.ndarray, working: np.ndarray | None, on_lines: np.ndarray) -> Row:
        """Each layer in a region, given as bools: on the field's box, at the working scale, and on the centre lines."""
        canvas, centre = self.tree.canvas, self.tree.centre
        values: Row = {}
        area = np.count_nonzero(region)
        for kind, mask in self.masks.items() if area else ():
            points = ~np.isnan(self.classes.shares(kind))[centre.lines.owner] & on_lines
            lines, sections = centre.lines.parts(points), points[centre.sections]
            features = {
                DENSITY: float(np.count_nonzero(self._boxed(mask) & region) / area),
                LENGTH: float(lines.lengths.sum() / canvas.scale),
                WIDTH: _mean(self.widths_of(kind)[sections]),
                CALIBRE: _mean(self.calibres_of(kind)[sections]),
                **tortuosities(lines, centre.bends.parts(points))[0],
                FRACTAL_DIMENSION: fractal_dimension(
                    self._working[kind] if working is None else self._working[kind] & working
                ),
            }
            values |= {feature.name(kind, zone): value for feature, value in features.items()}
        return values

    @cached_property
    def _shares(self) -> dict[str, np.ndarray]:
        centre = self.tree.centre
        return {kind: self.classes.shares(kind)[centre.lines.owner[centre.sections]] for kind in self.masks}

    @cached_property
    def _working(self) -> dict[str, np.ndarray]:
        """Bool: each layer's share of the tree's mask at the working scale."""
        inside = self.tree.canvas.inside
        return {
            kind: inside & (cv2.resize(self._boxed(mask).view(np.uint8) * np.uint8(255), inside.shape[::-1]) > 0)
            for kind, mask in self.masks.items()
        }

    def _boxed(self, mask: np.ndarray) -> np.ndarray:
        left, top, right, bottom = self.tree.canvas.field.box
        return mask[top:bottom, left:right]


def _ring(zone: Zone, disc: Disc, shape: tuple[int, ...]) -> np.ndarray:
    """The zone as a bool mask."""
    ring = np.zeros(shape, np.uint8)
    for radius, value in ((zone.outer, 1), (zone.inner, 0)):
        centre = round(disc.centre.real), round(disc.centre.imag)
        cv2.circle(ring, centre, round(radius * disc.diameter), (value,), cv2.FILLED)
    return ring.view(bool)


def _mean(values: np.ndarray) -> float | None:
    """Of those that are not NaN; None if there are none."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None
