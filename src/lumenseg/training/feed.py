"""Which views each step trains on, drawn in time for it."""

import itertools
import os
import sys
from collections.abc import Iterator

import cv2
import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from lumenseg.training.batches import Batches
from lumenseg.training.checkpoint import Journal

_MOST_WORKERS = 16


class Feed(Dataset[tuple[int, Tensor]]):
    """Step and progress → the seed of that step's dropout, and its views."""

    def __init__(self, batches: Batches, accelerator: Accelerator) -> None:
        self.recipe, self.process = batches.recipe, accelerator.process_index
        self.cuda = accelerator.device.type == "cuda"
        self.batches, self.all_batches = batches, Batches(batches.pictures, batches.recipe)
        # A CPU that trains has no core to spare, and only a fork can share the framed pictures.
        self.workers = 0
        if self.cuda and sys.platform == "linux":
            self.workers = min(_MOST_WORKERS, len(os.sched_getaffinity(0)) // accelerator.num_processes - 1)

    def __getitem__(self, when: tuple[int, float]) -> tuple[int, Tensor]:
        step, progress = when
        rng = np.random.default_rng([self.recipe.seed, step, self.process])
        batches = self.batches if progress < self.recipe.held_until else self.all_batches
        return int(rng.integers(2**63)), torch.from_numpy(batches.draw(rng, self.recipe.stage_at(progress)))

    def following(self, journal: Journal) -> Iterator[tuple[int, Tensor]]:
        """From the journal's step on. Workers draw ahead, so under a time limit a stage may begin a few steps late."""
        times = ((step, max(journal.progress, step / self.recipe.steps)) for step in itertools.count(journal.step))
        if self.workers < 1:
            return map(self.__getitem__, times)
        cv2.setNumThreads(0)  # its pool of threads does not survive a fork
        loader = DataLoader(
            self, None, sampler=times, num_workers=self.workers, pin_memory=self.cuda, multiprocessing_context="fork"
        )
        return iter(loader)
