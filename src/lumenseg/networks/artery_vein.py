"""A vessel network with a branch that says which vessels are arteries and which are veins.

Colour alone does not tell them apart: a thin vessel is what the trunk that it leaves is. So the branch is a coarse
U-Net that sees whole trees. It reads only the base's input and its vessel probabilities, and none of its features, so
the base can be fine-tuned without it.
"""

from itertools import pairwise
from typing import Any, Literal, Self

import torch
import torch.nn.functional as F
from pydantic import PositiveInt, validate_call
from torch import Tensor, nn

from lumenseg.networks.layers.conv import conv_norm, double_conv, pad_to_multiple
from lumenseg.networks.layers.fold import fold_pixels, unfolded
from lumenseg.networks.lfra_net import LFRANet

_FINE_LEVELS = 2  # they cost the most, so they have one convolution where the others have two
_TINY = 1e-3


class ArteryVeinNet(nn.Module):
    """RGB in 0..1 → logits of vessel, artery and vein. The last two mean something only on a vessel.

    Args:
        base: the arguments of the LFRA-Net that finds the vessels.
        widths: the branch's channels at each level. The first level has half the resolution of the base's.
    """

    @validate_call
    def __init__(
        self, base: dict[str, Any], widths: tuple[PositiveInt, ...] = (32, 48, 64, 80, 80), classes: Literal[3] = 3
    ) -> None:
        super().__init__()
        settings = dict(base)
        if settings.pop("architecture", "lfra-net") != "lfra-net" or settings.get("classes", 1) != 1:
            raise ValueError("its base must be an lfra-net with one class")
        self.base = LFRANet(**settings)
        self.branch = _Branch(self.base.fold**2, widths)

    def train(self, mode: bool = True) -> Self:
        """A frozen part also keeps its batch normalisation's statistics, so that its answers do not change."""
        super().train(mode)
        for part in self.children():
            part.train(mode and any(weight.requires_grad for weight in part.parameters()))
        return self

    def forward(self, image: Tensor) -> Tensor:
        return self.with_first_class(image)[0]

    def with_first_class(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """All logits, and the vessels' alone. A stored model is cut at the latter, so their mask needs no branch."""
        x = self.base.prepare(image)
        vessel = unfolded(self.base.head, self.base.features(x), self.base.fold)
        probabilities = torch.sigmoid(fold_pixels(vessel.detach(), self.base.fold))
        lean, crossing = self.branch(x, probabilities).flatten(2).split(1, 1)
        # One of the two logits is always above 0, so a vessel is an artery, a vein or, at a crossing, both.
        crossing = F.softplus(crossing)
        kinds = torch.cat([crossing + lean, crossing - lean], 1).reshape(x.shape[0], -1, x.shape[3])
        # Joined as flat rows: joined as maps, the compiled network would spend a third of its time transposing them.
        logits = torch.cat([vessel.flatten(1), _repeated(kinds, self.base.fold).flatten(1)], 1)
        unpadded = (..., slice(image.shape[2]), slice(image.shape[3]))
        return logits.reshape(x.shape[0], 3, *vessel.shape[2:])[unpadded], vessel[unpadded]


class _Branch(nn.Module):
    """Folded colours and vessel probabilities → two maps: for artery against vein, and for a crossing."""

    def __init__(self, patch: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.colour = nn.Conv2d(3 * patch, widths[0], 2, 2, bias=False)
        self.shape = nn.Conv2d(patch, widths[0], 2, 2)
        blocks = [conv_norm if level < _FINE_LEVELS else double_conv for level in range(len(widths))]
        pairs = list(pairwise(widths))
        self.encoder = nn.ModuleList(block(width, width) for block, width in zip(blocks, widths, strict=True))
        self.down = nn.ModuleList(conv_norm(fine, coarse, 2, stride=2) for fine, coarse in pairs)
        self.up = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, 2, bias=False) for fine, coarse in pairs)
        self.decoder = nn.ModuleList(block(width, width) for block, width in zip(blocks, widths[:-1], strict=False))
        self.head = nn.ConvTranspose2d(widths[0], 2, 2, 2)

    def forward(self, colours: Tensor, vessel: Tensor) -> Tensor:
        height, width = vessel.shape[2:]
        colours, vessel = (pad_to_multiple(x, 2 ** len(self.encoder)) for x in (colours, vessel))
        cover = F.conv2d(vessel, torch.full_like(self.shape.weight[:1], 1 / self.shape.weight[0].numel()), stride=2)
        x = _standardised(self.colour(colours), cover) + self.shape(vessel)

        skips = [self.encoder[0](x)]
        for down, block in zip(self.down, self.encoder[1:], strict=True):
            x = down(skips[-1])
            skips.append(x + block(x))
        x = skips.pop()
        for up, block in zip(reversed(self.up), reversed(self.decoder), strict=True):
            x = up(x) + skips.pop()
            x = x + block(x)
        return self.head(x)[..., :height, :width]


def _repeated(rows: Tensor, times: int) -> Tensor:
    """Enlarge batch × rows × columns by repeating each value across and down. It is far quicker than resizing."""
    wide = (rows[..., None] @ rows.new_ones(1, times)).flatten(2)
    return torch.cat([wide] * times, 2)


def _standardised(x: Tensor, cover: Tensor) -> Tensor:
    """Each channel relative to its spread over this picture's vessels: a vein is dark only beside its own arteries."""
    total = cover.mean((2, 3), keepdim=True) + _TINY
    weighted = x * cover
    mean = weighted.mean((2, 3), keepdim=True) / total
    variance = (weighted * x).mean((2, 3), keepdim=True) / total - mean * mean
    return (x - mean * cover) * torch.rsqrt(variance.clamp(min=0) + _TINY)
