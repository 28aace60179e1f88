"""The shipped print detector, and the cover that is made from its answer."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lumenseg.framing.field import Field
from lumenseg.inference import print_network
from lumenseg.inference.print_cover import PrintSearch, fill_cells
from lumenseg.inference.runtime import Engine
from lumenseg.store.model import open_model
from tests.lettering import lettered, trace_left


def cover(rgb, search=None):
    return (search or PrintSearch()).cover(rgb, Field.whole(rgb.shape), 1)


@pytest.mark.parametrize("side", [300, 706, 1411])
def test_a_retina_without_print_is_not_touched(fundus, side):
    rgb = cv2.resize(fundus, (side, side))
    covered = cover(rgb)
    assert covered.rgb is rgb and covered.cover is None


@pytest.mark.parametrize("colour", ["white", "black", "red", "yellow", "blue", "#963214"])
@pytest.mark.parametrize(("size", "degrees"), [(11, 0), (11, 90), (18, 180), (18, 35), (34, 270), (60, 0)])
def test_print_of_any_colour_size_and_direction_is_covered(fundus, colour, size, degrees):
    rgb = lettered(fundus, "DOE, JANE 1947", size, colour, degrees)
    assert trace_left(cover(rgb).rgb, rgb, fundus) < 0.1


@pytest.mark.parametrize(
    "how",
    [
        {"text": "NG", "size": 14},
        {"text": "J.D.", "size": 20, "colour": "black"},
        {"text": "Kim", "size": 200},
        {"mirrored": True},
        {"stroke_width": 2, "stroke_fill": "black"},
    ],
    ids=str,
)
def test_initials_and_huge_mirrored_or_outlined_print_are_covered(fundus, how):
    rgb = lettered(fundus, **how)
    assert trace_left(cover(rgb).rgb, rgb, fundus) < 0.1


def test_the_cover_stays_near_the_print_and_takes_the_colour_around_it(fundus):
    rgb = lettered(fundus, size=14, at=(480, 240))
    covered = cover(rgb)
    distance = cv2.distanceTransform((rgb == fundus).all(2).view(np.uint8), cv2.DIST_L2, 3)
    assert distance[covered.cover].max() < 56
    assert np.abs(covered.rgb[covered.cover].astype(int) - fundus[covered.cover]).mean() < 8


def test_print_just_outside_the_field_leaves_the_field_untouched(fundus):
    rgb = lettered(fundus, "DOE, JANE", 16, degrees=45, at=(100, 100))
    field = Field.from_mask(cv2.circle(np.zeros((706, 706), np.uint8), (353, 353), 345, 1, cv2.FILLED))
    assert cover(rgb).cover[field.mask()].any()
    assert PrintSearch().cover(rgb, field, 1).cover is None


def test_steady_print_stays_covered_through_frames_that_miss_it_and_a_single_find_does_not(fundus):
    def covered_afterwards(frames_with_print):
        search = PrintSearch()
        assert all(cover(lettered(fundus), search).cover is not None for _ in range(frames_with_print))
        return [cover(fundus, search).cover is not None for _ in range(6)]

    assert covered_afterwards(1) == [True] + [False] * 5
    assert covered_afterwards(5) == [True] * 5 + [False]


def test_a_video_may_change_its_size(fundus):
    search = PrintSearch()
    assert cover(lettered(fundus), search).cover is not None
    assert cover(fundus[:500, :400], search).cover is None


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (5000, 3), (33, 31)])
def test_any_size_can_be_searched(shape):
    assert cover(np.full((*shape, 3), (200, 80, 40), np.uint8)).cover is None


def test_a_shape_that_keeps_coming_gets_its_own_graph_and_the_same_levels(fundus, monkeypatch):
    network = print_network.PrintNetwork(open_model("print"), Engine(1))
    pictures = [np.ascontiguousarray(lettered(fundus)[200:456, 200:side]) for side in (456, 488, 520)]
    levels = [network(pixels) for pixels in pictures]
    monkeypatch.setattr(print_network, "_PIXELS_TO_REPAY", 300_000)
    monkeypatch.setattr(print_network, "_MAX_GRAPHS", 2)
    for pixels, expected in 2 * list(zip(pictures, levels, strict=True)):
        np.testing.assert_allclose(network(pixels), expected, atol=1)
    assert len(network._graphs) == 2 and pictures[-1].shape in network._graphs


def test_threads_get_their_own_answers(fundus):
    pictures = [lettered(fundus[:, : 400 + 40 * number], degrees=30 * number) for number in range(6)]
    with ThreadPoolExecutor(3) as pool:
        for rgb, covered in zip(pictures, pool.map(cover, pictures), strict=True):
            np.testing.assert_array_equal(covered.rgb, cover(rgb).rgb)


@given(st.integers(0, 2**32), st.integers(20, 200), st.integers(20, 200), st.floats(8, 25), st.floats(0, 0.2))
def test_a_fill_changes_only_its_cover_and_keeps_nothing_of_the_found_cells(seed, height, width, cell_px, share):
    rng = np.random.default_rng(seed)
    rgb = rng.integers(0, 256, (height, width, 3), np.uint8)
    field = Field((height, width), np.float32([[0, 0], [width - 1, 0], [width - 1, height - 1]]))
    cells = rng.random(np.ceil(np.divide((height, width), cell_px)).astype(int)) < share
    found = cells[np.ix_(*((np.arange(side) / cell_px).astype(int) for side in (height, width)))] & field.mask()

    filled, mask = fill_cells(rgb, field, cells, cell_px)
    mask = np.zeros_like(found) if mask is None else mask
    assert (found <= mask).all() and (mask <= field.mask()).all()
    np.testing.assert_array_equal(filled[~mask], rgb[~mask])
    other = np.where(found[..., None], 255 - rgb, rgb)
    np.testing.assert_array_equal(fill_cells(other, field, cells, cell_px).rgb, filled)
