"""The tasks by name, and a stored model made ready to run for its task."""

from collections.abc import Callable
from functools import partial
from os import PathLike

from lumenseg.errors import UsageError, needs_extra
from lumenseg.inference.segmenter import Network, Segmenter
from lumenseg.polyps.task import POLYPS
from lumenseg.store.model import StoredModel, open_model
from lumenseg.task.definition import Task
from lumenseg.vessels.task import VESSELS

TASKS = {task.name: task for task in (VESSELS, POLYPS)}


def task_of(model: StoredModel) -> Task:
    if model.task not in TASKS:
        raise UsageError(f"{model.name} is a model for {model.task}, not for {' or '.join(TASKS)}")
    return TASKS[model.task]


def make_segmenter(
    model: StoredModel, network: Network, load_companion: Callable[[], Segmenter] | None = None
) -> Segmenter:
    task = task_of(model)
    return Segmenter(model, network, task.framing, task.main_classes(model.outputs.classes), load_companion)


def load(
    model: str | PathLike[str], *, threads: int | None = None, precision: str | None = None, device: str = "cpu"
) -> Segmenter:
    """Load a shipped model by name ("vessels", "polyps", "lfra-net", "lightcf-net") or a training run by path.

    Args:
        threads: processor threads for one picture; by default, one for each core.
        precision: "int8", "bf16" or "f32"; by default, the fastest that the model and the processor have.
        device: "cpu", or "cuda" or "mps", which run in PyTorch and need the `train` extra.
    """
    if threads is not None and threads < 1:
        raise UsageError("threads must be at least 1")
    stored = open_model(model)
    name = task_of(stored).companion
    floats = None if precision == "int8" else precision  # a companion has no int8 graph
    companion = partial(load, name, threads=threads, precision=floats, device=device) if name else None
    if device == "cpu":
        from lumenseg.inference.compiled import compile_network

        return make_segmenter(stored, compile_network(stored, threads, precision), companion)
    with needs_extra("train"):
        from lumenseg.networks.eager import EagerNetwork
    return make_segmenter(stored, EagerNetwork(stored, device, precision), companion)


def check_loaded(segmenter: object, function: str) -> None:
    """For the public functions that take a segmenter, which is easily confused with a model's name."""
    if isinstance(segmenter, PathLike | str):
        raise UsageError(f"{function} takes a loaded model: pass lumenseg.load({str(segmenter)!r})")
