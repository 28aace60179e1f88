"""The one rule that turns a class's levels into its mask. `square` is uint8 levels, in the model's working square."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from lumenseg.framing.crop import Crop
from lumenseg.inference.levels import PROBABILITY_OF_LEVEL, lowest_level

SUREST_SHARE = 0.0015  # of the working square: 98 pixels at 256 × 256

_LEVELS = np.arange(256.0)


def picture_confidence(square: np.ndarray) -> float:
    """0..1: the probability at the mean of the highest `SUREST_SHARE` of the logits."""
    wanted = SUREST_SHARE * square.size
    at_least = cv2.calcHist([square], [0], None, [256], [0, 256]).ravel()[:0:-1].cumsum()  # for levels 255 to 1
    level = np.minimum(at_least, wanted).sum() / wanted  # a pixel's level is how many of those it reaches
    return float(np.interp(level, _LEVELS, PROBABILITY_OF_LEVEL))


@dataclass(frozen=True)
class OperatingPoint:
    """A pixel is marked if it reaches `threshold`, and both its region and the picture reach `min_confidence`.

    A region is a connected set of pixels that reach the threshold. Its confidence is its highest probability.
    """

    threshold: float = 0.5
    min_confidence: float = 0

    def passes(self, square: np.ndarray) -> bool:
        """Whether the picture is confident enough to have any mark."""
        return not self.min_confidence or picture_confidence(square) >= self.min_confidence

    def without_doubtful_regions(self, square: np.ndarray) -> np.ndarray:
        """`square` with each region that misses the minimum confidence lowered to just under the threshold.

        A speck that would raise no alarm alone must not be marked because a polyp is in the same picture.
        """
        if self.min_confidence <= self.threshold:
            return square
        lowest = lowest_level(self.threshold)
        marked, sure = (square >= lowest).view(np.uint8), square >= lowest_level(self.min_confidence)
        outlines, _ = cv2.findContours(marked, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        if len(outlines) < 2 and sure.any():  # the usual case, and far quicker to tell than by labelling
            return square
        count, numbered = cv2.connectedComponents(marked)
        regions, kept = np.asarray(numbered, np.int32), np.zeros(count, bool)
        kept[0] = kept[regions[sure]] = True
        return np.where(kept[regions], square, np.uint8(lowest - 1))

    def mask(self, square: np.ndarray, crop: Crop) -> np.ndarray:
        """Bool, at the picture's height × width."""
        lowest = lowest_level(self.threshold)
        if int(square.max()) < lowest or not self.passes(square):
            return np.zeros(crop.field.shape, bool)
        levels = crop.restore(self.without_doubtful_regions(square))  # cut in place, since fresh memory is slow
        return cv2.threshold(levels, lowest - 1, 1, cv2.THRESH_BINARY, dst=levels)[1].view(bool)

    def marked_up_to(self, square: np.ndarray) -> np.ndarray:
        """Uint8: for each pixel, the level of the highest threshold at which it is marked. One map serves them all."""
        highest = np.zeros_like(square)
        if not self.passes(square):
            return highest
        if not self.min_confidence:
            return square
        for level in np.unique(square[square > 0]):
            kept = replace(self, threshold=float(PROBABILITY_OF_LEVEL[level])).without_doubtful_regions(square)
            highest[kept >= level] = level
        return highest
