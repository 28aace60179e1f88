"""Calibre on drawn photographs, whose true widths are known."""

import numpy as np
import pytest

from lumenseg.vessels.calibre.equivalents import knudtson
from lumenseg.vessels.calibre.fit import fit_widths
from lumenseg.vessels.calibre.profiles import Stretches
from lumenseg.vessels.tracing.tree import trace_tree

SIDE, APART, TURN = 640, 60, np.exp(0.4j)
MIDDLE = SIDE / 2 * (1 + 1j)
WIDTHS = np.array([3, 4, 6, 8, 11, 15, 20])
ALONG = np.linspace(-200, 200, 1600)
LINES = [MIDDLE + (ALONG + 1j * ((number - 3) * APART + 8 * np.sin(ALONG / 45 + number))) * TURN for number in range(7)]


@pytest.fixture(scope="module")
def stretches(draw):
    """The mask is far too wide, as a model's is on a blurred photograph."""
    return Stretches.of(trace_tree(draw(SIDE, *zip(LINES, 1.2 * WIDTHS + 2, strict=True)), None))


def fitted(stretches, rgb):
    tree = stretches.tree
    vessel = np.rint(((tree.points[stretches.middles] - MIDDLE) / TURN).imag / APART + 3)
    room = stretches.room(np.ones((SIDE, SIDE), bool))
    widths = fit_widths(*stretches.read(rgb), stretches.offsets, room, stretches.mask_widths, vessel % 2 == 1)
    return np.array([widths[vessel == number].mean() for number in range(7)]) / tree.canvas.scale


@pytest.mark.parametrize(
    ("blur", "reflex", "darkening"),
    [(0.5, 0, 0.5), (0.5, 0.4, 0), (1.2, 0.4, 0), (1.2, 0, 0.8), (2.4, 0, 0.5), (2.4, 0.4, 0), (2.4, 0.3, 0.5)],
)
def test_calibre_is_within_three_tenths_of_a_pixel_or_three_percent(photograph, stretches, blur, reflex, darkening):
    depths = 0.35 * (WIDTHS / 12) ** darkening
    rgb = photograph(SIDE, zip(LINES, WIDTHS, depths, reflex * (WIDTHS > 5), strict=True), blur)
    assert fitted(stretches, rgb) == pytest.approx(WIDTHS, abs=0.3, rel=0.03)


def test_close_neighbours_keep_their_own_calibres(draw, photograph):
    pair = [(LINES[3], 7), (LINES[3] + 14j * TURN, 11)]
    stretches = Stretches.of(trace_tree(draw(SIDE, *pair), None))
    rgb = photograph(SIDE, [(*vessel, 0.3, 0) for vessel in pair], blur=1.5)
    room, guesses = stretches.room(np.ones((SIDE, SIDE), bool)), stretches.mask_widths
    widths = fit_widths(*stretches.read(rgb), stretches.offsets, room, guesses, guesses < 0)
    widths /= stretches.tree.canvas.scale
    narrow = guesses < guesses.mean()
    assert [widths[narrow].mean(), widths[~narrow].mean()] == pytest.approx([7, 11], abs=0.3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0, 100, 255, None])
def test_a_photograph_that_shows_no_vessel_raises_nothing(stretches, level):
    noise = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 3), np.uint8)
    assert np.isfinite(fitted(stretches, noise if level is None else np.full_like(noise, level))).all()


def test_knudtson_pairs_the_widest_with_the_narrowest_of_six():
    first = sorted(0.88 * np.hypot(*pair) for pair in ((100, 50), (90, 60), (80, 70)))
    expected = 0.88 * np.hypot(0.88 * np.hypot(first[0], first[2]), first[1])
    assert knudtson([70, 10, 100, 50, 90, 60, 80, 20], "artery") == pytest.approx(expected)
    assert knudtson([10] * 4, "vein") == pytest.approx(0.95**2 * 20)
