"""LFRA-Net: "A Lightweight Focal and Region-Aware Attention Network for Retinal Vessel Segmentation".

The defaults are the published network. Its equations leave sizes open and go down three times but up only twice,
so wiring and sizes follow the authors' released model, which has the paper's 0.17 M parameters.

Departures from the paper's text:
- Widths are 8, 16 and 32. Eq. 1's branches are summed, the dilation is 2, and LeakyReLU's slope is 0.1.
- Dropout is 0.2, not 0.5. Up-sampling kernels are 2×2, not 3×3.
- The decoder has a third block, at quarter scale, which takes no skip.
- Skips 1 and 2 also take an enlarged copy of the next encoder level.
- RAAM pools over the whole map, not over 8×8 windows, and has one class, not two. S is averaged over the 16 maps.
- FMAM's levels are parallel, full 1×1, 3×3 and 5×5 convolutions, not a depth-wise stack; its input is added back.
- A ReLU follows each of FMAM's levels. Its gates are sigmoids of 1×1 convolutions of the input, one for each channel.

Departure from the released model: FMAM's widest context is Eq. 15's average, not a squared max-minus-mean gate.

Departures of the recipe `lfra-net-paper` from the text:
- The Dice loss has squares in its denominator, as in the authors' code; Eq. 25 has none.
- The gradient is clipped to a norm of 5.
"""

import math
from functools import partial
from typing import Literal

from pydantic import PositiveInt, validate_call
from torch import Tensor, nn

from lumenseg.networks.layers.contrast import local_contrast
from lumenseg.networks.layers.conv import pad_to_multiple
from lumenseg.networks.layers.focal_modulation import FocalModulation
from lumenseg.networks.layers.fold import fold_pixels, unfolded
from lumenseg.networks.layers.layout import concatenate
from lumenseg.networks.layers.multiscale import down, multiscale_block, up
from lumenseg.networks.layers.region_attention import RegionAttention
from lumenseg.networks.settings import SavedSettings

Skip = Literal["none", "plain", "region", "focal"]


class LFRANet(nn.Module):
    """
    Args:
        widths: channels at each of the three levels.
        multiscale, skips, focal_bottleneck: the axes of Table IV. `skips` says what skips 1 to 3 pass through.
        dropout: the probability in Eqs. 2 and 3.
        contrast: start from local contrast instead of raw colour.
        fold: pack each fold × fold patch into channels, so that a fine scale costs what a coarse one does.
        local: both attention modules pool over a window, so that a crop and a whole picture look alike to them.
        additive: add each skip to the decoder, without the enlarged copy, instead of concatenating.
        in_channels, classes: how many channels the input and the output have.
    """

    @validate_call
    def __init__(
        self,
        widths: tuple[PositiveInt, PositiveInt, PositiveInt] = (8, 16, 32),
        multiscale: bool = True,
        skips: tuple[Skip, Skip, Skip] = ("region", "region", "none"),
        focal_bottleneck: bool = True,
        dropout: float = 0.2,
        contrast: bool = False,
        fold: PositiveInt = 1,
        local: bool = False,
        additive: bool = False,
        in_channels: PositiveInt = 3,
        classes: PositiveInt = 1,
    ) -> None:
        super().__init__()
        self.contrast, self.fold, self.additive = contrast, fold, additive
        joins = {f"skip_{number}": skip != "none" for number, skip in enumerate(skips, 1)}
        self.settings = SavedSettings(contrast=contrast, fold=fold, local=local, additive=additive, **joins)
        block = partial(multiscale_block, dropout=dropout, multiscale=multiscale)
        attention = {"plain": nn.Identity, "region": RegionAttention, "focal": FocalModulation}

        self.encoder = nn.ModuleList(map(block, [in_channels * fold**2, *widths[:-1]], widths, strict=True))
        self.down = nn.ModuleList(map(down, widths))
        self.focal = FocalModulation(widths[-1], local=local) if focal_bottleneck else nn.Identity()
        self.bottleneck = block(widths[-1], widths[-1])
        self.up, self.decoder = nn.ModuleList(), nn.ModuleList()
        self.skips, self.enlarge = nn.ModuleDict(), nn.ModuleDict()
        for level, (width, below, skip) in enumerate(zip(widths, [*widths[1:], widths[-1]], skips, strict=True)):
            joined = width
            if skip != "none":
                self.skips[str(level)] = attention[skip](width, local=local)
            if skip != "none" and not additive:
                joined += width
                if level < 2:
                    self.enlarge[str(level)] = up(below, below)
                    joined += below
            self.up.append(up(below, width))
            self.decoder.append(block(joined, width))
        self.head = nn.Conv2d(widths[0], classes * fold**2, 1)

    def forward(self, image: Tensor) -> Tensor:
        logits = unfolded(self.head, self.features(self.prepare(image)), self.fold)  # Eq. 13, before its sigmoid
        return logits[..., : image.shape[2], : image.shape[3]]

    def prepare(self, image: Tensor) -> Tensor:
        """The encoder's input: the picture padded, folded and, with `contrast`, as local contrast."""
        x = fold_pixels(pad_to_multiple(image, 8 * self.fold), self.fold)
        return local_contrast(x, math.ceil(8 / self.fold)) if self.contrast else x

    def features(self, x: Tensor) -> Tensor:
        """From the encoder's input to the decoder's output, which `head` reads."""
        s = []
        for block, reduce in zip(self.encoder, self.down, strict=True):
            s.append(block(x))  # Eqs. 4, 6 and 8
            x = reduce(s[-1])  # Eqs. 5, 7 and 9
        x = self.bottleneck(self.focal(x))  # Eq. 10

        for level in (2, 1, 0):  # Eqs. 11 and 12
            x, key = self.up[level](x), str(level)
            if key in self.skips:
                skip = self.skips[key](s[level])
                enlarged = [self.enlarge[key](s[level + 1])] if key in self.enlarge else []
                x = x + skip if self.additive else concatenate([x, skip, *enlarged])
            x = self.decoder[level](x)
        return x
