import numpy as np
import pytest

from lumenseg.framing.crop import Crop
from lumenseg.framing.field import Field
from lumenseg.inference.operating_point import OperatingPoint
from lumenseg.inference.result import Result
from lumenseg.polyps.memory import FrameMemory
from lumenseg.store.outputs import Outputs

CROP = Crop(Field.whole((256, 256)), 256, stretch=True)


def tissue(seed=0):
    return np.random.default_rng(seed).normal(size=(96, 16, 16)).astype(np.float32)


def frame(logit, features, left=96):
    """A result with one square region at this logit."""
    logits = np.full((1, 256, 256), -5, np.float32)
    logits[0, 96:160, left : left + 64] = logit
    return Result(CROP, logits, Outputs(("polyp",)), OperatingPoint(0.3, 0.98), features=features)


def marked(frames, fps=25):
    memory = FrameMemory()
    return [bool(memory.steadied(each, index / fps).mask.any()) for index, each in enumerate(frames)]


def test_a_flicker_on_known_tissue_is_not_marked_but_a_polyp_that_stays_is():
    assert marked([frame(logit, tissue()) for logit in (-5, 6, -5)]) == [False] * 3
    assert marked([frame(logit, tissue()) for logit in (-5, 6, 6, 6, 6, 6)])[-2:] == [True, True]


def test_a_polyp_stays_marked_through_a_poor_frame_and_is_followed_as_it_moves():
    moved = np.roll(tissue(), 3, axis=2)
    memory = FrameMemory()
    memory.steadied(frame(8, tissue()), 0)
    poor = frame(1, moved, left=96 + 48)
    mask = memory.steadied(poor, 0.04).mask
    assert not poor.mask.any()
    assert mask[128, 176]
    assert not mask[128, 110]


def test_nothing_passes_across_a_cut_or_a_long_gap():
    assert marked([frame(8, tissue(0)), frame(1, tissue(1))]) == [True, False]
    assert marked([frame(-5, tissue(0)), frame(6, tissue(1))]) == [False, True]
    assert marked([frame(-5, tissue()), frame(6, tissue())], fps=2) == [False, True]


@pytest.mark.parametrize("seed", range(5))
def test_a_frozen_picture_gives_what_a_still_does(seed):
    logits = np.random.default_rng(seed).normal(0, 6, (1, 256, 256)).astype(np.float32)
    still, memory = Result(CROP, logits, Outputs(("polyp",)), OperatingPoint(), features=tissue(seed)), FrameMemory()
    for index in range(3):
        assert (memory.steadied(still, index / 25).probability == still.probability).all()


def test_the_memory_lasts_as_long_at_any_frame_rate():
    def logit_after(seconds, fps):
        memory = FrameMemory()
        results = [
            memory.steadied(frame(-5 if index else 8, tissue()), index / fps)
            for index in range(round(seconds * fps) + 1)
        ]
        return results[-1].logits("polyp")[128, 128]

    assert logit_after(0.2, 60) == pytest.approx(logit_after(0.2, 5), abs=0.01)
    assert -5 < logit_after(0.2, 25) < -3


def test_a_model_without_features_has_no_memory():
    assert marked([frame(-5, None), frame(6, None)]) == [False, True]
