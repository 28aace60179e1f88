"""The training loop: step, average the weights, validate, checkpoint."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import Tensor

from lumenseg.training.batches import Batches
from lumenseg.training.checkpoint import Journal, State
from lumenseg.training.feed import Feed
from lumenseg.training.pictures import FramedPictures
from lumenseg.training.step import Step
from lumenseg.training.validation import validate

_CHECKPOINT_SECONDS = 30
_VALIDATED_PIXELS = 2**21  # at a time, on a GPU


class Loop:
    def __init__(
        self,
        state: State,
        batches: Batches,
        held_out: FramedPictures,
        accelerator: Accelerator,
        inherited: float,
    ) -> None:
        """`inherited` is as for `validate`."""
        self.state, self.recipe, self.held_out, self.inherited = state, batches.recipe, held_out, inherited
        self.accelerator, self.device = accelerator, accelerator.device
        self.feed, self.step = Feed(batches, accelerator), Step(state, self.recipe, accelerator)

    def run(self, folder: Path, minutes: float | None, report: Callable[[Journal, float], None]) -> None:
        """Train until the steps or the minutes are spent. The schedule follows whichever runs out sooner."""
        journal, recipe = self.state.journal, self.recipe
        started, saved, losses = time.monotonic() - journal.seconds, time.monotonic(), []
        if not journal.history:  # the starting weights compete too, so a run cannot end worse than it began
            self._validate(None)
        batches = self.feed.following(journal)
        while journal.progress < 1:
            losses.append(self.step(*next(batches)))
            journal.step += 1
            journal.seconds = time.monotonic() - started
            spent = max(journal.step / recipe.steps, journal.seconds / (60 * minutes) if minutes else 0)
            if minutes and self.accelerator.num_processes > 1:  # one clock for all
                spent = float(broadcast(torch.tensor(spent, device=self.device)))
            before, journal.progress = journal.progress, min(1, max(journal.progress, spent))

            was, now = (int(min(1, p / recipe.held_until) * recipe.validations) for p in (before, journal.progress))
            if due := now > was:
                self._validate(float(np.mean(losses)))
            if recipe.all_pictures and due and now == recipe.validations:
                self._return_to_best()
            if recipe.all_pictures and journal.progress == 1:
                self.state.best.load_state_dict(self.state.average.state_dict())
            report(journal, losses[-1])
            if due:
                losses.clear()
            if self.accelerator.is_main_process and (due or time.monotonic() - saved > _CHECKPOINT_SECONDS):
                self.state.save(folder)
                saved = time.monotonic()

    def _return_to_best(self) -> None:
        """Nothing is validated from here on, so go on from the weights that the operating point was picked for."""
        self.state.network.load_state_dict(self.state.best.state_dict())
        broadcast(self.step.weights)  # only the main process validates
        torch._foreach_copy_(self.step.averages, self.step.weights)

    def _validate(self, loss: float | None) -> None:
        if not self.accelerator.is_main_process:
            return

        def predict(pictures: Tensor) -> Tensor:
            with torch.inference_mode(), self.step.autocast:
                return self.state.average(pictures.to(self.device)).float()

        journal = self.state.journal
        entry: dict[str, Any] = {"step": journal.step, "seconds": round(journal.seconds), "loss": loss}
        batch = 1 if self.device.type == "cpu" else max(1, _VALIDATED_PIXELS // self.recipe.size**2)
        journal.history.append(entry | asdict(validate(predict, self.held_out, self.recipe, self.inherited, batch)))
        if journal.best is journal.history[-1]:
            self.state.best.load_state_dict(self.state.average.state_dict())
