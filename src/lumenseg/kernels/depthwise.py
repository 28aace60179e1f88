"""Depth-wise convolution with a weight gradient of our own for the CPU.

PyTorch's is the slowest step in training LightCF-Net, and in bfloat16 and channels-last layout it is wrong for a
dilated 7×7 kernel: infinite at 32 channels, finite garbage at 64. This one sums in float32.
"""

from typing import Any

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lumenseg.kernels.lanes import WIDTH, load, store


def depthwise_conv(
    x: Tensor, weight: Tensor, bias: Tensor | None, stride: int = 1, padding: int = 0, dilation: int = 1
) -> Tensor:
    """`F.conv2d` with one group for each channel."""
    if x.device.type != "cpu" or x.shape[1] % WIDTH or x.dtype == torch.float64 or not torch.is_grad_enabled():
        return F.conv2d(x, weight, bias, stride, padding, dilation, x.shape[1])
    if torch.is_autocast_enabled("cpu"):
        x = x.to(torch.get_autocast_dtype("cpu"))
    y = _DepthwiseConv.apply(x, weight, stride, padding, dilation)
    return y if bias is None else y + bias.to(y.dtype)[:, None, None]


class _DepthwiseConv(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int, padding: int, dilation: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.geometry = (stride, padding, dilation)
        return _convolve(x, weight, stride, [padding] * 2, dilation)

    @staticmethod
    def backward(ctx: Any, grad_y: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        x, weight = ctx.saved_tensors
        stride, padding, dilation = ctx.geometry
        spaced = grad_y
        if stride > 1:  # PyTorch is ten times quicker at stride 1, so the positions skipped get a gradient of zero
            sides = [x.shape[axis] + 2 * padding - dilation * (weight.shape[axis] - 1) for axis in (2, 3)]
            spaced = grad_y.new_zeros(x.shape[0], *sides, x.shape[1]).permute(0, 3, 1, 2)
            spaced[..., ::stride, ::stride] = grad_y
        margins = [dilation * (taps - 1) - padding for taps in weight.shape[2:]]
        grad_x = _convolve(spaced, weight.flip(2, 3), 1, margins, dilation)  # the transposed convolution
        grad_weight = _weight_gradient(x, grad_y, list(weight.shape[2:]), list(ctx.geometry))
        return grad_x, grad_weight.permute(2, 0, 1)[:, None].to(weight.dtype), None, None, None


def _convolve(x: Tensor, weight: Tensor, stride: int, padding: list[int], dilation: int) -> Tensor:
    if dilation > 1:  # PyTorch's own padding makes a dilated kernel ten times slower
        rows, columns = padding
        x, padding = F.pad(x, (columns, columns, rows, rows)), [0, 0]
    return F.conv2d(x, weight.to(x.dtype), None, stride, padding, dilation, x.shape[1])


@torch.library.custom_op("lumenseg::depthwise_weight_gradient", mutates_args=())
def _weight_gradient(x: Tensor, grad_y: Tensor, kernel: list[int], geometry: list[int]) -> Tensor:
    """Float32, the kernel's rows × columns × channels. `geometry` is the stride, the padding and the dilation."""
    pixels = (tensor.permute(0, 2, 3, 1).float().contiguous().numpy(force=True) for tensor in (x, grad_y))
    grad_weight = _zero_gradient(x, grad_y, kernel, geometry)
    _accumulate(*pixels, grad_weight.numpy(), *geometry)
    return grad_weight


def _zero_gradient(x: Tensor, grad_y: Tensor, kernel: list[int], geometry: list[int]) -> Tensor:
    return x.new_zeros(*kernel, x.shape[1], dtype=torch.float32)


_weight_gradient.register_fake(_zero_gradient)


@numba.njit(nogil=True, error_model="numpy")
def _accumulate(
    x: np.ndarray, grad_y: np.ndarray, grad_weight: np.ndarray, stride: int, padding: int, dilation: int
) -> None:
    """Float32; x and grad_y are batch × height × width × channels, grad_weight is rows × columns × channels."""
    batch, height, width, channels = x.shape
    for i in range(batch):
        for y in range(grad_y.shape[1]):
            for row in range(grad_weight.shape[0]):
                source = y * stride + row * dilation - padding
                if not 0 <= source < height:
                    continue
                for column in range(grad_weight.shape[1]):
                    shift = column * dilation - padding
                    first, last = max(0, -(shift // stride)), min(grad_y.shape[2], (width - 1 - shift) // stride + 1)
                    for k in range(0, channels, WIDTH):
                        total = load(grad_weight, (row, column, k))
                        for at in range(first, last):
                            total = total + load(x, (i, source, at * stride + shift, k)) * load(grad_y, (i, y, at, k))
                        store(grad_weight, (row, column, k), total)
