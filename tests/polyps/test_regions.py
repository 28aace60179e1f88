import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label, regionprops

from lumenseg.framing.crop import Crop
from lumenseg.framing.field import Field
from lumenseg.inference.levels import MAX_CONFIDENCE
from lumenseg.inference.operating_point import OperatingPoint
from lumenseg.inference.result import Result
from lumenseg.polyps.regions import COLUMNS, find_regions, summarise_regions, with_scores
from lumenseg.store.outputs import Outputs

NAMES = [column.name for column in COLUMNS]


def scored(logits, shape, min_confidence=0, features=None):
    crop, point = Crop(Field.whole(shape), len(logits), True), OperatingPoint(0.5, min_confidence)
    result = Result(crop, logits[None], Outputs(("polyp",)), point, features=features)
    return result, [with_scores(region, result) for region in find_regions(result.mask)]


def hills(*peaks):
    """Logits with a round hill of each height, side by side."""
    y, x = np.mgrid[:96, :96].astype(np.float32)
    return np.max([peak * (1 - ((x - 24 - 48 * i) ** 2 + (y - 48) ** 2) / 400) for i, peak in enumerate(peaks)], 0)


@given(st.integers(0, 10_000), st.floats(0.05, 0.99))
def test_regions_agree_with_scikit_image(seed, threshold):
    mask = np.random.default_rng(seed).random((9, 13)) > threshold
    expected = {(*np.take(part.bbox, [1, 0, 3, 2]), part.area) for part in regionprops(label(mask))}
    assert {(*region.box, region.area_px) for region in find_regions(mask)} == expected


@pytest.mark.parametrize("shape", [(70, 80), (300, 400), (1080, 1350)])
def test_the_mean_probability_is_that_of_the_full_size_map(shape):
    result, (region,) = scored(hills(5), shape)
    assert region.mean_probability == pytest.approx(result.probability[result.mask].mean(), abs=0.003)


@given(st.floats(1, 7), st.floats(1, 7))
def test_a_region_is_marked_up_to_its_confidence_and_no_further(first, second):
    logits = hills(first, second)
    for region in scored(logits, (200, 260))[1]:
        boxes = [
            {each.box for each in scored(logits, (200, 260), region.confidence + step)[1]} for step in (-1e-5, 1e-5)
        ]
        assert [any(abs(box[0] - region.box[0]) < 5 for box in each) for each in boxes] == [True, False]


def test_features_have_their_mean_and_deviation_inside_each_region_and_over_the_field():
    features = cv2.resize(np.array([[1, 3]], np.float32), (6, 6), interpolation=cv2.INTER_NEAREST)[None]
    regions = sorted(scored(hills(4, 5), (150, 400), features=features)[1], key=lambda region: region.box)
    np.testing.assert_allclose([region.features for region in regions], [[[1, 0], [2, 1]], [[3, 0], [2, 1]]], atol=5e-3)


def test_summary_counts_all_regions_and_describes_the_largest():
    mask = np.zeros((40, 60), bool)
    mask[2:5, 2:5] = mask[10:30, 20:50] = True
    assert summarise_regions(find_regions(mask)) == dict(zip(NAMES, (2, 609, 20, 10, 50, 30, None, None), strict=True))


@given(st.floats(1, 12))
def test_a_region_is_still_marked_at_the_confidence_in_its_row(logit):
    def result(min_confidence):
        crop = Crop(Field.whole((64, 64)), 64, stretch=True)
        logits = np.pad(np.full((24, 24), logit, np.float32), 20, constant_values=-5)[None]
        return Result(crop, logits, Outputs(("polyp",)), OperatingPoint(0.3, min_confidence))

    shown = summarise_regions([with_scores(find_regions(result(0).mask)[0], result(0))])["confidence"]
    assert shown <= MAX_CONFIDENCE
    assert result(shown).mask.any()
    assert not result(shown + 0.0001).mask.any()


def test_an_empty_mask_has_no_box_and_no_confidence():
    assert summarise_regions(find_regions(np.zeros((4, 4), bool))) == dict.fromkeys(NAMES) | {"polyps": 0, "area_px": 0}
