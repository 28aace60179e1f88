"""The networks, as PyTorch modules.

Each maps float values in 0..1, batch × in_channels × height × width, to logits, batch × classes × height × width.
PyTorch is imported only when one is first asked for.
"""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from lumenseg.errors import needs_extra
from lumenseg.store.model import open_model

if TYPE_CHECKING:
    from torch import nn

    from lumenseg.networks.lfra_net import LFRANet
    from lumenseg.networks.lightcf_net import LightCFNet
    from lumenseg.networks.unet import UNet

__all__ = ["LFRANet", "LightCFNet", "UNet", "load_network"]

_MODULES = {"LFRANet": "lfra_net", "LightCFNet": "lightcf_net", "UNet": "unet"}


def load_network(model: str | PathLike[str]) -> nn.Module:
    """A shipped model by name, or a training run by path, as a module with its trained weights, in eval mode."""
    with needs_extra("train"):
        from lumenseg.networks import build
    return build.load_network(open_model(model))


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("train"):
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
