"""What the API takes and gives. These classes and their descriptions are its OpenAPI document."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from lumenseg.errors import UsageError
from lumenseg.inference.levels import MAX_CONFIDENCE
from lumenseg.vessels.spacing import check_spacing
from lumenseg.web.jobs import State
from lumenseg.web.limits import Limits
from lumenseg.web.uploads import own_name


def _plausible(spacing_um: float | None) -> float | None:
    try:
        return None if spacing_um is None else check_spacing(spacing_um, "spacing_um")
    except UsageError as error:
        raise ValueError(str(error)) from error


Threshold = Annotated[
    float | None,
    Field(gt=0, lt=1, description="The probability from which a pixel is in the mask. By default, the model's own."),
]
MinConfidence = Annotated[
    float | None,
    Field(
        ge=0,
        le=MAX_CONFIDENCE,
        description="Mark a region only if the model is this sure of it. By default, the model's own.",
    ),
]
Spacing = Annotated[
    float | None,
    AfterValidator(_plausible),
    Field(description="Micrometres a pixel, for vessels only. By default, what a DICOM file states."),
]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt option would silently give another result


class ResultOptions(Options):
    threshold: Threshold = None


class MaskOptions(ResultOptions):
    min_confidence: MinConfidence = None


class MeasureOptions(MaskOptions):
    spacing_um: Spacing = None


class JobOptions(Options):
    spacing_um: Spacing = None
    min_confidence: MinConfidence = None
    any_file: bool = Field(False, description="Make a failed job, and so an error row, of a file that is no picture.")
    or_model: list[str] = Field([], description="Further models. The job goes to the one that its file suits best.")


class JobChange(Options):
    model: str
    spacing_um: Spacing = None


class Choice(ResultOptions):
    id: str


class FileWithoutJob(Options):
    name: Annotated[str, AfterValidator(own_name)]
    reason: str


class Choices(Options):
    jobs: list[Choice] = Field(min_length=1, max_length=Limits.kept_jobs, description="Ended jobs of one model.")
    without_job: list[FileWithoutJob] = Field([], description="Further files, each of which gets an error row.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause, in words.")


class Measurements(BaseModel):
    """A row of measurements.csv. Its other columns follow these, with null for an empty cell."""

    model_config = ConfigDict(extra="allow")

    file: str
    status: Literal["ok", "flagged", "error"]
    reason: str


class Appearance(BaseModel):
    """One time that a polyp is in view. Times are in seconds."""

    start: float
    end: float
    best: float = Field(description="The time of its best frame.")
    thumbnail: str = Field(description="One of the job's files.")


class Finding(Appearance):
    """One polyp, from the start of its first appearance to the end of its last."""

    track: int
    confidence: float
    appearances: list[Appearance]


class Timeline(BaseModel):
    duration: float
    findings: list[Finding]
    unclear: list[tuple[float, float]] = Field(description="Stretches in which a polyp could not have been seen.")


class View(BaseModel):
    """What the page draws on a job's picture.jpg."""

    size: tuple[int, int] = Field(description="The picture's own width and height.")
    layers: list[dict[str, Any]] = Field(description="Each is the job's file `name`.png, with its label and colour.")
    circles: list[tuple[float, float, float]] = Field(description="The x, y and radius of zones and landmarks.")


class JobStatus(BaseModel):
    id: str
    name: str
    model: str
    spacing_um: float | None
    kind: Literal["picture", "recording"]
    state: State
    frames_done: int
    frames_expected: int | None
    measurements: Measurements | None = Field(description="Null until the work has ended.")
    timeline: Timeline | None
    view: View | None = Field(description="Null but for a picture that was measured.")
    files: list[str] = Field(description="Each is at /api/jobs/{job_id}/files/{name}.")


class ModelInfo(BaseModel):
    name: str
    task: str
    threshold: float
    min_confidence: float
    digest: str


class TaskInfo(BaseModel):
    name: str
    title: str
    recordings: bool
    columns: list[dict[str, Any]]


class Info(BaseModel):
    version: str
    models: list[ModelInfo]
    tasks: list[TaskInfo]
    limits: Limits
    max_pixels: int
    spacing_um_range: tuple[float, float]
    captions: dict[str, tuple[str, str]] = Field(description="Each column's label and unit.")
    probability_of_level: list[float] = Field(description="What each byte of a job's levels.bin stands for.")


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """OpenAPI's description of these statuses."""
    return {status: {"model": Refusal, "description": _MEANINGS[status]} for status in statuses}


def binary(media_type: str) -> dict[int | str, dict[str, Any]]:
    """OpenAPI's description of an answer that is a file."""
    return {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}


MEDIA_TYPES = {
    ".bin": "application/octet-stream",
    ".csv": "text/csv",
    ".jpg": "image/jpeg",
    ".mp4": "video/mp4",
    ".png": "image/png",
}
UPLOAD_REFUSALS = (400, 404, 408, 413, 415, 429, 507)
_MEANINGS = {
    400: "The form does not hold exactly one `file`",
    401: "The token is missing or wrong",
    403: "The Host or Origin is foreign",
    404: "No such model, job or file",
    408: "The upload stalled",
    409: "The job has not ended, or the folder under review has changed or is in use",
    413: "Past the size limit",
    415: "The body is no multipart form",
    422: "The file or an option cannot be used",
    429: "Past a queue limit; see Retry-After",
    507: "No room for it",
}
