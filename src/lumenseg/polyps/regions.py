"""The separate regions of a polyp mask, and a still picture's columns in the table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import cv2
import numpy as np

from lumenseg.inference.levels import PROBABILITY_OF_LEVEL
from lumenseg.inference.result import Result
from lumenseg.polyps.embedding import pool
from lumenseg.task.columns import Column

Box = tuple[int, int, int, int]
"""Left, top, right, bottom in pixels; right and bottom lie just outside."""

BOX_COLUMNS = ("box_left_px", "box_top_px", "box_right_px", "box_bottom_px")
COLUMNS = (
    Column("polyps", "Polyps"),
    Column("area_px", "Polyp area", "px²"),
    *(Column(name, f"Box, {name.split('_')[1]}", "px") for name in BOX_COLUMNS),
    Column("confidence", "Confidence"),
    Column("mean_probability", "Mean probability"),
)

_SAMPLES_ACROSS = 64  # a region that is several times as wide is sampled, for its mean probability


@dataclass(frozen=True)
class Region:
    """One 8-connected part of a mask. The last three attributes are None for a mask that a person drew.

    Attributes:
        pixels: bool, the size of `box`.
        confidence: the highest minimum confidence at which it is still marked: its own peak probability, or the
            picture's confidence if that is lower.
        features: the encoder's features as `embedding.pool` sums them up, if the model gives any.
    """

    area_px: int
    box: Box
    pixels: np.ndarray = field(compare=False, repr=False)
    confidence: float | None = None
    mean_probability: float | None = None
    features: np.ndarray | None = field(default=None, compare=False, repr=False)


def find_regions(mask: np.ndarray) -> list[Region]:
    """Return the regions of `mask` (bool H×W), largest first."""
    pixels = np.ascontiguousarray(mask, dtype=bool).view(np.uint8)
    left, top, width, height = cv2.boundingRect(pixels)
    if width == 0:
        return []
    window = pixels[top : top + height, left : left + width]
    outlines, _ = cv2.findContours(window, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    if len(outlines) == 1:  # the usual case, and far quicker to tell than by labelling
        return [Region(cv2.countNonZero(window), (left, top, left + width, top + height), window.astype(bool))]
    _, labels, table, _ = cv2.connectedComponentsWithStats(window, connectivity=8)
    regions = [
        Region(area, (left + x, top + y, left + x + w, top + y + h), labels[y : y + h, x : x + w] == label)
        for label, (x, y, w, h, area) in enumerate(table[1:].tolist(), start=1)
    ]
    return sorted(regions, key=lambda region: -region.area_px)


def with_scores(region: Region, result: Result) -> Region:
    """A region of `result.mask`, with what the model said about it. Nothing is computed at the picture's full size."""
    square = reduce(np.maximum, (result.squares[name] for name in result.main_classes))
    origin, beside = result.crop.to_square(np.add(region.box[:2], [[0, 0], [1, 1]]))
    to_square = np.column_stack([np.diag(beside - origin), origin])

    step = max(1, region.area_px // (_SAMPLES_ACROSS * max(region.pixels.shape)))
    sampled, backwards = region.pixels[::step, ::step], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    levels = cv2.warpAffine(
        square, to_square * (step, step, 1), sampled.shape[::-1], flags=backwards, borderMode=cv2.BORDER_REPLICATE
    )[sampled]
    cover = cv2.warpAffine(region.pixels.view(np.uint8), to_square, square.shape, flags=cv2.INTER_NEAREST)
    peak = PROBABILITY_OF_LEVEL[max(levels.max(), (square * cover).max())]
    # The rim of the field can cut a region off from the peak that kept it.
    confidence = max(min(float(peak), result.confidence), result.min_confidence)

    features = None
    if result.features is not None:
        cells = cv2.resize(cover.astype(np.float32), result.features.shape[:0:-1], interpolation=cv2.INTER_AREA)
        features = pool(result.features, cells + 1e-9)  # a speck may cover no pixel of the square
    mean = float(PROBABILITY_OF_LEVEL[levels].mean())
    return replace(region, confidence=confidence, mean_probability=mean, features=features)


def summarise_regions(regions: Sequence[Region]) -> dict[str, int | float | None]:
    """Return `COLUMNS`: the count and total area, then the box and scores of the largest region."""
    summary: dict[str, int | float | None] = dict.fromkeys(column.name for column in COLUMNS)
    summary.update(polyps=len(regions), area_px=sum(region.area_px for region in regions))
    if regions:
        largest = max(regions, key=lambda region: region.area_px)
        summary.update(zip(BOX_COLUMNS, largest.box, strict=True))
        # Rounded down, so that the region is still marked at the minimum confidence that the table shows.
        # The inner rounding keeps an exact 0.57 from falling to 0.5699: as a float, 0.57 × 10,000 is under 5,700.
        summary["confidence"] = largest.confidence and math.floor(round(largest.confidence * 1e4, 6)) / 1e4
        summary["mean_probability"] = largest.mean_probability and round(largest.mean_probability, 4)
    return summary
