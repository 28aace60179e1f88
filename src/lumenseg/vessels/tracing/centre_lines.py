"""From the skeleton's pixel paths to smooth lines that run midway between each vessel's walls.

Thinning leaves a staircase, cuts the bends of wide vessels and ends each tip in a hook; each would bias length and
tortuosity by more than 1%. Points are complex (x + iy), and lengths are in working pixels.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lumenseg.vessels.tracing.canvas import Canvas
from lumenseg.vessels.tracing.curves import Curves
from lumenseg.vessels.tracing.graph import VesselGraph
from lumenseg.vessels.tracing.walls import run_lengths, wall_distances

BEND_SIGMA = 10  # curvature magnifies the pixels' staircase, so it is taken from a smoother line than length is
_SECTION_EVERY = 3  # points
_SIGMA = 2.5  # pixels of the coarser of the two grids, the input's and the working one


@dataclass(frozen=True, eq=False)
class CentreLines:
    """A line for each of the graph's segments, in their order, and the widths across them.

    Attributes:
        lines: smooth, from junction or tip to junction or tip.
        bends: the same, point for point, but smoother and stopping short of the tips. Curvature is read from these.
        sections: int, the points at which a width was taken: at even steps along the lines, but clear of junctions.
        widths: float, the mask's width at each of `sections`.
    """

    lines: Curves
    bends: Curves
    sections: np.ndarray
    widths: np.ndarray


class _Tip(NamedTuple):
    segment: int
    way: int  # 1 at the segment's start, -1 at its end
    radius: float
    leaves_field: bool


def find_centre_lines(canvas: Canvas, graph: VesselGraph) -> CentreLines:
    if not graph.segments:
        nothing = Curves(np.empty(0, complex), np.empty(0, int))
        return CentreLines(nothing, nothing, np.empty(0, int), np.empty(0))
    sigma = _SIGMA * max(1, canvas.scale)
    paths, tips = _cut_hooks(canvas, graph)
    guides = Curves.through(paths).smoothed(sigma)

    is_section = np.arange(len(guides.points)) % _SECTION_EVERY == 0
    is_section[guides.first] = is_section[guides.last] = True
    sections = np.flatnonzero(is_section)
    points, directions = guides.points[sections], guides.directions(sections)
    near, far = wall_distances(canvas, points, directions, graph.radii_at(points))
    clear = (near + far > 0) & _clear_of_junctions(graph, guides, sections)  # NaN: a ray ran down a side branch
    shifts = np.where(clear, (near - far) / 2 * directions * 1j, 0)
    centred = Curves(guides.points + np.interp(np.arange(len(guides.points)), sections, shifts), guides.counts)

    lines = _reach_tips(canvas, centred.smoothed(sigma), tips)
    return CentreLines(lines, centred.smoothed(BEND_SIGMA), sections[clear], (near + far)[clear])


def _cut_hooks(canvas: Canvas, graph: VesselGraph) -> tuple[list[np.ndarray], list[_Tip]]:
    paths, tips = [], []
    ends = [node for node in graph.nodes if len(node.arms) == 1]
    depths = dict(zip(ends, canvas.depths(np.array([node.point for node in ends])).tolist(), strict=True))
    for number, segment in enumerate(graph.segments):
        path = segment.path
        for node, way in ((segment.start, 1), (segment.end, -1)):
            if len(node.arms) == 1:
                inwards = path[::way]
                radii = graph.radii_at(inwards[:40])
                radius = float(radii.max())
                leaves_field = depths[node] < radius + canvas.scale
                off_centre = min(int((radii > 0.85 * radius).argmax()), radius)
                # A slanting cut draws the skeleton into its sharper corner.
                hook = 3 * radius if leaves_field else max(off_centre + 1, radius / 2)
                path = inwards[min(round(hook), len(path) // 4) :][::way]
                tips.append(_Tip(number, way, radius, leaves_field))
        paths.append(path)
    return paths, tips


def _clear_of_junctions(graph: VesselGraph, lines: Curves, index: np.ndarray) -> np.ndarray:
    ends = [(segment.start, segment.end) for segment in graph.segments]
    margins = np.array([[1.5 * node.radius if len(node.arms) > 2 else -1 for node in pair] for pair in ends])
    owner = lines.owner[index]
    along = lines.odometer[index] - lines.odometer[lines.first[owner]]
    return (along > margins[owner, 0]) & (lines.lengths[owner] - along > margins[owner, 1])


def _reach_tips(canvas: Canvas, lines: Curves, tips: list[_Tip]) -> Curves:
    """Lengthen each free end to the field's edge, or else to the centre of the vessel's rounded tip."""
    if not tips:
        return lines
    segment, way, radii, leaves_field = (np.array(column) for column in zip(*tips, strict=True))
    ends = np.where(way == 1, lines.first[segment], lines.last[segment])
    anchors, outwards = lines.points[ends], -way * lines.directions(ends)
    half_widths = np.add(*wall_distances(canvas, anchors, outwards, radii)) / 2
    beyond = run_lengths(canvas, anchors, outwards, 6 * radii) - np.where(leaves_field, 0, half_widths)
    points = lines.points.copy()
    points[ends] += outwards * np.nan_to_num(beyond).clip(0)
    return Curves(points, lines.counts)
