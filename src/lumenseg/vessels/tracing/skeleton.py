"""From a mask to one-pixel-wide paths.

The thinning is Guo and Hall's (Comm. ACM 32:3, 1989), as in `skimage.morphology.thin`, but it visits only vessel
pixels and spares a one-picture command the import of SciPy.

A pixel is an index into the flattened mask. Its *code* has bit k set where its k-th neighbour, counted anticlockwise
from the east, is set. Every mask here has an empty border, so a neighbour's index is always valid.
"""

from itertools import pairwise

import numpy as np

_NEIGHBOURS = np.arange(256) >> np.arange(8)[:, None] & 1 == 1  # bool, neighbour × code


def _deletable(neighbours: np.ndarray) -> np.ndarray:
    """Bool by code: Guo and Hall's conditions G1 to G3. Turned half round, they give the other sub-iteration."""
    sides, corners = neighbours[0::2], neighbours[1::2]
    next_sides = np.roll(sides, -1, axis=0)
    pieces = (~sides & (corners | next_sides)).sum(axis=0)
    filled = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    exposed = ~((neighbours[1] | neighbours[2] | ~neighbours[7]) & neighbours[0])
    return (pieces == 1) & (filled >= 2) & (filled <= 3) & exposed


_SUB_ITERATIONS = (_deletable(_NEIGHBOURS), _deletable(np.roll(_NEIGHBOURS, 4, axis=0)))

# A diagonal neighbour that can also be reached round the corner is not linked, or each corner would be a junction.
_LINKS = _NEIGHBOURS.copy()
_LINKS[1::2] &= ~(_NEIGHBOURS[0::2] | np.roll(_NEIGHBOURS[0::2], -1, axis=0))


def _steps(width: int) -> np.ndarray:
    return np.array([1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1])


def _codes(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    flat = mask.ravel().view(np.uint8)
    codes = np.zeros(len(pixels), np.uint8)
    for bit, step in enumerate(_steps(mask.shape[1])):
        codes |= flat.take(pixels + step) * np.uint8(1 << bit)
    return codes


def thin(mask: np.ndarray) -> np.ndarray:
    """Bool, height × width: the skeleton of a bool mask with an empty border."""
    pixels = np.flatnonzero(mask)
    codes = np.zeros(mask.size, np.uint8)
    codes[pixels] = _codes(mask, pixels)
    steps = _steps(mask.shape[1])
    before = -1
    while before != len(pixels):
        before = len(pixels)
        for deletable in _SUB_ITERATIONS:
            goes = deletable.take(codes.take(pixels))
            gone, pixels = pixels.compress(goes), pixels.compress(~goes)
            for bit, neighbours in enumerate(gone - steps[:, None]):
                codes[neighbours] = codes.take(neighbours) - np.uint8(1 << bit)
    skeleton = np.zeros(mask.size, bool)
    skeleton[pixels] = True
    return skeleton.reshape(mask.shape)


def trace(skeleton: np.ndarray) -> list[np.ndarray]:
    """Cut a bool skeleton at its junctions into paths of pixels. A ring's path ends where it starts."""
    pixels = np.flatnonzero(skeleton)
    links = _LINKS.take(_codes(skeleton, pixels), axis=1)
    plain = links.sum(axis=0, dtype=np.uint8) == 2

    # A link leads from one pixel to a neighbour. Links are numbered in the order of their places in `links`.
    places = np.flatnonzero(links)
    direction, source = np.divmod(places, max(1, len(pixels)))
    back = np.concatenate([np.flatnonzero(direction == (way + 4) % 8) for way in range(8)])
    target = source[back]
    # Given the link by which a plain pixel was reached, the sum of the numbers of its two links gives the other.
    onward = np.where(plain[target], np.bincount(source, np.arange(len(places))).astype(int)[target] - back, -1)

    walked: list[int] = []
    ends = [0]
    following, reverse, taken = onward.tolist(), back.tolist(), bytearray(len(places))
    for on_ring in (False, True):
        for first in np.flatnonzero((plain[source] == on_ring) & ~np.frombuffer(taken, bool)).tolist():
            if not taken[first]:
                walked.append(reverse[first])  # whose target is the path's first pixel
                link = first
                while link != -1 and not taken[link]:
                    walked.append(link)
                    taken[link] = taken[reverse[link]] = True
                    link = following[link]
                ends.append(len(walked))
    visited = pixels[target[walked]]
    return [visited[start:end] for start, end in pairwise(ends)]
