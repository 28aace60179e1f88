"""The review of one output folder: its page, its outputs, and the decisions. No other file can be reached."""

from collections.abc import AsyncIterator
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from pydantic import Field, field_validator

from lumenseg.batch import layout
from lumenseg.batch.review import DECISIONS, Choice, Review
from lumenseg.errors import UsageError
from lumenseg.report.page import fill_page
from lumenseg.web.limits import JSON_BYTES
from lumenseg.web.schemas import MEDIA_TYPES, Options, refusals

router = APIRouter(tags=["review"], responses=refusals(404, 409))

_FILES = "/files/"
_HEAD = (
    '<link rel="icon" href="/static/icon.svg">\n<link rel="stylesheet" href="/assets/style.css">\n'
    '<script type="module" src="/static/review.js"></script>'
)


class Undo(Options):
    revision: str = Field(description="The input's, as the page or the last answer gave it.")


class Decision(Undo):
    kind: str
    x: int = Field(-1, ge=-1, le=10**6)
    y: int = Field(-1, ge=-1, le=10**6)
    radius: float | None = Field(None, allow_inf_nan=False)
    findings: tuple[int, ...] = ()
    start_s: float | None = None

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind not in DECISIONS:
            raise ValueError(f"kind should be one of: {', '.join(DECISIONS)}")
        return kind


async def _review_of(request: Request) -> AsyncIterator[Review]:
    try:
        yield request.app.state.review
    except UsageError as error:  # the folder is in use, or not as it was
        raise HTTPException(409, str(error)) from error


TheReview = Annotated[Review, Depends(_review_of)]


@router.get("/", include_in_schema=False)
def page(review: TheReview) -> Response:
    return HTMLResponse(fill_page("review", _HEAD, _FILES, review.describe_batch()))


@router.get("/api/batch")
def batch(review: TheReview) -> dict[str, Any]:
    """What the page shows. Each of `inputs` has its `id` and `revision`."""
    return review.describe_batch()


@router.post("/api/inputs/{input_id}/decisions", max_body_size=JSON_BYTES)
def decide(input_id: str, decision: Decision, review: TheReview) -> dict[str, Any]:
    """Save a decision in the folder. The answer is the input as it is now."""
    return review.decide(input_id, decision.revision, Choice(**decision.model_dump(exclude={"revision"})))


@router.post("/api/inputs/{input_id}/undo", max_body_size=JSON_BYTES)
def undo(input_id: str, request: Undo, review: TheReview) -> dict[str, Any]:
    """Take back the input's last decision."""
    return review.undo(input_id, request.revision)


@router.get(_FILES + "{path:path}", response_class=FileResponse)
def output_file(path: str, review: TheReview) -> Response:
    """The table, or an output of one input."""
    if path == layout.TABLE:
        review.write_missing_summaries()
    if not _is_output(review.root, PurePosixPath(path)):
        raise HTTPException(404, "the folder has no such output")
    return FileResponse(review.root / path, media_type=MEDIA_TYPES[PurePosixPath(path).suffix])


def _is_output(root: Path, path: PurePosixPath) -> bool:
    """The folder may hold a user's own files too, such as the photographs or a list of participants."""
    try:
        file = (root / path).resolve()
        if path.suffix not in MEDIA_TYPES or not file.is_relative_to(root) or not file.is_file():
            return False
    except OSError, ValueError:  # no file can have this name
        return False
    place = file.relative_to(root)
    in_video = any(layout.is_video_folder(root / folder) for folder in place.parents[:-1][:2])
    return place == Path(layout.TABLE) or place.parts[0] in layout.FOLDERS or in_video
