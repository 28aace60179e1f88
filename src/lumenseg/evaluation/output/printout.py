"""Evaluations as text for the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from lumenseg.datasets.names import counted
from lumenseg.evaluation.comparison import compare
from lumenseg.evaluation.evaluate import Evaluation
from lumenseg.evaluation.metrics.intervals import Estimate
from lumenseg.evaluation.pictures.summary import Summary, groups_of

_TITLES = {
    "dice": "Dice",
    "iou": "IoU",
    "auc": "AUC",
    "cldice": "clDice",
    "hd95_px": "HD95 (px)",
    "dice_at_best_threshold": "best Dice (extra)*",
    "class_accuracy": "right class",
    "alarm_rate": "alarms, polyp-free",
    "flagged_rate": "flagged, with polyp",
}
_BEST = "* at the threshold that each picture's own label favours: no user can get this score"


def format_scores(evaluation: Evaluation, against: Evaluation | None = None) -> str:
    """A table for each data set and for all together; with `against`, its tables and the paired differences too."""
    blocks = []
    for first, second in zip(_shown(evaluation), _shown(against or evaluation), strict=True):
        blocks.append(_scores(first, evaluation.predictor.name))
        if against:
            blocks.append(_scores(second, against.predictor.name))
            blocks.append(_differences(first, second, evaluation.predictor.name, against.predictor.name))
    return "\n\n".join(blocks)


def format_clip_scores(scores: Mapping[str, Any]) -> str:
    """A row for each clip and one for all together, from what `evaluate_clips` returns."""
    persistences = " / ".join(scores["false_alarms_per_minute"])
    rows = [["", "frames", "sensitivity", "first detection, s", f"false alarms a minute lasting {persistences} s", ""]]
    for each in (*scores["clips"], scores):
        values = (each["frame_sensitivity"], each["time_to_first_detection_s"])
        rows.append(
            [
                each.get("clip", "all together"),
                str(each["frames"]),
                *("-" if value is None else f"{value:.3f}" for value in values),
                " / ".join(f"{rate:.1f}" for rate in each["false_alarms_per_minute"].values()),
                each["note"],
            ]
        )
    counts = [["", "polyps found", "findings a polyp", "wrong joins", "false findings", "polyp-free frames marked"]]
    for each in (*scores["clips"], scores):
        per_polyp, joins, marked = each["findings_per_polyp"], each["wrong_joins"], each["polyp_free_frames_marked"]
        counts.append(
            [
                each.get("clip", "all together"),
                f"{each['polyps_found']} of {each['polyps']}",
                "-" if per_polyp is None else f"{per_polyp:.2f}",
                "-" if joins is None else str(joins),
                str(each["false_findings"]),
                "-" if marked is None else f"{marked:.1%}",
            ]
        )
    return "\n".join([scores["protocol"], *_align(rows), "", *_align(counts)])


def _shown(evaluation: Evaluation) -> list[Summary]:
    summaries = list(evaluation.datasets.values())
    return summaries if evaluation.overall is summaries[0] else [*summaries, evaluation.overall]


def _scores(summary: Summary, name: str) -> str:
    rows = [["", "mean per image [95%]", "pooled over pixels [95%]"]]
    absent: dict[str, dict[str, None]] = {}
    has_masks = sum(summary.counts) > 0
    for metric, mean in ((summary.mean if has_masks else {}) | summary.rates).items():
        estimates = [mean, *([summary.pooled[metric]] if metric in summary.pooled else [])]
        title = _TITLES.get(metric, metric.replace("_", " "))
        if any(estimate.value is not None for estimate in estimates):
            rows.append([title, *(_number(estimate, metric) for estimate in estimates)])
        for estimate in estimates:
            if estimate.reason:
                absent.setdefault(estimate.reason, {}).update(
                    {title.rstrip("*"): None} if estimate.value is None else {}
                )
    for each, own in summary.classes.items() if len(summary.classes) > 1 or "classes" not in summary.protocol else ():
        rows.append([f"Dice of {each}", _number(own.mean["dice"], "dice"), _number(own.pooled["dice"], "dice")])
    size = f"{counted(len(summary.pictures), 'picture')} in {counted(len(set(groups_of(summary.pictures))), 'group')}"
    notes = [
        f"not defined, as {reason}: {'; '.join(titles)}" if titles else reason for reason, titles in absent.items()
    ]
    best = [_BEST] if summary.mean["dice_at_best_threshold"].value is not None else []
    lines = [summary.protocol_line, *_align(rows), *(f"! {note}" for note in summary.notes + notes), *best]
    return "\n  ".join([f"{name} on {summary.name}: {size}", *lines])


def _differences(first: Summary, second: Summary, first_name: str, second_name: str) -> str:
    rows = [["", "paired difference [95%]", "p", "higher / lower / equal"]]
    for metric, gap in compare(first, second).items():
        if gap.mean.value is not None:
            p_value = "-" if gap.p_value is None else f"{gap.p_value:.2g}"
            tally = f"{gap.first_higher} / {gap.second_higher} / {gap.equal}"
            rows.append([_TITLES.get(metric, metric.replace("_", " ")), _number(gap.mean, metric, "+"), p_value, tally])
    return "\n  ".join([f"{first_name} minus {second_name} on {first.name}", *_align(rows)])


def _number(estimate: Estimate, metric: str, sign: str = "") -> str:
    form = f"{sign}.{1 if metric.endswith('_px') else 4 if metric == 'auc' else 3}f"
    if estimate.value is None:
        return "-"
    interval = "" if estimate.low is None else f" [{estimate.low:{form}}, {estimate.high:{form}}]"
    return f"{estimate.value:{form}}{interval}"


def _align(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(len(row[column]) for row in rows if column < len(row)) for column in range(len(rows[0]))]
    return ["   ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows]
