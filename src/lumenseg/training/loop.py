"""The training loop: step, average the weights, validate, checkpoint."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import Tensor, nn

from lumenseg.errors import InputError
from lumenseg.networks.device import has_bfloat16
from lumenseg.training.batches import Batches
from lumenseg.training.checkpoint import Journal, State
from lumenseg.training.losses import segmentation_loss
from lumenseg.training.optimisers import learning_rate
from lumenseg.training.pictures import FramedPictures
from lumenseg.training.recipe import Recipe
from lumenseg.training.validation import validate

_CHECKPOINT_SECONDS = 30
_LONGEST_GRADIENT = 5.0
_HELD_OUT_UNTIL = 0.85  # of a run with `all_pictures`


class Loop:
    def __init__(
        self, state: State, recipe: Recipe, batches: Batches, held_out: FramedPictures, accelerator: Accelerator
    ) -> None:
        self.state, self.recipe, self.batches, self.held_out = state, recipe, batches, held_out
        self.held_until = _HELD_OUT_UNTIL if recipe.all_pictures else 1
        self.all_batches = Batches(batches.pictures, recipe)
        self.accelerator, self.device = accelerator, accelerator.device
        self.network = accelerator.prepare_model(state.network)
        self.autocast = torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device))
        self.averages, self.weights = [
            [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]
            for module in (state.average, state.network)
        ]

    def run(self, folder: Path, minutes: float | None, report: Callable[[Journal, float], None]) -> None:
        """Train until the steps or the minutes are spent. The schedule follows whichever runs out sooner."""
        journal, recipe = self.state.journal, self.recipe
        started, saved, losses = time.monotonic() - journal.seconds, time.monotonic(), []
        if not journal.history:  # the starting weights compete too, so a run cannot end worse than it began
            self._validate(None)
        while journal.progress < 1:
            losses.append(self._step())
            journal.step += 1
            journal.seconds = time.monotonic() - started
            spent = max(journal.step / recipe.steps, journal.seconds / (60 * minutes) if minutes else 0)
            if minutes and self.accelerator.num_processes > 1:  # one clock for all
                spent = float(broadcast(torch.tensor(spent, device=self.device)))
            before, journal.progress = journal.progress, min(1, max(journal.progress, spent))

            was, now = (int(min(1, p / self.held_until) * recipe.validations) for p in (before, journal.progress))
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

    def _step(self) -> float:
        journal, recipe, optimiser = self.state.journal, self.recipe, self.state.optimiser
        rng = np.random.default_rng([recipe.seed, journal.step, self.accelerator.process_index])
        torch.manual_seed(int(rng.integers(2**63)))
        batches = self.batches if journal.progress < self.held_until else self.all_batches
        pictures, labels = batches.draw(rng, recipe.stage_at(journal.progress))
        for group in optimiser.param_groups:
            group["lr"] = group["rate"] * learning_rate(recipe.optimiser, journal.progress)

        with self.autocast:
            logits = self.network(pictures.to(self.device))
        loss = segmentation_loss(logits.float(), labels.to(self.device), recipe.loss)
        self.accelerator.backward(loss)
        if not math.isfinite(nn.utils.clip_grad_norm_(self.network.parameters(), _LONGEST_GRADIENT, foreach=True)):
            raise InputError(f"training diverged at step {journal.step}: lower optimiser.learning_rate")
        optimiser.step()
        optimiser.zero_grad()

        # The average remembers about the last `averaging` share of the steps so far.
        torch._foreach_lerp_(self.averages, self.weights, 1 / (1 + recipe.optimiser.averaging * journal.step))
        return loss.item()

    def _return_to_best(self) -> None:
        """Nothing is validated from here on, so go on from the weights that the operating point was picked for."""
        self.state.network.load_state_dict(self.state.best.state_dict())
        broadcast(self.weights)  # only the main process validates
        torch._foreach_copy_(self.averages, self.weights)

    def _validate(self, loss: float | None) -> None:
        if not self.accelerator.is_main_process:
            return

        def predict(pictures: Tensor) -> Tensor:
            with torch.inference_mode(), self.autocast:
                return self.state.average(pictures.to(self.device)).float()

        journal = self.state.journal
        entry: dict[str, Any] = {"step": journal.step, "seconds": round(journal.seconds), "loss": loss}
        journal.history.append(entry | asdict(validate(predict, self.held_out, self.recipe)))
        if journal.best is journal.history[-1]:
            self.state.best.load_state_dict(self.state.average.state_dict())
