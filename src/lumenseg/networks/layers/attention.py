"""Channel and spatial attention, as LightCF-Net uses them in Eqs. 4, 8 and 11."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_REDUCTION = 16


def excitation(channels: int) -> nn.Sequential:
    """The two layers that turn pooled channels into the logits of their weights."""
    hidden = max(channels // _REDUCTION, 2)
    return nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1))


class ChannelAttention(nn.Module):
    """Squeeze and excitation (Hu et al., 2018)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.excite = excitation(channels)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.excite(F.adaptive_avg_pool2d(x, 1)))


class SpatialAttention(nn.Module):
    """A weight for each position, from the channels' mean and maximum there (Woo et al., 2018)."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.conv(torch.cat([x.mean(1, keepdim=True), _highest_channel(x)], 1)))


def _highest_channel(x: Tensor) -> Tensor:
    if not x.requires_grad or x.is_cuda:
        return x.amax(1, keepdim=True)
    # With gradients on a CPU, pooling along the channels takes a fraction of the time of `amax`.
    return F.max_pool2d(x.movedim(1, -1), (1, x.shape[1])).movedim(-1, 1)
