"""What one of the commands `vessels`, `polyps` and `measure` was asked to do, and the record of it in run.json."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lumenseg.analysis.rows import RECORDING_COLUMNS, picture_columns
from lumenseg.analysis.tasks import TASKS
from lumenseg.errors import UsageError
from lumenseg.task.columns import Row
from lumenseg.task.definition import Task
from lumenseg.vessels.task import VESSELS

if TYPE_CHECKING:
    from lumenseg.inference.segmenter import Segmenter

FOV = "field-of-view"

_LIBRARIES = ("numpy", "opencv-python-headless", "openvino", "pillow", "scikit-image")


@dataclass(frozen=True)
class Request:
    """The options are those of the command line; docs/batch.md describes them."""

    command: str  # a task's name, or "measure"
    inputs: Sequence[str | Path]
    out: Path
    model: str | None = None
    device: str = "cpu"
    precision: str | None = None
    threads: int | None = None
    scheduler: str | None = None
    spacing_um: float | None = None
    spacing_csv: Path | None = None
    metadata: Path | None = None
    min_confidence: float | None = None
    fov: Path | None = None
    class_masks: Mapping[str, Path] = field(default_factory=dict)  # for `measure`: class → its masks
    segments: bool = False
    dicom_seg: bool = False
    keep_patient: bool = False

    def __post_init__(self) -> None:
        if self.keep_patient and not self.dicom_seg:
            raise UsageError("--keep-patient concerns only DICOM Segmentation objects: add --dicom-seg")

    @property
    def takes_masks(self) -> bool:
        """Whether the inputs are masks to be measured, so that no model runs."""
        return self.command not in TASKS

    @property
    def task(self) -> Task:
        return TASKS.get(self.command, VESSELS)

    @property
    def partners(self) -> dict[str, Path]:
        """`FOV` or a class → the file or folder of the masks that go with those to be measured."""
        return ({FOV: self.fov} if self.fov else {}) | dict(self.class_masks)

    @property
    def extras(self) -> tuple[str, ...]:
        """The optional outputs, as `render` names them."""
        return tuple(name for name in ("segments", "dicom_seg", "keep_patient") if getattr(self, name))


@cache
def installed_version(name: str = "lumenseg") -> str:
    try:
        return version(name)
    except PackageNotFoundError:  # OpenCV, for one, is distributed under several names
        return "unknown"


def table_settings(request: Request, segmenter: Segmenter | None) -> dict[str, str]:
    """What all rows of one table must share. The keys are shown to the user when they differ."""
    shared = {"command": request.command, "lumenseg version": installed_version()}
    if segmenter is None:
        given = {f"use of {name} masks": "yes" for name in request.class_masks}
        return shared | {"use of --fov": "no" if request.fov is None else "yes"} | given
    if request.min_confidence not in (None, segmenter.model.min_confidence):
        shared["minimum confidence"] = str(request.min_confidence)
    return shared | {"model": segmenter.model.digest, "precision": segmenter.precision, "device": request.device}


def table_columns(request: Request, rows: Sequence[Row]) -> tuple[str, ...]:
    """lumenseg's own columns of measurements.csv. A video's are there only if one of `rows` is a video's."""
    columns = picture_columns(request.task)
    if not request.takes_masks:
        columns += ("mask", "mask_source")
    if any("video_folder" in row for row in rows):
        columns += (*(column.name for column in RECORDING_COLUMNS), "video_folder")
    return columns


def describe_run(request: Request, segmenter: Segmenter | None, counts: dict[str, int]) -> dict[str, Any]:
    """The content of run.json. It holds no path and no address, since those can hold names and passwords."""
    model = segmenter and {
        name: getattr(segmenter.model, name) for name in ("name", "digest", "size", "threshold", "min_confidence")
    }
    return {
        "command": request.command,
        "task": request.task.name,
        "version": installed_version(),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "model": model,
        "settings": {
            "device": segmenter and request.device,
            "precision": segmenter and segmenter.precision,
            "threads": request.threads,
            "distributed": request.scheduler is not None,
            "spacing_um": request.spacing_um,
            "spacing_csv": request.spacing_csv and request.spacing_csv.name,
            "metadata": request.metadata and request.metadata.name,
            "min_confidence": request.min_confidence,
            "fov": request.fov and request.fov.name,
            "class_masks": list(request.class_masks),
            "segments": request.segments,
            "dicom_seg": request.dicom_seg,
            "keep_patient": request.keep_patient,
        },
        "rows": counts,
        "versions": {"python": platform.python_version()} | {name: installed_version(name) for name in _LIBRARIES},
    }
