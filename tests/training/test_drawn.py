"""What is drawn into a view must leave its label true."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lumenseg.training.colon import with_debris
from lumenseg.training.fundus import with_reflex


@given(st.integers(0, 2**32))
def test_the_reflex_lights_the_middle_of_a_wide_vessel_and_leaves_its_walls_and_thin_vessels_dark(seed):
    label = np.zeros((96, 96), np.uint8)
    label[:, 20:33] = label[:, 70:73] = 255
    rgb = np.where(label[..., None], 80, 160).astype(np.uint8).repeat(3, 2)
    across = with_reflex(rgb, label, np.random.default_rng(seed))[..., 1].mean(0)
    assert across[26] > across[20] + 5
    assert max(across[20], across[32], across[71]) < 95


def test_debris_never_lies_on_a_polyp():
    rgb, label = np.full((128, 128, 3), 140, np.uint8), np.zeros((128, 128), np.uint8)
    label[30:90, 40:100] = 255
    changed = [(with_debris(rgb, label, np.random.default_rng(seed)) != 140).any(2) for seed in range(40)]
    assert np.any(changed) and not np.any(changed, 0)[label > 0].any()
    assert (rgb == 140).all()
