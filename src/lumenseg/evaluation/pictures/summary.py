"""The scores of many pictures: means per image, pooled scores and rates, each with its interval."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lumenseg.datasets.names import counted
from lumenseg.evaluation.metrics import ranking
from lumenseg.evaluation.metrics.intervals import (
    Estimate,
    bootstrap,
    estimate_mean,
    estimate_mean_of_means,
    estimate_ratio,
    sum_by_group,
)
from lumenseg.evaluation.metrics.masks import Counts
from lumenseg.evaluation.pictures.cases import Protocol
from lumenseg.evaluation.pictures.predictors import Predictor
from lumenseg.evaluation.pictures.scoring import HEADLINE, OVERLAP, PictureScore, mean_metrics

_FEW_GROUPS = 10
_NO_LABEL = "no picture has anything to find"
_NO_FRAMES = {"alarm_rate": "every picture has something to find", "flagged_rate": _NO_LABEL}


@dataclass(frozen=True)
class Summary:
    """The scores of one data set, or of several together. Its dictionaries are keyed by metric."""

    name: str
    pictures: list[PictureScore]
    left_out: int
    """Pictures that were not scored because the model was trained on them."""
    protocol: dict[str, str | float]
    """threshold, size, field_of_view and split."""
    mean: dict[str, Estimate]
    """Per image, over the pictures with something to find."""
    pooled: dict[str, Estimate]
    """Over the pixels of all pictures."""
    rates: dict[str, Estimate]
    """Scores of whole pictures: false alarms, points, attributes, and how well classes are told apart."""
    curves: ranking.Curves | None
    """Pooled; None without probabilities, or without both classes."""
    notes: list[str]
    classes: dict[str, Summary] = field(default_factory=dict)

    @property
    def counts(self) -> Counts:
        """The pooled pixels."""
        return Counts.total(picture.counts for picture in self.pictures)

    @property
    def protocol_line(self) -> str:
        """The protocol in words, for a printout or a caption."""
        return "; ".join(f"{key.replace('_', ' ')}: {value}" for key, value in self.protocol.items())


def groups_of(pictures: Sequence[PictureScore]) -> list[str]:
    """Each picture's group, told apart from a group of the same name in another data set."""
    return [f"{picture.sample.dataset}\n{picture.sample.group}" for picture in pictures]


def summarise(
    name: str,
    pictures: list[PictureScore],
    histograms: Mapping[str, np.ndarray],
    predictor: Predictor,
    protocol: Protocol,
    *,
    left_out: int,
    notes: Sequence[str],
) -> Summary:
    """Summarise `pictures`, whose fine histograms add up to `histograms`, by class and `HEADLINE`."""
    groups, classes = groups_of(pictures), {}
    for each in (*protocol.classes, *protocol.values):
        if own := [picture.classes[each] for picture in pictures if each in picture.classes]:
            classes[each] = _summarise_masks(each, own, histograms.get(each), predictor, protocol)
    summary = _summarise_masks(name, pictures, histograms.get(HEADLINE), predictor, protocol)

    mean, stated = summary.mean, summary.protocol
    if not protocol.merged and classes:
        stated = stated | {
            "classes": f"the mean over {', '.join(classes)}" if len(classes) > 1 else next(iter(classes))
        }
        by_class = [[picture.classes.get(each) for each in classes] for picture in pictures]
        mean = {
            metric: estimate_mean_of_means(
                [[score.values.get(metric) if score else None for score in row] for row in by_class],
                groups,
                estimate.reason or _NO_LABEL,
            )
            for metric, estimate in mean.items()
        }
    notes = [
        *notes,
        *protocol.notes,
        *dict.fromkeys(note for picture in pictures for note in picture.notes),
        *summary.notes,
    ]
    if 1 < len(set(groups)) < _FEW_GROUPS:
        notes.append(f"intervals from only {len(set(groups))} groups are likely too narrow")
    rates = _rates(pictures, groups, protocol)
    return replace(summary, left_out=left_out, protocol=stated, mean=mean, rates=rates, notes=notes, classes=classes)


