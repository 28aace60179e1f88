"""Local contrast: what is left of a fundus photograph without its colour cast and uneven lighting."""

import torch
import torch.nn.functional as F
from torch import Tensor

_CELLS = 5  # the local mean spans 5 × 5 cells
_DARK = 0.04  # keeps the noise of a nearly black channel small


def local_contrast(image: Tensor, cell: int) -> Tensor:
    """Each channel relative to its local mean, in -1..1. Colours lie in 0..1; `cell` is in pixels.

    Zero means outside the field of view. It counts for no mean and stays zero, or the rim would dwarf every vessel.
    """

    def blur(x: Tensor) -> Tensor:
        return F.avg_pool2d(F.avg_pool2d(x, cell, ceil_mode=True), _CELLS, 1, _CELLS // 2)

    with torch.autocast(image.device.type, enabled=False):
        inside = (image * 512).clamp(max=1)
        mean = blur(image) / (blur(inside) + 1e-4)
        gain = F.interpolate(6 / (mean + _DARK), image.shape[2:], mode="bilinear")
        # tanh(3 · (ratio − 1)), by way of the sigmoid, which is several times quicker.
        return (torch.sigmoid((image + _DARK) * gain - 6) * 2 - 1) * inside
