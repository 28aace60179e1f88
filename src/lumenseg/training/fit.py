"""Fit a recipe's network to its pictures, after its teacher if it has one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import nn

from lumenseg.analysis.tasks import TASKS
from lumenseg.datasets.sample import Sample
from lumenseg.errors import InputError, UsageError
from lumenseg.networks.build import build_network
from lumenseg.networks.device import has_bfloat16
from lumenseg.networks.pretrained import PretrainedEncoder
from lumenseg.store.model import StoredModel
from lumenseg.training.batches import Batches
from lumenseg.training.checkpoint import History, State, read_history
from lumenseg.training.loop import Loop
from lumenseg.training.objective import Objective
from lumenseg.training.optimisers import freeze, make_optimiser
from lumenseg.training.pictures import CroppedPictures
from lumenseg.training.recipe import Recipe, shipped_digest
from lumenseg.training.reporting import console, reporting
from lumenseg.training.transfer import start_from

_TEACHER_TIME_SHARE = 0.25  # of `minutes`


class Fit:
    """A run's network, teacher and objective. Making one checks their settings, and reads no picture."""

    def __init__(
        self, recipe: Recipe, folder: Path, accelerator: Accelerator, start: StoredModel | None = None
    ) -> None:
        self.recipe, self.folder, self.accelerator, self.start = recipe, folder, accelerator, start
        history = read_history(folder)
        self.resumed = history if history and history.step else None
        torch.manual_seed(recipe.seed)
        self.network = build_network(recipe.network_settings)
        if start and not self.resumed:
            start_from(self.network, recipe.model_outputs, start, TASKS[recipe.task].main_class)
        # Random weights are never frozen. A starting model may have another network than the recipe was written for.
        trained_before = recipe.pretrained_encoder or (start and recipe.has_branch)
        if trained_before and (missing := freeze(self.network, recipe.optimiser.frozen)) and not start:
            raise UsageError(f"optimiser.frozen names {', '.join(missing)}, which the network does not have")
        self.encoder = _pretrained_encoder(self.network) if recipe.pretrained_encoder and not start else None
        with _errors_naming_the_teacher():
            self.teacher = Fit(recipe.for_teacher(), folder / "teacher", accelerator) if recipe.teacher else None
        self.objective = Objective(self.network, recipe, self.teacher.network if self.teacher else None)

    def begin(self, identity: dict[str, Any]) -> State:
        """The state in the folder's checkpoint, which must have this identity, or else a new one."""
        if self.encoder and not self.resumed:
            _load_pretrained(self.encoder)
        self.objective.to(self.accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimiser = make_optimiser(self.objective.train(), self.recipe.optimiser)
        state = State(self.objective, optimiser, History(identity, shipped_recipes=shipped_digest()))
        if self.resumed:
            state.resume(self.folder, self.resumed)
        return state

    def finish(
        self, state: State, training: Sequence[Sample], validation: Sequence[Sample], minutes: float | None
    ) -> None:
        """Take the steps that are left."""
        if state.history.progress == 1:
            return
        recipe, joining = self.recipe, validation if self.recipe.all_pictures else []
        # Training views are turned and zoomed, so they are cut from a finer copy.
        cropped = partial(
            CroppedPictures, task=TASKS[recipe.task], outputs=recipe.model_outputs, classes=recipe.trained_classes
        )
        pictures = cropped([*training, *joining], size=recipe.size * 5 // 4, folder=self.folder)
        batches = Batches(pictures, recipe, len(joining))
        held_out = cropped(validation, size=recipe.size, folder=self.folder)
        if not len(batches.marked) or not held_out.marked.any():
            raise UsageError("every mask on one side of the validation cut is empty: add labelled pictures")
        self._save(state)
        if teacher := self.teacher:
            own = Batches(pictures, teacher.recipe, len(joining))
            with _errors_naming_the_teacher():
                teacher._train_as_teacher(
                    state.history.identity, own, held_out, minutes and minutes * _TEACHER_TIME_SHARE
                )
            minutes = minutes and minutes * (1 - _TEACHER_TIME_SHARE)
        self._loop(state, batches, held_out, minutes)

    def _train_as_teacher(
        self, identity: dict[str, Any], batches: Batches, held_out: CroppedPictures, minutes: float | None
    ) -> None:
        """Train, or finish training, and keep the best weights."""
        state = self.begin(identity)
        if state.history.progress < 1:
            console.print("training the teacher")
            self._save(state)
            self._loop(state, batches, held_out, minutes)
            console.print("training the network from its teacher")
        self.network.load_state_dict(state.best.state_dict())
        broadcast([*self.network.state_dict().values()])  # only the main process validates
        precision = torch.bfloat16 if has_bfloat16(self.accelerator.device) else torch.float32
        self.network.eval().requires_grad_(False).to(precision)

    def _save(self, state: State) -> None:
        self.accelerator.wait_for_everyone()  # every process looks for a checkpoint before one is written
        if self.accelerator.is_main_process:
            self.folder.mkdir(exist_ok=True)
            state.save(self.folder)

    def _loop(self, state: State, batches: Batches, held_out: CroppedPictures, minutes: float | None) -> None:
        if state.history.step:
            console.print(f"resuming from step {state.history.step}")
        loop = Loop(state, batches, held_out, self.accelerator, self.start.min_confidence if self.start else 0)
        if self.accelerator.is_main_process:
            with reporting(self.folder, state.history) as report:
                loop.run(self.folder, minutes, report)
        else:
            loop.run(self.folder, minutes, lambda *_: None)


@contextmanager
def _errors_naming_the_teacher() -> Iterator[None]:
    """The teacher's settings have the same keys as the recipe's own, so an error must say whose they are."""
    try:
        yield
    except (UsageError, InputError) as error:
        raise type(error)(f"for [teacher]: {error}") from error


def _pretrained_encoder(network: nn.Module) -> PretrainedEncoder:
    if not isinstance(encoder := getattr(network, "encoder", None), PretrainedEncoder):
        raise UsageError('pretrained_encoder needs lightcf-net with encoder = "mobile" or "dinov2"')
    return encoder


def _load_pretrained(encoder: PretrainedEncoder) -> None:
    try:
        encoder.load_pretrained()
    except OSError as error:
        raise UsageError("the encoder's weights could not be fetched: go online once, or use --from polyps") from error
