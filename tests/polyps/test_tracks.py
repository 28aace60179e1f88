import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lumenseg.polyps.regions import Region
from lumenseg.polyps.sighting import Sighting
from lumenseg.polyps.tracks import Tracker

RATES = pytest.mark.parametrize("fps", [5, 12.5, 25, 60])


def look(seed):
    """An embedding. Those of different seeds are unlike."""
    vectors = np.random.default_rng(seed).normal(size=(2, 192)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


A, B = look(1), look(2)


def mark(x, embedding=None, y=100, probability=0.8):
    return Region(1600, (x, y, x + 40, y + 40), np.ones((40, 40), bool), 0.99, probability), embedding


def play(tracker, frames, fps=25, unclear=()):
    for index, marks in enumerate(frames):
        seen = [Sighting(index, index / fps, each, index not in unclear, (0, 0, 500, 500), z) for each, z in marks]
        yield tracker.update(index / fps, seen)


def finished(frames, **settings):
    """The tracks that are part of a finding, in order."""
    tracker = Tracker()
    ended = [track for _, over in play(tracker, frames, **settings) for track in over] + tracker.finish()
    return sorted((track for track in ended if track.finding), key=lambda track: track.id)


def numbers(*scenes, fps=25):
    """Each scene is its seconds, then the marks in view."""
    frames = [marks for seconds, *marks in scenes for _ in range(round(seconds * fps))]
    return [track.finding for track in finished(frames, fps=fps)]


def test_a_moving_polyp_is_one_finding_with_its_best_frame():
    (found,) = finished([[]] * 5 + [[mark(30 * step, probability=0.9 - abs(step - 6) / 50)] for step in range(15)])
    assert (found.start_s, found.end_s, found.frames, found.best.frame) == (0.2, 0.76, 15, 11)


def test_two_polyps_keep_their_own_tracks_in_whatever_order_they_come():
    frames = [[mark(5 * step), mark(200 - 5 * step, y=160)][:: (-1) ** step] for step in range(40)]
    places = {(track.id, track.last.region.box[1]) for tracks, _ in play(Tracker(), frames) for track in tracks}
    assert places == {(1, 100), (2, 160)}


@RATES
def test_a_flicker_is_no_finding_and_takes_no_number(fps):
    assert numbers((1,), (max(0.1, 1 / fps), mark(0, A)), (3,), (1, mark(0, B)), fps=fps) == [1]


def test_one_frame_of_a_slow_recording_is_a_finding():
    assert len(finished([[], [mark(0)], []], fps=1)) == 1


@RATES
def test_a_polyp_is_known_again_anywhere_and_much_later(fps):
    scenes = (1, mark(0, A)), (3,), (1, mark(0, B)), (30,), (1, mark(400, A))
    assert numbers(*scenes, fps=fps) == [1, 2, 1]


@RATES
@pytest.mark.parametrize("gap_s", [0, 0.6, 1.4, 3.8])
def test_another_polyp_at_the_same_place_is_another_finding(fps, gap_s):
    assert numbers((1, mark(0, A)), (gap_s,), (1, mark(0, B)), fps=fps) == [1, 2]


@pytest.mark.parametrize(("likeness", "findings"), [(0.44, [1, 2]), (0.52, [1, 1])])
@pytest.mark.parametrize("gap_s", [1.2, 30])
def test_the_likeness_that_joins_does_not_depend_on_the_gap(likeness, findings, gap_s):
    across = B - (A * B).sum(axis=1, keepdims=True) * A
    alike = likeness * A + (1 - likeness**2) ** 0.5 * across / np.linalg.norm(across, axis=1, keepdims=True)
    assert numbers((1, mark(0, A)), (gap_s,), (2, mark(0, alike))) == findings


def test_the_same_surroundings_do_not_make_the_same_polyp():
    assert numbers((1, mark(0, A)), (1.5,), (1, mark(0, np.stack([B[0], A[1]])))) == [1, 2]


def test_twins_in_view_together_are_two_findings():
    assert numbers((1, mark(0, A)), (2, mark(0, A), mark(300, A))) == [1, 2]


@RATES
def test_without_embeddings_only_place_and_time_join(fps):
    assert numbers((1, mark(0)), (1.4,), (1, mark(0)), (3.8,), (1, mark(0)), (1, mark(400)), fps=fps) == [1, 1, 2, 3]


def test_a_clear_frame_is_better_than_a_surer_blurred_one():
    (found,) = finished([[mark(0, probability=0.99)]] * 5 + [[mark(0, probability=0.6)]], unclear=range(5))
    assert found.best.frame == 5


def test_memory_stops_growing_with_new_polyps():
    frames = ([mark(0, look(index // 2))] for index in range(600))
    tracemalloc.start()
    used = [tracemalloc.get_traced_memory()[0] for _ in play(Tracker(), frames, fps=0.8)]
    tracemalloc.stop()
    assert used[-1] - used[300] < 0.3 * (used[300] - used[0])


MARKS = st.lists(st.tuples(st.integers(0, 450), st.integers(0, 2)), max_size=3)


@given(st.lists(st.tuples(st.integers(1, 8), MARKS), max_size=15), st.booleans(), st.sampled_from([1, 5, 25]))
def test_numbers_have_no_gap_never_change_and_never_repeat_in_a_frame(scenes, embedded, fps):
    frames = [[mark(x, look(z) if embedded else None) for x, z in marks] for n, marks in scenes for _ in range(n)]
    tracker = Tracker()
    updates = list(play(tracker, frames, fps))
    ended = [track for _, over in updates for track in over] + tracker.finish()
    final = {track.id: track.finding for track in ended}
    assert sorted(track.id for track in ended) == list(range(1, len(ended) + 1))
    assert sum(track.frames for track in ended) == sum(map(len, frames))
    assert all(track.confirmed == bool(track.finding) for track in ended)
    found = set(final.values()) - {None}
    assert found == set(range(1, len(found) + 1))
    for tracks, _ in updates:
        assert all(track.finding in (None, final[track.id]) for track in tracks)
        assert all(count == 1 for number, count in Counter(final[track.id] for track in tracks).items() if number)
