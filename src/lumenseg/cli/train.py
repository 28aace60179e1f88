"""`lumenseg train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lumenseg.errors import UsageError, needs_extra


def train(
    data: Annotated[Path, Argument(help="A public data set, a folder with images/ and masks/, or a manifest CSV.")],
    out: Annotated[Path, Option("--out", "-o", metavar="RUN", help="The run's folder. The same command resumes it.")],
    recipe: Annotated[str | None, Option(help="A shipped recipe or a TOML file. By default, the task's own.")] = None,
    start: Annotated[str | None, Option("--from", metavar="MODEL", help="Fine-tune this model.")] = None,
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
    """Train a model on labelled pictures."""
    if minutes is not None and not minutes > 0:
        raise UsageError("--minutes must be above 0")
    with needs_extra("train"):
        from lumenseg.datasets.discover import find_samples, keep_task
        from lumenseg.networks.device import check_device
        from lumenseg.store.model import open_model
        from lumenseg.training import run
        from lumenseg.training.plan import choose_recipe

    if device != "auto":
        check_device(device)
    model = open_model(start) if start else None
    samples = find_samples(data, group_pattern=group_pattern, only=only or ())
    chosen = choose_recipe(samples, recipe, model).changed({} if seed is None else {"seed": seed})
    chosen = chosen.changed({"all_pictures": True} if all_pictures else {})
    run.train(keep_task(samples, chosen.task), chosen, out, start=model, minutes=minutes, cpu=device == "cpu")
    run.console.print(f"use it with: lumenseg {chosen.task} INPUT -o OUT --model {out}")
