"""Training batches. Each depends only on its random generator, so a resumed run sees what an unbroken one would."""

from collections import Counter

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from lumenseg.training.augment import random_look, random_view
from lumenseg.training.paste import paste
from lumenseg.training.pictures import FramedPictures
from lumenseg.training.recipe import Recipe, Stage

_BESIDE_SHARE = 0.5  # of the width, for a view that is to miss the polyp
_PASTED_SHARES = (0.3, 0.8)  # of the width


class Batches:
    """The last `held_out` of the pictures are never drawn."""

    def __init__(self, pictures: FramedPictures, recipe: Recipe, held_out: int = 0) -> None:
        self.pictures, self.recipe = pictures, recipe
        samples = pictures.samples[: len(pictures.samples) - held_out]
        sizes = Counter(sample.dataset for sample in samples)
        chance = np.array([sizes[sample.dataset] ** -recipe.sampling.balance for sample in samples], float)
        marked, empty = pictures.marked[: len(samples)], recipe.sampling.empty
        if empty and marked.any() and not marked.all():
            chance *= np.where(marked, (1 - empty) / chance[marked].sum(), empty / chance[~marked].sum())
        self.chance, self.marked = chance / chance.sum(), np.flatnonzero(marked)

    def draw(self, rng: Generator, stage: Stage) -> np.ndarray:
        """Uint8, batch × side × side × 4: RGB and the label."""
        side = stage.side or stage.crop or self.recipe.size
        views = np.empty((stage.batch, side, side, 4), np.uint8)
        for view, index in zip(views, rng.choice(len(self.chance), stage.batch, p=self.chance), strict=True):
            rgb, label = self._view(index, rng, (stage.crop or self.recipe.size) / self.recipe.size, side)
            cv2.insertChannel(label, cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA, view), 3)
        return views

    def _view(self, index: int, rng: Generator, share: float, side: int) -> tuple[np.ndarray, np.ndarray]:
        pixels, augment = self.pictures[index], self.recipe.augment
        # Healthy wall from the equipment that the polyps came from, or the equipment itself becomes the cue.
        for _ in range(4 if rng.random() < self.recipe.sampling.beside else 0):
            rgb, label = random_view(pixels, rng, augment, share * _BESIDE_SHARE, side)
            if not label.any():
                break
        else:
            rgb, label = random_view(pixels, rng, augment, share, side)
        if augment.paste and rng.random() < augment.paste:
            donor = self.pictures[rng.choice(self.marked)]
            small = random_view(donor, rng, augment, share, round(side * rng.uniform(*_PASTED_SHARES)))
            rgb, label = paste((rgb, label), small, rng)
        return random_look(rgb, label, rng, augment), label


def as_tensor(pixels: Tensor) -> Tensor:
    """Uint8, batch × height × width × channels → float32 in 0..1, batch × channels × height × width, channels last."""
    return pixels.to(torch.float32, memory_format=torch.contiguous_format).div_(255).permute(0, 3, 1, 2)
