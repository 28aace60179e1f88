"""A run's whole state in one safetensors file, replaced atomically, so that a kill or a full disk loses little."""

import copy
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor, nn

from lumenseg.errors import UsageError
from lumenseg.media.files import atomic_write
from lumenseg.training.lesson import Lesson

CHECKPOINT = "checkpoint.safetensors"
_FORMAT = 2


@dataclass
class Journal:
    """How far a run has come. `identity` holds what must not change between its sittings."""

    identity: dict[str, Any]
    shipped_recipes: str | None = None  # their digest when it began; format 1 has none
    step: int = 0
    seconds: float = 0
    progress: float = 0
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def best(self) -> dict[str, Any]:
        return max(self.history, key=lambda entry: entry["score"])


def read_journal(run: Path) -> Journal | None:
    """That of the run's checkpoint, if it has one."""
    path = run / CHECKPOINT
    if not path.exists():
        return None
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        if int(metadata["format"]) > _FORMAT:
            raise UsageError(f"{path} was written by a newer lumenseg: upgrade to resume it")
        return Journal(**json.loads(metadata["journal"]))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{path} is damaged ({error}): delete it to start again") from error


class State:
    """The network being trained, the running average of its weights, and the average that validated best."""

    def __init__(self, lesson: Lesson, optimiser: torch.optim.Optimizer, journal: Journal) -> None:
        self.lesson, self.network, self.optimiser, self.journal = lesson, lesson.network, optimiser, journal
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.best = copy.deepcopy(self.average)
        self._parts = nn.ModuleDict(dict(lesson.named_children(), average=self.average, best=self.best))

    def save(self, run: Path) -> None:
        tensors = self._parts.state_dict()
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{index}.{name}": tensor for name, tensor in moments.items()}
        metadata = {"format": str(_FORMAT), "journal": json.dumps(asdict(self.journal))}
        atomic_write(run / CHECKPOINT, save({name: t.cpu().contiguous() for name, t in tensors.items()}, metadata))

    def resume(self, run: Path, journal: Journal) -> None:
        """Go on from the run's checkpoint, whose journal this is."""
        if changed := [key for key, value in self.journal.identity.items() if journal.identity.get(key) != value]:
            raise UsageError(f"{run} holds a run with different {' and '.join(changed)}: choose another folder")
        self.journal, tensors = journal, load((run / CHECKPOINT).read_bytes())

        parameters = [parameter for group in self.optimiser.param_groups for parameter in group["params"]]
        moments: dict[int, dict[str, Tensor]] = {}
        for key in [key for key in tensors if key.startswith("optimiser.")]:
            _, index, name = key.split(".")
            tensor = tensors.pop(key)
            # The fused optimiser needs each moment laid out in memory as its parameter is.
            laid_out = torch.empty_like(parameters[int(index)]).copy_(tensor) if tensor.ndim else tensor
            moments.setdefault(int(index), {})[name] = laid_out
        self._parts.load_state_dict(tensors)
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
