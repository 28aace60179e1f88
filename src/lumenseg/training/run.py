"""One training run, from labelled pictures to a stored model."""

import json
import subprocess
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from filelock import FileLock, Timeout
from torch import nn

from lumenseg.datasets.names import counted
from lumenseg.datasets.sample import Sample
from lumenseg.datasets.splits import check_apart, check_samples, cut_validation, describe
from lumenseg.errors import UsageError
from lumenseg.export.stored import store_network
from lumenseg.media.files import digest_bytes, digest_file, is_litter
from lumenseg.networks.build import build_network, load_network
from lumenseg.networks.device import has_bfloat16
from lumenseg.networks.pretrained import PretrainedEncoder
from lumenseg.store.model import MANIFEST, StoredModel, open_model
from lumenseg.training.batches import Batches
from lumenseg.training.checkpoint import CHECKPOINT, Journal, State, read_journal
from lumenseg.training.lesson import Lesson
from lumenseg.training.loop import Loop
from lumenseg.training.optimisers import freeze, make_optimiser
from lumenseg.training.pictures import FramedPictures
from lumenseg.training.recipe import Recipe, parse_recipe, shipped_digest
from lumenseg.training.reporting import console, describe_validation, reporting

_CLASSES = {"vessels": ["vessel"], "polyps": ["polyp"]}
_TEACHERS_TIME = 0.25  # of `minutes`
_CUT_SEED = 0  # not the recipe's, so that runs with different seeds are validated on the same pictures


