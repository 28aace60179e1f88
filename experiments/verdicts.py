"""Answers to a reader's questions about one paper. They follow from the results by fixed rules."""

from statistics import mean

from experiments.paper import Paper, Row, Run
from experiments.results import Result, read_result

NOT_RUN = "not yet run"
_SEEDS_FOR_NOISE = 3


class Measured:
    """One paper's results with one recipe. Runs that learned nothing are set aside. Scores are in per cent."""

    def __init__(self, paper: Paper, recipe_name: str) -> None:
        self.paper, self.recipe_name = paper, recipe_name
        found = [(run, read_result(run.path)) for run in paper.runs(recipe_name)]
        self.missing = [run for run, result in found if not result]
        self.failed = [run for run, result in found if result and not result["learned"]]
        self.made: list[tuple[Run, Result]] = [(run, result) for run, result in found if result and result["learned"]]

    def results(self, row: Row, dataset: str | None = None) -> list[Result]:
        """One for each seed, by default on the ablation's data set."""
        return [result for run, result in self.made if (run.row, run.dataset) == (row, dataset or self.paper.dataset)]

    def of_full_network(self, dataset: str) -> Result | None:
        """The paper's own network on this data set, with the first seed that has a result."""
        return next(iter(self.results(self.paper.full, dataset)), None)

    def dices(self, row: Row) -> list[float]:
        return [scores_of(self.paper, result)["dice"][0] for result in self.results(row)]

    @property
    def noise(self) -> float | None:
        """The widest range of Dice over one row's three seeds."""
        repeated = [dices for dices in map(self.dices, self.paper.ablation) if len(dices) >= _SEEDS_FOR_NOISE]
        return max((max(dices) - min(dices) for dices in repeated), default=None)

    def gain(self, before: Row, after: Row) -> str:
        """Whether `after` scores higher than `before` by more than the noise."""
        if not (self.results(before) and self.results(after)):
            return "a run learned nothing" if any(run.row in (before, after) for run in self.failed) else NOT_RUN
        gain = mean(self.dices(after)) - mean(self.dices(before))
        if self.noise is None:
            return f"{gain:+z.2f}; no verdict until a row has three seeds"
        rising = [row for row in (before, after) if not all(result["levelled_off"] for result in self.results(row))]
        winner = None if abs(gain) <= self.noise else after if gain > 0 else before
        figures = f"{gain:+z.2f}{' †' if rising else ''}, with noise {self.noise:.2f}"
        if any(row is not winner for row in rising):  # more steps for the winner would only widen its lead
            return f"no verdict: {figures}"
        if self.recipe_name in before.steps and winner is not before:  # and more for the loser could only narrow it
            return f"**at most** {figures}"
        verdict = "yes" if winner is after else "no, it is worse" if winner else "within noise"
        return f"**{verdict}**: {figures}"


def scores_of(paper: Paper, result: Result) -> dict[str, list[float]]:
    """Metric → its value and interval in per cent, averaged as the paper does."""
    scores = result["pooled" if paper.pooled else "mean"]
    return {metric: [100 * end for end in ends if end is not None] for metric, ends in scores.items()}


def reaches_published(paper: Paper, result: Result, dataset: str) -> str:
    dice, published = scores_of(paper, result)["dice"], paper.full.dice[dataset]
    verdict = "yes" if dice[0] >= published else "within its interval" if dice[-1] >= published else "no"
    return f"**{verdict}**: {with_interval(dice)}"


def with_interval(score: list[float]) -> str:
    value, *ends = score
    return f"{value:.1f} [{ends[0]:.1f}, {ends[1]:.1f}]" if ends else f"{value:.1f}"
