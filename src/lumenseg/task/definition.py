"""A Task: all that is particular to one organ. `vessels/task.py` and `polyps/task.py` each fill one in."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lumenseg.errors import UsageError
from lumenseg.framing.field import Field, Framing
from lumenseg.inference.levels import MAX_CONFIDENCE
from lumenseg.inference.result import Point, Result
from lumenseg.media.dicom.segments import Segment
from lumenseg.media.pictures.overlay import Circle, Colour
from lumenseg.media.pictures.picture import Picture
from lumenseg.store.model import StoredModel
from lumenseg.task.columns import Column, Row
from lumenseg.task.quality import Quality


@dataclass(frozen=True)
class Settings:
    """What, beside the model, decides a picture's row.

    Attributes:
        spacing_um: micrometres a pixel. It takes the place of a DICOM file's own.
        spacing_expected: flag the picture if it ends up with no spacing.
        threshold, min_confidence: take the place of the model's own.
    """

    spacing_um: float | None = None
    spacing_expected: bool = False
    threshold: float | None = None
    min_confidence: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise UsageError(f"the threshold must lie between 0 and 1, not {self.threshold:g}")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= MAX_CONFIDENCE:
            raise UsageError(f"the minimum confidence must be from 0 to {MAX_CONFIDENCE}, not {self.min_confidence:g}")

    def applied_to(self, result: Result) -> Result:
        """The same result, which no one has read yet, at these settings' operating point."""
        if self.threshold is not None:
            result.threshold = self.threshold
        if self.min_confidence is not None:
            result.min_confidence = self.min_confidence
        return result


@dataclass(frozen=True, eq=False)
class Segmented:
    """A picture with its masks, ready to be measured. Masks are bool, at the height and width of the picture.

    Attributes:
        mask: the vessels or polyps, of any kind.
        masks: class → its mask, with those of the task's companion model.
        result: what the model said, before any correction; None where only masks were given.
        corrected: the names of the masks in which a person's has taken the place of the model's.
        fov: the field of view, where it was given as a mask or print covers part of it. Unlike `field`, of any shape.
        points, attributes: as in `Result`, from the model and its companion.
        readings: an earlier `Measured.readings`, to use in the place of the picture's pixels.
    """

    picture: Picture
    field: Field
    mask: np.ndarray
    masks: Mapping[str, np.ndarray]
    result: Result | None = None
    corrected: frozenset[str] = frozenset()
    fov: np.ndarray | None = None
    points: Mapping[str, Point] = dataclasses.field(default_factory=dict)
    attributes: Mapping[str, float] = dataclasses.field(default_factory=dict)
    readings: Mapping[str, np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class Measured:
    """What a task measured on one picture.

    Attributes:
        values: by the name of one of the task's columns.
        flags: reasons to doubt them, as short phrases.
        parts: gives the separate things that were measured, such as vessel segments or polyp regions.
        circles: to draw on the overlay, such as zones.
        readings: what was read from the picture's pixels. With it, corrected masks can be measured without the picture.
    """

    values: Row = dataclasses.field(default_factory=dict)
    flags: Sequence[str] = ()
    parts: Callable[[], Sequence[Any]] = tuple
    circles: Sequence[Circle] = ()
    readings: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Task:
    """What the shared code needs to know about one organ.

    Attributes:
        name: of its command and its default model, and what a stored model calls it.
        title: what it finds, as a heading.
        main_class: the one class of a binary model, and `kinds` the classes that divide it.
        framing: how its field of view is found and brought to a model's working square.
        assess: judges an RGB uint8 picture inside its field of view.
        columns: what `measure` fills.
        key_columns: the few of those that are shown first. The first is filled for every picture that is measured.
        screened_columns: those on which a batch's outliers are judged.
        segment_columns: the keys of `Measured.parts`, where those are the rows of a table of segments.
        methods: from the names of a batch's filled columns to sentences for a paper on how they were measured.
        outline: an overlay draws each region's edge around a faint fill, in place of a solid one.
        segments: class → how a DICOM Segmentation describes it.
        metrics: what `evaluate` averages over pictures, beside the overlap scores.
        datasets: a regular expression for its well-known data sets' names, in lower case and without punctuation.
        thin: whether it finds thin lines and not blobs, which tells its labels from another task's.
        may_be_empty: a picture with nothing to find is ordinary, so false alarms are counted.
        recordings: whether it takes video, and `recording_methods` the rule for a finding, in sentences for a paper.
        traces_print: its networks can take letters for what they find, so they are given the picture with its print
            covered. Other tasks' networks see it uncovered, since a cover could hide what they look for.
        landmarks: classes that are no part of the main mask, such as the optic disc.
        companion: a shipped model that an analysis runs beside the chosen one, for the outputs which that lacks.
        colours: class → its RGB colour in an overlay. Other classes get one from a fixed list.
        reconsider: judges a picture again after `assess`, with what the models found in hand.
        recognises: whether a model's result is of this task's kind of picture; None where that model cannot tell.
    """

    name: str
    title: str
    main_class: str
    kinds: tuple[str, ...]
    framing: Framing
    assess: Callable[[np.ndarray, Field], Quality]
    measure: Callable[[Segmented, Settings], Measured]
    columns: tuple[Column, ...]
    key_columns: tuple[str, ...]
    segment_columns: tuple[str, ...]
    methods: Callable[[Collection[str]], str]
    outline: bool
    segments: Mapping[str, Segment]
    metrics: tuple[str, ...]
    may_be_empty: bool
    recordings: bool
    traces_print: bool
    datasets: str
    thin: bool
    recording_methods: str = ""
    screened_columns: tuple[str, ...] = ()
    landmarks: tuple[str, ...] = ()
    companion: str | None = None
    colours: Mapping[str, Colour] = dataclasses.field(default_factory=dict)
    reconsider: Callable[[Quality, Segmented, StoredModel], Quality] | None = None
    recognises: Callable[[Result, StoredModel], bool | None] | None = None

    def main_classes(self, classes: Sequence[str]) -> Sequence[str]:
        """Those of a model's classes that make up its main mask: the main class, else its kinds, else the rest."""
        if self.main_class in classes:
            return [self.main_class]
        others = [name for name in classes if name not in self.landmarks]
        return [name for name in classes if name in self.kinds] or others or classes
