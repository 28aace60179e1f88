"""`lumenseg train`."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lumenseg.errors import UsageError, needs_extra


def train(
    data: Annotated[
        Path, Argument(help="A public data set, a folder with images/ and masks/, a manifest CSV, or clips.")
    ],
    out: Annotated[Path, Option("--out", "-o", metavar="RUN", help="The run's folder. The same command resumes it.")],
    recipe: Annotated[str | None, Option(help="A shipped recipe or a TOML file. By default, the task's own.")] = None,
    start: Annotated[str | None, Option("--from", metavar="MODEL", help="Fine-tune this model.")] = None,
    clips: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Also train on this labelled clip, or folder of them. Repeatable."),
    ] = None,
    classes: Annotated[
        str | None, Option(metavar="NAME=VALUE,...", help="The labels' classes: artery=1,vein=2, or artery=red.")
    ] = None,
    minutes: Annotated[float | None, Option(help="Fit the whole schedule into this time.")] = None,
    seed: Annotated[int | None, Option(help="Instead of the recipe's.")] = None,
    all_pictures: Annotated[
        bool, Option("--all-pictures", help="End by training on the validation pictures too.")
    ] = False,
    only: Annotated[list[str] | None, Option(metavar="DATASET", help="Use only this data set. Repeatable.")] = None,
    group_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Finds the patient in a picture's name, e.g. '^[^_]+'.")
    ] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda or mps.")] = "auto",
) -> None:
    """Train a model on labelled pictures or clips."""
    if minutes is not None and not minutes > 0:
        raise UsageError("--minutes must be above 0")
    with needs_extra("train"):
        from lumenseg.analysis.labelled import keep_task
        from lumenseg.analysis.tasks import TASKS
        from lumenseg.datasets.clips import frames_as_samples, named_clips
        from lumenseg.datasets.discover import find_samples, holds_only_clips
        from lumenseg.media.pictures.classes import parse_classes
        from lumenseg.networks.device import check_device
        from lumenseg.store.model import open_model
        from lumenseg.training import run
        from lumenseg.training.plan import choose_recipe

    if device != "auto":
        check_device(device)
    model = open_model(start) if start else None
    coding = parse_classes(classes) if classes is not None else None
    find_stills = partial(find_samples, data, group_pattern=group_pattern, only=only or (), classes=coding)
    paths = clips or []
    if only_clips := holds_only_clips(data):
        paths = [data, *paths]
    with tempfile.TemporaryDirectory() as scratch:  # not in the run's folder, which people share: frames can hold names
        frames = frames_as_samples(named_clips(paths), Path(scratch), coding)

        # The labels choose the recipe unless it is named, and its outputs then choose a manifest's columns.
        first = [] if recipe else frames if only_clips else find_stills(outputs=model.outputs if model else None)
        chosen = choose_recipe(first, recipe, model, coding.names if coding else ())
        chosen = chosen.changed({} if seed is None else {"seed": seed})
        chosen = chosen.changed({"all_pictures": True} if all_pictures else {})
        if frames and not TASKS[chosen.task].recordings:
            raise UsageError(f"clips train a model for polyps, but this run is for {chosen.task}")
        stills = [] if only_clips else find_stills(outputs=chosen.model_outputs)
        samples = keep_task(stills + frames, chosen.task)
        run.train(samples, chosen, out, start=model, minutes=minutes, cpu=device == "cpu")
    run.console.print(f"use it with: lumenseg {chosen.task} INPUT -o OUT --model {out}")
