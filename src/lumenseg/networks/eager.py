"""Run a stored model's network in PyTorch: on a GPU, or on the CPU as the reference for the compiled path."""

import numpy as np
import torch

from lumenseg.errors import UsageError
from lumenseg.networks.build import load_network
from lumenseg.networks.device import check_device
from lumenseg.networks.lightcf_net import LightCFNet
from lumenseg.networks.mobilenet import MobileEncoder
from lumenseg.store.model import StoredModel


class EagerNetwork:
    """RGB uint8, size × size × 3 → float32 logits, channels × size × size."""

    def __init__(self, model: StoredModel, device: str = "cpu", precision: str | None = None) -> None:
        if precision not in (None, "f32", "bf16"):
            raise UsageError(f"on {device} there is no precision {precision}; there are bf16 and f32")
        self.device = check_device(device)
        self.module = load_network(model).to(self.device)
        self.precision, self.threads = precision or "f32", torch.get_num_threads()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return self.with_features(pixels)[0]

    def with_features(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The logits and, from the same pass, the mobile encoder's features at stride 16; None for other encoders."""
        module = self.module
        with torch.inference_mode(), torch.autocast(self.device.type, torch.bfloat16, self.precision == "bf16"):
            image = torch.tensor(pixels, device=self.device).permute(2, 0, 1)[None].contiguous() / 255
            if not (isinstance(module, LightCFNet) and isinstance(module.encoder, MobileEncoder)):
                return _as_array(module(image)), None
            encoded = module.encoder(image)
            return _as_array(module.decode(encoded, image)), _as_array(encoded[2])


def _as_array(batch_of_one: torch.Tensor) -> np.ndarray:
    return batch_of_one[0].float().numpy(force=True)
