"""docs/papers.md and its plots, from the committed results alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from experiments.paper import BASELINES, Paper, Run
from experiments.plot import plot_ablation
from experiments.results import Result, read_result, shipped_path
from experiments.verdicts import NOT_RUN, Measured, reaches_published, scores_of, with_interval
from lumenseg.media.files import atomic_write
from lumenseg.training.recipe import load_recipe

_METRICS = {"iou": "IoU", "sensitivity": "Sens.", "specificity": "Spec.", "accuracy": "Acc."}

_INTRODUCTION = """\
# What the papers claim, and what we measure

Scores are Dice in per cent on the test pictures, with 95% intervals in brackets. *Noise* is the range over three
seeds, and † marks a run that had not levelled off: see [Method](#method). Times go from the network
that is compared against to the one in question. [Networks](networks.md#settings) spells out the modules' names."""

_METHOD = """\
## Method

Every row of a paper trains with the recipe and budget of its shipped model, which suit one CPU core. Only the network
and the seed vary, unless a row names its steps. A gain is the difference of two rows' means over their seeds. *Noise* is
the widest range of Dice over one row's three seeds. A score is *within its interval* if it falls short but its
interval, a bootstrap by group, holds the published one. A lead over a network that had fewer steps is given as *at most*.

† marks a run that had not levelled off: its last tenth of steps still added 0.005 to its best validation Dice. A
comparison with such a run has a verdict only if that run's row wins by more than the noise. The learning rate falls to
zero, so a run that has levelled off may still gain from a longer schedule. A run that never passed a validation Dice of
0.5 learned nothing, and is named but not scored.

Operations are those of convolutions and matrix products. Time is the compiled network's processor time for one picture.
On a busy machine it varies by about a fifth.

| In a clone with the `all` extra | |
|---|---|
| `python -m experiments` | writes this page from [`experiments/results/`](../experiments/results), without training or data |
| `python -m experiments DATA` | first makes the missing runs from the [public data sets](data.md), and resumes where it stopped |
| `--full` | trains with the published recipes, which need a GPU |
| `--out DIR` | where the runs lie; the finished ones are collected into the results. Error maps, ROC curves and attention maps stay there, as they show the data sets' pictures |
| `--costs` | counts and times every network again |
"""  # noqa: E501


def write_page(papers: Sequence[Paper], path: Path) -> None:
    measured = [Measured(paper, paper.shipped) for paper in papers]
    parts = [_INTRODUCTION, *map(_answers, measured)]
    for own in measured:
        plot = Path(path.stem, f"{own.paper.shipped}.png")
        plot_ablation(own, _required(shipped_path(own.paper)), path.parent / plot)
        parts += _details(own, plot)
    atomic_write(path, "\n\n".join([*parts, _METHOD]))


def _answers(measured: Measured) -> str:
    paper, shipped = measured.paper, _required(shipped_path(measured.paper))
    costs = _required(Path("costs", paper.shipped))["rows"]

    def reaches(question: str, recipe: str, result: Result | None, dataset: str = paper.dataset) -> list[str]:
        answer = reaches_published(paper, result, dataset) if result else NOT_RUN
        return [question, recipe, answer, f"{paper.full.dice[dataset]:.2f}", ""]

    own, in_full = f"`{paper.shipped}`", Measured(paper, paper.published_recipe)
    rows = [
        reaches("Reaches its published score?", f"{own}, as shipped", shipped),
        reaches("", f"`{paper.published_recipe}`", in_full.of_full_network(paper.dataset)),
    ]
    pairs = {f"Beats {name}?": [name, paper.title] for name in BASELINES}
    for question, names in (pairs | {f"Gains from {name}?": pair for name, pair in paper.modules.items()}).items():
        before, after = (paper.rows[name] for name in names)
        published = f"{after.dice[paper.dataset] - before.dice[paper.dataset]:+.1f}"
        time = f"{costs[before.name]['ms']:.0f} → {costs[after.name]['ms']:.0f}"
        recipe = f"{own}; {before.label(paper.shipped)}" if paper.shipped in before.steps else own
        rows.append([question, recipe, measured.gain(before, after), published, time])
    for name in paper.other_datasets:
        rows.append(reaches(f"Reaches its score on {name}?", own, measured.of_full_network(name), name))
    return _table([f"{paper.title}, on {paper.dataset}", "Recipe", "Measured", "Published", "Time, ms"], rows)


def _details(measured: Measured, plot: Path) -> Iterator[str]:
    paper = measured.paper
    steps = (load_recipe(name).steps for name in (paper.shipped, paper.published_recipe))
    yield f"## {paper.title}"
    yield (
        f"The recipe `{paper.shipped}` takes {next(steps):,} steps. [Its card](cards/{paper.shipped}.md) lists how it "
        f"departs from the published one,\n`{paper.published_recipe}`, which takes {next(steps):,}."
    )
    yield paper.protocol.strip()
    yield f"![{paper.title}'s ablation, measured beside published]({plot.as_posix()})"
    yield _scores(paper, measured.made + Measured(paper, paper.published_recipe).made)
    for heading, runs in (("Not yet run", measured.missing), ("Learned nothing", measured.failed)):
        if runs:
            yield f"**{heading}** with the recipe `{paper.shipped}`: {_listed(paper, runs)}."
    yield f"### What {paper.title} costs"
    yield _costs(paper)
    yield paper.notes.strip()


def _scores(paper: Paper, made: Iterable[tuple[Run, Result]]) -> str:
    def row(name: str, recipe: str, result: Result, published: float) -> list[str]:
        scores = scores_of(paper, result)
        others = (f"{scores[metric][0]:.1f}" if metric in scores else "" for metric in metrics)
        mark = "" if result["levelled_off"] else " †"
        return [name + mark, f"`{recipe}`", with_interval(scores["dice"]), f"{published:.2f}", *others]

    metrics = _METRICS | ({} if paper.pooled else {"dice_at_best_threshold": "Best-threshold Dice"})
    rows = [row("The shipped model", paper.shipped, _required(shipped_path(paper)), paper.full.dice[paper.dataset])]
    for run, result in made:
        name = _name(paper, run) + (f", seed {run.seed}" if run.row.seeds > 1 else "")
        rows.append(row(name, run.recipe_name, result, run.row.dice[run.dataset]))
    return _table(["Run", "Recipe", "Dice", "Published Dice", *metrics.values()], rows)


def _costs(paper: Paper) -> str:
    costs, rows = _required(Path("costs", paper.shipped)), []
    for name, row in paper.rows.items():
        own = costs["rows"][name]
        operations = f"{own['multiply_adds'] * paper.operations_per_multiply_add / 1e9:.2f}"
        if in_mamba := own["multiply_adds_in_mamba"]:
            operations += f", {in_mamba * paper.operations_per_multiply_add / 1e9:.2f} of them in Mamba"
        parameters = f"{own['parameters'] / 1e6:.2f}", f"{row.parameters:.2f}"
        published = f"{row.operations:.2f}" if row.operations else ""
        rows.append([name, *parameters, operations, published, f"{own['ms']:.0f}"])
    unit = "G multiply-adds" if paper.operations_per_multiply_add == 1 else "GFLOPs"
    table = _table(["Network", "Parameters, M", "Published", unit, "Published", "Time, ms"], rows)
    return f"At {paper.cost_size} × {paper.cost_size}; {costs['machine']}.\n\n{table}"


def _listed(paper: Paper, runs: Iterable[Run]) -> str:
    seeds: dict[str, list[str]] = defaultdict(list)
    for run in runs:
        seeds[_name(paper, run)] += [str(run.seed)] if run.row.seeds > 1 and run.dataset == paper.dataset else []
    return "; ".join(f"{name} (seed {', '.join(own)})" if own else name for name, own in seeds.items())


def _name(paper: Paper, run: Run) -> str:
    label = run.row.label(run.recipe_name)
    return label if run.dataset == paper.dataset else f"{label} on {run.dataset}"


def _required(name: Path) -> Result:
    if (result := read_result(name)) is None:
        raise FileNotFoundError(f"experiments/results/{name}.json is missing")
    return result


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))
