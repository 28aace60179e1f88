"""Train and score the runs. A run that has been scored is not trained again."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import lumenseg
from experiments.paper import Paper, Run
from experiments.results import SCORES
from lumenseg.datasets.sample import Sample
from lumenseg.evaluation.evaluate import Evaluation, evaluate_model
from lumenseg.media.files import atomic_write
from lumenseg.store.model import open_model
from lumenseg.training.run import train


def train_and_score(paper: Paper, run: Run, samples: Sequence[Sample], folder: Path) -> None:
    """Train `run` in its own folder under `folder`, or finish it, and write its `scores.json` there."""
    folder /= run.path
    if not (folder / SCORES).exists():
        own = [sample for sample in samples if sample.dataset == run.dataset]
        train(own, run.recipe, folder, int8=False)
        atomic_write(folder / SCORES, json.dumps(score(paper, folder, own)))


def evaluate(paper: Paper, model: Path | str, samples: Sequence[Sample], name: str | None = None) -> Evaluation:
    return evaluate_model(samples, lumenseg.load(model, precision="f32"), name=name, size=paper.score_size)


def score(paper: Paper, model: Path | str, samples: Sequence[Sample]) -> dict[str, Any]:
    """A model's recipe and validation history, and its scores on the test pictures among `samples`."""
    provenance = open_model(model).provenance
    datasets = {
        name: {
            kind: {metric: asdict(estimate) for metric, estimate in estimates.items()}
            for kind, estimates in (("mean", summary.mean), ("pooled", summary.pooled))
        }
        for name, summary in evaluate(paper, model, samples).datasets.items()
    }
    return {"recipe": provenance["recipe"], "validation": provenance["validation"], "datasets": datasets}
