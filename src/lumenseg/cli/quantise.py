"""`lumenseg quantise`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lumenseg.errors import UsageError, needs_extra


def quantise(
    model: Annotated[str, Argument(help="A shipped model, or the folder of a training run.")],
    data: Annotated[Path, Argument(help="Labelled pictures, as for train. Test pictures are not used.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="A new folder, for the model with int8.")],
) -> None:
    """Copy a model, with an int8 graph that is calibrated and checked on DATA. train does this by itself."""
    with needs_extra("train"):
        from lumenseg.analysis.labelled import keep_task
        from lumenseg.datasets.discover import find_samples
        from lumenseg.store.model import open_model
        from lumenseg.training.quantise import add_int8, describe_int8
        from lumenseg.training.recipe import parse_recipe
        from lumenseg.training.run import cut_samples

    stored = open_model(model)
    if stored.scans or "recipe" not in stored.provenance:
        raise UsageError(f"{model} cannot be quantised: only a network from lumenseg train, without Mamba, can")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UsageError(f"{out} is not empty: choose another folder")
    recipe = parse_recipe(stored.provenance.get("base_recipe", stored.provenance["recipe"]), model)  # not the branch's
    samples = keep_task(find_samples(data, outputs=recipe.model_outputs), stored.task)
    _, training, validation = cut_samples(samples, recipe)
    print(describe_int8(add_int8(stored, training, validation, out)))
