"""Find burned-in print, such as a patient's name, with the shipped `print` model. docs/privacy.md has its figures."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from lumenseg.framing.field import Field
from lumenseg.inference.levels import lowest_level
from lumenseg.media.pictures.overlay import shrink
from lumenseg.store.model import StoredModel, open_model

CELL = 8
"""The side, in pixels of the searched copy, of the square that one of the network's logits stands for."""

_SIDE_MULTIPLE = 32  # the network's coarsest stride
_REDUCTION = 4  # of the second search, which finds print too large for the first
_LARGE_PENALTY = 24  # levels taken from the second search, whose false marks cover far more tissue
_BLOCK = np.ones((7, 7), np.uint8)  # print comes in blocks, so a faint word shares the confidence of one nearby
_SURE = lowest_level(0.998)
_MAX_LOOKED_AT, _LOOK_SIDE = 6, 128  # regions in one search; pixels
_LOOKS: tuple[tuple[float, Callable[[np.ndarray], np.ndarray]], ...] = (  # each enlarges, and turns or mirrors
    (2.0, lambda view: cv2.flip(view, -1)),
    (1.5, cv2.transpose),
)

_Network = Callable[[np.ndarray], np.ndarray]


class PrintDetector:
    """Searches pictures of any size. Threads may share one."""

    def __init__(self, model: StoredModel, threads: int | None = None) -> None:
        from lumenseg.inference.print_network import PrintNetwork
        from lumenseg.inference.runtime import Engine

        engine = Engine(threads)
        self.model = model
        # One for each use, since a change of size between two calls costs more than a small picture does.
        self._small, self._large, self._close = (PrintNetwork(model, engine) for _ in range(3))

    def confidence(self, rgb: np.ndarray, field: Field, max_side: int) -> np.ndarray:
        """Uint8 levels, one for each cell of `rgb` (uint8, H × W × 3) once it is reduced to `max_side`.

        Cells that reach the model's threshold form regions, and each holds its region's confidence. The rest are 0.
        """
        rgb = shrink(rgb, max_side)
        field = field.resized(rgb.shape)
        left, top, right, bottom = field.box
        left, top = left - left % CELL, top - top % CELL
        part = np.s_[top:bottom, left:right]
        # Print in the border is never shown, and its cover would reach into the field.
        box = _padded(rgb[part], field.mask()[part].view(np.uint8))
        reduced = _padded(shrink(box, max(box.shape[:2]) // _REDUCTION))
        small = self._search(self._small, box, 1, 0)
        large = self._search(self._large, reduced, _REDUCTION, _LARGE_PENALTY)

        cells = np.zeros([-(-side // CELL) for side in rgb.shape[:2]], np.uint8)
        searched = cells[top // CELL :, left // CELL :][: small.shape[0], : small.shape[1]]
        shared = np.s_[: searched.shape[0], : searched.shape[1]]
        np.maximum(small[shared], large[shared], out=searched)
        return cells

    def _search(self, network: _Network, pixels: np.ndarray, reduction: int, penalty: int) -> np.ndarray:
        """The regions' confidence, in the cells of the picture that `pixels` was reduced from.

        A region's confidence is its highest level. Where that leaves doubt, it is averaged with closer looks, which
        tell small letters from reflections far better.
        """
        levels = cv2.resize(np.maximum(network(pixels), penalty) - np.uint8(penalty), None, fx=reduction, fy=reduction)
        marked = levels >= lowest_level(self.model.threshold)
        if not marked.any():
            return np.zeros_like(levels)
        count, blocks = cv2.connectedComponents(cv2.dilate(marked.view(np.uint8), _BLOCK))
        regions = np.asarray(blocks, np.int32) * marked
        highest = np.zeros(count, np.uint8)
        np.maximum.at(highest, regions[marked], levels[marked])
        doubtful = [region for region in highest.argsort()[::-1] if 0 < highest[region] < _SURE]
        for region in doubtful[:_MAX_LOOKED_AT]:
            peak = cv2.minMaxLoc(levels, (regions == region).view(np.uint8))[3]
            centre = (np.add(peak, 0.5) * CELL / reduction).tolist()
            highest[region] = self._with_looks(int(highest[region]), pixels, centre, penalty)
        return highest.take(regions)

    def _with_looks(self, level: int, pixels: np.ndarray, centre: list[float], penalty: int) -> int:
        """The mean of a region's `level` and of the highest level near its `centre` (x, y) in each closer look.

        The looks stop once no answer from the rest could bring the mean up to the model's minimum confidence.
        """
        levels, needed = [level], lowest_level(self.model.min_confidence) * (1 + len(_LOOKS))
        middle = slice(_LOOK_SIDE // CELL // 2 - 2, _LOOK_SIDE // CELL // 2 + 2)
        for taken, (zoom, turn) in enumerate(_LOOKS):
            if sum(levels) + (len(_LOOKS) - taken) * (255 - penalty) < needed:
                break
            around = turn(_square_at(pixels, centre, 2 * round(_LOOK_SIDE / zoom / 2)))
            view = cv2.resize(around, (_LOOK_SIDE, _LOOK_SIDE), interpolation=cv2.INTER_CUBIC)
            levels.append(max(0, int(self._close(view)[middle, middle].max()) - penalty))
        return sum(levels) // len(levels)


@cache
def shipped_detector(threads: int | None = None) -> PrintDetector:
    return PrintDetector(open_model("print"), threads)


def _square_at(pixels: np.ndarray, centre: list[float], side: int) -> np.ndarray:
    """The square about `centre` (x, y), black where it reaches past the picture."""
    move = np.array([[1.0, 0, side // 2 - round(centre[0])], [0, 1, side // 2 - round(centre[1])]])
    return cv2.warpAffine(pixels, move, (side, side), flags=cv2.INTER_NEAREST)


def _padded(rgb: np.ndarray, inside: np.ndarray | None = None) -> np.ndarray:
    """A copy with sides that the network takes, black where the uint8 mask `inside` is 0."""
    height, width = rgb.shape[:2]
    padded = np.zeros((height + -height % _SIDE_MULTIPLE, width + -width % _SIDE_MULTIPLE, 3), np.uint8)
    cv2.copyTo(rgb, inside, padded[:height, :width])  # type: ignore[arg-type]
    return padded
