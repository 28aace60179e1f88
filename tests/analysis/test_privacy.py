"""Burned-in print reaches no output, and no measurement."""

import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

import lumenseg
from lumenseg.analysis.picture import segment_covered
from lumenseg.analysis.recording import process_video
from lumenseg.analysis.render import draw_picture, render
from lumenseg.analysis.tasks import make_segmenter
from lumenseg.inference.print_cover import Covered, PrintSearch
from lumenseg.media.pictures.overlay import shrink
from lumenseg.media.pictures.picture import Picture
from tests.lettering import lettered, trace_left
from tests.video.scenes import YellowSegmenter, play, record, screen


@pytest.fixture(scope="module")
def vessels():
    return lumenseg.load("vessels", threads=1)


def outputs(image, segmenter):
    files = render(lumenseg.analyse(image, segmenter), segmenter.model).files
    return {name: np.array(Image.open(io.BytesIO(content))) for name, content in files.items()}


def test_a_photograph_tagged_as_turned_shows_no_name(tmp_path, fundus, vessels):
    rgb, turned = lettered(fundus), Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(rgb).save(tmp_path / "sideways.jpg", exif=turned, quality=95)
    files = outputs(tmp_path / "sideways.jpg", vessels)
    for name in ("overlay.jpg", "thumbnail.jpg", "picture.jpg"):
        assert trace_left(files[name], np.rot90(rgb, -1), np.rot90(fundus, -1)) < 0.1


def test_red_print_adds_no_vessel_to_the_mask_or_the_row(fundus, vessels):
    rgb = lettered(fundus, colour="#b00000", at=(400, 400))
    near = cv2.dilate((rgb != fundus).any(2).view(np.uint8), np.ones((61, 61), np.uint8)) > 0
    clean, covered = lumenseg.analyse(fundus, vessels), lumenseg.analyse(rgb, vessels)
    no_vessel = near & (cv2.dilate(clean.result.mask.view(np.uint8), np.ones((5, 5), np.uint8)) == 0)

    assert vessels(rgb).mask[no_vessel].sum() > 300, "uncovered, the network traces this print"
    assert covered.result.mask[no_vessel].sum() < 30
    np.testing.assert_array_equal(segment_covered(rgb, vessels).mask, covered.result.mask)
    assert covered.row["vessel_density"] == pytest.approx(clean.row["vessel_density"], rel=0.04)


def test_much_print_is_flagged_and_does_not_count_as_retina_without_vessels(fundus, vessels):
    analysis = lumenseg.analyse(lettered(fundus, "SAMPLE NAME\n1961-03-04", 56), vessels)
    seen = analysis.segmented.fov
    assert "print covers" in analysis.row["reason"] and seen.sum() < 0.9 * analysis.segmented.field.mask().sum()
    assert analysis.row["vessel_density"] == pytest.approx(analysis.segmented.mask[seen].mean(), abs=1e-4)


@pytest.mark.parametrize("size", [12, 34])
def test_a_picture_with_no_field_of_view_shows_nothing(vessels, size):
    files = outputs(lettered(np.zeros((480, 500, 3), np.uint8), size=size, colour="red", at=(200, 30)), vessels)
    assert [name for name, pixels in files.items() if pixels.any()] == []


def test_a_view_larger_than_the_overlay_is_searched_at_its_own_size(fundus, vessels):
    clean = cv2.copyMakeBorder(fundus, 0, 0, 1700, 1690, cv2.BORDER_CONSTANT)
    rgb, field = lettered(clean, size=11), np.s_[:, 1700:2406]
    analysis = lumenseg.analyse(clean, vessels)
    missed = replace(analysis, segmented=replace(analysis.segmented, picture=Picture(rgb)))
    assert trace_left(draw_picture(missed, 4096)[field], rgb[field], clean[field]) < 0.1


def test_a_polyp_under_print_is_still_found_while_the_print_is_covered():
    clean = screen((260, 110), radius=30)
    rgb, segmenter = lettered(clean, "DOE, JANE 1947", 14, "black", at=(260, 110)), YellowSegmenter()
    analysis = lumenseg.analyse(rgb, segmenter)
    np.testing.assert_array_equal(analysis.segmented.mask, segmenter(rgb, analysis.segmented.field).mask)
    assert analysis.row["polyps"] == 1 and trace_left(draw_picture(analysis), rgb, clean) < 0.1


@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_no_frame_of_a_video_shows_a_name_even_when_it_is_tagged_as_rotated(tmp_path, degrees):
    clean = [screen((300, 160 + step)) for step in range(8)]
    frames = [lettered(rgb, "DOE, JANE", 14, at=(250, 60)) for rgb in clean]
    path = record(tmp_path / "a.mp4", frames, prepare=lambda _, stream: stream.set_display_rotation(degrees))
    process_video(path, YellowSegmenter(), tmp_path / "out")
    shown = play(tmp_path / "out/overlay.mp4")[1]
    for output, *inputs in zip(shown, frames, clean, strict=True):
        assert trace_left(output, *(np.rot90(rgb, degrees // 90) for rgb in inputs)) < 0.1


@pytest.mark.parametrize("scale", [1, 5])
def test_a_name_that_flashes_fades_in_or_moves_is_covered_in_every_frame(tmp_path, scale):
    clean = cv2.resize(screen(), None, fx=scale, fy=scale)

    def named(x, y):
        return lettered(clean, "DOE, JANE", 14 + 4 * scale, at=(x * scale, y * scale))

    fading = [cv2.addWeighted(named(250, 150), share, clean, 1 - share, 0) for share in (0.3, 0.6)]
    frames = [clean, named(250, 50), clean, clean, *fading, *(named(240 + 10 * i, 40 + 45 * i) for i in range(3))]
    process_video(
        record(tmp_path / "a.mp4", frames, options={"preset": "ultrafast"}), YellowSegmenter(), tmp_path / "out"
    )
    for output, rgb in zip(play(tmp_path / "out/overlay.mp4")[1], frames, strict=True):
        assert rgb is clean or trace_left(output, shrink(rgb, 960), shrink(clean, 960)) < 0.1


@pytest.mark.parametrize("own", [False, True])
def test_only_a_user_s_own_model_sees_through_a_cover_over_most_of_the_field(
    fundus, vessels, monkeypatch, tmp_path, own
):
    def cover_all(self, rgb, field, threads):
        return Covered(np.full_like(rgb, 120), field.mask())

    monkeypatch.setattr(PrintSearch, "cover", cover_all)
    segmenter = make_segmenter(replace(vessels.model, folder=tmp_path), vessels.network) if own else vessels
    analysis = lumenseg.analyse(fundus, segmenter)
    assert (analysis.result.mask.mean() > 0.05) == own and "print" in analysis.row["reason"]
    np.testing.assert_array_equal(segment_covered(fundus, segmenter).mask, analysis.result.mask)
    assert set(np.unique(draw_picture(analysis))) == {0, 120}
