"""The committed results: one small file for each finished run, and one for each shipped model."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from experiments.paper import Paper, Run
from lumenseg.media.files import atomic_write
from lumenseg.training.recipe import parse_recipe

Result = dict[str, Any]

RESULTS = Path(__file__).with_name("results")
SCORES = "scores.json"  # in a run's own folder

METRICS = ("dice", "iou", "sensitivity", "specificity", "accuracy", "dice_at_best_threshold")
_LEARNED_DICE = 0.5


def read_result(name: Path) -> Result | None:
    path = RESULTS / name.with_suffix(".json")
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None


def write_result(name: Path, result: Result) -> None:
    atomic_write(RESULTS / name.with_suffix(".json"), json.dumps(result, indent=1) + "\n")


def shipped_path(paper: Paper) -> Path:
    return Path("shipped", paper.shipped)


def collect(runs: Sequence[Run], folder: Path) -> Iterator[str]:
    """Write a result for each of `runs` that has finished under `folder`, and yield a line about each."""
    for run in runs:
        path = folder / run.path / SCORES
        if not path.exists():
            continue
        scores = json.loads(path.read_text(encoding="utf-8"))
        planned = run.recipe
        trained = parse_recipe(scores["recipe"], str(path))
        if different := [key for key, value in planned if getattr(trained, key) != value]:
            yield f"{run.path}: left out, as it was trained with another {' and '.join(different)}"
        else:
            write_result(run.path, summarise(scores, run.dataset))
            yield f"{run.path}: collected"


def summarise(scores: dict[str, Any], dataset: str) -> Result:
    """What the page needs of a run's `scores.json`. A score is its value, then the ends of its 95% interval."""
    history = scores["validation"]
    result = {
        "steps": scores["recipe"]["steps"],
        "learned": max(entry["score"] for entry in history) > _LEARNED_DICE,
        "validation_dice": {entry["step"]: round(entry["score"], 4) for entry in history},
    }
    for kind, estimates in scores["datasets"][dataset].items():
        result[kind] = {
            metric: [None if estimate[end] is None else round(estimate[end], 5) for end in ("value", "low", "high")]
            for metric, estimate in estimates.items()
            if metric in METRICS
        }
    return result
