"""LightCF-Net: "A Lightweight Long-Range Context Fusion Network for Real-Time Polyp Segmentation".

The defaults are the published network. We know of no released code; where the text is silent, the choices below
give the parameter counts of its Table 4.

Departures from the paper's text, and choices where it is silent:
- Stages are joined by max pooling. Each 3×3 convolution is followed by batch normalisation and ReLU.
- A decoder block enlarges bilinearly, concatenates its skip, and narrows to about a quarter between two 3×3s.
- Large-kernel attention has kernels of 5 and 7, the second with dilation 3. Channel attention reduces by 16.
- Mamba has expansion 2, 16 states and a causal convolution of 4, and reads the map once, row by row.
- Each of PSA's four kernels reads all channels, in 1, 4, 8 and 16 groups. Eq. 9's channel split, with its 2 to 16
  groups, gives a quarter of the 0.12 M parameters that Table 4 adds for PSA.
- PSA's four scales share one SEWeight module, which ends in a sigmoid before Eq. 11's softmax.

Departures of the recipe `lightcf-net-paper` from the text:
- Eq. 14 sums both of its terms over the pixels. Our cross-entropy is a mean, and our Dice one ratio of sums.
- The gradient is clipped to a norm of 5.
"""

from collections.abc import Callable, Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import PositiveInt, validate_call
from torch import Tensor, nn

from lumenseg.networks.dino import DinoEncoder
from lumenseg.networks.layers.conv import conv_norm, double_conv, resize_like
from lumenseg.networks.layers.fusion_attention import FusionAttention
from lumenseg.networks.layers.layout import concatenate
from lumenseg.networks.layers.mamba import VisualAttentionMamba
from lumenseg.networks.layers.pyramid_split import PyramidSplitAttention
from lumenseg.networks.mobilenet import MobileEncoder
from lumenseg.networks.pretrained import PretrainedEncoder

_PRETRAINED: dict[str, Callable[[], PretrainedEncoder]] = {"mobile": MobileEncoder, "dinov2": DinoEncoder}


class ResidualStem(nn.Module):
    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(conv_norm(inputs, channels), conv_norm(channels, channels, activation=nn.Identity))
        self.shortcut = conv_norm(inputs, channels, 1, activation=nn.Identity)

    def forward(self, image: Tensor) -> Tensor:
        x = F.relu(self.body(image) + self.shortcut(image))
        if torch.onnx.is_in_onnx_export():
            # OpenVINO adds in place, and then transposes the sum for VAM. This copy costs a tenth of that.
            x = F.conv2d(x, torch.eye(x.shape[1])[..., None, None])
        return x


class PaperEncoder(nn.Module):
    """A picture → features at strides 1 to 16."""

    widths = (16, 32, 64, 128, 128)

    def __init__(self, in_channels: int, fusion_attention: bool, channel_attention: bool) -> None:
        super().__init__()
        self.stem = ResidualStem(in_channels, self.widths[0])
        self.stages = nn.ModuleList(
            FusionAttention(*pair, channel_attention=channel_attention) if fusion_attention else double_conv(*pair)
            for pair in zip(self.widths, self.widths[1:], strict=False)
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        features = [self.stem(image)]
        for stage in self.stages:
            features.append(stage(F.max_pool2d(features[-1], 2, ceil_mode=True)))
        return features


class LightCFNet(nn.Module):
    """
    Args:
        fusion_attention, channel_attention, vam_skips, psa: the axes of Table 4. Skips count from 1, the finest.
        encoder: "mobile" puts MobileNetV4 in the encoder's place. It has three skips, at strides 4, 8 and 16, each
            narrowed on its way to the decoder; fusion attention narrows the coarsest. "dinov2" does the same with
            DINOv2-small.
        in_channels, classes: how many channels the input and the output have.
    """

    @validate_call
    def __init__(
        self,
        fusion_attention: bool = True,
        channel_attention: bool = True,
        vam_skips: Sequence[PositiveInt] = (1, 2, 3, 4),
        psa: bool = True,
        encoder: Literal["paper", "mobile", "dinov2"] = "paper",
        in_channels: PositiveInt = 3,
        classes: PositiveInt = 1,
    ) -> None:
        super().__init__()
        if encoder != "paper" and in_channels != 3:
            raise ValueError(f"the {encoder} encoder is pretrained on RGB, but in_channels is {in_channels}")
        self.encoder: PaperEncoder | PretrainedEncoder = (
            PaperEncoder(in_channels, fusion_attention, channel_attention)
            if encoder == "paper"
            else _PRETRAINED[encoder]()
        )
        *widths, deepest = self.encoder.widths
        if not set(vam_skips) <= set(range(1, len(widths) + 1)):
            raise ValueError(f"the {encoder} encoder has skips 1 to {len(widths)}, but vam_skips is {vam_skips}")

        self.narrow = nn.ModuleList(nn.Identity() for _ in widths)
        if encoder != "paper":
            fine, middle, coarse = widths
            widths = [16, 32, 64]
            self.narrow = nn.ModuleList([conv_norm(fine, 16, 1), conv_norm(middle, 32, 1)])
            self.narrow.append(
                FusionAttention(coarse, 64, channel_attention=channel_attention)
                if fusion_attention
                else conv_norm(coarse, 64, 1)
            )
        self.skips = nn.ModuleList(
            VisualAttentionMamba(width) if level in vam_skips else nn.Identity()
            for level, width in enumerate(widths, 1)
        )
        self.bottleneck = PyramidSplitAttention(deepest) if psa else nn.Identity()
        self.decoder = nn.ModuleList(
            double_conv(width + below, width, middle=-(-(width + below) // 64) * 16)
            for width, below in zip(widths, [*widths[1:], deepest], strict=True)
        )
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, image: Tensor) -> Tensor:
        return self.decode(self.encoder(image), image)

    def decode(self, encoded: list[Tensor], image: Tensor) -> Tensor:
        *features, x = encoded
        x = self.bottleneck(x)
        for level in reversed(range(len(features))):
            skip = self.skips[level](self.narrow[level](features[level]))
            x = self.decoder[level](concatenate([resize_like(x, skip), skip]))
        return resize_like(self.head(x), image)
