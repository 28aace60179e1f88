"""The papers' baselines: U-Net (Ronneberger et al., 2015) and U-Net++ (Zhou et al., 2018), 32 to 512 channels wide.

Both pad their convolutions and normalise batches. With transposed convolutions they have the LFRA-Net paper's
7.76 M and 9.04 M parameters; with bilinear enlargement, the LightCF-Net paper's 7.24 M and 9.16 M.
"""

import torch.nn.functional as F
from pydantic import PositiveInt, validate_call
from torch import Tensor, nn

from lumenseg.networks.layers.conv import double_conv, pad_to_multiple
from lumenseg.networks.layers.layout import concatenate

_LEVELS = 5


class UNet(nn.Module):
    """Node (level, column) joins the nodes to its left with the one below. Plain U-Net has only each row's last."""

    @validate_call
    def __init__(
        self,
        nested: bool = False,
        transposed: bool = True,
        width: PositiveInt = 32,
        in_channels: PositiveInt = 3,
        classes: PositiveInt = 1,
    ) -> None:
        super().__init__()
        widths = [width << level for level in range(_LEVELS)]
        self.encoder = nn.ModuleList(map(double_conv, [in_channels, *widths[:-1]], widths, strict=True))
        self.order = [
            (diagonal - column, column)
            for diagonal in range(1 if nested else _LEVELS - 1, _LEVELS)
            for column in range(1, diagonal + 1)
        ]
        self.up, self.decoder = nn.ModuleList(), nn.ModuleList()
        for level, column in self.order:
            here, below = widths[level : level + 2]
            enlarge = nn.Upsample(scale_factor=2, mode="bilinear")
            if transposed:
                self.up.append(nn.ConvTranspose2d(below, here, 2, 2))
            else:
                self.up.append(enlarge if nested else nn.Sequential(nn.Conv2d(below, here, 1), enlarge))
            risen = below if nested and not transposed else here
            self.decoder.append(double_conv(here * (column if nested else 1) + risen, here))
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, image: Tensor) -> Tensor:
        rows = [[self.encoder[0](pad_to_multiple(image, 2 ** (_LEVELS - 1)))]]
        for level in range(1, _LEVELS):
            rows.append([self.encoder[level](F.max_pool2d(rows[-1][0], 2))])
        for (level, _), up, block in zip(self.order, self.up, self.decoder, strict=True):
            rows[level].append(block(concatenate([*rows[level], up(rows[level + 1][-1])])))
        return self.head(rows[0][-1])[..., : image.shape[2], : image.shape[3]]
