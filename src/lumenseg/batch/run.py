"""Run a command over all its inputs: find them, plan what is missing, work on every core, save, and sum up."""

import threading
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

import lumenseg
from lumenseg.batch import layout
from lumenseg.batch.folder import OutputFolder, open_folder
from lumenseg.batch.inputs import find_inputs
from lumenseg.batch.options import Options
from lumenseg.batch.plan import Step, make_plan
from lumenseg.batch.pool import available_cores, run_in_processes
from lumenseg.batch.request import Request, describe_run, installed_version, table_settings
from lumenseg.batch.results import save_outcome
from lumenseg.batch.summaries import write_summaries
from lumenseg.batch.work import ModelChoice, Outcome, Shared, work, work_remotely
from lumenseg.errors import UsageError
from lumenseg.store.model import SHIPPED

if TYPE_CHECKING:
    from lumenseg.inference.segmenter import Segmenter

# A worker takes about as long to start as this many pictures take to do.
_JOBS_A_WORKER = 8


class Observer:
    """Told of a batch as it goes. This one shows nothing."""

    def planned(self, to_do: int, up_to_date: int) -> None:
        """Work begins."""

    def failed(self, name: str, cause: str) -> None:
        """An input has an error row."""

    def finished(self) -> None:
        """One more input is done, well or not."""

    def frames(self, name: str, done: int, total: int | None) -> None:
        """A video has come this far. Called from another thread."""


@dataclass(frozen=True)
class Summary:
    """How a command ended.

    Attributes:
        done: the statuses of the inputs that it worked on, and `table` those of the whole table.
        ignored: files in the input folders that are neither pictures nor recordings.
        unfinished: inputs that it did not reach because it was cancelled.
        stale: rows flagged because their masks were edited, but their pictures not named.
        missing: rows whose inputs are gone.
        notes: what the user should hear of the join with `--metadata`.
    """

    done: Counter[str]
    table: Counter[str]
    up_to_date: int
    ignored: int
    unfinished: int
    stale: int
    missing: int
    notes: list[str]


def run_batch(request: Request, observer: Observer | None = None, cancel: threading.Event | None = None) -> Summary:
    """Raises UsageError if the request as a whole is wrong. Once `cancel` is set, sums up what is done and returns."""
    observer, cancel = observer or Observer(), cancel or threading.Event()
    found = find_inputs(request.inputs, request.out, leave_out=request.partners.values())
    options = Options(request, found.inputs)
    segmenter = _load(request)
    with open_folder(request.out) as folder:
        segmenter = segmenter and _in_precision_begun_with(request, segmenter, folder)
        settings = table_settings(request, segmenter)
        plan = make_plan(found, options, settings, request.extras, folder)
        if any(step.record.files for step in plan.steps):
            folder.remove(layout.SUMMARIES)  # after a kill, they would describe masks that are gone
        observer.planned(len(plan.steps), plan.up_to_date)
        for name, cause in found.unreachable:
            observer.failed(name, cause)
        done = Counter("error" for _ in found.unreachable)

        unfinished = {step.record.name: step.record for step in plan.steps}
        cut_off = 0
        model = _choice(request, segmenter)
        shared = Shared(installed_version(), request.task.name, model, request.extras, folder.staging.absolute())
        with closing(_outcomes(request, plan.steps, shared, segmenter, observer, cancel)) as outcomes:
            for step, outcome in outcomes:
                row = save_outcome(step, outcome, settings, request.extras, folder)
                del unfinished[step.record.name]
                if step.job.video and row["status"] == "error" and cancel.is_set():
                    cut_off += 1  # It has a row for the part that was seen, but is still to do.
                done[row["status"]] += 1
                if row["status"] == "error":
                    observer.failed(step.record.name, row["reason"])
                observer.finished()

        not_done, metadata = len(unfinished) + cut_off, options.metadata
        run = describe_run(request, segmenter, {}) | {
            "not_done": not_done,
            "out_of_date": sorted(name for name, record in unfinished.items() if record.status),
            "stale": sorted(plan.stale),
            "missing": plan.missing,
            "unreachable": dict(found.unreachable),
            "metadata": metadata and metadata.describe(plan.names),
        }
        table = write_summaries(folder, run)
    notes = list(metadata.notes(plan.names)) if metadata else []
    return Summary(done, table, plan.up_to_date, found.ignored, not_done, len(plan.stale), len(plan.missing), notes)


def _load(request: Request) -> Segmenter | None:
    if request.threads:
        cv2.setNumThreads(request.threads)
    if request.takes_masks:
        return None
    name = request.model or request.task.name
    segmenter = lumenseg.load(name, threads=request.threads, precision=request.precision, device=request.device)
    if segmenter.model.task != request.task.name:
        raise UsageError(f"{name} is a model for {segmenter.model.task}: use it with `lumenseg {segmenter.model.task}`")
    return segmenter


def _in_precision_begun_with(request: Request, segmenter: Segmenter, folder: OutputFolder) -> Segmenter:
    """A study that is resumed on another processor keeps its precision, unless one is named or it cannot run here."""
    if request.precision:
        return segmenter
    now = table_settings(request, segmenter)
    begun = Counter(
        settings["precision"]
        for settings in (record.table_settings for record in folder.ledger.records())
        if settings | {"precision": segmenter.precision} == now
    )
    if not begun or (precision := begun.most_common(1)[0][0]) == segmenter.precision:
        return segmenter
    try:
        return _load(replace(request, precision=precision)) or segmenter
    except UsageError:
        return segmenter


def _choice(request: Request, segmenter: Segmenter | None) -> ModelChoice | None:
    if segmenter is None:
        return None
    name = request.model or request.task.name
    place = name if name in SHIPPED else str(segmenter.model.folder)
    return ModelChoice(place, segmenter.model.digest, segmenter.precision, request.device)


def _outcomes(
    request: Request,
    steps: Sequence[Step],
    shared: Shared,
    segmenter: Segmenter | None,
    observer: Observer,
    cancel: threading.Event,
) -> Generator[tuple[Step, Outcome | None]]:
    """Run stills in worker processes, and recordings in this one, since each uses all cores. A live source is last.

    With a Dask scheduler, every file goes to its workers.
    """
    remote = {step.job.stem: step for step in steps if isinstance(step.job.source, Path)}
    function = partial(work_remotely, shared)
    if request.scheduler:
        from lumenseg.batch.cluster import run_on_cluster

        answers = run_on_cluster(function, [step.job for step in remote.values()], request.scheduler, cancel)
    else:
        remote = {stem: step for stem, step in remote.items() if not step.job.video}
        if len(remote) < 2 * _JOBS_A_WORKER and not any(step.record.crashed for step in remote.values()):
            remote = {}
        cores = request.threads or available_cores()
        most = cores if request.device == "cpu" else min(cores, 4)  # each holds its own copy of the GPU's runtime
        workers = max(1, min(most, len(remote) // _JOBS_A_WORKER))
        answers = run_in_processes(function, [step.job for step in remote.values()], workers, cancel)
    with closing(answers):
        for job, outcome in answers:
            yield remote[job.stem], outcome

    local = (step for step in steps if step.job.stem not in remote)
    for step in sorted(local, key=lambda step: isinstance(step.job.source, str)):
        if step.job.video:
            cv2.setNumThreads(1)  # its idle threads spin, and take a quarter of the time from a recording's own three
        if not cancel.is_set():
            yield step, work(shared, step.job, segmenter, partial(observer.frames, step.record.name), cancel)
