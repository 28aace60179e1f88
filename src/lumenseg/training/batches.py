"""Training batches. Each depends only on its random generator, so a resumed run sees what an unbroken one would."""

from collections import Counter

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

    def draw(self, rng: Generator, stage: Stage) -> tuple[Tensor, Tensor]:
        """Pictures and labels as `as_tensor` gives them."""
        chosen = rng.choice(len(self.chance), stage.batch, p=self.chance)
        pictures, labels = zip(*(self._view(index, rng, stage) for index in chosen), strict=True)
        return as_tensor(np.stack(pictures)), as_tensor(np.stack(labels)[..., None])

    def _view(self, index: int, rng: Generator, stage: Stage) -> tuple[np.ndarray, np.ndarray]:
        pixels, augment = self.pictures[index], self.recipe.augment
        crop = stage.crop or self.recipe.size
        share, side = crop / self.recipe.size, stage.side or crop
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


def as_tensor(pixels: np.ndarray) -> Tensor:
    """Uint8, batch × height × width × channels → float32 in 0..1, batch × channels × height × width, channels last."""
    return torch.from_numpy(pixels.astype(np.float32)).div_(255).permute(0, 3, 1, 2)
