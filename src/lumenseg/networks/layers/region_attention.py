"""RAAM, LFRA-Net's region-aware attention (Eqs. 18 to 24), with one class and M = 16 maps."""

import torch.nn.functional as F
from torch import Tensor, nn

from lumenseg.networks.layers.conv import conv_norm, resize_like
from lumenseg.networks.layers.layout import with_dense_gradient

_MAPS = 16
_WINDOW = 8  # the paper's 4×4 pooling, then its 2×2


class RegionAttention(nn.Module):
    """Pools over the whole map or, if `local`, over the 8×8 windows of Eqs. 19 and 20."""

    def __init__(self, channels: int, *, local: bool) -> None:
        super().__init__()
        self.maps = conv_norm(channels, _MAPS)
        self.local = local

    def forward(self, x: Tensor) -> Tensor:
        m = with_dense_gradient(self.maps(x))  # Eq. 18
        if self.local:
            m1, m2 = F.max_pool2d(m, _WINDOW, ceil_mode=True), F.avg_pool2d(m, _WINDOW, ceil_mode=True)
        else:
            m1, m2 = _highest(m), F.adaptive_avg_pool2d(m, 1)
        s = (m1 * m2).mean(1, keepdim=True)  # Eq. 21
        if self.local:
            s = resize_like(s, m)
        return x * (s * m.mean(1, keepdim=True))  # Eqs. 22 to 24


def _highest(m: Tensor) -> Tensor:
    """On a GPU, pooling would leave each whole map to one thread."""
    return m.amax((2, 3), keepdim=True) if m.is_cuda else F.adaptive_max_pool2d(m, 1)
