"""The columns that summarise calibre in a zone: CRAE, CRVE, their ratio, and what they rest on."""

import numpy as np

from lumenseg.task.columns import Row
from lumenseg.vessels.calibre.equivalents import MIN_VESSELS, equivalent
from lumenseg.vessels.columns import ARTERY, AVR, COUNT, EQUIVALENTS, PLURALS, VEIN, Zone, coverage_column, named_zone
from lumenseg.vessels.disc import Disc
from lumenseg.vessels.layers import Layers
from lumenseg.vessels.tracing.tree import Tree

# Outside a zone a section's weight falls by a factor of e over this many disc diameters. Such sections decide only
# where a junction fills a vessel's part inside the zone, or the rim hides it.
_FADING = 0.15
_AT_RIM = 20  # working pixels; a mask stops short of the field's dark edge
_OFF_DISC = 0.7  # disc diameters from its centre; vessels on the disc itself are too tangled to measure
_OUTWARDS = np.radians(60)
_HEADING_LENGTH = 25  # working pixels


def measure_zone(layers: Layers, zone: Zone, disc: Disc, temporal: complex) -> tuple[Row, list[str]]:
    """One zone's values, with sizes in pixels, and the reasons for any that are missing.

    `temporal` points from the disc towards the fovea's side. Without a photograph, the mask's widths are the calibres.
    """
    coverage, radii = disc.view(zone, layers.fov, temporal)
    values: Row = {coverage_column(zone).name: round(coverage, 3)}
    if not layers.masks:
        return values, []
    if not len(radii):
        inside_rim = len(disc.view(zone, layers.tree.canvas.field.mask(), temporal).radii)
        cause = "covered print or another gap in the field" if inside_rim else "the rim"
        return values, [f"{cause} hides an arcade's trunk in zone {zone.letter}"]

    centre, distances = layers.tree.centre, disc.distances(layers.tree.points)
    crossing = _crossing(layers.tree, disc, distances, radii)
    outside = np.maximum(zone.inner - distances, distances - zone.outer)[centre.sections].clip(0)
    calibres = layers.calibres if layers.readings else centre.widths / layers.tree.canvas.scale
    in_zone = centre.lines.means(centre.sections, calibres, np.exp(-outside / _FADING))
    found, reasons = {}, []
    for kind in layers.masks:
        counted = ~np.isnan(layers.classes.shares(kind))
        found[kind], count = equivalent(kind, crossing, in_zone * np.sqrt(layers.classes.areas[kind]), counted)
        values |= {EQUIVALENTS[kind].name(None, named_zone(zone)): found[kind], COUNT.name(kind, zone): count}
        if found[kind] is None:
            reasons.append(f"fewer than {MIN_VESSELS} {PLURALS[kind]} in zone {zone.letter}")
    if (artery := found.get(ARTERY)) and (vein := found.get(VEIN)):
        values[AVR.name(None, named_zone(zone))] = artery / vein
    return values, reasons


def _crossing(tree: Tree, disc: Disc, distances: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Bool, circles × segments. `distances` are those of the centre lines' points from the disc's centre.

    A vessel that runs from the disc into the rim crosses all wider circles too, out of view. Without it, the
    equivalents would follow where the camera was pointed.
    """
    lines = tree.centre.lines
    nearest, farthest = (extreme.reduceat(distances, lines.first) for extreme in (np.minimum, np.maximum))
    forwards = distances[lines.last] > distances[lines.first]
    outer_nodes = (each.end if ahead else each.start for each, ahead in zip(tree.graph.segments, forwards, strict=True))
    is_free = np.array([len(node.arms) == 1 for node in outer_nodes], bool)
    ending = np.flatnonzero(is_free & (farthest > _OFF_DISC) & (farthest <= radii.max()))
    if len(ending):
        tips = lines.points[np.where(forwards, lines.last, lines.first)[ending]]
        before = lines.at(ending, np.where(forwards, lines.lengths - _HEADING_LENGTH, _HEADING_LENGTH)[ending])
        heading = np.angle((tips - before) * (tree.canvas.to_input(tips) - disc.centre).conj())
        farthest[ending[(tree.canvas.depths(tips) < _AT_RIM) & (np.abs(heading) < _OUTWARDS)]] = np.inf
    return (nearest <= radii[:, None]) & (radii[:, None] < farthest)
