"""Keep gradients in the memory layout that PyTorch's CPU kernels are quick in: channels last, without gaps.

The gradient of a concatenation is a slice, and that of a mean has its channels first. Given either, the backward pass
of an activation or an enlargement takes five to ten times as long.
"""

from collections.abc import Sequence

import torch
from torch import Tensor


def concatenate(maps: Sequence[Tensor]) -> Tensor:
    """Along the channels."""
    return torch.cat([with_dense_gradient(x) for x in maps], 1)


def with_dense_gradient(x: Tensor) -> Tensor:
    """`x` itself, batch × channels × height × width. If it lies channels last on a CPU, so will its gradient."""
    if x.requires_grad and x.device.type == "cpu" and x.stride(1) == 1:
        x.register_hook(_channels_last)
    return x


def _channels_last(gradient: Tensor | None) -> Tensor | None:
    return None if gradient is None else gradient.movedim(1, -1).contiguous().movedim(-1, 1)