def train(
    samples: Sequence[Sample],
    recipe: Recipe,
    run: Path,
    *,
    start: StoredModel | None = None,
    minutes: float | None = None,
    cpu: bool = False,
) -> StoredModel:
    """Train into the folder `run`, or go on from its checkpoint. Test samples are only checked against the rest."""
    accelerator = Accelerator(cpu=cpu)
    console.quiet = not accelerator.is_main_process
    if run.is_file() or (run.is_dir() and not (run / CHECKPOINT).exists() and not all(map(is_litter, run.iterdir()))):
        raise UsageError(f"{run} is not empty and holds no training run: choose another folder")
    recipe = _as_begun(recipe, run)
    training, validation = cut_validation(samples, recipe.validation_share, _CUT_SEED, recipe.empty_validation_share)
    console.print(describe(samples))
    if not training or not validation:
        raise UsageError("training needs pictures from at least two groups outside the test split")
    console.print(f"training on {counted(len(training), 'picture')}, validating on {len(validation)} from other groups")
    fresh = not start and not (run / CHECKPOINT).exists()
    torch.manual_seed(recipe.seed)
    network = _network(recipe, start)
    teacher = _network(recipe.for_teacher(), None) if recipe.teacher else None
    lesson = Lesson(network, recipe, teacher)
    hashes = check_samples(samples)
    check_apart(training, validation, hashes)

    if recipe.pretrained_encoder and fresh:
        _load_pretrained(network)
    identity = {
        "settings": recipe.model_dump(mode="json", exclude_defaults=True),
        "pictures": digest_bytes(json.dumps([[hashes[s] for s in side] for side in (training, validation)]).encode()),
        "labels": digest_bytes(json.dumps([s.mask and digest_file(s.mask) for s in training + validation]).encode()),
        "starting weights": start and start.digest,
    }
    state = _resumed(lesson, recipe, identity, run, accelerator)
    if state.journal.progress == 1 and (run / MANIFEST).exists():
        console.print(f"{run} has finished already. To train it further, start a new run with --from {run}")
        return open_model(run)

    run.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if accelerator.is_main_process:
            try:
                stack.enter_context(FileLock(run / ".lock", timeout=0))
            except Timeout as error:
                raise UsageError(f"another process is training into {run}") from error
        commit, late = _commit(), validation if recipe.all_pictures else []
        if state.journal.progress < 1:
            # Training views are turned and zoomed, so they are cut from a finer copy.
            pictures = FramedPictures(training + late, recipe.task, recipe.size * 5 // 4, run)
            batches = Batches(pictures, recipe, len(late))
            held_out = FramedPictures(validation, recipe.task, recipe.size, run)
            if not len(batches.marked) or not held_out.marked.any():
                raise UsageError("every mask on one side of the validation cut is empty: add labelled pictures")
            _save(state, run, accelerator)
            if teacher:
                own = Batches(pictures, recipe.for_teacher(), len(late))
                _teach(
                    teacher, own, held_out, identity, run / "teacher", minutes and minutes * _TEACHERS_TIME, accelerator
                )
                minutes = minutes and minutes * (1 - _TEACHERS_TIME)
            _fit(Loop(state, batches, held_out, accelerator), run, minutes)
        if accelerator.is_main_process:
            provenance = {
                "version": version("lumenseg"),
                "commit": commit,
                "started_from": start and start.digest,
                "recipe": recipe.model_dump(mode="json"),
                "steps": state.journal.step,
                "processes": accelerator.num_processes,
                "datasets": Counter(sample.dataset for sample in training + late),
                "validation": state.journal.history,
                "pictures": sorted({hashes[s] for s in training + validation}.union(start.trained_on if start else ())),
            }
            _store(run, state, recipe, start, provenance)
    accelerator.wait_for_everyone()
    return open_model(run)


def _network(recipe: Recipe, start: StoredModel | None) -> nn.Module:
    network = load_network(start) if start else build_network(recipe.network)
    # Random weights are never frozen. A starting model may have another network than the recipe was written for.
    if recipe.pretrained_encoder and (missing := freeze(network, recipe.optimiser.frozen)) and not start:
        raise UsageError(f"optimiser.frozen names {', '.join(missing)}, which the network does not have")
    return network


def _resumed(lesson: Lesson, recipe: Recipe, identity: dict[str, Any], run: Path, accelerator: Accelerator) -> State:
    lesson.to(accelerator.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    state = State(lesson, make_optimiser(lesson, recipe.optimiser), Journal(identity, shipped_recipes=shipped_digest()))
    state.resume(run)
    if 0 < state.journal.progress < 1:
        console.print(f"resuming from step {state.journal.step}")
    return state


def _save(state: State, run: Path, accelerator: Accelerator) -> None:
    """Only once every process has looked for a checkpoint."""
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        state.save(run)


def _fit(loop: Loop, run: Path, minutes: float | None) -> None:
    if loop.accelerator.is_main_process:
        with reporting(run, loop.state.journal) as report:
            loop.run(run, minutes, report)
    else:
        loop.run(run, minutes, lambda *_: None)


def _teach(
    teacher: nn.Module,
    batches: Batches,
    held_out: FramedPictures,
    identity: dict[str, Any],
    folder: Path,
    minutes: float | None,
    accelerator: Accelerator,
) -> None:
    """Train the teacher, or finish training it, and leave it with its best weights, ready to evaluate."""
    recipe = batches.recipe
    if recipe.pretrained_encoder and not (folder / CHECKPOINT).exists():
        _load_pretrained(teacher)
    state = _resumed(Lesson(teacher, recipe), recipe, identity, folder, accelerator)
    if state.journal.progress < 1:
        console.print("training the teacher")
        folder.mkdir(exist_ok=True)
        accelerator.wait_for_everyone()
        _fit(Loop(state, batches, held_out, accelerator), folder, minutes)
        console.print("training the network from its teacher")
    teacher.load_state_dict(state.best.state_dict())
    broadcast([*teacher.state_dict().values()])  # only the main process validates
    teacher.eval().requires_grad_(False).to(torch.bfloat16 if has_bfloat16(accelerator.device) else torch.float32)


def _as_begun(recipe: Recipe, run: Path) -> Recipe:
    """A recipe's name may have meant other settings to the release that began this run. The run keeps those."""
    journal = read_journal(run)
    if journal is None or journal.shipped_recipes == shipped_digest():
        return recipe
    asked = recipe.model_dump(include={"seed", "all_pictures"})  # no shipped recipe sets these, so they must match
    begun = parse_recipe(journal.identity["settings"] | asked, str(run))
    if begun != recipe:
        console.print(f"another release began {run}, so it keeps the settings that it began with")
    return begun


def _store(run: Path, state: State, recipe: Recipe, start: StoredModel | None, provenance: dict[str, object]) -> None:
    best = state.journal.best
    unchecked = state.journal.step - state.journal.history[-1]["step"]
    console.print(f"{'went on from' if unchecked else 'keeping'} step {best['step']}: {describe_validation(best)}")
    if unchecked:
        console.print(f"keeping the weights after {counted(unchecked, 'more step')} on all pictures, not validated")
    elif not best["step"]:
        kept = "the starting model's weights" if start else "untrained weights"
        console.print(f"no step validated better, so {run} holds {kept}: train for longer, or on more pictures")
    min_confidence = best["min_confidence"]
    if start and start.min_confidence and recipe.alarm_cost and best["alarms"] is None:
        min_confidence = start.min_confidence  # Dropping it would bring back the false alarms that it held off.
        console.print(f"no validation picture is empty, so the least confidence stays {min_confidence}, untested here")
    manifest = {
        "task": recipe.task,
        "classes": _CLASSES[recipe.task],
        "size": recipe.size,
        "threshold": best["threshold"],
        "min_confidence": min_confidence,
        "network": recipe.network,
        "provenance": provenance,
    }
    store_network(run, state.best.cpu(), manifest)


def _load_pretrained(network: nn.Module) -> None:
    encoder = getattr(network, "encoder", None)
    if not isinstance(encoder, PretrainedEncoder):
        raise UsageError('pretrained_encoder needs lightcf-net with encoder = "mobile" or "dinov2"')
    try:
        encoder.load_pretrained()
    except OSError as error:
        raise UsageError("the encoder's weights could not be fetched: go online once, or use --from polyps") from error


def _commit() -> str | None:
    """The commit of the lumenseg checkout that is running, if it is one."""
    checkout = Path(__file__).parents[3]
    if not (checkout / ".git").exists():
        return None
    found = subprocess.run(["git", "-C", checkout, "rev-parse", "HEAD"], capture_output=True, text=True, check=False)
    return found.stdout.strip() or None
