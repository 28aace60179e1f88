"""A recording's frames as they are shown: reduced, black outside the field, with print covered and polyps marked."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lumenseg.analysis.stream import FrameResult
from lumenseg.framing.field import Field
from lumenseg.inference.print_cover import PrintSearch
from lumenseg.media.pictures.overlay import MARK, Layer, draw_layers, shown_picture
from lumenseg.media.video.frames import REDUCED_SIDE
from lumenseg.polyps.regions import Region


@dataclass(frozen=True, eq=False)
class CoveredFrame:
    """What is safe to show of one frame.

    Attributes:
        rgb: RGB uint8, at the reduced size.
        visible: the part of the frame that it shows, in the frame's own pixels.
    """

    rgb: np.ndarray
    visible: Field

    def overlay(self, result: FrameResult) -> np.ndarray:
        """A copy with the marks of this frame's `result`, the findings' numbers and any bad status."""
        overlay = self.marked(result.regions)
        for track in result.tracks:
            if track.finding:
                _label(overlay, str(track.finding), *self._reduced_box(track.last.region.box)[:2])
        if result.status != "ok":
            _label(overlay, result.status.replace("_", " "), *self._reduced_box(self.visible.box)[:2])
        return overlay

    def marked(self, regions: Sequence[Region]) -> np.ndarray:
        """A copy with these regions outlined."""
        if not (regions and self.visible.found):
            return self.rgb.copy()
        mask = np.zeros(self.rgb.shape[:2], bool)
        for region in regions:
            left, top, right, bottom = self._reduced_box(region.box)
            pixels = cv2.resize(region.pixels.view(np.uint8), (right - left, bottom - top))
            mask[top:bottom, left:right] |= pixels.view(bool)
        return draw_layers(self.rgb, [Layer(mask, outline=True)], (), self.visible.resized(mask.shape).mask())

    def cut_to_field(self, picture: np.ndarray) -> np.ndarray:
        left, top, right, bottom = self._reduced_box(self.visible.box)
        return picture[top:bottom, left:right]

    def _reduced_box(self, box: tuple[int, int, int, int]) -> tuple[int, int, int, int]:
        """Rounded outwards, so that it is never empty."""
        (height, width), (rows, columns) = self.visible.shape, self.rgb.shape[:2]
        left, top, right, bottom = box
        return left * columns // width, top * rows // height, -(-right * columns // width), -(-bottom * rows // height)


class FrameCover:
    """Call it on every result of one recording, in order: print stays covered through frames that miss it."""

    def __init__(self) -> None:
        self._search = PrintSearch(REDUCED_SIDE)

    def __call__(self, result: FrameResult) -> CoveredFrame:
        rgb = result.frame.reduced
        if not result.visible.found:
            return CoveredFrame(np.zeros_like(rgb), result.visible)
        # One thread, since decoding and segmenting run beside it.
        covered = self._search.cover(rgb, result.field.resized(rgb.shape), threads=1).rgb
        return CoveredFrame(shown_picture(covered, result.visible.resized(rgb.shape).mask()), result.visible)


def _label(overlay: np.ndarray, text: str, left: int, top: int) -> None:
    size = max(overlay.shape) / 1300
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    cv2.rectangle(overlay, (left, top), (left + width + 6, top + height + below + 4), (0, 0, 0), cv2.FILLED)
    cv2.putText(overlay, text, (left + 3, top + height + 2), cv2.FONT_HERSHEY_SIMPLEX, size, MARK, 1, cv2.LINE_AA)
