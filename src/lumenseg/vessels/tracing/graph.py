"""The skeleton as a graph of vessel segments, rid of what thinning adds: spurs, and crossings split in two.

A point is the complex number x + iy. Points and lengths are in working pixels (see `canvas`).
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from lumenseg.vessels.tracing.skeleton import thin, trace

_SHORTEST_BRANCH = 12  # beyond the wall of the vessel that it leaves
_SHORTEST_PIECE = 20  # of a vessel that touches no other
_CROSSING = 1.3  # times the sum of two junctions' radii


@dataclass(eq=False, slots=True)
class Node:
    """An end point (one arm) or a junction. `radius` is that of the largest circle there that fits in the mask."""

    point: complex
    radius: float
    arms: list[Segment] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Segment:
    """A stretch of vessel between two nodes. `path` holds neighbouring points, from `start` to `end`."""

    start: Node
    end: Node
    path: np.ndarray

    def leave_from(self, node: Node) -> None:
        """Turn round, if need be, so as to start at `node`."""
        if self.start is not node:
            self.start, self.end = self.end, self.start
            self.path = self.path[::-1]

    @property
    def chord(self) -> float:
        return abs(self.start.point - self.end.point)


class VesselGraph:
    """The segments and nodes of a bool mask, height × width, with an empty border."""

    def __init__(self, mask: np.ndarray) -> None:
        self._radii = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        self._segments: dict[Segment, None] = {}  # an ordered set, so that results repeat to the last digit
        nodes: dict[int, Node] = {}
        for pixels in trace(thin(mask)):
            rows, columns = np.divmod(pixels, mask.shape[1])
            path, ends = columns + 1j * rows, (pixels.item(0), pixels.item(-1))
            for pixel, point in zip(ends, (path.item(0), path.item(-1)), strict=True):
                if pixel not in nodes:
                    nodes[pixel] = Node(point, self._radii.item(pixel))
            self._add(Segment(nodes[ends[0]], nodes[ends[1]], path))
        while self._prune():
            pass
        self._merge_crossings()

    @property
    def segments(self) -> list[Segment]:
        return list(self._segments)

    @property
    def nodes(self) -> list[Node]:
        return list(dict.fromkeys(node for segment in self._segments for node in (segment.start, segment.end)))

    def radii_at(self, points: np.ndarray) -> np.ndarray:
        """Each point's distance from the nearest pixel outside the mask."""
        pixels = np.rint(points)
        return self._radii.take((pixels.imag * self._radii.shape[1] + pixels.real).astype(int), mode="clip")

    def _add(self, segment: Segment) -> None:
        self._segments[segment] = None
        segment.start.arms.append(segment)
        segment.end.arms.append(segment)

    def _remove(self, segment: Segment) -> None:
        del self._segments[segment]
        segment.start.arms.remove(segment)
        segment.end.arms.remove(segment)

    def _dissolve(self, node: Node) -> None:
        """Make one segment of the two that meet at a node which is no junction any more."""
        if len(node.arms) == 2 and node.arms[0] is not node.arms[1]:
            first, second = node.arms
            for arm in (first, second):
                self._remove(arm)
                arm.leave_from(node)
            self._add(Segment(first.end, second.end, np.concatenate([first.path[:0:-1], second.path])))

    def _prune(self) -> bool:
        """Remove spurs, shortest first so that a forked tip keeps its longer prong. Tell whether there were any."""
        pruned = False
        for segment in sorted(self._segments, key=lambda segment: len(segment.path)):
            if segment in self._segments and _is_spur(segment):
                self._remove(segment)
                self._dissolve(segment.start)
                self._dissolve(segment.end)
                pruned = True
        return pruned

    def _merge_crossings(self) -> None:
        """Make one junction of two whose circles overlap or nearly, as they do wherever two vessels cross."""
        for link in sorted(self._segments, key=lambda segment: len(segment.path)):
            first, second = link.start, link.end
            reach = _CROSSING * (first.radius + second.radius)
            if first is second or min(len(first.arms), len(second.arms)) < 3:
                continue
            if link.chord <= reach and len(link.path) <= 2 * reach:
                self._remove(link)
                merged = Node((first.point + second.point) / 2, max(first.radius, second.radius))
                for node in (first, second):
                    for arm in node.arms:
                        arm.leave_from(node)
                        arm.start, arm.path[0] = merged, merged.point
                        merged.arms.append(arm)


def _is_spur(segment: Segment) -> bool:
    start, end, steps = segment.start, segment.end, len(segment.path) - 1
    if start is end:
        return steps < 2 * (_SHORTEST_BRANCH + start.radius)
    anchors = [node for node in (start, end) if len(node.arms) > 1]
    if len(anchors) == 2:
        return False
    # Steps alone would make a diagonal branch 29% shorter than a level one.
    return max(steps, segment.chord) < (anchors[0].radius + _SHORTEST_BRANCH if anchors else _SHORTEST_PIECE)
