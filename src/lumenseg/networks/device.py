"""Which of PyTorch's devices this machine has."""

import torch

from lumenseg.errors import UsageError


def check_device(name: str) -> torch.device:
    present = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if not present.get(name):
        raise UsageError(f"PyTorch finds no device {name} here; it finds {', '.join(filter(present.get, present))}")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
