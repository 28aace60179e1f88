"""The optimisers that a recipe can name, and the schedule of their learning rate."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from lumenseg.networks.device import has_bfloat16
from lumenseg.training.recipe import Optimiser

_POLY_POWER = 0.9
_MOMENTUM = 0.9
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5
_ROWS_WORTH_BFLOAT16 = 64  # on a CPU, smaller products take longer in bfloat16 than in float32
_ADAM_STEP = 0.2  # the usual root mean square of an Adam step, in learning rates


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al., 2024) for convolutions that mix channels, and AdamW for the other parameters.

    Its steps are as long as AdamW's, so that one learning rate serves both. PyTorch's own Muon takes only matrices.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            by_shape: dict[torch.Size, list[Tensor]] = {}
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim == 4 and min(weight.shape[:2]) >= 8:
                    by_shape.setdefault(weight.shape, []).append(weight)
            for weights in by_shape.values():
                # The order of a matrix's columns changes nothing, so they stay as they lie in memory: channels last.
                gradients = torch.stack([self._take_gradient(weight).movedim(1, -1) for weight in weights])
                directions = _orthogonal(gradients.flatten(2))
                length = group["lr"] * (_ADAM_STEP * max(directions.shape[1:]) ** 0.5)
                for weight, direction in zip(weights, directions.reshape(gradients.shape), strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction.movedim(-1, 1) * length)
        return super().step(closure)

    def _take_gradient(self, weight: Tensor) -> Tensor:
        """The gradient with Nesterov momentum. The weight is left without one, so that AdamW passes it by."""
        gradient, weight.grad, state = weight.grad, None, self.state[weight]
        assert gradient is not None
        if not state:  # AdamW loads no state that lacks a step
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        return gradient.lerp_(state["momentum"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)


def _orthogonal(matrices: Tensor) -> Tensor:
    """Each of a batch of matrices with all its singular values brought near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    a, b, c = _QUINTIC
    x = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-12)
    small = x.is_cpu and x.shape[1] < _ROWS_WORTH_BFLOAT16
    x = x.to(torch.bfloat16 if has_bfloat16(x.device) and not small else torch.float32)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def freeze(network: nn.Module, parts: Sequence[str]) -> list[str]:
    """Stop training the submodules named. Returns the names that the network lacks."""
    modules = dict(network.named_modules())
    for part in modules.keys() & parts:
        modules[part].requires_grad_(False)
    return [part for part in parts if part not in modules]


def make_optimiser(objective: nn.Module, settings: Optimiser) -> torch.optim.Optimizer:
    """Each group's `rate` scales the scheduled learning rate. Only Adam decays biases and normalisation."""
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in objective.named_parameters():
        if not parameter.requires_grad:
            continue
        rate = settings.encoder_rate if name.startswith("network.encoder.") else 1.0
        decay = settings.weight_decay if settings.name == "adam" or parameter.ndim == 4 else 0.0
        groups.setdefault((rate, decay), []).append(parameter)
    kind = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW, "muon": Muon}[settings.name]
    tables = [{"params": p, "rate": rate, "weight_decay": decay} for (rate, decay), p in groups.items()]
    return kind(tables, fused=True, capturable=next(objective.parameters()).is_cuda)


def learning_rate(settings: Optimiser, progress: float) -> float:
    decay = (1 - progress) ** _POLY_POWER if settings.schedule == "poly" else 1
    return settings.learning_rate * decay * (min(1, 0.02 + progress / settings.warmup) if settings.warmup else 1)
