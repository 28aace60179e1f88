import shutil

import av
import cv2
import pytest

from lumenseg.media.video.writer import VideoWriter

from .scenes import difference, passing_polyp, play, screen


def test_times_and_colours_survive(tmp_path):
    times, frames = [0, 0.04, 0.05, 1.5, 1.54], passing_polyp(5, range(5))
    with VideoWriter(tmp_path / "a:b.mp4") as writer:
        for rgb, time_s in zip(frames, times, strict=True):
            writer.write(rgb, time_s)
    played_times, played = play(tmp_path / "a:b.mp4")
    assert played_times == pytest.approx(times)
    assert max(map(difference, played, frames, strict=True)) < 5


def test_odd_and_changing_sizes_are_fitted_without_stretching(tmp_path):
    with VideoWriter(tmp_path / "a.mp4") as writer:
        writer.write(screen()[:215, :383], 0)
        writer.write(cv2.resize(screen()[50:150, 200:300], (400, 400)), 0.04)
    _, (first, second) = play(tmp_path / "a.mp4")
    assert first.shape == second.shape == (216, 384, 3)
    assert (second[..., 0] > 30).any(axis=0).sum() == pytest.approx(216, abs=2)


def test_a_file_that_was_never_closed_plays(tmp_path):
    with VideoWriter(tmp_path / "a.mp4") as writer:
        for index in range(120):
            writer.write(screen(), index / 25)
        shutil.copy(tmp_path / "a.mp4", tmp_path / "killed.mp4")
    assert len(play(tmp_path / "killed.mp4")[0]) == 100
    with av.open(str(tmp_path / "a.mp4")) as container:
        assert container.streams.video[0].frames == 120


def test_chromium_plays_and_seeks_it(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with VideoWriter(tmp_path / "a.mp4") as writer:
        for index, rgb in enumerate(passing_polyp(75)):
            writer.write(rgb, index / 25)
    (tmp_path / "page.html").write_text('<video src="a.mp4" muted></video>')
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.goto((tmp_path / "page.html").as_uri())
        state = page.locator("video").evaluate(
            """async video => {
                await video.play();
                video.currentTime = 2.8;
                await new Promise((resolve, reject) => { video.onended = resolve; video.onerror = reject; });
                return [video.duration, video.videoWidth, video.played.start(video.played.length - 1)];
            }"""
        )
    assert state == pytest.approx([3, 384, 2.8], abs=0.01)
