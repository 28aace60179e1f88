"""One picture's scores under a protocol."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from lumenseg.datasets.sample import Sample
from lumenseg.evaluation.metrics import ranking
from lumenseg.evaluation.metrics.masks import Counts, centreline_dice, class_accuracy, count_pixels, hausdorff_95
from lumenseg.evaluation.pictures.cases import Case, Pair, Protocol, prepare_case
from lumenseg.evaluation.pictures.predictors import Predictor
from lumenseg.task.definition import Task

OVERLAP = ("dice", "iou", "sensitivity", "specificity", "accuracy")
HEADLINE = ""
"""Stands for a picture's headline scores among the names of its classes."""

_SHAPE_METRICS = {"cldice": centreline_dice, "hd95_px": hausdorff_95}


def mean_metrics(task: Task) -> tuple[str, ...]:
    """Those that are averaged over the pictures with a label. The last is chosen with the label in hand."""
    return (*OVERLAP, "auc", *task.metrics, "dice_at_best_threshold")


@dataclass(frozen=True)
class PictureScore:
    """
    Attributes:
        values: each metric that is defined on this picture, and `reasons` why the others are not.
        histogram: as `ranking.coarsen` gives it; None without probabilities.
        classes: the scores of each class that the picture is labelled for.
        attributes: name → its probability and whether it holds, from which a data set's AUC comes.
        notes: what a reader should know about how its files were read.
    """

    sample: Sample
    counts: Counts
    values: dict[str, float]
    reasons: dict[str, str]
    best_threshold: float | None = None
    histogram: np.ndarray | None = None
    classes: dict[str, PictureScore] = field(default_factory=dict)
    attributes: dict[str, tuple[float, bool]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def labelled(self) -> bool:
        """Whether there is anything to find."""
        return self.counts.hit + self.counts.missed > 0

    @property
    def merit(self) -> float:
        """For ranking pictures: Dice, with a false alarm as 0 and a rightly empty mask as 1."""
        return self.values.get("dice", float(not self.counts.false))


def score_picture(
    sample: Sample, predictor: Predictor, protocol: Protocol
) -> tuple[PictureScore, dict[str, np.ndarray]]:
    """The picture's scores, and its fine histograms by class and `HEADLINE`, for the caller to pool and drop."""
    case, task = prepare_case(sample, predictor, protocol), protocol.task
    pairs = case.classes | ({HEADLINE: case.main} if case.main else {})
    fine = {
        name: ranking.histogram(pair.probability, pair.label, pair.scored)
        for name, pair in pairs.items()
        if pair.probability is not None
    }
    classes = {name: _score_pair(sample, pair, fine.get(name), task) for name, pair in pairs.items()}
    if case.main:
        headline = classes.pop(HEADLINE)
    else:
        fine |= {HEADLINE: np.sum(list(fine.values()), 0)} if fine else {}
        headline = _over_classes(sample, list(classes.values()), fine.get(HEADLINE))

    values = headline.values | _point_scores(sample, case, task)
    if task.may_be_empty:
        values["flagged_rate" if headline.labelled else "alarm_rate"] = float(any(p.mask.any() for p in case.headline))
    kinds = [pair for name, pair in case.classes.items() if name not in (task.main_class, *task.landmarks)]
    if (accuracy := class_accuracy([pair.mask for pair in kinds], [pair.label for pair in kinds])) is not None:
        values["class_accuracy"] = accuracy
    told, known = case.prediction.attributes, case.labels.attributes
    attributes = {name: (told[name], known[name]) for name in told if name in known}
    values |= {f"{name}_accuracy": float((chance >= 0.5) == holds) for name, (chance, holds) in attributes.items()}

    notes = case.prediction.notes
    if case.classes and case.labels.unnamed_values:
        notes += ("label pixels with a value that no class names are left out of each class's scores",)
    return replace(headline, values=values, classes=classes, attributes=attributes, notes=notes), fine


def _score_pair(sample: Sample, pair: Pair, fine: np.ndarray | None, task: Task) -> PictureScore:
    counts, coarse = count_pixels(pair.mask, pair.label, pair.scored), None if fine is None else ranking.coarsen(fine)
    if not counts.hit + counts.missed:
        return PictureScore(sample, counts, {}, dict.fromkeys(mean_metrics(task), "the label is empty"), None, coarse)
    values = {metric: above / below for metric, (above, below) in counts.ratios().items() if below}
    reasons = {} if "specificity" in values else dict.fromkeys(("specificity", "auc"), "the label has no background")
    best_threshold = None
    if fine is None:
        reasons |= dict.fromkeys(("auc", "dice_at_best_threshold"), "the predictions are masks, not probabilities")
    else:
        values["dice_at_best_threshold"], best_threshold = ranking.best_dice(fine)
        if "auc" not in reasons:
            values["auc"] = float(ranking.area_under_roc(fine))
    for metric in task.metrics:
        if (value := _SHAPE_METRICS[metric](pair.mask, pair.label)) is None:
            reasons[metric] = "the prediction is empty"
        else:
            values[metric] = value
    return PictureScore(sample, counts, values, reasons, best_threshold, coarse)


def _over_classes(sample: Sample, classes: Sequence[PictureScore], fine: np.ndarray | None) -> PictureScore:
    """Each metric's mean over the classes that have it, and their pixels together."""
    metrics = dict.fromkeys(metric for each in classes for metric in each.values)
    values = {metric: fmean(each.values[metric] for each in classes if metric in each.values) for metric in metrics}
    reasons = {metric: why for each in classes for metric, why in each.reasons.items() if metric not in values}
    coarse = None if fine is None else ranking.coarsen(fine)
    return PictureScore(sample, Counts.total(each.counts for each in classes), values, reasons, None, coarse)


def _point_scores(sample: Sample, case: Case, task: Task) -> dict[str, float]:
    """Each point's distance from its label and, where a landmark is labelled, whether that is within its radius."""
    radii = {name: (box.width + box.height) / 4 for name, box in sample.boxes}
    radii |= {
        name: math.sqrt(np.count_nonzero(case.labels.masks[name]) / math.pi)
        for name in task.landmarks
        if name in case.labels.masks
    }
    values = {}
    for name, point in case.prediction.points.items():
        if name in case.labels.points:
            error = values[f"{name}_error_px"] = math.dist(point[:2], case.labels.points[name])
            values |= {f"{name}_within_{landmark}_radius": float(error <= radius) for landmark, radius in radii.items()}
    return values
