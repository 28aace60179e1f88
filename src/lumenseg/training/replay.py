"""Replay a training step as a CUDA graph. Its thousands of small kernels take longer to launch than to run."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

_WARM_UPS = 3  # the first calls compile kernels and allocate the optimiser's state, which a graph cannot hold


class Replayed:
    """Calls `step`, which must not wait for the GPU. Its result is overwritten by the next call."""

    def __init__(self, step: Callable[[Tensor], Tensor]) -> None:
        self.step, self.stream = step, torch.cuda.Stream()
        self.calls: Counter[torch.Size] = Counter()
        self.graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def __call__(self, views: Tensor) -> Tensor:
        self.calls[views.shape] += 1
        if self.calls[views.shape] <= _WARM_UPS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                result = self.step(views)
            torch.cuda.synchronize()
            return result
        if views.shape not in self.graphs:
            graph, given = torch.cuda.CUDAGraph(), views.clone()
            # The loader's thread goes on pinning memory meanwhile.
            with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
                self.graphs[views.shape] = graph, given, self.step(given)
        graph, given, result = self.graphs[views.shape]
        given.copy_(views)
        graph.replay()
        return result
