"""An analysis as pictures and as the content of files. The commands and the web page both draw here."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from itertools import cycle

import cv2
import numpy as np

from lumenseg.analysis.picture import MAIN_MASK, Analysis
from lumenseg.analysis.rows import with_flags
from lumenseg.errors import InputError
from lumenseg.inference.print_cover import SEARCH_SIDE, PrintSearch
from lumenseg.media.pictures.masks import encode_mask
from lumenseg.media.pictures.overlay import (
    CLASS_COLOURS,
    MARK,
    Circle,
    Layer,
    draw_layers,
    encode_jpeg,
    shown_picture,
    shrink,
)
from lumenseg.media.tables import format_table
from lumenseg.store.model import StoredModel
from lumenseg.task.columns import Row

OVERLAY_SIDE, THUMBNAIL_SIDE = SEARCH_SIDE, 320

_UNREADABLE_SIDE = 24  # no text survives a reduction to this many pixels


@dataclass(frozen=True)
class Rendered:
    """`files` maps a name such as "mask.png", "artery.png" or "overlay.jpg" to its content.

    `row` is the analysis's own, flagged if a file could not be made.
    """

    row: Row
    files: dict[str, bytes]


def render(analysis: Analysis, model: StoredModel | None, extras: Collection[str] = ()) -> Rendered:
    """`model` is None where the masks were given, and are not written again.

    `extras` may hold "segments", "dicom_seg" and, for the latter, "keep_patient".
    """
    task, segmented, row = analysis.task, analysis.segmented, analysis.row
    picture, inside = _safe_picture(analysis, OVERLAY_SIDE)
    overlay = picture if inside is None else _draw_marks(analysis, picture, inside)
    files = {"overlay.jpg": encode_jpeg(overlay), "thumbnail.jpg": encode_jpeg(shrink(overlay, THUMBNAIL_SIDE), 80)}
    if model:
        masks = {MAIN_MASK: segmented.mask} | analysis.class_masks
        files |= {f"{name}.png": encode_mask(mask) for name, mask in masks.items()}
    if analysis.quality.wrong_kind:
        return Rendered(row, files)
    if model:
        files["picture.jpg"] = encode_jpeg(picture, 80, full_colour=False)
    if "segments" in extras and task.segment_columns:
        files["segments.csv"] = format_table(task.segment_columns, analysis.measured.parts()).encode()
    if "dicom_seg" in extras and model and segmented.picture.dicom:
        from lumenseg.media.dicom.segmentation import encode_segmentation

        masks, main = {task.main_class: segmented.mask} | analysis.class_masks, task.segments[task.main_class]
        try:
            files["dicom_seg.dcm"] = encode_segmentation(
                [(task.segments.get(name) or main._replace(label=name), mask) for name, mask in masks.items()],
                segmented.picture.dicom,
                algorithm=task.name,
                model_digest=model.digest,
                corrected=bool(segmented.corrected),
                keep_patient="keep_patient" in extras,
            )
        except InputError as error:
            row = with_flags(row, [f"no DICOM Segmentation: {error}"])
    return Rendered(row, files)


def draw_picture(analysis: Analysis, max_side: int = OVERLAY_SIDE) -> np.ndarray:
    """RGB uint8, reduced to `max_side`: what is safe to show of the picture."""
    return _safe_picture(analysis, max_side)[0]


def _safe_picture(analysis: Analysis, max_side: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The picture to show, and the bool mask of its field of view; None where no marks belong on it.

    A picture of the wrong kind may be a form with a name on it, so it is shown only as a blur.
    """
    picture = shrink(analysis.segmented.picture.rgb, max_side)
    if analysis.quality.wrong_kind:
        return cv2.resize(shrink(picture, _UNREADABLE_SIDE), picture.shape[1::-1]), None
    field = analysis.segmented.field.resized(picture.shape)
    if not field.found:
        return np.zeros(picture.shape, np.uint8), None
    if max(picture.shape) > SEARCH_SIDE:  # print that was too small to read in the analysis may be legible at this size
        picture = PrintSearch(max_side).cover(picture, field).rgb
    inside = field.mask()
    return shown_picture(picture, inside), inside


def _draw_marks(analysis: Analysis, picture: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A copy of `picture` with the main mask, each other class in its own colour, and the circles."""
    segmented = analysis.segmented
    task, spare = analysis.task, cycle(CLASS_COLOURS)
    layers = [
        Layer(mask, task.colours.get(name) or next(spare), task.outline or name in task.landmarks)
        for name, mask in analysis.class_masks.items()
    ]
    covered = (layer.mask for layer in layers if not layer.outline)
    main = Layer(reduce(np.greater, covered, segmented.mask), MARK, task.outline)  # or the colours would mix
    scale = picture.shape[1] / segmented.mask.shape[1]
    circles = [Circle(x * scale, y * scale, radius * scale) for x, y, radius in analysis.measured.circles]
    return draw_layers(picture, [main, *layers], circles, inside)
