"""One still picture to its masks and its row. Nothing is written here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from os import PathLike
from pathlib import Path

import numpy as np

from lumenseg.analysis.rows import DIAMETER, picture_columns, with_flags
from lumenseg.analysis.tasks import check_loaded, task_of
from lumenseg.errors import InputError, UsageError
from lumenseg.framing.field import Field, find_field
from lumenseg.inference.print_cover import Covered, PrintSearch
from lumenseg.inference.result import Result
from lumenseg.inference.segmenter import Segmenter
from lumenseg.media.pictures.picture import Picture
from lumenseg.media.reader import PictureLike, as_picture
from lumenseg.store.model import SHIPPED_FOLDER
from lumenseg.task.columns import Row
from lumenseg.task.definition import Measured, Segmented, Settings, Task
from lumenseg.task.quality import Quality
from lumenseg.vessels.spacing import check_spacing

MAIN_MASK = "mask"
"""Stands for the vessel or polyp mask wherever masks are named by their class."""

_MUCH_PRINT, _IMPLAUSIBLE_PRINT = 0.05, 0.4  # of the field of view


@dataclass(frozen=True, eq=False)
class Analysis:
    """One picture, segmented, judged and measured.

    Attributes:
        row: as in measurements.csv, less the paths of output files. A picture of the wrong kind has no measurements.
    """

    task: Task
    segmented: Segmented
    quality: Quality
    measured: Measured
    row: Row

    @property
    def result(self) -> Result | None:
        """What the model said; None where only masks were given."""
        return self.segmented.result

    @property
    def class_masks(self) -> dict[str, np.ndarray]:
        """The masks that say more than the main mask does: none for a model with one class."""
        masks, result = self.segmented.masks, self.result
        main = result.main_classes if result else [self.task.main_class]
        return {name: mask for name, mask in masks.items() if [name] != list(main)}


def analyse(
    image: PictureLike,
    segmenter: Segmenter,
    *,
    spacing_um: float | None = None,
    threshold: float | None = None,
    min_confidence: float | None = None,
) -> Analysis:
    """Segment, judge and measure a picture as the commands `vessels` and `polyps` do.

    Args:
        image: a picture file, a PIL image, or an RGB uint8 array, height × width × 3.
        segmenter: from `lumenseg.load`.
        spacing_um: micrometres a pixel, in the place of a DICOM file's own.
        threshold, min_confidence: in the place of the model's own.
    """
    check_loaded(segmenter, "analyse")
    spacing_um = None if spacing_um is None else check_spacing(spacing_um)
    settings = Settings(spacing_um, threshold=threshold, min_confidence=min_confidence)
    analysis = analyse_picture(as_picture(image), segmenter, settings)
    name = Path(image).name if isinstance(image, str | PathLike) else None
    return replace(analysis, row={"file": name} | analysis.row)


def analyse_picture(
    picture: Picture, segmenter: Segmenter, settings: Settings, corrections: Mapping[str, np.ndarray] | None = None
) -> Analysis:
    """`corrections` are a person's bool masks, by class or `MAIN_MASK`. They take the place of the model's.

    The analysis keeps the picture with its print covered.
    """
    task, model = task_of(segmenter.model), segmenter.model
    if set(segmenter.main_classes) <= set(task.landmarks):
        raise UsageError(f"{model.name} marks only {' and '.join(segmenter.main_classes)}, and no {task.main_class}")
    field = find_field(picture.rgb, task.framing)
    quality = task.assess(picture.rgb, field)
    covered, hidden = _cover_print(picture.rgb, field, segmenter)
    segmented = _segmented(replace(picture, rgb=covered.rgb) if hidden else picture, field, segmenter, settings)
    segmented = replace(segmented, picture=replace(picture, rgb=covered.rgb))
    if task.reconsider:
        quality = task.reconsider(quality, segmented, model)
    if hidden and covered.cover is not None:
        segmented, quality = _without_cover(segmented, quality, covered.cover)
    elif task.traces_print and covered.cover is not None:
        quality = replace(quality, flags=[*quality.flags, "much of it looks like print: check the mask for names"])
    source = "model" if settings.threshold is None else f"model at threshold {settings.threshold:g}"
    if corrections:
        segmented, source = _corrected(segmented, corrections, segmenter), "corrected"
    analysis = measure_segmented(task, segmented, quality, settings)
    return replace(analysis, row=analysis.row | {"mask_source": source})


def segment_covered(rgb: np.ndarray, segmenter: Segmenter) -> Result:
    """The model's own result in an analysis of this picture, for a caller that needs no measurements."""
    field = find_field(rgb, segmenter.framing)
    if task_of(segmenter.model).traces_print:
        covered, hidden = _cover_print(rgb, field, segmenter)
        rgb = covered.rgb if hidden else rgb
    return segmenter(rgb, field)


