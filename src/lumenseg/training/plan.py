"""Which recipe a `train` command means."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from lumenseg.analysis.labelled import guess_task
from lumenseg.analysis.tasks import TASKS
from lumenseg.datasets.sample import Sample
from lumenseg.errors import UsageError
from lumenseg.store.model import StoredModel
from lumenseg.training.recipe import Recipe, load_recipe, parse_recipe

_FINE_TUNING: dict[str, Any] = {
    "steps": 1500,
    "validation_share": 0.2,
    "validate_on_unseen": True,
    "validations": 10,
    "all_pictures": False,
    "teacher": None,
    "optimiser": {"learning_rate": 0.0005, "schedule": "poly", "warmup": 0.05, "averaging": 0.1},
}
_SMALLEST_SIDE = 32
_FINE_TUNING_BATCH = 16  # at most: the model may have trained on a GPU
_BRANCH_BATCH, _BRANCH_CROP = 3, 0.4  # of the working square: a branch needs wider views than its base


def choose_recipe(
    samples: Sequence[Sample], name: str | None, start: StoredModel | None, classes: Sequence[str] = ()
) -> Recipe:
    """The named recipe; else the starting model's, shorter and gentler; else the default for the data's task.

    `classes` become the model's outputs, unless it has them already. A starting model keeps its own network, and only
    gains or loses a branch.
    """
    if not start:
        if not (name := name or guess_task(samples)):
            options = " or ".join(f"--recipe {task}" for task in TASKS)
            raise UsageError(f"cannot tell whether these labels are {' or '.join(TASKS)}: give {options}")
        recipe = _with_classes(load_recipe(name), classes)
        if recipe.has_branch and "base" in recipe.optimiser.frozen:
            raise UsageError(f"the recipe {name} adds a branch to a trained model: give that model with --from")
        return recipe
    recipe = _from_model(samples, name, start, classes)
    return _keeping_masks(recipe, start) if recipe.has_branch and "base" in recipe.optimiser.frozen else recipe


def _keeping_masks(recipe: Recipe, start: StoredModel) -> Recipe:
    """A frozen base marks the same only at its own working size and threshold. Views keep their share of the size."""

    def scaled(side: int | None) -> int | None:
        return side and max(_SMALLEST_SIDE, round(side * start.size / recipe.size))

    stages = [stage.model_dump() | {"crop": scaled(stage.crop), "side": scaled(stage.side)} for stage in recipe.stages]
    return recipe.changed({"size": start.size, "threshold": start.threshold, "stages": stages})


def _from_model(samples: Sequence[Sample], name: str | None, start: StoredModel, classes: Sequence[str]) -> Recipe:
    own = parse_recipe(start.provenance["recipe"], start.name)
    recipe = load_recipe(name) if name else own
    if recipe.task != start.task:
        raise UsageError(f"{start.name} finds {start.task}, but the recipe {name} is for {recipe.task}")
    if not own.has_branch:
        network = recipe.network | {"base": start.network} if recipe.has_branch else start.network
        recipe = recipe if name else _gentler(recipe).changed({"threshold": "validation"})
        return _with_classes(recipe, classes).changed({"network": network})

    if not name:
        return _fine_tuning_with_branch(samples, own, start, classes)
    if recipe.has_branch:
        return _with_classes(recipe, classes).changed({"network": start.network})
    return _on_base(_with_classes(recipe, classes), start)


def _fine_tuning_with_branch(
    samples: Sequence[Sample], own: Recipe, start: StoredModel, classes: Sequence[str]
) -> Recipe:
    """Masks train the base, as they did before it had a branch. Masks with the branch's `classes` train both."""
    if not classes and not any(sample.mask_known for sample in samples):
        changes = {"loss": {"weights": {start.outputs.classes[0]: 0}}, "optimiser": {"frozen": ["base"]}}
        return _gentler(own).changed(changes)
    base = _gentler(parse_recipe(start.provenance.get("base_recipe", start.provenance["recipe"]), start.name))
    if not set(classes) & set(start.outputs.within) or not set(classes) <= set(start.outputs.classes):
        return _on_base(_with_classes(base, classes), start)
    stages = [{"batch": _BRANCH_BATCH, "crop": max(_SMALLEST_SIDE, round(base.size * _BRANCH_CROP))}]
    return base.changed({"outputs": asdict(start.outputs), "network": start.network, "stages": stages})


def _on_base(recipe: Recipe, start: StoredModel) -> Recipe:
    """A recipe without a branch, for a model with one. The branch is kept, frozen, unless other outputs are wanted."""
    if recipe.model_outputs.channels != start.outputs.classes[:1]:
        return recipe.changed({"network": start.network["base"]})
    frozen = {"loss": {"weights": dict.fromkeys(start.outputs.within, 0)}, "optimiser": {"frozen": ["branch"]}}
    return recipe.changed({"outputs": asdict(start.outputs), "network": start.network, **frozen})


def _gentler(recipe: Recipe) -> Recipe:
    stages = [stage.model_dump() | {"batch": min(stage.batch, _FINE_TUNING_BATCH)} for stage in recipe.stages]
    return recipe.changed(_FINE_TUNING | {"stages": stages})


def _with_classes(recipe: Recipe, classes: Sequence[str]) -> Recipe:
    if set(classes) <= set(recipe.model_outputs.classes):
        return recipe
    return recipe.changed({"outputs": {"classes": classes}, "loss": {"weights": {}}})
