"""The convolutional body of MobileNetV4-Conv-Small (Qin et al., 2024), and its ImageNet weights."""

from torch import Tensor, nn

from lumenseg.networks.layers.conv import conv_norm
from lumenseg.networks.pretrained import PretrainedEncoder

# Inverted bottlenecks at strides 16 and 32: first depth-wise kernel, middle depth-wise kernel (0: none), expansion.
_STRIDE_16 = ((5, 5, 3), (0, 3, 2), (0, 3, 2), (0, 3, 2), (0, 3, 2), (3, 0, 4))
_STRIDE_32 = ((3, 3, 6), (5, 5, 4), (0, 5, 4), (0, 5, 3), (0, 3, 4), (0, 3, 4))


class InvertedBottleneck(nn.Module):
    """Halves the resolution if it changes the width, and is residual otherwise."""

    def __init__(self, inputs: int, outputs: int, first: int, middle: int, expansion: int) -> None:
        super().__init__()
        self.residual, wide = inputs == outputs, inputs * expansion
        self.dw_start = conv_norm(inputs, inputs, first, depthwise=True, activation=nn.Identity) if first else None
        self.pw_exp = conv_norm(inputs, wide, 1)
        self.dw_mid = (
            conv_norm(wide, wide, middle, stride=1 if self.residual else 2, depthwise=True) if middle else None
        )
        self.pw_proj = conv_norm(wide, outputs, 1, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for layer in self.children():
            y = layer(y)
        return x + y if self.residual else y


class MobileEncoder(PretrainedEncoder):
    """RGB in 0..1 → features at strides 4, 8, 16 and 32."""

    source = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
    widths = (32, 64, 96, 128)

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv_norm(3, 32, stride=2)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(conv_norm(32, 32, stride=2), conv_norm(32, 32, 1)),
                nn.Sequential(conv_norm(32, 96, stride=2), conv_norm(96, 64, 1)),
                nn.Sequential(*(InvertedBottleneck(96 if i else 64, 96, *row) for i, row in enumerate(_STRIDE_16))),
                nn.Sequential(*(InvertedBottleneck(128 if i else 96, 128, *row) for i, row in enumerate(_STRIDE_32))),
            ]
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        features = [self.stem(self.normalised(image))]
        for stage in self.blocks:
            features.append(stage(features[-1]))
        return features[1:]

    def renamed(self, published: dict[str, Tensor]) -> dict[str, Tensor]:
        def published_name(name: str) -> str:
            layer, part, tensor = name.rsplit(".", 2)
            if layer == "stem":
                return f"{'conv_stem' if part == '0' else 'bn1'}.{tensor}"
            norm = "bn" if layer.count(".") == 3 else "bn1"
            return f"{layer}.{'conv' if part == '0' else norm}.{tensor}"

        return {name: published[published_name(name)] for name in self.state_dict()}
