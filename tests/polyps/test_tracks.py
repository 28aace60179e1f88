import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lumenseg.polyps.regions import Region
from lumenseg.polyps.tracks import Tracker


def region(x, y=100, confidence=0.8, side=40):
    return Region(side**2, (x, y, x + side, y + side), confidence, np.ones((side, side), bool))


def run(frames, fps=25, unclear=()):
    tracker = Tracker()
    return [
        tracker.update(index, index / fps, regions, (0, 0, 500, 500), clear=index not in unclear)[0]
        for index, regions in enumerate(frames)
    ]


def findings(frames, **settings):
    return list({track.id: track for tracks in run(frames, **settings) for track in tracks if track.confirmed}.values())


def test_a_moving_polyp_is_one_finding_with_its_best_frame():
    (found,) = findings([[]] * 5 + [[region(30 * step, confidence=0.9 - abs(step - 6) / 50)] for step in range(15)])
    assert (found.start_s, found.end_s, found.frames, found.best.frame) == (0.2, 0.76, 15, 11)


def test_two_polyps_keep_their_own_tracks_in_whatever_order_they_come():
    frames = [[region(5 * step, 100), region(200 - 5 * step, 160)][:: (-1) ** step] for step in range(40)]
    places = {(track.id, track.last.region.box[1]) for tracks in run(frames) for track in tracks}
    assert places == {(1, 100), (2, 160)}


def test_a_flicker_is_no_finding_at_any_frame_rate():
    assert not findings([[], [region(0)], [region(0)], []])
    assert not findings([[]] + [[region(0)]] * 5, fps=60)


def test_one_frame_of_a_slow_recording_is_a_finding():
    assert len(findings([[], [region(0)], []], fps=1)) == 1


def test_a_short_gap_is_bridged_and_a_long_one_is_not():
    seen = [[region(0)]] * 10
    assert len(findings(seen + [[]] * 20 + seen)) == 1
    assert len(findings(seen + [[]] * 30 + seen)) == 2


def test_a_polyp_outlasts_a_blur_but_not_for_ever():
    seen = [[region(0)]] * 10
    assert len(findings(seen + [[]] * 75 + seen, unclear=range(10, 85))) == 1
    assert len(findings(seen + [[]] * 150 + seen, unclear=range(10, 160))) == 2


def test_a_polyp_far_away_is_another_finding():
    assert len(findings([[region(0)]] * 10 + [[region(400)]] * 10)) == 2


def test_a_clear_frame_is_better_than_a_surer_blurred_one():
    (found,) = findings([[region(0, confidence=0.99)]] * 5 + [[region(0, confidence=0.6)]], unclear=range(5))
    assert found.best.frame == 5


@given(st.lists(st.tuples(st.floats(0.01, 3), st.lists(st.integers(0, 450), max_size=4)), max_size=30))
def test_every_region_joins_one_track_and_every_track_ends_once(frames):
    tracker, time_s, ended = Tracker(), 0.0, []
    for index, (step_s, places) in enumerate([*frames, (60, [])]):
        time_s += step_s
        regions = [region(x) for x in places]
        tracks, over = tracker.update(index, time_s, regions, (0, 0, 500, 500))
        assert [track.last.region for track in tracks] == regions
        assert len({track.id for track in tracks}) == len(regions)
        ended += over
    assert sorted(track.id for track in ended) == list(range(1, len(ended) + 1))
    assert sum(track.frames for track in ended) == sum(len(places) for _, places in frames)
