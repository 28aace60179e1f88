"""Choose how a stored model runs on the CPU. In int8, a close call on the minimum confidence is decided in float."""

import threading
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from lumenseg.inference.levels import Logits, to_levels
from lumenseg.inference.operating_point import picture_confidence
from lumenseg.inference.runtime import CompiledNetwork
from lumenseg.inference.segmenter import Network
from lumenseg.store.model import StoredModel

_CLOSE_ODDS = 2.5  # int8 moves the odds of a picture's confidence by a factor of about 1.5


def compile_network(model: StoredModel, threads: int | None = None, precision: str | None = None) -> Network:
    network = CompiledNetwork(model, threads, precision)
    if network.precision != "int8" or not 0 < model.min_confidence < 1:
        return network
    return _Rechecked(network, partial(CompiledNetwork, model, threads, network.float_precision), model)


class _Rechecked:
    """The minimum confidence keeps or drops a whole mask, which rounding should not decide."""

    def __init__(self, quick: CompiledNetwork, load_exact: Callable[[], CompiledNetwork], model: StoredModel) -> None:
        self.precision, self.threads = quick.precision, quick.threads
        self._quick, self._load_exact, self._loading = quick, cache(load_exact), threading.Lock()
        odds = model.min_confidence / (1 - model.min_confidence)
        self._low, self._high = (end / (1 + end) for end in (odds / _CLOSE_ODDS, odds * _CLOSE_ODDS))
        self._classes = len(model.outputs.classes)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        logits = self._quick(pixels)
        return self._exact()(pixels) if self._is_close(logits) else logits

    def with_features(self, pixels: np.ndarray) -> tuple[Logits, np.ndarray | None]:
        answer = self._quick.with_features(pixels)
        return self._exact().with_features(pixels) if self._is_close(answer[0]) else answer

    def _is_close(self, logits: Logits) -> bool:
        return any(self._low < picture_confidence(to_levels(logits[i])) < self._high for i in range(self._classes))

    def _exact(self) -> CompiledNetwork:
        with self._loading:
            return self._load_exact()
