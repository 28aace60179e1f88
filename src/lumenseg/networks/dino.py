"""DINOv2-small (Oquab et al., 2023) as an encoder: too slow for video on a CPU, but a good teacher."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lumenseg.networks.layers.conv import pad_to_multiple
from lumenseg.networks.pretrained import PretrainedEncoder

_WIDTH, _HEADS, _LAYERS, _PATCH = 384, 6, 12, 14
_CELLS, _PUBLISHED_CELLS = 20, 37  # patches along a side

# Our name for each part of a layer, and the published one.
_PARTS = {
    "before_attention": "norm1",
    "query": "attention.attention.query",
    "key": "attention.attention.key",
    "value": "attention.attention.value",
    "mix": "attention.output.dense",
    "before_mlp": "norm2",
    "widen": "mlp.fc1",
    "narrow": "mlp.fc2",
}


class TransformerLayer(nn.Module):
    """Tokens are batch × length × channels."""

    def __init__(self) -> None:
        super().__init__()
        self.before_attention, self.before_mlp = nn.LayerNorm(_WIDTH, 1e-6), nn.LayerNorm(_WIDTH, 1e-6)
        self.query, self.key, self.value, self.mix = (nn.Linear(_WIDTH, _WIDTH) for _ in range(4))
        self.widen, self.narrow = nn.Linear(_WIDTH, 4 * _WIDTH), nn.Linear(4 * _WIDTH, _WIDTH)
        self.scales = nn.Parameter(torch.ones(2, _WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        y = self.before_attention(x)
        q, k, v = (part(y).unflatten(2, (_HEADS, -1)).transpose(1, 2) for part in (self.query, self.key, self.value))
        x = x.addcmul(self.scales[0], self.mix(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)))
        return x.addcmul(self.scales[1], self.narrow(F.gelu(self.widen(self.before_mlp(x)))))


class DinoEncoder(PretrainedEncoder):
    """RGB in 0..1 → the pixels, folded to stride 4; layer 4, enlarged twofold; layers 8 and 12, on 20 × 20 patches."""

    source = "facebook/dinov2-small"
    widths = (48, _WIDTH, _WIDTH, _WIDTH)

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, _WIDTH, _PATCH, _PATCH)
        self.positions = nn.Parameter(0.02 * torch.randn(1 + _CELLS**2, _WIDTH))  # the first is the class token
        self.layers = nn.ModuleList(TransformerLayer() for _ in range(_LAYERS))
        self.norm = nn.LayerNorm(_WIDTH, 1e-6)

    def forward(self, image: Tensor) -> list[Tensor]:
        image = self.normalised(image)
        patches = self.patches(F.interpolate(image, _CELLS * _PATCH, mode="bilinear"))
        x = F.pad(patches.flatten(2).transpose(1, 2), (0, 0, 1, 0)) + self.positions
        maps = []
        for number, layer in enumerate(self.layers, 1):
            x = layer(x)
            if number % 4 == 0:
                maps.append(self.norm(x[:, 1:]).unflatten(1, (_CELLS, _CELLS)).permute(0, 3, 1, 2))
        pixels = F.pixel_unshuffle(pad_to_multiple(image, 4), 4)
        return [pixels, F.interpolate(maps[0], scale_factor=2, mode="bilinear"), *maps[1:]]

    def renamed(self, published: dict[str, Tensor]) -> dict[str, Tensor]:
        names = {"patches": "embeddings.patch_embeddings.projection", "norm": "layernorm"}
        weights = {}
        for i in range(_LAYERS):
            names |= {f"layers.{i}.{ours}": f"encoder.layer.{i}.{theirs}" for ours, theirs in _PARTS.items()}
            scales = [published[f"encoder.layer.{i}.layer_scale{n}.lambda1"] for n in (1, 2)]
            weights[f"layers.{i}.scales"] = torch.stack(scales)
        for kind in ("weight", "bias"):
            weights |= {f"{ours}.{kind}": published[f"{theirs}.{kind}"] for ours, theirs in names.items()}
        positions = published["embeddings.position_embeddings"][0]
        grid = positions[1:].T.reshape(1, _WIDTH, _PUBLISHED_CELLS, _PUBLISHED_CELLS)
        grid = F.interpolate(grid, _CELLS, mode="bicubic")[0].flatten(1).T
        return weights | {"positions": torch.cat([positions[:1] + published["embeddings.cls_token"][0], grid])}
