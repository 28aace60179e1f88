"""Memory across frames: each part of a frame is pulled towards what the model said about the same tissue just before.

A reflection that looks like a polyp for one frame so stays unmarked, and a polyp stays marked through a poor frame.
Tissue is recognised by the encoder's features, which needs no estimate of motion and passes little across a cut.
The values were picked on the training clips; docs/cards/polyps.md has the scores.
"""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from lumenseg.inference.result import Result

FADE_S = 0.08
"""The time constant of the memory: the frame before has a weight of 0.6 at 25 frames a second, and of 0.08 at 5."""

_UNLIKE, _ALIKE = 0.4, 0.9  # cosines between two cells' features, from which a match has no weight and has all of it
_MOVE_COST = 0.7  # taken from the cosine, times the square of a move in widths of the field
_LOWEST, _HIGHEST = -5.0, 8.0  # logits; surer ones would take too long to be overruled


class _Remembered(NamedTuple):
    """`cells` is cells × features, each of length 1, and `logits` is main classes × cells."""

    time_s: float
    cells: np.ndarray
    logits: np.ndarray


class FrameMemory:
    """Give it each frame's result, in order. It holds one frame's features, whatever the operating point."""

    def __init__(self) -> None:
        self._last: _Remembered | None = None

    def steadied(self, result: Result, time_s: float) -> Result:
        """The result in the light of the frames before. Unchanged for a model that gives no features."""
        if result.features is None:
            return result
        _, rows, columns = result.features.shape
        maps = [np.clip(result.logits(name), _LOWEST, _HIGHEST) for name in result.main_classes]
        own = np.array([cv2.resize(each, (columns, rows), interpolation=cv2.INTER_AREA).ravel() for each in maps])
        cells, last = _unit_cells(result.features), self._last
        if last is None:
            self._last = _Remembered(time_s, cells, own)
            return result

        # Row by row: one large product would wake BLAS's threads, which then spin on every core between frames.
        cosines = (cells[:, None] @ last.cells.T)[:, 0]
        matches = (cosines - _move_costs(rows, columns)).argmax(axis=1)
        likeness = np.clip((cosines[np.arange(len(cells)), matches] - _UNLIKE) / (_ALIKE - _UNLIKE), 0, 1)
        pulls = math.exp((last.time_s - time_s) / FADE_S) * likeness * (last.logits[:, matches] - own)
        self._last = _Remembered(time_s, cells, own + pulls)
        shifts = (cv2.resize(pull.reshape(rows, columns), maps[0].shape) for pull in pulls)
        return result.shifted(dict(zip(result.main_classes, shifts, strict=True)))


def _unit_cells(features: np.ndarray) -> np.ndarray:
    """Channels × rows × columns → cells × channels. Standardised, so that no channel outweighs the rest."""
    cells = features.reshape(len(features), -1).T
    cells = (cells - cells.mean(axis=0)) / (cells.std(axis=0) + 1e-6)
    return cells / (np.linalg.norm(cells, axis=1, keepdims=True) + 1e-6)


@cache
def _move_costs(rows: int, columns: int) -> np.ndarray:
    """Float32, cells × cells."""
    places = np.indices((rows, columns)).reshape(2, -1).T / (rows, columns)
    return (_MOVE_COST * np.square(places[:, None] - places).sum(axis=2)).astype(np.float32)
