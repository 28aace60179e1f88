"""VAM, LightCF-Net's visual attention Mamba module (Eqs. 5 to 8), and the Mamba block inside it.

Sequences are batch × length × channels, where length is the paper's L = H × W, read row by row.
`inner` is its λC; `states` is Mamba's N, and `delta`, `a`, `b`, `c` and `d` are Mamba's Δ, A, B, C and D.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lumenseg.kernels.depthwise import depthwise_conv
from lumenseg.kernels.scan import selective_scan
from lumenseg.networks.layers.attention import ChannelAttention, SpatialAttention

_EXPANSION, _STATES, _TAPS = 2, 16, 4


class Mamba(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        inner, rank = _EXPANSION * channels, math.ceil(channels / 16)
        self.expand = nn.Linear(channels, inner, bias=False)
        self.gate = nn.Linear(channels, inner, bias=False)
        self.taps = nn.Parameter(torch.empty(_TAPS, inner).uniform_(-0.5, 0.5))
        self.tap_bias = nn.Parameter(torch.zeros(inner))
        self.to_b = nn.Linear(inner, _STATES, bias=False)
        self.to_c = nn.Linear(inner, _STATES, bias=False)
        self.to_rank = nn.Linear(inner, rank, bias=False)
        self.to_delta = nn.Linear(rank, inner)
        self.log_a = nn.Parameter(torch.arange(1.0, _STATES + 1).log()[:, None].repeat(1, inner))
        self.d = nn.Parameter(torch.ones(inner))
        self.norm = nn.LayerNorm(inner)
        self.project = nn.Linear(inner, channels, bias=False)
        with torch.no_grad():  # steps start between 0.001 and 0.1, so memories reach from ten to a thousand positions
            self.to_delta.bias.uniform_(math.log(0.001), math.log(0.1)).exp_().expm1_().log_()

    def forward(self, w: Tensor) -> Tensor:
        """Z1 ⊗ Z2. Eq. 7 ends with `project`, which the caller folds into its next linear step."""
        # Up to the scan the sequence is a picture one row high, so that a runtime fuses its steps in one layout.
        row = _linear(self.expand, F.pad(w, (0, 0, _TAPS - 1, 0))[:, None].permute(0, 3, 1, 2))
        u = F.silu(depthwise_conv(row, self.taps.T[:, None, None], self.tap_bias))  # causal, by the padding
        delta = _softplus(_linear(self.to_delta, _linear(self.to_rank, u)))
        u, delta, b, c = (
            x.permute(0, 2, 3, 1).flatten(1, 2) for x in (u, delta, _linear(self.to_b, u), _linear(self.to_c, u))
        )
        z1 = self.norm(selective_scan(u, delta, -self.log_a.exp(), b, c, self.d))  # Eq. 5
        z2 = F.silu(self.gate(w))  # Eq. 6
        return z1 * z2


def _linear(layer: nn.Linear, row: Tensor) -> Tensor:
    return F.conv2d(row, layer.weight[..., None, None], layer.bias)


def _softplus(x: Tensor) -> Tensor:
    """A trace of `F.softplus` would guard against overflow in two more passes, which no runtime needs."""
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.symbolic("Softplus", (x,), dtype=x.dtype, shape=x.shape)
    return F.softplus(x)


class VisualAttentionMamba(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels)
        self.mamba = Mamba(channels)
        self.keep = nn.Conv2d(channels, channels, 1)
        self.fuse = nn.Conv2d(2 * channels, channels, 1)
        self.channel = ChannelAttention(channels)
        self.spatial = SpatialAttention()

    def forward(self, x: Tensor) -> Tensor:
        w = x.permute(0, 2, 3, 1).flatten(1, 2)
        # fuse(concat[project(z), keep(x)]) is linear throughout, so the weights are multiplied instead of the maps.
        fuse, channels = self.fuse.weight.flatten(1), x.shape[1]
        of_mamba, of_kept = fuse[:, :channels], fuse[:, channels:]
        assert self.fuse.bias is not None and self.keep.bias is not None
        z, kept = (part.unflatten(1, x.shape[2:]).permute(0, 3, 1, 2) for part in (self.mamba(self.norm(w)), w))
        fused = F.conv2d(z, (of_mamba @ self.mamba.project.weight)[..., None, None])  # Eq. 7
        weight, bias = of_kept @ self.keep.weight.flatten(1), self.fuse.bias + of_kept @ self.keep.bias
        return self.spatial(self.channel(fused + F.conv2d(kept, weight[..., None, None], bias)))  # Eq. 8
