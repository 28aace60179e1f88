import cv2
import numpy as np
import pytest

from lumenseg.store.model import Int8

RECIPE = """
task = "vessels"
size = 64
steps = 60
validations = 3
validation_share = 0.25
[network]
architecture = "lfra-net"
dropout = 0.05
contrast = true
[optimiser]
name = "muon"
learning_rate = 0.01
averaging = 0.05
[loss]
cross_entropy = 1
[augment]
flip = true
[[stages]]
batch = 4
crop = 32
"""


@pytest.fixture(autouse=True)
def no_int8(monkeypatch):
    """Quantising would double these tests' time. The runs in child processes do it, and tests/export tests it."""
    monkeypatch.setattr("lumenseg.training.run.add_int8", lambda *_: Int8("none"))


@pytest.fixture(scope="session")
def drawn_data(tmp_path_factory):
    """Eight pictures of dark lines, with their masks and a recipe that learns them in seconds."""
    root, rng = tmp_path_factory.mktemp("drawn"), np.random.default_rng(0)
    for folder in ("images", "masks"):
        (root / folder).mkdir()
    for index in range(8):
        mask = np.zeros((64, 64), np.uint8)
        for start, end in rng.integers(0, 64, (4, 2, 2)).tolist():
            cv2.line(mask, start, end, 255, 2)
        picture = rng.normal((60, 110, 200), 5, (64, 64, 3)) - mask[..., None] * 0.2
        cv2.imwrite(root / "images" / f"{index}.png", picture.clip(1, 255).astype(np.uint8))
        cv2.imwrite(root / "masks" / f"{index}.png", mask)
    (root / "recipe.toml").write_text(RECIPE)
    return root
