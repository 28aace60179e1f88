"""One labelled picture, and how it is read."""

import gzip
import hashlib
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lumenseg.errors import InputError
from lumenseg.media.pictures.classes import Classes, read_classes
from lumenseg.media.pictures.decode import MAX_FILE_BYTES
from lumenseg.media.pictures.masks import read_mask
from lumenseg.media.reader import read_picture

NAMED_LABELS = ("boxes", "points", "attributes")  # the fields of a Sample that hold pairs of a name and a value


class ClassFile(NamedTuple):
    """A label picture. `classes` divides it by its values, or is the name of the one class that it is a mask of."""

    path: Path
    classes: Classes | str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.classes,) if isinstance(self.classes, str) else self.classes.names


class Box(NamedTuple):
    """The centre and size of a rough box around a round region, in the picture's pixels."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Sample:
    """A picture with its labels. `load_sample` reads the main mask alone, and `labels.load_labels` reads them all.

    Attributes:
        split: "train", "validation", "test", or None where the data gives none.
        group: a patient or a video. Its pictures stay on one side of a cut, and are resampled together.
        mask: the vessels or polyps. None means that there is nothing to find, unless `mask_known` is false.
        fov: the field-of-view mask, if the data has one.
        notes: tell the user how the data was read: where the split came from, and what was passed over.
        classes: divides `mask` by its values.
        class_files, boxes: the labels of other classes. A box trains its class, and is too rough to score it.
        points, attributes: pairs of a name and its (x, y), or of a name and whether it holds.
    """

    dataset: str
    split: str | None
    group: str
    image: Path
    mask: Path | None = None
    fov: Path | None = None
    notes: tuple[str, ...] = field(default=(), compare=False, repr=False)
    mask_known: bool = True
    classes: Classes | None = None
    class_files: tuple[ClassFile, ...] = ()
    boxes: tuple[tuple[str, Box], ...] = ()
    points: tuple[tuple[str, tuple[float, float]], ...] = ()
    attributes: tuple[tuple[str, bool], ...] = ()

    @property
    def label_files(self) -> list[Path]:
        """Every file but the picture itself."""
        return [path for path in (self.mask, *(file.path for file in self.class_files), self.fov) if path]


def by_dataset(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    """The samples of each data set, both in their given order."""
    datasets: dict[str, list[Sample]] = {}
    for sample in samples:
        datasets.setdefault(sample.dataset, []).append(sample)
    return datasets


def load_sample(sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The picture (RGB uint8, H × W × 3), its label (bool, H × W) and its field of view (bool, H × W, or None)."""
    rgb = read_named(read_picture, sample.image).rgb
    shape = rgb.shape[:2]
    label = np.zeros(shape, bool)
    if sample.mask:
        label = read_marked(sample.mask, sample.classes)
        require_size(sample.mask, label.shape, sample.image, shape)
    return rgb, label, read_field(sample, shape)


def read_marked(path: Path, classes: Classes | None = None) -> np.ndarray:
    """Bool: all that a label marks, with any value."""
    if classes:
        return read_named(partial(read_classes, classes=classes), path).marked
    return read_named(partial(read_mask, refuse_photograph=True), path)


def read_field(sample: Sample, shape: tuple[int, ...]) -> np.ndarray | None:
    """The sample's field-of-view mask, which must have this shape."""
    fov = read_matching(sample.fov, sample.image, shape) if sample.fov else None
    if fov is not None and not fov.any():
        raise InputError(f"{sample.fov}: the field-of-view mask is empty")
    return fov


def pixel_hash(rgb: np.ndarray) -> str:
    """16 hex digits that identify a picture's pixels (uint8, H × W × 3), whatever its file's name or format."""
    digest = hashlib.sha256(repr(rgb.shape).encode())
    digest.update(np.ascontiguousarray(rgb).data)
    return digest.hexdigest()[:16]


def map_samples[T](function: Callable[[Sample], T], samples: Sequence[Sample]) -> Iterator[T]:
    """`function` of each sample, in order, on a few threads. Whatever has not begun is dropped after a failure."""
    # The first goes alone: native libraries that set themselves up on first use can deadlock when threads race to it.
    yield from map(function, samples[:1])
    pool = ThreadPoolExecutor(min(4, os.process_cpu_count() or 1))
    try:
        yield from pool.map(function, samples[1:])
    finally:
        pool.shutdown(cancel_futures=True)


def read_named[T](reader: Callable[[Path | bytes], T], path: Path) -> T:
    """`reader` of the file, with its name put before the cause of a failure. STARE's `.gz` files are unpacked."""
    try:
        if path.suffix.lower() != ".gz":
            return reader(path)
        with gzip.open(path) as file:
            return reader(file.read(MAX_FILE_BYTES + 1))
    except (InputError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {error}") from error


def require_size(path: Path, found: tuple[int, ...], reference: Path, expected: tuple[int, ...]) -> None:
    """Stop, naming both files, unless the shapes (H, W) are equal."""
    if found != expected:
        raise InputError(
            f"size mismatch: {path} is {found[1]}×{found[0]}, but {reference} is {expected[1]}×{expected[0]}"
        )


def read_matching(path: Path, image: Path, shape: tuple[int, ...]) -> np.ndarray:
    """A bool mask that must have the shape of the picture `image`."""
    mask = read_marked(path)
    require_size(path, mask.shape, image, shape)
    return mask
