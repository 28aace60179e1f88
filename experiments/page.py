"""The docs page that sets published beside measured. Its verdicts follow from the figures by fixed rules."""

from collections.abc import Iterable, Sequence
from statistics import mean

from experiments.measure import Bench, Scores, as_scores, has_levelled_off, parameters
from experiments.paper import Paper
from lumenseg.store.model import open_model

_NAMES = {"dice": "Dice", "iou": "IoU", "sensitivity": "Sens.", "specificity": "Spec.", "accuracy": "Acc."}
_CLOSE = 0.05
_BEST = "dice_at_best_threshold"

INTRODUCTION = """# The papers, reproduced

This page is written by `python -m experiments DATA` in a clone with the `all` extra, where `DATA` holds the
[public data sets](data.md). The command resumes where it stopped. `--full` uses the published settings, which need a
GPU, and `--steps N` sets another budget. The picture grids, ROC curves, Dice-against-speed plot and attention heat
maps go to `runs/papers/*/figures/`, because they show pictures that may not be redistributed.
[One run of LightCF-Net's full recipe](cards/lightcf-net.md#the-published-recipe-in-full) stands in its card.

Scores are in per cent, on the test pictures, at the label's own size, with threshold 0.5 (a shipped model: its own).
Brackets hold the 95%
bootstrap interval by group. Each cell of a measured row reads *measured / published*.

**† marks a run that had not levelled off**: its last two fifths still gained 0.005 validation Dice or 2% of its
training loss, or it had not reached a Dice of 50. Such a run supports no conclusion about the
network. Rows with a Dice near 0, or a specificity near 0, had not begun to learn.

Measured on {machine}.
"""

_PROTOCOLS = {
    "LFRA-Net": """\
Scores are means per picture inside the field of view. The authors' evaluation instead picks each test picture's
best threshold from that picture's label; the column *best-threshold Dice* does the same, and is no fair score. Their
STARE and CHASE_DB1 test pictures may differ from ours.""",
    "LightCF-Net": """\
Scores are pooled over pixels, as the paper's appear to be. Its random splits are unpublished, so its scores are on
other pictures. CVC-ClinicDB's test frames come from the same videos as its training frames. ETIS has no training
pictures here and only 24 of its 196 frames: it is scored with the Kvasir-SEG run, and cannot be compared.""",
}


def paper_section(bench: Bench, costs: dict[str, list[float]]) -> str:
    paper, recipe = bench.paper, bench.paper.recipe
    shipped = as_scores(bench.evaluate(paper.shipped, paper.shipped, paper.datasets[0]))[paper.datasets[0]]
    stage = recipe.stages[0]
    parts = [
        f"## {paper.title}",
        _PROTOCOLS[paper.title],
        f"Every run has the same budget: {recipe.steps:,} steps of {stage.batch} views of {stage.crop or recipe.size} "
        f"pixels, cut from pictures framed at {recipe.size}. All else is as in the published recipe.",
        "### Verdict",
        "\n".join(f"- {line}" for line in _verdicts(bench, costs, shipped)),
        f"### {paper.cost_table}: cost at {paper.cost_size} × {paper.cost_size}",
        _costs(paper, costs),
        f"### {paper.comparison_table}: comparison",
        *(_comparison(bench, dataset, shipped) for dataset in paper.datasets),
        f"### {paper.ablation_table}: ablation on {paper.datasets[0]}",
        _ablation(bench),
    ]
    return "\n\n".join(parts) + "\n"


