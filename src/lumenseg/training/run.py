"""One training run, from labelled pictures to a stored model."""

import json
import subprocess
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import torch
from accelerate import Accelerator
from filelock import FileLock, Timeout
from torch import nn

from lumenseg.datasets.names import counted
from lumenseg.datasets.sample import Sample
from lumenseg.datasets.splits import check_apart, check_samples, cut_validation, describe
from lumenseg.errors import UsageError
from lumenseg.export.stored import store_network
from lumenseg.media.files import digest_bytes, digest_file, is_litter
from lumenseg.networks.build import build_network, load_network
from lumenseg.networks.mobilenet import MobileEncoder
from lumenseg.store.model import MANIFEST, StoredModel, open_model
from lumenseg.training.batches import Batches
from lumenseg.training.checkpoint import CHECKPOINT, Journal, State, read_journal
from lumenseg.training.loop import Loop
from lumenseg.training.optimisers import freeze, make_optimiser
from lumenseg.training.pictures import FramedPictures
from lumenseg.training.recipe import Recipe, parse_recipe, shipped_digest
from lumenseg.training.reporting import console, describe_validation, reporting

_CLASSES = {"vessels": ["vessel"], "polyps": ["polyp"]}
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
    training, validation = cut_validation(samples, recipe.validation_share, _CUT_SEED)
    console.print(describe(samples))
    if not training or not validation:
        raise UsageError("training needs pictures from at least two groups outside the test split")
    console.print(f"training on {counted(len(training), 'picture')}, validating on {len(validation)} from other groups")
    torch.manual_seed(recipe.seed)
    network = load_network(start) if start else build_network(recipe.network)
    # Random weights are never frozen. A starting model may have another network than the recipe was written for.
    if recipe.pretrained_encoder and (missing := freeze(network, recipe.optimiser.frozen)) and not start:
        raise UsageError(f"optimiser.frozen names {', '.join(missing)}, which the network does not have")
    hashes = check_samples(samples)
    check_apart(training, validation, hashes)

    if recipe.pretrained_encoder and not start and not (run / CHECKPOINT).exists():
        _load_pretrained(network)
    network.to(accelerator.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    identity = {
        "settings": recipe.model_dump(mode="json", exclude_defaults=True),
        "pictures": digest_bytes(json.dumps([[hashes[s] for s in side] for side in (training, validation)]).encode()),
        "labels": digest_bytes(json.dumps([s.mask and digest_file(s.mask) for s in training + validation]).encode()),
        "starting weights": start and start.digest,
    }
    state = State(
        network, make_optimiser(network, recipe.optimiser), Journal(identity, shipped_recipes=shipped_digest())
    )
    state.resume(run)
    if state.journal.progress == 1 and (run / MANIFEST).exists():
        console.print(f"{run} has finished already. To train it further, start a new run with --from {run}")
        return open_model(run)
    if state.journal.step:
        console.print(f"resuming from step {state.journal.step}")

    run.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if accelerator.is_main_process:
            try:
                stack.enter_context(FileLock(run / ".lock", timeout=0))
            except Timeout as error:
                raise UsageError(f"another process is training into {run}") from error
        # Training views are turned and zoomed, so they are cut from a finer copy.
        late = validation if recipe.all_pictures else []
        batches = Batches(FramedPictures(training + late, recipe.task, recipe.size * 5 // 4, run), recipe, len(late))
        held_out = FramedPictures(validation, recipe.task, recipe.size, run)
        if not len(batches.marked) or not held_out.marked.any():
            raise UsageError("every mask on one side of the validation cut is empty: add labelled pictures")
        loop = Loop(state, recipe, batches, held_out, accelerator)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            commit = _commit()
            state.save(run)
            with reporting(run, state.journal) as report:
                loop.run(run, minutes, report)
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
        else:
            loop.run(run, minutes, lambda *_: None)
    accelerator.wait_for_everyone()
    return open_model(run)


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
    store_network(run, state.best, manifest)


def _load_pretrained(network: nn.Module) -> None:
    encoder = getattr(network, "encoder", None)
    if not isinstance(encoder, MobileEncoder):
        raise UsageError('pretrained_encoder needs lightcf-net with encoder = "mobile"')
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
