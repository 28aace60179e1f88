"""One input's whole work, from its file to the content of its outputs. It runs on any worker, near or far.

Workers never touch the outputs, so one that is killed, or that outlives its command, spoils nothing.
"""

import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

import lumenseg
from lumenseg.analysis.picture import Analysis, analyse_masks, analyse_picture
from lumenseg.analysis.remeasure import can_be_edited, encode_readings
from lumenseg.analysis.render import Rendered, render
from lumenseg.analysis.rows import error_row
from lumenseg.analysis.tasks import TASKS
from lumenseg.batch import layout
from lumenseg.batch.request import FOV, installed_version
from lumenseg.errors import InputError, UsageError
from lumenseg.media.files import digest_bytes, digest_file, reading
from lumenseg.media.pictures.decode import read_bytes
from lumenseg.media.pictures.masks import read_mask
from lumenseg.media.reader import read_picture
from lumenseg.task.columns import Row
from lumenseg.task.definition import Settings

if TYPE_CHECKING:
    from lumenseg.inference.segmenter import Segmenter

_LOADING = threading.Lock()


@dataclass(frozen=True)
class ModelChoice:
    """What a worker needs to load the very model that the command loaded."""

    name_or_path: str
    digest: str
    precision: str
    device: str


@dataclass(frozen=True)
class Shared:
    """What all jobs of a command have in common.

    Attributes:
        task: the name of the task.
        model: None for `measure`, whose inputs are masks.
        extras: the optional outputs to make, as `render` names them.
        staging: where a video's outputs are made.
    """

    version: str
    task: str
    model: ModelChoice | None
    extras: tuple[str, ...]
    staging: Path


@dataclass(frozen=True, slots=True)
class Job:
    """One input to be worked on.

    Attributes:
        source: as `Input.source`.
        partners: the masks that go with a mask to be measured, keyed as in `Request.partners`.
        corrections: a person's masks, by their names as outputs. They are measured in the place of the model's.
        corrected_picture: the digest of the picture that they were drawn for.
    """

    source: Path | str
    stem: str
    video: bool
    settings: Settings
    partners: dict[str, Path] = field(default_factory=dict)
    corrections: dict[str, Path] = field(default_factory=dict)
    corrected_picture: str = ""


@dataclass
class Outcome:
    """What came of a job.

    Attributes:
        files: each output's name, as in `layout` → its content, or the staged file.
        digest: of the input as it was read.
        measured: the digest of each mask that `row` describes. Those that are not among `files` are corrections.
    """

    row: Row
    files: dict[str, bytes | Path] = field(default_factory=dict)
    digest: str = ""
    measured: dict[str, str] = field(default_factory=dict)


def work_remotely(shared: Shared, job: Job) -> Outcome:
    """`work` on one thread of a worker, which loads the model for its first job."""
    if installed_version() != shared.version:
        raise UsageError(f"a worker has lumenseg {installed_version()}, but the command has {shared.version}")
    cv2.setNumThreads(1)
    with _LOADING:
        segmenter = _load(shared.model) if shared.model else None
    return work(shared, job, segmenter)


@lru_cache(maxsize=1)
def _load(model: ModelChoice) -> Segmenter:
    segmenter = lumenseg.load(model.name_or_path, threads=1, precision=model.precision, device=model.device)
    if segmenter.model.digest != model.digest:
        raise UsageError(f"a worker found another model at {model.name_or_path} than the command did")
    return segmenter


def work(
    shared: Shared,
    job: Job,
    segmenter: Segmenter | None,
    progress: Callable[[int, int | None], None] | None = None,
    cancel: threading.Event | None = None,
) -> Outcome:
    """Whatever is wrong with the input becomes its row. `progress` and `cancel` are for a video."""
    outcome = Outcome({})
    try:
        if not job.video:
            _work_on_still(shared, job, segmenter, outcome)
        elif segmenter is None or not TASKS[shared.task].recordings:
            commands = " or ".join(f"`lumenseg {task.name}`" for task in TASKS.values() if task.recordings)
            raise InputError(f"a recording, which only {commands} takes")
        else:
            _work_on_video(shared, job, segmenter, outcome, progress, cancel)
    except UsageError, OSError:
        raise
    except Exception as error:  # even a fault of ours on one odd file must not cost the other thousands
        return Outcome(error_row(error), digest=outcome.digest)
    return outcome


