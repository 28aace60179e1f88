"""One training run, from labelled pictures to a stored model."""

import json
import subprocess
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from filelock import FileLock, Timeout

from lumenseg.analysis.tasks import TASKS
from lumenseg.datasets.labels import keep_labelled, labelled_for
from lumenseg.datasets.names import counted
from lumenseg.datasets.sample import Sample
from lumenseg.datasets.splits import check_apart, check_samples, cut_validation, describe
from lumenseg.errors import UsageError
from lumenseg.export.stored import store_network
from lumenseg.media.files import digest_bytes, digest_file, is_litter
from lumenseg.store.model import MANIFEST, SHIPPED_FOLDER, StoredModel, open_model
from lumenseg.training.checkpoint import CHECKPOINT, State, read_history
from lumenseg.training.fit import Fit
from lumenseg.training.quantise import add_int8, describe_int8
from lumenseg.training.recipe import Recipe, parse_recipe, shipped_digest
from lumenseg.training.reporting import console, describe_validation

_CUT_SEED = 0  # not the recipe's, so that runs with different seeds are validated on the same pictures
_MIN_UNSEEN = 20  # validation pictures with a label file


def train(
    samples: Sequence[Sample],
    recipe: Recipe,
    run: Path,
    *,
    start: StoredModel | None = None,
    minutes: float | None = None,
    cpu: bool = False,
    int8: bool = True,
) -> StoredModel:
    """Train into the folder `run`, or go on from its checkpoint. Test samples are only checked against the rest.

    With `int8`, a model without scans also gets an int8 graph.
    """
    accelerator = Accelerator(cpu=cpu)
    console.quiet = not accelerator.is_main_process
    if run.is_file() or (run.is_dir() and not (run / CHECKPOINT).exists() and not all(map(is_litter, run.iterdir()))):
        raise UsageError(f"{run} is not empty and holds no training run: choose another folder")
    recipe, origin = _as_begun(recipe, start, run)
    main_class, outputs = TASKS[recipe.task].main_class, recipe.model_outputs
    samples, training, validation = cut_samples(samples, recipe)
    if kept := [name for name in outputs.classes if name not in recipe.trained_classes]:
        console.print(f"it learns {', '.join(recipe.trained_classes)}, and does not learn {', '.join(kept)}")
    labelled = set().union(*(labelled_for(sample, main_class) | dict(sample.boxes).keys() for sample in training))
    if lacking := [name for name in outputs.channels if name not in {*labelled, *kept}]:
        raise UsageError(f"no training picture is labelled for {', '.join(lacking)}: see --classes and docs/data.md")
    fit = Fit(recipe, run, accelerator, start)
    hashes = check_samples(samples, console.print)
    if start and recipe.validate_on_unseen:
        seen = [sample for sample in training + validation if hashes[sample] in start.trained_on]
        training, validation = _cut_unseen(samples, seen, recipe) or (training, validation)
    console.print(f"training on {counted(len(training), 'picture')}, validating on {len(validation)} from other groups")
    check_apart(training, validation, hashes)

    identity = {
        "settings": recipe.model_dump(mode="json", exclude_defaults=True),
        "pictures": digest_bytes(json.dumps([[hashes[s] for s in side] for side in (training, validation)]).encode()),
        "labels": digest_bytes(json.dumps([_label_identity(s) for s in training + validation]).encode()),
        "starting weights": origin,
    }
    state = fit.begin(identity)
    if state.history.progress == 1 and (run / MANIFEST).exists():
        console.print(f"{run} has finished already. To train it further, start a new run with --from {run}")
        return open_model(run)

    run.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if accelerator.is_main_process:
            try:
                stack.enter_context(FileLock(run / ".lock", timeout=0))
            except Timeout as error:
                raise UsageError(f"another process is training into {run}") from error
        commit = _commit()
        fit.finish(state, training, validation, minutes)
        if accelerator.is_main_process:
            provenance = {
                "version": version("lumenseg"),
                "commit": commit,
                "started_from": origin,
                "recipe": recipe.model_dump(mode="json"),
                "steps": state.history.step,
                "processes": accelerator.num_processes,
                "datasets": Counter(sample.dataset for sample in training + validation * recipe.all_pictures),
                "validation": state.history.validations,
                "pictures": sorted({hashes[s] for s in training + validation}.union(start.trained_on if start else ())),
            }
            if start and recipe.has_branch:
                provenance |= _base_provenance(start, provenance)
            _store(run, state, recipe, start, provenance)
            # With scans, most of the time is theirs, and int8 would gain little.
            if int8 and not (model := open_model(run)).scans:
                console.print(describe_int8(add_int8(model, training, validation, run)))
    accelerator.wait_for_everyone()
    return open_model(run)


