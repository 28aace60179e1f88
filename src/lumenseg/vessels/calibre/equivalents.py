"""CRAE and CRVE: the calibre of the central retinal artery and vein, estimated from their widest branches."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lumenseg.vessels.columns import ARTERY, VEIN

MIN_VESSELS = 3
_MAX_VESSELS = 6
_BRANCHING = {ARTERY: 0.88, VEIN: 0.95}


class Equivalent(NamedTuple):
    """`calibre` is None where there are too few vessels. `vessels` is the median number that cross a circle."""

    calibre: float | None
    vessels: int


def knudtson(calibres: Iterable[float], kind: str) -> float:
    """Knudtson et al. (Curr Eye Res 27:143, 2003): of the six widest, pair widest with narrowest until one is left."""
    trunks = sorted(calibres)[-_MAX_VESSELS:]
    while len(trunks) > 1:
        pairs = len(trunks) // 2
        joined = [_BRANCHING[kind] * math.hypot(trunks[number], trunks[-1 - number]) for number in range(pairs)]
        trunks = sorted(joined + trunks[pairs:-pairs])
    return trunks[0]


def equivalent(kind: str, crossing: np.ndarray, calibres: np.ndarray, counted: np.ndarray) -> Equivalent:
    """Apply Knudtson's formula on each of several circles round the disc, and average the results.

    A circle meets each vessel once, either before or after a fork, so a trunk is never counted with its branches.

    Args:
        crossing: bool, circles × segments. There is at least one circle.
        calibres: one for each segment; 0 for those that have no share in this `kind`, and NaN if not measured.
        counted: bool, for each segment: whether it counts as one of the vessels of this `kind`.
    """
    crossing = crossing & (calibres > 0)
    counts = (crossing & counted).sum(axis=1)
    count = int(np.sort(counts)[len(counts) // 2])
    if count < MIN_VESSELS:
        return Equivalent(None, count)
    values = [knudtson(calibres[crossed].tolist(), kind) for crossed in crossing[counts >= MIN_VESSELS]]
    return Equivalent(sum(values) / len(values), count)
