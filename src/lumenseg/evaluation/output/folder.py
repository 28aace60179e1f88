"""The folder that `evaluate` writes: scores.json, per_image.csv, two plots and the error overlays."""

import json
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from lumenseg.datasets.names import stem
from lumenseg.datasets.sample import Sample
from lumenseg.errors import UsageError
from lumenseg.evaluation.error_maps import draw_error_overlay, draw_grid, worst_first
from lumenseg.evaluation.evaluate import Evaluation
from lumenseg.evaluation.output.plots import plot_curves
from lumenseg.evaluation.output.tables import picture_columns, picture_rows, to_document
from lumenseg.media.files import atomic_write
from lumenseg.media.pictures.overlay import encode_jpeg
from lumenseg.media.tables import write_table

SCORES = "scores.json"
_OTHER_FILES = ("per_image.csv", "roc.png", "precision_recall.png", "comparison.jpg", "clips.csv")
_OVERLAY = re.compile(r"\d{4,}_.*\.jpg", re.S)
_GRID_ROWS = 8


def check_folder(out: Path) -> None:
    """Stop, before any work, if the results would replace files that `evaluate` did not write."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file; the output must be a folder")
    try:
        ours = "lumenseg" in json.loads((out / SCORES).read_bytes())
    except OSError, ValueError, TypeError:
        ours = False
    if not ours and (taken := [name for name in (SCORES, *_OTHER_FILES, "errors") if (out / name).exists()]):
        raise UsageError(f"{out / taken[0]} was not written by lumenseg evaluate; choose another output folder")


def check_apart_from(out: Path, samples: Sequence[Sample]) -> None:
    """Stop if `out` holds any of the data, which would then be taken for results, or the plots for pictures."""
    folders = {path.parent for sample in samples for path in (sample.image, *sample.label_files)}
    if held := [folder for folder in sorted(folders) if folder.resolve().is_relative_to(out.resolve())]:
        raise UsageError(f"{out} holds the data ({held[0]}); give the results a folder of their own")


def start_folder(out: Path, document: Mapping[str, object]) -> None:
    """Clear away an earlier run's results and write scores.json, which marks the folder as `evaluate`'s."""
    check_folder(out)
    earlier = [path for path in out.glob("errors/*/*") if _OVERLAY.fullmatch(path.name)]
    for path in (*earlier, *(out / name for name in _OTHER_FILES)):
        path.unlink(missing_ok=True)
    write_scores(out, document)


def write_scores(out: Path, document: Mapping[str, object]) -> None:
    """Write `document` as scores.json."""
    atomic_write(out / SCORES, json.dumps({**document, "lumenseg": version("lumenseg")}, indent=2, allow_nan=False))


def write_outputs(out: Path, evaluations: Sequence[Evaluation], overlays: int) -> list[str]:
    """Replace any earlier results in `out` with those of one evaluation, or of two that are compared.

    Each data set gets its `overlays` worst pictures drawn. Returns notes on what could not be written.
    """
    first = evaluations[0]
    start_folder(out, to_document(*evaluations))
    write_table(out / "per_image.csv", picture_columns(first), chain.from_iterable(map(picture_rows, evaluations)))

    for dataset, summary in first.datasets.items():
        folder = out / "errors" / re.sub(r"[^\w-]+", "_", dataset)
        for rank, picture in enumerate(worst_first(summary.pictures)[:overlays], start=1):
            if picture.labelled or picture.counts.false:
                name = f"{rank:04}_{stem(picture.sample.image)[:60]}.jpg"
                atomic_write(folder / name, encode_jpeg(draw_error_overlay(first, picture)))
    if len(evaluations) > 1 and overlays:
        pairs = zip(*(each.overall.pictures for each in evaluations), strict=True)
        disputed = sorted(pairs, key=lambda pair: -abs(pair[0].merit - pair[1].merit))
        draw_grid(out / "comparison.jpg", [pair[0].sample for pair in disputed[:_GRID_ROWS]], evaluations)

    curves = {f"{each.predictor.name} on {name}": s for each in evaluations for name, s in each.datasets.items()}
    try:
        plot_curves(out / "roc.png", curves, "roc")
        plot_curves(out / "precision_recall.png", curves, "precision_recall")
    except UsageError as missing_extra:
        return [f"No plots: {missing_extra}"]
    return []
