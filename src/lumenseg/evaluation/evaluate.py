"""Score a model, or any other predictor, on labelled pictures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from lumenseg.analysis.labelled import keep_task
from lumenseg.analysis.tasks import task_of
from lumenseg.datasets.sample import Sample, by_dataset, map_samples
from lumenseg.evaluation.pictures.cases import Protocol
from lumenseg.evaluation.pictures.plan import settle_classes, settle_values
from lumenseg.evaluation.pictures.predictors import ModelPredictor, Predictor
from lumenseg.evaluation.pictures.scoring import PictureScore, score_picture
from lumenseg.evaluation.pictures.selection import Selection, select
from lumenseg.evaluation.pictures.summary import Summary, summarise
from lumenseg.task.definition import Settings

if TYPE_CHECKING:
    from lumenseg.inference.segmenter import Segmenter


@dataclass(frozen=True)
class Evaluation:
    """One predictor's scores for each data set, and for all their pictures together."""

    predictor: Predictor
    protocol: Protocol
    datasets: dict[str, Summary]
    overall: Summary


def evaluate_model(
    samples: Sequence[Sample],
    segmenter: Segmenter,
    *,
    name: str | None = None,
    split: str | None = None,
    threshold: float | None = None,
    size: int | None = None,
    hashes: Mapping[Sample, str] | None = None,
) -> Evaluation:
    """Score `segmenter` on the test split of `samples`, less the pictures it was trained on.

    Give the samples of every split, so that leaks between them are found and stated. To score several models, read
    the samples once with `check_samples` and pass its result as `hashes`.
    """
    model = segmenter.model
    named = next((sample.classes.names for sample in samples if sample.classes), ())
    samples, protocol = settle_classes(keep_task(samples, model.task), task_of(model), [model.outputs], named)
    predictor = ModelPredictor(segmenter, Settings(threshold=threshold), name)
    selection, protocol = settle_values(select(samples, split, [model], hashes), [predictor], protocol)
    return evaluate(selection, predictor, replace(protocol, size=size))


def evaluate(
    selection: Selection, predictor: Predictor, protocol: Protocol, advance: Callable[[], None] = lambda: None
) -> Evaluation:
    """Score the selected samples, calling `advance` after each. Only a few pictures are in memory at a time."""
    datasets: dict[str, Summary] = {}
    everything: dict[str, np.ndarray] = {}
    for name, samples in by_dataset(selection.samples).items():
        pictures: list[PictureScore] = []
        pooled: dict[str, np.ndarray] = {}
        for picture, histograms in map_samples(lambda sample: score_picture(sample, predictor, protocol), samples):
            pictures.append(picture)
            _add(pooled, histograms)
            advance()
        left_out, notes = selection.left_out[name], selection.notes[name]
        datasets[name] = summarise(name, pictures, pooled, predictor, protocol, left_out=left_out, notes=notes)
        _add(everything, pooled)

    if len(selection.notes) == 1:
        return Evaluation(predictor, protocol, datasets, *datasets.values())
    pictures = [picture for summary in datasets.values() for picture in summary.pictures]
    notes = [f"{name}: {note}" for name, own in selection.notes.items() for note in own]
    left_out = selection.left_out.total()
    overall = summarise("all together", pictures, everything, predictor, protocol, left_out=left_out, notes=notes)
    return Evaluation(predictor, protocol, datasets, overall)


def _add(totals: dict[str, np.ndarray], histograms: Mapping[str, np.ndarray]) -> None:
    for name, histogram in histograms.items():
        totals[name] = totals.get(name, 0) + histogram
