from dataclasses import replace

import cv2
import numpy as np
import pytest

import lumenseg
from lumenseg.media.video.reader import VideoReader
from lumenseg.polyps.embedding import fit_for, pool
from lumenseg.polyps.quality import reconsider
from lumenseg.polyps.tracks import Tracker
from lumenseg.store.model import WEIGHTS, open_model
from lumenseg.task.quality import Quality


@pytest.fixture(scope="module")
def segmenter():
    return lumenseg.load("polyps", threads=1)


def frames_of(shared_data, number):
    return [frame.rgb for frame in VideoReader(shared_data / f"polyp/video/seq{number}.mp4")]


def test_the_fit_is_for_the_shipped_weights_and_no_others():
    """If this fails after new weights, run benchmarks/fit_embedding.py."""
    model = open_model("polyps")
    assert fit_for(model) is not None
    assert fit_for(replace(model, files={WEIGHTS: "0" * 64})) is None


def test_the_runtime_gives_the_features_that_were_fitted(segmenter, fundus):
    """Any other tensor of the same shape lies many deviations from the fit's mean."""
    fit, features = fit_for(segmenter.model), segmenter(fundus).features
    assert np.std((pool(features, np.ones(features.shape[1:]))[1] - fit.mean[1]) @ fit.whitening[1]) < 3
    assert fit.colon_score(features) < 0


def test_a_marked_optic_disc_or_page_is_still_of_the_wrong_kind(segmenter, fundus):
    page = np.full((600, 500, 3), 245, np.uint8)
    for top in range(40, 600, 30):
        cv2.putText(page, "Name: DOE, JANE   Born: 1961-02-03", (20, top), 0, 0.7, (20, 20, 20), 2)
    for picture in (fundus, page):
        analysis = lumenseg.analyse(picture, segmenter, min_confidence=0)
        assert analysis.quality.wrong_kind and analysis.row["polyps"] is None
        (result,) = lumenseg.track([picture], segmenter, min_confidence=0)
        assert (result.polyps, result.visible.found) == (None, False)


def test_no_verdict_on_the_kind_discards_a_real_polyp(segmenter, shared_data):
    result = segmenter(frames_of(shared_data, 2)[38])
    assert not reconsider(Quality(["any reason"], wrong_kind=True), result, segmenter.model).wrong_kind


def test_real_polyps_are_told_apart_and_known_again(segmenter, shared_data):
    first, second = (frames_of(shared_data, number) for number in (2, 9))
    frames, tracker = first[:30:3] + second[:30:3] + [first[0] * 0] * 30 + first[30::3], Tracker()
    ended = [each for result in lumenseg.track(frames, segmenter, fps=25 / 3, tracker=tracker) for each in result.ended]
    assert [each.finding for each in ended + tracker.finish() if each.finding] == [1, 2, 1]
