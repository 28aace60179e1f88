"""What encoders with published weights share."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn


class PretrainedEncoder(nn.Module, ABC):
    """`source` is the Hugging Face repository of its weights, and `widths` are the channels of its features."""

    source: str
    widths: tuple[int, ...]
    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406])[:, None, None], persistent=False)
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225])[:, None, None], persistent=False)

    def normalised(self, image: Tensor) -> Tensor:
        return (image - self.mean) / self.deviation

    def load_pretrained(self) -> None:
        """Take the weights from Hugging Face, or from its local cache."""
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        self.load_state_dict(self.renamed(load_file(hf_hub_download(self.source, "model.safetensors"))))

    @abstractmethod
    def renamed(self, published: dict[str, Tensor]) -> dict[str, Tensor]:
        """The published weights as this module's state."""
