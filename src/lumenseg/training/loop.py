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
from lumenseg.training.checkpoint import History, State
from lumenseg.training.feed import Feed
from lumenseg.training.pictures import CroppedPictures
from lumenseg.training.step import Step
from lumenseg.training.validation import validate

_CHECKPOINT_SECONDS = 30
_VALIDATED_PIXELS = 2**21  # at a time, on a GPU


class Loop:
    def __init__(
        self,
        state: State,
        batches: Batches,
        held_out: CroppedPictures,
        accelerator: Accelerator,
        start_confidence: float,
    ) -> None:
        """`start_confidence` is the minimum confidence of the model that is being fine-tuned, or 0."""
        self.state, self.recipe, self.held_out = state, batches.recipe, held_out
        self.start_confidence = start_confidence
        self.accelerator, self.device = accelerator, accelerator.device
        self.feed, self.step = Feed(batches, accelerator), Step(state, self.recipe, accelerator)

    def run(self, folder: Path, minutes: float | None, report: Callable[[History, float], None]) -> None:
        """Train until the steps or the minutes are spent. The schedule follows whichever runs out sooner."""
        history, recipe = self.state.history, self.recipe
        started, saved, losses = time.monotonic() - history.seconds, time.monotonic(), []
        if not history.validations:  # the starting weights compete too, so a run cannot end worse than it began
            self._validate(None)
        batches = self.feed.following(history)
        while history.progress < 1:
            losses.append(self.step(*next(batches)))
            history.step += 1
            history.seconds = time.monotonic() - started
            spent = max(history.step / recipe.steps, history.seconds / (60 * minutes) if minutes else 0)
            if minutes and self.accelerator.num_processes > 1:  # one clock for all
                spent = float(broadcast(torch.tensor(spent, device=self.device)))
            before, history.progress = history.progress, min(1, max(history.progress, spent))

            was, now = (int(min(1, p / recipe.held_until) * recipe.validations) for p in (before, history.progress))
            if due := now > was:
                self._validate(float(np.mean(losses)))
            if recipe.all_pictures and due and now == recipe.validations:
                self._return_to_best()
            if recipe.all_pictures and history.progress == 1:
                self.state.best.load_state_dict(self.state.average.state_dict())
            report(history, losses[-1])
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

        history = self.state.history
        entry: dict[str, Any] = {"step": history.step, "seconds": round(history.seconds), "loss": loss}
        batch = 1 if self.device.type == "cpu" else max(1, _VALIDATED_PIXELS // self.recipe.size**2)
        validation = validate(predict, self.held_out, self.recipe, self.start_confidence, batch)
        history.validations.append(entry | asdict(validation))
        if history.best is history.validations[-1]:
            self.state.best.load_state_dict(self.state.average.state_dict())
