"""The selective scan as a PyTorch operator, and the plain loop that defines it. See `scan_cpu` for the shapes."""

from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from lumenseg.kernels import scan_cpu


def reference_scan(u: Tensor, delta: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
    """The scan, one step at a time, in whatever type and on whatever device its inputs have."""
    h = u.new_zeros(len(u), *a.shape)
    y = []
    for u_t, delta_t, b_t, c_t in zip(*(x.unbind(1) for x in (u, delta, b, c)), strict=True):
        h = torch.exp(delta_t[:, None] * a) * h + (delta_t * u_t)[:, None] * b_t[:, :, None]
        y.append((c_t[:, :, None] * h).sum(1) + d * u_t)
    return torch.stack(y, 1)


def selective_scan(u: Tensor, delta: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
    """The scan in float32 on the fastest kernel for the inputs' device, with gradients."""
    inputs = [x.float().contiguous() for x in (u, delta, a, b, c, d)]
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.symbolic("lumenseg::SelectiveScan", inputs, dtype=torch.float32, shape=u.shape, version=1)
    return (GpuScan if u.is_cuda and find_spec("triton") else CpuScan).apply(*inputs)


class CpuScan(torch.autograd.Function):
    """Numba. Tensors on a GPU that has no Triton, such as Apple's, make the trip to the CPU and back."""

    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        y, ctx.states = scan_cpu.forward([x.numpy(force=True) for x in inputs], torch.get_num_threads())
        ctx.save_for_backward(*inputs)
        return torch.from_numpy(y).to(inputs[0].device)

    @staticmethod
    def backward(ctx: Any, grad_y: Tensor) -> tuple[Tensor, ...]:
        inputs = tuple(x.numpy(force=True) for x in ctx.saved_tensors)
        grads = scan_cpu.backward(inputs, ctx.states, grad_y.numpy(force=True), torch.get_num_threads())
        return tuple(torch.from_numpy(grad).to(grad_y.device) for grad in grads)


class GpuScan(torch.autograd.Function):
    """Triton, which comes with PyTorch's CUDA builds for Linux."""

    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        from lumenseg.kernels.scan_gpu import Scan

        ctx.scan = Scan(*(x.detach() for x in inputs))
        return ctx.scan.output()

    @staticmethod
    def backward(ctx: Any, grad_y: Tensor) -> tuple[Tensor, ...]:
        return ctx.scan.gradients(grad_y)
