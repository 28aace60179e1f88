"""Which recipe and which samples a `train` command means."""

from collections.abc import Sequence
from typing import Any

from lumenseg.datasets.discover import guess_task
from lumenseg.datasets.sample import Sample
from lumenseg.errors import UsageError
from lumenseg.store.model import StoredModel
from lumenseg.training.recipe import Recipe, load_recipe, parse_recipe

_FINE_TUNING: dict[str, Any] = {
    "steps": 1500,
    "validation_share": 0.2,
    "validations": 10,
    "all_pictures": False,
    "teacher": None,
    "optimiser": {"learning_rate": 0.0005, "schedule": "poly", "warmup": 0.05, "averaging": 0.1},
}
_FINE_TUNING_BATCH = 16  # at most: the model may have trained on a GPU


def choose_recipe(samples: Sequence[Sample], name: str | None, start: StoredModel | None) -> Recipe:
    """The named recipe; else the starting model's, shorter and gentler; else the default for the data's task.

    A starting model always keeps its own network.
    """
    if start:
        own = parse_recipe(start.provenance["recipe"], start.name)
        stages = [stage.model_dump() | {"batch": min(stage.batch, _FINE_TUNING_BATCH)} for stage in own.stages]
        recipe = load_recipe(name) if name else own.changed(_FINE_TUNING | {"stages": stages})
        if recipe.task != start.task:
            raise UsageError(f"{start.name} finds {start.task}, but the recipe {name} is for {recipe.task}")
        return recipe.changed({"network": start.network})
    if name := name or guess_task(samples):
        return load_recipe(name)
    raise UsageError("cannot tell whether these labels are vessels or polyps: give --recipe vessels or --recipe polyps")
