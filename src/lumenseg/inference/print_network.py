"""Run the print detector's network in OpenVINO, on pictures of any size."""

import queue
import threading
from collections import Counter

import numpy as np

from lumenseg.inference.levels import to_levels
from lumenseg.inference.runtime import Engine, ov
from lumenseg.store.model import StoredModel

_ANY_SHAPE = (-1, -1, 3)
_PIXELS_TO_REPAY = 12_000_000  # a graph that is compiled for one shape saves its compile time over this many
_PIXELS_A_CALL = 100_000  # and saves as much on each call as on this many
_MAX_GRAPHS = 4


class PrintNetwork:
    """RGB uint8 with sides that 32 divides → uint8 levels, one a cell. Threads may call it at once.

    The first shape, and any that keeps coming, as a video's or one camera's does, gets a graph of its own. That gives
    the same levels in two thirds of the time.
    """

    def __init__(self, model: StoredModel, engine: Engine) -> None:
        self._model, self._engine, self._lock = model, engine, threading.Lock()
        self._graphs: dict[tuple[int, ...], _Graph] = {}  # the one used last comes last
        self._pixels: Counter[tuple[int, ...]] = Counter()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with self._lock:
            self._pixels[pixels.shape] += (pixels.size // 3 + _PIXELS_A_CALL) if self._graphs else _PIXELS_TO_REPAY
            shape = pixels.shape if self._pixels[pixels.shape] >= _PIXELS_TO_REPAY else _ANY_SHAPE
            graph = self._graphs.pop(shape) if shape in self._graphs else _Graph(self._compile(shape))
            self._graphs[shape] = graph
            if len(self._graphs) > _MAX_GRAPHS:
                oldest = next(iter(self._graphs))
                del self._graphs[oldest], self._pixels[oldest]
        return graph(pixels)

    def _compile(self, shape: tuple[int, ...]) -> ov.CompiledModel:
        graph, ops = self._engine.core.read_model(self._model.read(self._model.graphs[0])), ov.opset13
        pixels = ops.parameter([1, *shape], np.uint8)
        image, white = ops.convert(pixels, np.float32), 255.0
        if shape != _ANY_SHAPE:
            # With a fixed shape, OpenVINO skips a transposition that directly precedes a convolution. This factor,
            # which is exact in bfloat16, keeps the conversion ahead of it. The one below is folded into the weights.
            image, white = ops.multiply(image, np.float32(1 / 256)), white / 256
        graph.input().replace(ops.multiply(ops.transpose(image, [0, 3, 1, 2]), np.float32(1 / white)).output(0))
        return self._engine.compile(ov.Model(graph.get_results(), [pixels]))


class _Graph:
    def __init__(self, compiled: ov.CompiledModel) -> None:
        self._compiled = compiled
        self._idle: queue.SimpleQueue[ov.InferRequest] = queue.SimpleQueue()
        self._idle.put(compiled.create_infer_request())

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        try:
            request = self._idle.get_nowait()
        except queue.Empty:
            request = self._compiled.create_infer_request()
        levels = to_levels(request.infer(pixels[None], share_inputs=True, share_outputs=True)[0][0, 0])
        self._idle.put(request)
        return levels
