"""Labelled pictures, decoded and cropped once into a file on disk, so that memory does not grow with the data."""

import tempfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import cv2
import numpy as np

from lumenseg.datasets.labels import Labels, load_labels
from lumenseg.datasets.sample import Box, Sample, map_samples
from lumenseg.framing.crop import Crop
from lumenseg.framing.field import find_field
from lumenseg.media.pictures.masks import to_grey
from lumenseg.store.outputs import Outputs
from lumenseg.task.definition import Task

NOT_SCORED = 2
_AT_ONCE = 32  # so that cropped pictures cannot pile up in memory behind a slow disk
_SURELY_INSIDE, _SURELY_OUTSIDE = 0.55, 1.35  # of a rough box's size
_CROSSING_REACH = 0.007  # of the picture's longer side: about a wide vessel's width


@dataclass(frozen=True)
class _Entry:
    crop: Crop
    pixels: slice
    truths: Mapping[str, slice]


class CroppedPictures:
    """Each sample in its working square, with its labels for `classes`. Forked processes may read side by side.

    Attributes:
        marked: bool; whether each picture holds any of the classes.
        empty: bool; whether it is known to hold none.
        partial: whether a class is not known somewhere, in any picture.
    """

    def __init__(
        self, samples: Sequence[Sample], task: Task, outputs: Outputs, classes: Sequence[str], size: int, folder: Path
    ) -> None:
        self.samples, self.task, self.outputs, self.classes, self.size = samples, task, outputs, classes, size
        self.marked, self.empty, self.partial = np.zeros(len(samples), bool), np.zeros(len(samples), bool), False
        self._entries: list[_Entry] = []
        with tempfile.TemporaryFile(dir=folder) as file:  # it has no name, and goes when its mapping does

            def written(data: bytes) -> slice:
                return slice(start := file.tell(), start + file.write(data))

            for first in range(0, len(samples), _AT_ONCE):
                for crop, rgb, planes, truths in map_samples(self._cropped, samples[first : first + _AT_ONCE]):
                    index, unknown = len(self._entries), planes[..., len(classes) :].any()
                    self.marked[index] = planes[..., : len(classes)].any()
                    self.empty[index] = len(truths) == len(classes) and not self.marked[index]
                    self.partial |= bool(unknown)
                    pixels = written(rgb.tobytes() + (planes if unknown else planes[..., : len(classes)]).tobytes())
                    self._entries.append(_Entry(crop, pixels, {name: written(data) for name, data in truths.items()}))
            file.flush()
            self._bytes = np.asarray(np.memmap(file, np.uint8, "r"))

    def _cropped(self, sample: Sample) -> tuple[Crop, np.ndarray, np.ndarray, dict[str, bytes]]:
        labels = load_labels(sample, self.task.main_class)
        crop = Crop(find_field(labels.rgb, self.task.framing), self.size, self.task.framing.stretch)
        marks, unknowns = zip(*(self._target(sample, labels, name) for name in self.classes), strict=True)
        planes = np.dstack([crop.enter(to_grey(mask)) for mask in marks + unknowns])
        truths = {}
        for name, mask in labels.masks.items():
            if name in self.classes:
                unscored = labels.unknown[name] if labels.fov is None else labels.unknown[name] | ~labels.fov
                truths[name] = zlib.compress(np.where(unscored, np.uint8(NOT_SCORED), mask).data, 1)
        return crop, crop.enter(labels.rgb), planes, truths

    def _target(self, sample: Sample, labels: Labels, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Bool: the pixels of a class, and those that teach nothing about it."""
        shape, within = labels.rgb.shape[:2], self.outputs.within
        if name not in labels.masks:
            if box := dict(sample.boxes).get(name):
                inside = _ellipse(shape, box, _SURELY_INSIDE)
                return inside, _ellipse(shape, box, _SURELY_OUTSIDE) & ~inside
            return np.zeros(shape, bool), np.ones(shape, bool)
        unknown = labels.unknown[name]
        if parent := within.get(name):
            family = [mask for other, mask in labels.masks.items() if parent in (other, within.get(other))]
            unknown = unknown | ~reduce(np.logical_or, family)
        if self.task.thin and name in self.task.kinds:
            kinds = [labels.masks[kind] for kind in self.task.kinds if kind in labels.masks]
            unknown = unknown | _shared_without_crossing(kinds)
        return labels.masks[name] & ~unknown, unknown

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Uint8 RGB, size × size × 3, and uint8 label planes, size × size × planes.

        There is a plane for each class, with the share of the pixel that it covers. If the labels are `partial`, one
        more for each class follows, with the share in which it is not known.
        """
        data, count = self._bytes[self._entries[index].pixels], len(self.classes)
        rgb, planes = (part.reshape(self.size, self.size, -1) for part in np.split(data, [3 * self.size**2]))
        if self.partial and planes.shape[2] == count:
            return rgb, cv2.merge([*cv2.split(planes), *[np.zeros(rgb.shape[:2], np.uint8)] * count])
        return rgb, planes

    def crop(self, index: int) -> Crop:
        return self._entries[index].crop

    def truths(self, index: int) -> dict[str, np.ndarray]:
        """Class → uint8 at the picture's own size: 0, 1 or `NOT_SCORED`. Only for classes that have a mask."""
        entry = self._entries[index]
        return {
            name: np.frombuffer(zlib.decompress(self._bytes[place].data), np.uint8).reshape(entry.crop.field.shape)
            for name, place in entry.truths.items()
        }


def _shared_without_crossing(masks: list[np.ndarray]) -> np.ndarray:
    """Where lines of different kinds overlap, but do not cross. HRF draws a vessel of unsure kind as a crossing."""
    shared: np.ndarray = np.array(masks).sum(0, np.uint8) > 1
    if not shared.any():
        return shared
    window = np.ones((2 * round(_CROSSING_REACH * max(shared.shape)) + 1,) * 2, np.uint8)
    near = [cv2.dilate((mask & ~shared).view(np.uint8), window) for mask in masks]
    return shared & (np.array(near).sum(0, np.uint8) < 2)


def _ellipse(shape: tuple[int, ...], box: Box, scale: float) -> np.ndarray:
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot((columns - box.x) / max(box.width, 1), (rows - box.y) / max(box.height, 1)) <= scale / 2
