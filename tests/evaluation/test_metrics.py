"""Each metric against an independent library: scikit-learn or MONAI."""

from unittest.mock import patch

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from lumenseg.evaluation.metrics import ranking
from lumenseg.evaluation.metrics.masks import centreline_dice, count_pixels, dice, hausdorff_95

# Importing MONAI calls a decorator that PyTorch has removed, for a network that is not used here.
with patch("torch.jit.interface", lambda decorated: decorated, create=True):
    from monai.losses import SoftclDiceLoss
    from monai.metrics import compute_hausdorff_distance

seeds = st.integers(0, 10_000)


def blobs(random):
    smooth = cv2.GaussianBlur(random.random((40, 56)), (0, 0), 3)
    return smooth > np.quantile(smooth, random.uniform(0.5, 0.95))


def noisy_map(random, label):
    return (1 / (1 + np.exp(-random.normal(label * 7.0 - 6, 3)))).astype(np.float32)


def batch(mask):
    return torch.from_numpy(mask)[None, None].float()


@given(seeds)
def test_overlap_inside_the_field_of_view(seed):
    random = np.random.default_rng(seed)
    prediction, label, fov = blobs(random), blobs(random), random.random((40, 56)) < 0.8
    pixels = label[fov], prediction[fov]
    ours = {name: above / below for name, (above, below) in count_pixels(prediction, label, fov).ratios().items()}
    assert ours == pytest.approx(
        {
            "dice": reference.f1_score(*pixels),
            "iou": reference.jaccard_score(*pixels),
            "sensitivity": reference.recall_score(*pixels),
            "specificity": reference.recall_score(*pixels, pos_label=False),
            "accuracy": reference.accuracy_score(*pixels),
        }
    )
    assert dice(prediction, label, fov) == ours["dice"]


def test_empty_masks():
    empty, full = np.zeros((5, 5), bool), np.ones((5, 5), bool)
    assert (dice(empty, empty), dice(empty, full)) == (1, 0)
    assert centreline_dice(empty, full) == 0
    assert hausdorff_95(empty, full) is None


@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(seeds)
def test_hd95(seed):
    random = np.random.default_rng(seed)
    prediction, label = blobs(random), blobs(random)
    expected = compute_hausdorff_distance(batch(prediction), batch(label), include_background=True, percentile=95)
    assert hausdorff_95(prediction, label) == pytest.approx(expected.item(), abs=1e-3)


@given(seeds)
def test_cldice(seed):
    """MONAI's skeleton is another algorithm's, but on long bars the two differ only at the ends."""
    random = np.random.default_rng(seed)
    prediction, label = np.zeros((2, 60, 300), bool)
    for row in (10, 30, 50):
        label[row - 1 : row + 2, 5 : random.integers(150, 295)] = True
        if row == 10 or random.random() < 0.7:
            prediction[row - 2 : row + 3, random.integers(5, 80) : 295] = True
    expected = 1 - SoftclDiceLoss(5, 0, 0, 1e-9)(batch(prediction), batch(label)).item()
    assert centreline_dice(prediction, label) == pytest.approx(expected, abs=0.01)
    assert abs(dice(prediction, label) - expected) > 0.05


@given(seeds, st.booleans())
def test_auc_curves_and_best_threshold(seed, eight_bits):
    random = np.random.default_rng(seed)
    label, fov = blobs(random), random.random((40, 56)) < 0.8
    probability = noisy_map(random, label)
    if eight_bits:
        probability = np.rint(probability * 255) / np.float32(255)
    counts, pixels = ranking.histogram(probability, label, fov), (label[fov], probability[fov].astype(float))

    auc = reference.roc_auc_score(*pixels)
    assert ranking.area_under_roc(counts) == pytest.approx(auc, abs=1e-9 if eight_bits else 2e-5)
    assert ranking.area_under_roc(ranking.coarsen(counts)) == pytest.approx(auc, abs=1e-3)

    curves = ranking.trace_curves(counts)
    assert reference.auc(curves.false_positive_rate, curves.sensitivity) == pytest.approx(auc, abs=1e-3)
    precision, recall, _ = reference.precision_recall_curve(*pixels)
    gaps = np.hypot(curves.sensitivity[1:, None] - recall, curves.precision[1:, None] - precision)
    assert gaps.min(axis=1).max() < 1e-9

    best, threshold = ranking.best_dice(counts)
    assert best == pytest.approx(np.max(2 * precision * recall / (precision + recall + 1e-12)), abs=3e-3)
    assert best == pytest.approx(dice(probability >= threshold, label, fov))


def test_the_ends_of_the_range():
    counts = ranking.histogram(np.array([[-0.0, 0, 1e-30, 1]], np.float32), np.array([[False, False, False, True]]))
    assert (counts[0, 0], counts[1, -1], ranking.area_under_roc(counts)) == (3, 1, 1)