def cut_samples(samples: Sequence[Sample], recipe: Recipe) -> tuple[list[Sample], list[Sample], list[Sample]]:
    """The samples that label what the recipe trains, and those of them that train and that validate."""
    trained = replace(recipe.model_outputs, classes=recipe.trained_classes, within={})
    samples = keep_labelled(samples, trained, TASKS[recipe.task].main_class)
    training, validation = cut_validation(samples, recipe.validation_share, _CUT_SEED, recipe.empty_validation_share)
    console.print(describe(samples))
    if not training or not validation:
        raise UsageError("training needs pictures from at least two groups outside the test split; a clip is one group")
    return samples, training, validation


def _cut_unseen(
    samples: Sequence[Sample], seen: Sequence[Sample], recipe: Recipe
) -> tuple[list[Sample], list[Sample]] | None:
    """Validate on no group of the pictures `seen`, which favour the starting weights. None if too few are left."""
    groups = {(sample.dataset, sample.group) for sample in seen if sample.split != "validation"}
    unseen = [sample for sample in samples if (sample.dataset, sample.group) not in groups]
    held = cut_validation(unseen, recipe.validation_share, _CUT_SEED, recipe.empty_validation_share)[1]
    if not seen or sum(bool(sample.label_files) for sample in held) < _MIN_UNSEEN:
        return None
    console.print(f"the starting model knows {counted(len(seen), 'picture')} already, so others validate")
    apart = set(held)
    return [sample for sample in samples if sample.split != "test" and sample not in apart], held


def _base_provenance(start: StoredModel, own: dict[str, Any]) -> dict[str, Any]:
    """The recipe to fine-tune the base with, and the data sets of both parts."""
    earlier = start.provenance
    base_recipe = earlier.get("base_recipe", earlier["recipe"])
    return {"base_recipe": base_recipe, "datasets": Counter(earlier.get("datasets", {})) | own["datasets"]}


def _label_identity(sample: Sample) -> object:
    """What must be the same about a sample's labels when a run is resumed."""
    mask = sample.mask and digest_file(sample.mask)
    files = [(digest_file(file.path), str(file.classes)) for file in sample.class_files]
    others = [sample.classes and str(sample.classes), files, sample.boxes, sample.points, sample.attributes]
    return [mask, *others] if any(others) else mask


def _as_begun(recipe: Recipe, start: StoredModel | None, run: Path) -> tuple[Recipe, str | None]:
    """The recipe and the starting model's hash. Their names may have meant others to the release that began the run."""
    history, origin = read_history(run), start.digest if start else None
    if history is None or history.shipped_recipes == shipped_digest():
        return recipe, origin
    asked = recipe.model_dump(include={"seed", "all_pictures"})  # no shipped recipe sets these, so they must match
    begun = parse_recipe(history.identity["settings"] | asked, str(run))
    if begun != recipe:
        console.print(f"another release began {run}, so it keeps the settings that it began with")
    if history.step and start and start.folder.parent == SHIPPED_FOLDER and start.task == begun.task:
        origin = history.identity["starting weights"] or origin
    return begun, origin


def _store(run: Path, state: State, recipe: Recipe, start: StoredModel | None, provenance: dict[str, object]) -> None:
    best = state.history.best
    unchecked = state.history.step - state.history.validations[-1]["step"]
    console.print(f"{'went on from' if unchecked else 'keeping'} step {best['step']}: {describe_validation(best)}")
    if unchecked:
        console.print(f"keeping the weights after {counted(unchecked, 'more step')} on all pictures, not validated")
    elif not best["step"]:
        kept = "the starting model's weights" if start else "untrained weights"
        console.print(f"no step validated better, so {run} holds {kept}: train for longer, or on more pictures")
    min_confidence, at_start = best["min_confidence"], start.min_confidence if start else 0
    if recipe.alarm_cost and best["alarms"] is None:
        min_confidence = at_start
        outcome = f"the minimum confidence stays {at_start}" if at_start else "nothing holds false alarms off"
        console.print(f"no validation picture is empty, so {outcome}")
    elif start and min_confidence != at_start:
        console.print(f"the minimum confidence goes from {at_start} to {min_confidence}")
    manifest = {
        "task": recipe.task,
        **asdict(recipe.model_outputs),
        "size": recipe.size,
        "threshold": best["threshold"],
        "min_confidence": min_confidence,
        "network": recipe.network_settings,
        "provenance": provenance,
    }
    store_network(run, state.best.cpu(), manifest)


def _commit() -> str | None:
    """The commit of the lumenseg checkout that is running, if it is one."""
    checkout = Path(__file__).parents[3]
    if not (checkout / ".git").exists():
        return None
    found = subprocess.run(["git", "-C", checkout, "rev-parse", "HEAD"], capture_output=True, text=True, check=False)
    return found.stdout.strip() or None
