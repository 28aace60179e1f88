import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from lumenseg.cli.app import main
from lumenseg.cli.train import train
from lumenseg.datasets.clips import frames_as_samples, named_clips
from lumenseg.datasets.sample import load_sample
from lumenseg.errors import UsageError
from lumenseg.media.video.reader import VideoReader
from lumenseg.store.model import open_model

from ..video.scenes import record, screen, yellow

RECIPE = """
task = "polyps"
size = 32
steps = 2
validations = 1
validation_share = 0.3
validate_on_unseen = true
network = { architecture = "lfra-net" }
[[stages]]
batch = 2
"""


def clip(folder, name, row, frames=3, masks=None):
    pictures = [screen((160 + 4 * index, row)) for index in range(frames)]
    (folder / f"{name}_masks").mkdir(parents=True)
    for index in range(masks or frames):
        Image.fromarray(yellow(pictures[index % frames])).save(folder / f"{name}_masks/{index}.png")
    return record(folder / f"{name}.mp4", pictures)


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["lumenseg", *map(str, arguments)])
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code


def test_each_frame_is_paired_with_its_mask_and_a_copy_is_left_out(tmp_path):
    videos = [clip(tmp_path / "a", "exam", 80), clip(tmp_path / "b", "exam", 120), clip(tmp_path / "c", "copy", 80)]
    (tmp_path / "frames").mkdir()
    samples = frames_as_samples(named_clips([*videos, tmp_path / "a"]), tmp_path / "frames")
    assert [sample.group for sample in samples] == ["1 exam"] * 3 + ["2 exam"] * 3
    for sample, frame in zip(samples, VideoReader(videos[0]), strict=False):
        rgb, label, _ = load_sample(sample)
        assert (rgb == frame.rgb).all()
        assert np.mean(yellow(rgb) != label) < 0.002


@pytest.mark.parametrize(("masks", "cause"), [(2, "more frames than"), (4, "3 frames but 4")])
def test_masks_that_do_not_fit_are_refused(tmp_path, masks, cause):
    with pytest.raises(UsageError, match=cause):
        frames_as_samples(named_clips([clip(tmp_path / "a", "exam", 80, masks=masks)]), tmp_path)


def test_a_mask_of_another_size_is_told_by_the_names_that_the_user_knows(tmp_path):
    video = clip(tmp_path / "a", "exam", 80)
    Image.new("L", (20, 30)).save(tmp_path / "a/exam_masks/1.png")
    with pytest.raises(UsageError, match=r"1\.png is 20 × 30, but its frame of exam\.mp4"):
        frames_as_samples(named_clips([video]), tmp_path)


@pytest.mark.parametrize("recipe", ["vessels", None])
def test_a_run_for_vessels_refuses_clips(tmp_path, drawn_data, recipe):
    data = shutil.copytree(drawn_data, tmp_path / "DRIVE")  # a name that tells the task
    with pytest.raises(UsageError, match="this run is for vessels"):
        train(data, tmp_path / "run", recipe=recipe, clips=[clip(tmp_path, "exam", 80)], minutes=0.01)


def test_a_path_without_a_clip_is_refused(tmp_path):
    for path, cause in [(tmp_path, "no labelled clip"), (tmp_path / "absent.mp4", "does not exist")]:
        with pytest.raises(UsageError, match=cause):
            named_clips([path])


def test_clips_train_a_model_whose_next_run_validates_on_new_clips_alone(tmp_path, monkeypatch, capsys):
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE)
    for name, row in (("a", 60), ("b", 80)):
        clip(tmp_path / "old", name, row)
        clip(tmp_path / "new", name, row + 50, frames=20)
    run(monkeypatch, "train", tmp_path / "old", "-o", tmp_path / "first", "--recipe", recipe)
    assert "training on 3 pictures, validating on 3" in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "first").rglob("*.png")] == ["curve.png"]

    run(monkeypatch, "evaluate", tmp_path / "old", "--model", tmp_path / "first", "--json")
    scores = json.loads(capsys.readouterr().out)
    assert scores["frames_trained_on"] == 6
    assert "no test" in scores["note"]

    more = ("--clips", tmp_path / "new", "--from", tmp_path / "first")
    run(monkeypatch, "train", tmp_path / "old", "-o", tmp_path / "second", "--recipe", recipe, *more)
    said = capsys.readouterr().err
    assert "knows 6 pictures already" in said
    assert "training on 26 pictures, validating on 20" in said
    assert len(open_model(tmp_path / "second").trained_on) == 46