def _verdicts(bench: Bench, costs: dict[str, list[float]], shipped: Scores) -> Iterable[str]:
    paper = bench.paper
    for index, column in enumerate(paper.cost_columns[:2]):
        ours, theirs = costs[paper.title][index], paper.costs[paper.title][index]
        verdict = "Reproduces, within 5%" if abs(ours / theirs - 1) <= _CLOSE else "Does not reproduce within 5%"
        yield f"**{verdict}:** the network's cost ({column}), {ours:.2f} against {theirs}."

    dice, theirs = _dice(paper, shipped), paper.ablation[-1]["published"][paper.ablation_metrics.index("dice")]
    inside = 100 * dice["low"] <= theirs <= 100 * dice["high"]
    yield (
        f"**{'Within noise' if inside else 'Does not reproduce at our budget'}:** the published Dice on "
        f"{paper.datasets[0]}, {theirs}. The shipped [`{paper.shipped}`](cards/{paper.shipped}.md) "
        f"({open_model(paper.shipped).provenance['steps']:,} steps) has {_interval(dice)}."
    )

    ends = [[bench.scores(run) for run in paper.ablation_runs(paper.ablation[i])] for i in (0, -1)]
    first, last = ([100 * _dice(paper, s["datasets"][paper.datasets[0]])["value"] for s in end] for end in ends)
    if not all(has_levelled_off(scores["validation"]) for end in ends for scores in end):
        verdict = "No conclusion, as the runs had not levelled off"
    else:
        verdict = (
            "Reproduces"
            if min(last) > max(first)
            else "Does not reproduce"
            if max(last) < min(first)
            else "Within noise"
        )
    yield (
        f"**{verdict}:** the ablation's gain. Over three seeds the first row has Dice {mean(first):.1f} "
        f"({min(first):.1f} to {max(first):.1f}) and the last {mean(last):.1f} ({min(last):.1f} to {max(last):.1f}). "
        f"Rows that differ by less than {max(max(first) - min(first), max(last) - min(last)):.1f} are within noise."
    )
    runs = [bench.scores(paper.comparison_run(name, dataset)) for name in paper.trained for dataset in paper.datasets]
    if not all(has_levelled_off(scores["validation"]) for scores in runs):
        yield "**No conclusion, as the runs had not levelled off:** the ranking against U-Net and U-Net++."


def _costs(paper: Paper, costs: dict[str, list[float]]) -> str:
    rows = [
        [name, *(f"{a:.2f} / {b}" for a, b in zip(costs[name], published, strict=True))]
        if name in costs
        else [f"{name} (as published)", *map(str, published)]
        for name, published in paper.costs.items()
    ]
    note = "Operations are those of convolutions and matrix products."
    if paper.cost_columns[-1] != "MB":
        note += " Measured speed is eager PyTorch on the CPU; published speed is on a laptop GPU."
    return _table(["Network", *paper.cost_columns], rows) + f"\n\n{note}"


def _comparison(bench: Bench, dataset: str, shipped: Scores) -> str:
    paper, index, rows = bench.paper, bench.paper.datasets.index(dataset), []
    for name, published in paper.published.items():
        if name not in paper.trained:
            rows.append([f"{name} (as published)", *(f"{v:.2f}" for v in published[index]), *[""] * (not paper.pooled)])
    for name in paper.trained:
        scores = bench.scores(paper.comparison_run(name, dataset))
        cells = _cells(paper, scores["datasets"][dataset], paper.metrics, paper.published[name][index])
        rows.append([f"**{name}**{_mark(scores)}", *cells])
    if not index:
        cells = _cells(paper, shipped, paper.metrics, paper.published[paper.title][0])
        rows.append([f"**shipped `{paper.shipped}`**, a longer run", *cells])
    return _table([dataset, *_headings(paper, paper.metrics)], rows)


def _ablation(bench: Bench) -> str:
    paper, rows = bench.paper, []
    for row in paper.ablation:
        for run in (runs := paper.ablation_runs(row)):
            scores = bench.scores(run)
            name = row["name"] + (f", seed {run.recipe.seed}" if len(runs) > 1 else "") + _mark(scores)
            cells = _cells(paper, scores["datasets"][run.dataset], paper.ablation_metrics, row["published"])
            rows.append([name, f"{parameters(run.recipe.network):.2f} / {row['parameters']:.2f}", *cells])
    return _table(["Row", "Parameters, M", *_headings(paper, paper.ablation_metrics)], rows)


def _headings(paper: Paper, metrics: Sequence[str]) -> list[str]:
    return [_NAMES[metric] for metric in metrics] + ["best-threshold Dice"] * (not paper.pooled)


def _cells(paper: Paper, scores: Scores, metrics: Sequence[str], published: Sequence[float]) -> list[str]:
    own = scores["pooled" if paper.pooled else "mean"]
    cells = [
        f"{_interval(own[metric]) if metric == 'dice' else format(100 * own[metric]['value'], '.1f')} / {value:.2f}"
        for metric, value in zip(metrics, published, strict=True)
    ]
    return cells if paper.pooled else [*cells, f"{100 * own[_BEST]['value']:.1f}"]


def _dice(paper: Paper, scores: Scores) -> Scores:
    return scores["pooled" if paper.pooled else "mean"]["dice"]


def _interval(estimate: Scores) -> str:
    bounds = "one group" if estimate["low"] is None else f"{100 * estimate['low']:.1f}, {100 * estimate['high']:.1f}"
    return f"{100 * estimate['value']:.1f} [{bounds}]"


def _mark(scores: Scores) -> str:
    return "" if has_levelled_off(scores["validation"]) else " †"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))