def _work_on_still(shared: Shared, job: Job, segmenter: Segmenter | None, outcome: Outcome) -> None:
    data = read_bytes(Path(job.source))
    outcome.digest = digest_bytes(data)
    corrected: dict[str, str] = {}
    if segmenter is None:
        partners = {kind: _read_partner(path, f"{kind} mask")[0] for kind, path in job.partners.items()}
        fov = partners.pop(FOV, None)
        analysis = analyse_masks(TASKS[shared.task], _read_mask(data), fov, job.settings, partners)
    else:
        analysis, corrected = _analyse_with_corrections(data, outcome.digest, job, segmenter)
    rendered = render(analysis, segmenter.model if segmenter else None, shared.extras)
    if can_be_edited(analysis):
        rendered.files[layout.READINGS] = encode_readings(analysis)
    made = outcome_of(analysis, rendered, corrected)
    outcome.row, outcome.files, outcome.measured = made.row, made.files, made.measured


def outcome_of(analysis: Analysis, rendered: Rendered, corrected: dict[str, str]) -> Outcome:
    """`corrected` has the digest of each mask that is a person's. Their files are left alone, and get plain copies."""
    circles = [[round(float(value), 1) for value in circle] for circle in analysis.measured.circles]
    outcome = Outcome(rendered.row | {"circles": circles})
    for name, content in rendered.files.items():
        outcome.files[layout.AS_MEASURED + name if name in corrected else name] = content
        if layout.is_mask(name):
            outcome.measured[name] = corrected.get(name) or digest_bytes(content)
    return outcome


def _analyse_with_corrections(
    data: bytes, digest: str, job: Job, segmenter: Segmenter
) -> tuple[Analysis, dict[str, str]]:
    """The analysis, and the digest of each correction that it used. That of a class which the model lacks is not."""
    masks, digests = {}, {}
    for name, path in job.corrections.items():
        shown = layout.output_path(name, job.stem)
        if digest != job.corrected_picture:
            raise InputError(f"the picture has changed since {shown} was corrected; move that mask away")
        masks[Path(name).stem], digests[name] = _read_partner(path, "corrected mask", shown)
    picture = read_picture(data)
    analysis = analyse_picture(picture, segmenter, job.settings, masks)
    if unknown := masks.keys() - {Path(layout.MASK).stem, *analysis.class_masks}:
        for kind in unknown:
            del masks[kind], digests[f"{kind}.png"]
        analysis = analyse_picture(picture, segmenter, job.settings, masks)
    return analysis, digests


def _read_mask(data: bytes) -> np.ndarray:
    return read_mask(data, refuse_photograph=True)


def _read_partner(path: Path, kind: str, shown: str = "") -> tuple[np.ndarray, str]:
    """A mask that goes with the input, and its file's digest."""
    try:
        data = read_bytes(path)
        return _read_mask(data), digest_bytes(data)
    except InputError as error:
        raise InputError(f"its {kind}, {shown or path.name}: {error}") from error


def _work_on_video(
    shared: Shared,
    job: Job,
    segmenter: Segmenter,
    outcome: Outcome,
    progress: Callable[[int, int | None], None] | None,
    cancel: threading.Event | None,
) -> None:
    from lumenseg.analysis.recording import files_below, process_video

    if not shared.staging.is_dir():
        raise UsageError("a worker cannot see the output folder, which it needs for a video")
    if isinstance(job.source, str):
        # A live source cannot be read again, so it goes straight to its own new folder, where a kill leaves it.
        made = shared.staging.parents[1] / job.stem
    else:
        made = shared.staging / uuid.uuid4().hex
        with reading(job.source):
            outcome.digest = digest_file(job.source)
    outcome.row = process_video(
        job.source, segmenter, made, min_confidence=job.settings.min_confidence, progress=progress, cancel=cancel
    )
    if isinstance(job.source, Path):
        outcome.files = {layout.VIDEO + name: file for name, file in files_below(made).items()}
