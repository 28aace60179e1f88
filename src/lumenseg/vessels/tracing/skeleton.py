"""From a mask to one-pixel-wide paths.

The thinning is Guo and Hall's (Comm. ACM 32:3, 1989), as in `skimage.morphology.thin`, but it visits only vessel
pixels and spares a one-picture command the import of SciPy.

A pixel is an index into the flattened mask. Its *code* has bit k set where its k-th neighbour, counted anticlockwise
from the east, is set. Every mask here has an empty border, so a neighbour's index is always valid.
"""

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

    # A link leads from one pixel to a neighbour. Links are numbered by direction, then by pixel.
    sources = [np.flatnonzero(row) for row in links]
    source = np.concatenate(sources)
    numbers = np.split(np.arange(len(source)), np.cumsum([len(each) for each in sources])[:-1])
    back = np.concatenate(numbers[4:] + numbers[:4])  # opposite links come in the same order
    target = source[back]
    # Given the link by which a plain pixel was reached, the sum of the numbers of its two links gives the other.
    onward = np.where(plain[target], np.bincount(source, np.arange(len(source))).astype(int)[target] - back, -1)

    paths = []
    following, from_plain, taken = onward.data, plain[source], np.zeros(len(source), bool)
    for on_ring in (False, True):
        for first in np.flatnonzero((from_plain == on_ring) & ~taken).tolist():
            if not taken[first]:
                walk, link = [back.item(first), first], following[first]  # the link back names the path's first pixel
                while link != -1 and link != first:
                    walk.append(link)
                    link = following[link]
                links_walked = np.array(walk)
                taken[links_walked] = taken[back[links_walked]] = True
                paths.append(pixels[target[links_walked]])
    return paths
