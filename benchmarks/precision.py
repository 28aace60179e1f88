"""What the fast paths cost: a model's results in int8 or bfloat16 against float32, on the test pictures.

python benchmarks/precision.py DATA [--model NAME] [--precision int8]
"""

import argparse
from pathlib import Path

import numpy as np

import lumenseg
from lumenseg.analysis.labelled import keep_task
from lumenseg.datasets.discover import find_samples
from lumenseg.datasets.sample import Sample, by_dataset, load_sample
from lumenseg.evaluation.metrics.masks import dice

CALIBRES = ("crae_px", "crve_px")


def compare(samples: list[Sample], fast: lumenseg.Segmenter, exact: lumenseg.Segmenter) -> list[str]:
    """A data set's cells. Each list holds pairs: the fast path's figure, then float32's."""
    scores, areas, alarms, agreement = [], [], [], []
    calibres: dict[str, list[list[float]]] = {name: [] for name in CALIBRES}
    for rgb, label, fov in map(load_sample, samples):
        masks = [segmenter(rgb).mask for segmenter in (fast, exact)]
        if not label.any():
            alarms.append([mask.any() for mask in masks])
            continue
        scores.append([dice(mask, label, fov) for mask in masks])
        areas.append([mask.mean() for mask in masks])
        agreement.append(dice(*masks))
        if "artery" in exact.model.outputs.classes:
            rows = [lumenseg.analyse(rgb, segmenter).row for segmenter in (fast, exact)]
            for name in CALIBRES:
                if all(pair := [row[name] for row in rows]):
                    calibres[name].append(pair)
    dice_cells = [f"{np.subtract(*np.mean(scores, 0)):+.4f}", f"{min(agreement):.3f}"] if scores else ["", ""]
    alarm_cell = "{} against {} of {}".format(*np.sum(alarms, 0), len(alarms)) if alarms else ""
    return [*dice_cells, *map(change, (areas, *calibres.values())), alarm_cell]


def change(pairs: list[list[float]]) -> str:
    """Of the set's mean and, in brackets, of the picture that moves most."""
    if not pairs:
        return ""
    fast, exact = np.array(pairs).T
    return f"{fast.mean() / exact.mean() - 1:+.1%} ({np.abs(fast[exact > 0] / exact[exact > 0] - 1).max():.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    samples = [sample for sample in find_samples(arguments.data) if sample.split == arguments.split]
    print("| Model | Set | Dice | Lowest agreement | Area | CRAE | CRVE | Empty pictures marked |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.model or ("vessels", "polyps"):
        fast, exact = (lumenseg.load(name, precision=precision) for precision in (arguments.precision, "f32"))
        for dataset, members in by_dataset(keep_task(samples, fast.model.task)).items():
            print("|", " | ".join([f"`{name}`", dataset, *compare(members, fast, exact)]), "|", flush=True)


if __name__ == "__main__":
    main()
