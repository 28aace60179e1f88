import itertools
import threading

import cv2
import numpy as np
import pytest

from lumenseg.analysis.stream import track
from lumenseg.errors import InputError, UsageError
from lumenseg.store.model import open_model

from .scenes import HEIGHT, LEFT, RIGHT, WIDTH, YellowSegmenter, passing_polyp, record, screen


def test_frames_go_in_and_tracked_results_come_out():
    results = list(track(passing_polyp(), YellowSegmenter(), fps=50))
    assert [result.polyps for result in results] == [0] * 10 + [1] * 12 + [0] * 8
    assert [result.time_s for result in results] == [index / 50 for index in range(30)]
    assert {each.id for result in results for each in result.tracks} == {1}
    first = results[10]
    assert first.mask.shape == (HEIGHT, WIDTH) and first.mask[100, 200]
    assert first.regions[0].box == pytest.approx((182, 82, 219, 119), abs=2)
    assert first.field.box == pytest.approx(RIGHT, abs=3)
    assert not first.tracks[0].confirmed and results[21].tracks[0].confirmed


@pytest.mark.parametrize("margin", [0, 4000])
def test_a_large_frame_s_mask_and_field_have_its_own_size(margin):
    """With the margin, the field is too small in the reduced copy."""
    rgb = cv2.resize(screen((250, 100)), (1920, 1080))
    rgb = cv2.copyMakeBorder(rgb, 0, 0, 0, margin, cv2.BORDER_CONSTANT)
    (result,) = track([rgb], YellowSegmenter())
    direct = YellowSegmenter()(rgb, result.field).mask
    assert result.rgb is rgb and result.field.box == pytest.approx(np.multiply(RIGHT, 5), abs=len(rgb[0]) / 128)
    assert (result.mask ^ direct).sum() <= (0 if margin else 0.03 * direct.sum()) and result.mask[500, 1250]


def test_a_polyp_keeps_its_track_when_the_layout_changes():
    frames = [screen((258, 108))] * 8 + [screen((88, 108), box=LEFT, radius=12)] * 8
    assert [[each.id for each in result.tracks] for result in track(frames, YellowSegmenter())] == [[1]] * 16


def test_each_result_comes_before_the_next_frame_is_asked_for():
    counter = itertools.count()
    results = track((screen() for _ in counter), YellowSegmenter())
    assert [next(results).index for _ in range(3)] == [0, 1, 2]
    assert next(counter) == 3


def test_frames_may_bring_their_own_times():
    frames = [(0.5, screen((200, 100))), (0.7, screen((204, 100))), (2.0, screen())]
    *_, last = track(frames, YellowSegmenter())
    assert [(each.start_s, each.end_s, each.confirmed) for each in last.ended] == [(0.5, 0.7, True)]


def test_leaving_a_file_early_stops_its_thread(tmp_path):
    before = set(threading.enumerate())
    for result in track(record(tmp_path / "a.mp4", passing_polyp()), YellowSegmenter()):
        if result.polyps:
            break
    assert result.index == 10
    assert set(threading.enumerate()) <= before


def test_no_polyp_is_never_could_not_see(fundus):
    frames = {
        "ok": screen(),
        "no_field": screen(gain=0) * (np.arange(HEIGHT) < 100).astype(np.uint8)[:, None, None],
        "dark": screen(gain=0.25),
        "overexposed": screen(gain=4),
        "blurred": cv2.GaussianBlur(screen(), (0, 0), 4),
        "wrong_kind": fundus,
    }
    blind = YellowSegmenter(marks=False)
    assert [(result.status, result.polyps) for result in track(frames.values(), blind)] == [
        (status, 0 if status == "ok" else None) for status in frames
    ]


@pytest.mark.parametrize("grain", [0, 2, 8])
@pytest.mark.parametrize("colour", [(200, 30, 20), (235, 95, 50)])
def test_a_red_out_is_an_unclear_frame(colour, grain, tmp_path):
    glow = np.random.default_rng(0).normal(colour, grain, (HEIGHT, WIDTH, 3)).clip(0, 255).astype(np.uint8)
    round_field = glow * cv2.circle(np.zeros_like(glow), (190, 108), 104, (1, 1, 1), cv2.FILLED)
    for frames in ([glow, round_field], record(tmp_path / "a.mp4", [glow, round_field], options={"crf": "23"})):
        assert [result.status for result in track(frames, YellowSegmenter())] == ["blurred"] * 2


def test_a_polyp_in_an_unclear_frame_is_still_reported():
    (result,) = track([cv2.GaussianBlur(screen((250, 100)), (0, 0), 6)], YellowSegmenter())
    assert (result.status, result.polyps) == ("blurred", 1)


@pytest.mark.parametrize(
    "frame", [screen()[..., 0], screen() / 255, screen()[:0], None, (float("nan"), screen()), (screen(), 1)]
)
def test_a_wrong_frame_is_named(frame):
    with pytest.raises(InputError, match="frame 1"):
        list(track([screen(), frame], YellowSegmenter()))


def test_wrong_settings_are_refused_at_once():
    with pytest.raises(UsageError, match="fps"):
        track([], YellowSegmenter(), fps=0)
    with pytest.raises(UsageError, match=r"lumenseg.load\('polyps'\)"):
        track([], "polyps")
    segmenter = YellowSegmenter()
    segmenter.model = open_model("vessels")
    with pytest.raises(UsageError, match="polyp model"):
        track([], segmenter)