def _rates(pictures: Sequence[PictureScore], groups: Sequence[str], protocol: Protocol) -> dict[str, Estimate]:
    means = mean_metrics(protocol.task)
    reasons = dict(_NO_FRAMES) if protocol.task.may_be_empty else {}
    reasons |= {name: "" for picture in pictures for name in picture.values if name not in (*means, *reasons)}
    rates = {name: estimate_mean([p.values.get(name) for p in pictures], groups, why) for name, why in reasons.items()}
    for name in dict.fromkeys(name for picture in pictures for name in picture.attributes):
        known = [picture for picture in pictures if name in picture.attributes]
        chances, truths = map(np.array, zip(*(picture.attributes[name] for picture in known), strict=True))
        if truths.any() and not truths.all():
            ranks = np.unique(chances, return_inverse=True)[1]
            histograms = np.zeros((len(known), 2, ranks.max() + 1), np.uint8)
            histograms[np.arange(len(known)), truths.astype(int), ranks] = 1
            rates[f"{name}_auc"] = bootstrap(sum_by_group(histograms, groups_of(known)), ranking.area_under_roc)
    return rates


def _summarise_masks(
    name: str, pictures: list[PictureScore], histogram: np.ndarray | None, predictor: Predictor, protocol: Protocol
) -> Summary:
    groups = groups_of(pictures)
    labelled = [picture for picture in pictures if picture.labelled]
    mean, notes = {}, []
    for metric in mean_metrics(protocol.task):
        gaps = Counter(picture.reasons[metric] for picture in labelled if metric in picture.reasons)
        mean[metric] = estimate_mean([p.values.get(metric) for p in pictures], groups, next(iter(gaps), _NO_LABEL))
        if mean[metric].value is not None:
            notes += [f"{metric} leaves out {counted(count, 'picture')} where {why}" for why, count in gaps.items()]

    ratios = [picture.counts.ratios() for picture in pictures]
    pooled = {m: estimate_ratio([ratio[m] for ratio in ratios], groups, "there is no background") for m in OVERLAP}
    if not labelled:
        pooled |= dict.fromkeys(("dice", "iou", "sensitivity"), Estimate(None, reason=_NO_LABEL))
    curves = None
    if histogram is not None and histogram.any(axis=1).all():
        pooled["auc"], curves = _pooled_auc(pictures, histogram), ranking.trace_curves(histogram)
    else:
        pooled["auc"] = mean["auc"]

    if 0 < len(labelled) < len(pictures):
        notes.append(f"means per image are over the {counted(len(labelled), 'picture')} with something to find")
    return Summary(name, pictures, 0, state_protocol(pictures, predictor, protocol), mean, pooled, {}, curves, notes)


def _pooled_auc(pictures: Sequence[PictureScore], histogram: np.ndarray) -> Estimate:
    """The value comes from the fine histogram, and the interval around it from the pictures' coarse ones."""
    value = float(ranking.area_under_roc(histogram))
    pictures = [picture for picture in pictures if picture.histogram is not None]
    coarse = bootstrap(
        sum_by_group(np.array([p.histogram for p in pictures]), groups_of(pictures)), ranking.area_under_roc
    )
    if coarse.value is None or coarse.low is None or coarse.high is None:
        return replace(coarse, value=value)
    shift = value - coarse.value
    return Estimate(value, max(coarse.low + shift, 0.0), min(coarse.high + shift, 1.0))


def state_protocol(
    pictures: Sequence[PictureScore], predictor: Predictor, protocol: Protocol
) -> dict[str, str | float]:
    """The threshold, size, field of view and split that the scores of `pictures` rest on."""
    inside = sum(protocol.use_fov and picture.sample.fov is not None for picture in pictures)
    fields = {0: "whole picture", len(pictures): "inside the data's masks"}
    return {
        "threshold": "masks as given" if predictor.threshold is None else round(predictor.threshold, 6),
        "size": f"{protocol.size}x{protocol.size}" if protocol.size else "the label's own",
        "field_of_view": fields.get(inside, f"inside the data's masks for {inside} of {len(pictures)}, else whole"),
        "split": " + ".join(sorted({picture.sample.split or "none given" for picture in pictures})),
    }
