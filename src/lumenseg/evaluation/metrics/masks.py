"""How well one predicted mask matches its label. Masks are bool arrays, H × W."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np


class Counts(NamedTuple):
    """Pixels inside the field of view, by outcome."""

    hit: int
    false: int
    missed: int
    background: int

    @classmethod
    def total(cls, counts: Iterable[Counts]) -> Counts:
        return cls(*map(sum, zip((0, 0, 0, 0), *counts, strict=True)))

    def ratios(self) -> dict[str, tuple[int, int]]:
        """Each overlap metric as (numerator, denominator). Summing both over pictures pools the metric."""
        hit, false, missed, background = self
        return {
            "dice": (2 * hit, 2 * hit + false + missed),
            "iou": (hit, hit + false + missed),
            "sensitivity": (hit, hit + missed),
            "specificity": (background, background + false),
            "accuracy": (hit + background, sum(self)),
        }


def count_pixels(prediction: np.ndarray, label: np.ndarray, fov: np.ndarray | None = None) -> Counts:
    """True positives, false positives, false negatives and true negatives."""
    if fov is not None:
        prediction, label = prediction & fov, label & fov
    total = label.size if fov is None else int(np.count_nonzero(fov))
    hit, marked, labelled = (int(np.count_nonzero(mask)) for mask in (prediction & label, prediction, label))
    return Counts(hit, marked - hit, labelled - hit, total - marked - labelled + hit)


def dice(prediction: np.ndarray, label: np.ndarray, fov: np.ndarray | None = None) -> float:
    """The Dice coefficient inside `fov`; 1 where both masks are empty."""
    numerator, denominator = count_pixels(prediction, label, fov).ratios()["dice"]
    return numerator / denominator if denominator else 1.0


def class_accuracy(predictions: Sequence[np.ndarray], labels: Sequence[np.ndarray]) -> float | None:
    """Of the pixels that are labelled with just one class and predicted as any, the share given the right class.

    A pixel that is predicted as n classes, the right one among them, counts as 1/n. None without such pixels.
    """
    if len(labels) < 2:
        return None
    marks = np.array(predictions).sum(0, np.uint8)
    judged = (np.sum(labels, 0, np.uint8) == 1) & (marks > 0)
    right = sum(prediction[judged] & label[judged] for prediction, label in zip(predictions, labels, strict=True))
    return float(np.mean(right / marks[judged])) if judged.any() else None


def centreline_dice(prediction: np.ndarray, label: np.ndarray) -> float:
    """clDice (Shit et al., CVPR 2021): the harmonic mean of the share of each mask's skeleton inside the other mask."""
    from skimage.morphology import skeletonize

    if not (prediction & label).any():
        return 0.0
    precision, sensitivity = label[skeletonize(prediction)].mean(), prediction[skeletonize(label)].mean()
    return float(2 * precision * sensitivity / (precision + sensitivity)) if precision + sensitivity else 0.0


def hausdorff_95(prediction: np.ndarray, label: np.ndarray) -> float | None:
    """HD95 in pixels: the larger 95th percentile of the distances from one outline to the other.

    None where a mask is empty, as it then has no outline.
    """
    if not (prediction.any() and label.any()):
        return None
    left, top, width, height = cv2.boundingRect((prediction | label).view(np.uint8))
    first, second = (_outline(mask[top : top + height, left : left + width]) for mask in (prediction, label))
    return max(_distance_95(first, second), _distance_95(second, first))


def _outline(mask: np.ndarray) -> np.ndarray:
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    inner = cv2.erode(mask.astype(np.uint8), cross, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return mask & (inner == 0)


def _distance_95(source: np.ndarray, target: np.ndarray) -> float:
    distances = cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return float(np.percentile(distances[source], 95))