def analyse_masks(
    task: Task,
    mask: np.ndarray,
    fov: np.ndarray | None,
    settings: Settings,
    classes: Mapping[str, np.ndarray] | None = None,
) -> Analysis:
    """Measure anyone's mask, and those of its `classes`, inside `fov` or else the whole picture. All are bool H × W."""
    masks = {task.main_class: mask, **(classes or {})}
    _check_sizes(masks, mask.shape, "its {} mask is of another size")
    field = Field.whole(mask.shape) if fov is None else Field.from_mask(fov)
    picture = Picture(np.full((*mask.shape, 3), 48, np.uint8))  # a ground on which the field shows
    return measure_segmented(task, Segmented(picture, field, mask, masks, fov=fov), Quality([]), settings)


def _segmented(picture: Picture, field: Field, segmenter: Segmenter, settings: Settings) -> Segmented:
    result = settings.applied_to(segmenter(picture.rgb, field))
    masks, points, attributes = dict(result.masks), result.points, result.attributes
    if segmenter.companion:
        beside = segmenter.companion(picture.rgb, field)
        masks |= {name: beside.masks[name] for name in beside.masks if name not in masks}
        points, attributes = beside.points | points, beside.attributes | attributes
    return Segmented(picture, field, result.mask, masks, result, points=points, attributes=attributes)


def _cover_print(rgb: np.ndarray, field: Field, segmenter: Segmenter) -> tuple[Covered, bool]:
    """The picture with its print covered, and whether the network is to be given that in the place of `rgb`.

    The detector knows only photographs, and a user's own model may be for drawings or angiograms, whose lines it takes
    for print all over the field. To hide those would erase the very thing that is to be marked.
    """
    task, covered = task_of(segmenter.model), PrintSearch().cover(rgb, field, segmenter.threads)
    if covered.cover is None or not task.traces_print:
        return covered, False
    everywhere = np.count_nonzero(covered.cover) > _IMPLAUSIBLE_PRINT * np.count_nonzero(field.mask())
    shipped = segmenter.model.folder.parent == SHIPPED_FOLDER
    return covered, not everywhere or shipped or task.assess(rgb, field).wrong_kind


def _without_cover(segmented: Segmented, quality: Quality, cover: np.ndarray) -> tuple[Segmented, Quality]:
    """What lies under a cover was not seen, so it leaves the field in which densities and lengths are measured."""
    inside = segmented.field.mask()
    if (share := np.count_nonzero(cover) / np.count_nonzero(inside)) >= _MUCH_PRINT and not quality.wrong_kind:
        quality = replace(quality, flags=[*quality.flags, f"print covers {share:.0%} of the field"])
    return replace(segmented, fov=inside > cover if share < 1 else None), quality


def _check_sizes(masks: Mapping[str, np.ndarray], shape: tuple[int, ...], message: str) -> None:
    for name, mask in masks.items():
        if mask.shape != shape:
            raise InputError(message.format(name).replace(f"{MAIN_MASK} mask", "mask"))


def _corrected(segmented: Segmented, corrections: Mapping[str, np.ndarray], segmenter: Segmenter) -> Segmented:
    """What a person erased from the main mask also leaves the model's masks of its kinds, such as the arteries."""
    _check_sizes(corrections, segmented.mask.shape, "its corrected {} mask is of another size than the picture")
    main, within = segmenter.main_classes, segmenter.model.outputs.within
    masks = {name: corrections.get(name, mask) for name, mask in segmented.masks.items()}
    mask = corrections[MAIN_MASK] if MAIN_MASK in corrections else reduce(np.logical_or, (masks[name] for name in main))
    for name in masks.keys() - corrections.keys():
        if name in main or within.get(name) in main:
            masks[name] = mask if [name] == list(main) else masks[name] & mask
    return replace(segmented, mask=mask, masks=masks, corrected=frozenset(corrections))


def measure_segmented(task: Task, segmented: Segmented, quality: Quality, settings: Settings) -> Analysis:
    measured = Measured() if quality.wrong_kind else task.measure(segmented, settings)
    diameter = round(segmented.field.diameter) if segmented.field.found else None
    row = dict.fromkeys(picture_columns(task)[1:]) | {DIAMETER.name: diameter, **measured.values}
    return Analysis(
        task, segmented, quality, measured, with_flags(row, [*segmented.picture.flags, *quality.flags, *measured.flags])
    )
