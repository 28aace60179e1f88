"""Training batches. Each depends only on its random generator, so a resumed run sees what an unbroken one would."""

from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from lumenseg.training.augment import random_look, surround
from lumenseg.training.paste import paste
from lumenseg.training.pictures import CroppedPictures
from lumenseg.training.recipe import Augment, Recipe, Stage
from lumenseg.training.views import View, outlined_view, random_view

UNKNOWN = -1
_BESIDE_SHARE = 0.5  # of the width, for a view that is to miss what is marked
_PASTED_SHARES = (0.3, 0.8)  # of the width
_UPRIGHT = 0.7  # the cosine of the greatest turn after which left is still left


class Batch(NamedTuple):
    """
    Attributes:
        rgb: uint8, batch × side × side × 3.
        planes: uint8 labels, batch × side × side × planes, as `CroppedPictures` gives them.
        points: float32, batch × points × 3: x and y in the view's pixels, then 1 if in view, 0 if not, or `UNKNOWN`.
        attributes: float32, batch × attributes: 1, 0 or `UNKNOWN`.
    """

    rgb: Tensor
    planes: Tensor
    points: Tensor
    attributes: Tensor


class Batches:
    """The last `held_out` of the pictures are never drawn."""

    def __init__(self, pictures: CroppedPictures, recipe: Recipe, held_out: int = 0) -> None:
        self.pictures, self.recipe = pictures, recipe
        samples = pictures.samples[: len(pictures.samples) - held_out]
        sizes = Counter(sample.dataset for sample in samples)
        chance = np.array([sizes[sample.dataset] ** -recipe.sampling.balance for sample in samples], float)
        empty, share = pictures.empty[: len(samples)], recipe.sampling.empty
        if share and empty.any() and not empty.all():
            chance *= np.where(empty, share / chance[empty].sum(), (1 - share) / chance[~empty].sum())
        self.chance, self.marked = chance / chance.sum(), np.flatnonzero(pictures.marked[: len(samples)])
        count = len(pictures.classes)
        self._kinds = [count + index for index, name in enumerate(pictures.classes) if name in pictures.outputs.within]

    def draw(self, rng: Generator, stage: Stage) -> Batch:
        side, share = stage.side or stage.crop or self.recipe.size, (stage.crop or self.recipe.size) / self.recipe.size
        rows = []
        for index in rng.choice(len(self.chance), stage.batch, p=self.chance):
            view = self._view(index, rng, share, side)
            rows.append((view.rgb, view.planes, self._points(index, view), self._attributes(index, view)))
        return Batch(*(torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)))

    def _view(self, index: int, rng: Generator, share: float, side: int) -> View:
        augment, count = self.recipe.augment, len(self.pictures.classes)
        whole = bool(self.pictures.samples[index].attributes)
        augment = augment.keeping_attributes() if whole else augment
        # Background from the equipment that the marked pictures came from, or the equipment itself becomes the cue.
        for _ in range(4 if rng.random() < self.recipe.sampling.beside and not whole else 0):
            view = self._cut(index, rng, augment, share * _BESIDE_SHARE, side)
            if not view.marks(count).any():
                break
        else:
            view = self._cut(index, rng, augment, share, side)
        if augment.paste and rng.random() < augment.paste:
            donor = self.pictures[int(rng.choice(self.marked))]
            small = random_view(*donor, rng, augment, share, round(side * rng.uniform(*_PASTED_SHARES)))
            view = paste(view, small, count, rng)
        if self._kinds and self.pictures.partial:  # the surround lies in no parent class
            black = cv2.dilate(surround(view.rgb), np.ones((3, 3), np.uint8))
            for plane in self._kinds:
                view.planes[..., plane] |= black
        return view._replace(rgb=random_look(view.rgb, view.marks(count), rng, augment))

    def _cut(self, index: int, rng: Generator, augment: Augment, share: float, side: int) -> View:
        if not augment.outline:
            return random_view(*self.pictures[index], rng, augment, share, side)
        crop = self.pictures.crop(index)
        extent = np.rint(crop.to_square(np.subtract(crop.field.box[2:], 0.5)) + 0.5).astype(int)
        return outlined_view(*self.pictures[index], extent, rng, augment, share, side)

    def _points(self, index: int, view: View) -> np.ndarray:
        given, names = dict(self.pictures.samples[index].points), self.pictures.outputs.points
        points = np.full((len(names), 3), UNKNOWN, np.float32)
        for point, name in zip(points, names, strict=True):
            if name in given:
                place = view.transform @ (*self.pictures.crop(index).to_square(np.array(given[name])), 1)
                x, y = np.rint(place).astype(int)
                point[:] = *place, min(x, y) >= 0 and max(x, y) < len(view.rgb) and view.rgb[y, x].any()
        return points

    def _attributes(self, index: int, view: View) -> np.ndarray:
        """An attribute named `left_…` or `right_…` is reversed in a mirrored view."""
        given, names = dict(self.pictures.samples[index].attributes), self.pictures.outputs.attributes
        rightwards = view.transform[0, 0] / np.hypot(*view.transform[:, 0])
        values = np.full(len(names), UNKNOWN, np.float32)
        for number, name in enumerate(names):
            sided = name.startswith(("left_", "right_"))
            if name in given and (not sided or abs(rightwards) > _UPRIGHT):
                values[number] = given[name] != (sided and rightwards < 0)
        return values


def as_tensor(pixels: Tensor) -> Tensor:
    """Uint8, batch × height × width × channels → float32 in 0..1, batch × channels × height × width, channels last."""
    return pixels.to(torch.float32, memory_format=torch.contiguous_format).div_(255).permute(0, 3, 1, 2)
