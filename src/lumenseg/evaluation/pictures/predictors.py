"""What is scored: a model, run as users run it, or a folder of anyone's predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from lumenseg.datasets.sample import Sample, read_named, require_size
from lumenseg.errors import UsageError
from lumenseg.evaluation.pictures.saved import (
    class_folders,
    is_array,
    is_map,
    pair_predictions,
    read_map,
    read_saved_mask,
)
from lumenseg.evaluation.pictures.values import masks_by_value, values_in
from lumenseg.inference.result import Point
from lumenseg.media.pictures.classes import Classes, read_classes
from lumenseg.task.definition import Settings

if TYPE_CHECKING:
    from lumenseg.inference.segmenter import Segmenter


@dataclass(frozen=True)
class Prediction:
    """As a `Result` has them. Masks are bool and probabilities float32, H × W; saved masks have no probabilities."""

    mask: np.ndarray
    probability: np.ndarray | None = None
    masks: Mapping[str, np.ndarray] = field(default_factory=dict)
    probabilities: Mapping[str, np.ndarray] = field(default_factory=dict)
    points: Mapping[str, Point] = field(default_factory=dict)
    attributes: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


class Predictor(Protocol):
    """Gives a prediction for a sample and its picture (RGB uint8, H × W × 3), from any thread."""

    name: str
    threshold: float | None
    """None for ready-made masks."""
    details: dict[str, object]
    """What else a reader needs to repeat the run."""

    def __call__(self, sample: Sample, rgb: np.ndarray) -> Prediction: ...

    def values(self) -> set[str]:
        """The values that mark its saved masks. From this call on, a prediction has a mask for each."""


class ModelPredictor:
    """A model's own masks. It finds the field of view itself and never sees the data's field-of-view masks."""

    def __init__(self, segmenter: Segmenter, settings: Settings, name: str | None = None) -> None:
        model = segmenter.model
        self.name = name or model.name
        self.threshold: float | None = settings.threshold or model.threshold
        self.details: dict[str, object] = {
            "model_hash": model.digest,
            "precision": segmenter.precision,
            "min_confidence": model.min_confidence if settings.min_confidence is None else settings.min_confidence,
        }
        self._segmenter, self._settings = segmenter, settings

    def __call__(self, sample: Sample, rgb: np.ndarray) -> Prediction:
        result = self._settings.applied_to(self._segmenter(rgb))
        return Prediction(
            result.mask, result.probability, result.masks, result.probabilities, result.points, result.attributes
        )

    def values(self) -> set[str]:
        return set()


class FolderPredictor:
    """Saved masks or probability maps, paired with `samples` by name. `data` is all of the data's samples."""

    def __init__(
        self, folder: Path, samples: Sequence[Sample], threshold: float | None = None, data: Sequence[Sample] = ()
    ) -> None:
        self.name = folder.resolve().name
        self._files = pair_predictions(folder, samples, data or samples)
        # Judged for the folder as a whole: a map of a polyp-free frame, with levels 0 and 1, looks like a mask.
        self._maps = any(is_map(path) for path in self._files.values())
        self.threshold = (0.5 if threshold is None else threshold) if self._maps else None
        self.details: dict[str, object] = {"predictions": "probability maps" if self._maps else "masks"}
        self._values: set[str] = set()

    def __call__(self, sample: Sample, rgb: np.ndarray) -> Prediction:
        path = self._files[sample.image]
        values = read_map(path) if self._maps or is_array(path) else None
        if values is None:
            values = read_named(read_saved_mask, path)
        require_size(path, values.shape, sample.image, rgb.shape[:2])
        if self.threshold is None:
            return Prediction(values.astype(bool), masks=masks_by_value(path) if len(self._values) > 1 else {})
        return Prediction(values >= self.threshold, values.astype(np.float32, copy=False))

    def values(self) -> set[str]:
        if not self._maps:
            self._values = values_in(path for path in self._files.values() if not is_array(path))
        return self._values


class ClassFolderPredictor:
    """Saved masks of named classes: one file a picture, divided as the labels are, or an output folder of lumenseg."""

    def __init__(self, folder: Path, samples: Sequence[Sample], classes: Classes, data: Sequence[Sample]) -> None:
        self.name, self._classes = folder.resolve().name, classes
        self.threshold: float | None = None
        self.details: dict[str, object] = {"predictions": "masks"}
        folders = class_folders(folder, classes.names)
        self._by_class = {name: pair_predictions(own, samples, data) for name, own in folders.items()}
        self._files = {} if folders else pair_predictions(folder, samples, data)

    def __call__(self, sample: Sample, rgb: np.ndarray) -> Prediction:
        paths = {name: files[sample.image] for name, files in self._by_class.items()}
        masks, unnamed = {name: read_named(read_saved_mask, path) for name, path in paths.items()}, False
        if not paths:
            paths = dict.fromkeys(self._classes.names, self._files[sample.image])
            divided = read_named(lambda source: read_classes(source, self._classes), self._files[sample.image])
            masks, unnamed = dict(divided.masks), bool(divided.unnamed_values)
        for name, mask in masks.items():
            require_size(paths[name], mask.shape, sample.image, rgb.shape[:2])
        notes = ("predicted pixels with a value that no class names count as unmarked",) if unnamed else ()
        return Prediction(np.logical_or.reduce(list(masks.values())), masks=masks, notes=notes)

    def values(self) -> set[str]:
        return set()


def make_predictors(
    sources: Sequence[Segmenter | Path],
    samples: Sequence[Sample],
    data: Sequence[Sample],
    settings: Settings,
    classes: Classes | None = None,
) -> list[Predictor]:
    """A predictor for each model or folder, no two with the same name."""
    predictors: list[Predictor] = [
        ModelPredictor(source, settings)
        if not isinstance(source, Path)
        else ClassFolderPredictor(source, samples, classes, data)
        if classes
        else FolderPredictor(source, samples, settings.threshold, data)
        for source in sources
    ]
    if settings.threshold is not None and all(predictor.threshold is None for predictor in predictors):
        raise UsageError("the predictions are masks, not probability maps, so a threshold cannot be applied")
    if len({predictor.name for predictor in predictors}) < len(predictors):
        for number, predictor in enumerate(predictors, start=1):
            predictor.name += f" ({number})"
    return predictors
