"""What releases wrote. Never write it again.

`format-1`, from 0.1.0: a model, and the same run stopped halfway.
`format-2`, from 0.2.0: half a fine-tuning of that model.
`release-0.3.0`: the run of `format-1` as that release began it, stopped halfway.
`release-0.4.0`: an untrained model of format 2 with a branch, and its logits for seeded noise.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import lumenseg
from lumenseg.analysis.tasks import make_segmenter
from lumenseg.datasets.discover import find_samples
from lumenseg.errors import UsageError
from lumenseg.networks.eager import EagerNetwork
from lumenseg.store.model import open_model
from lumenseg.training.plan import choose_recipe
from lumenseg.training.recipe import load_recipe
from lumenseg.training.run import train

RELEASED = Path(__file__).with_name("format-1")


def test_a_released_model_gives_the_same_answer_compiled_and_in_pytorch():
    compiled = lumenseg.load(RELEASED / "model", precision="f32")
    for segmenter in (compiled, make_segmenter(compiled.model, EagerNetwork(compiled.model))):
        probability = segmenter(RELEASED / "data/images/0.png").probability
        np.testing.assert_allclose(probability, np.load(RELEASED / "probability.npy"), atol=0.02)


def test_a_model_with_a_branch_from_release_0_4_0_gives_the_same_logits():
    folder, pixels = RELEASED.with_name("release-0.4.0"), np.random.default_rng(0).integers(0, 256, (32, 32, 3), "u1")
    compiled = lumenseg.load(folder, precision="f32")
    for network in (compiled.network, EagerNetwork(compiled.model)):
        np.testing.assert_allclose(network(pixels), np.load(folder / "logits.npy"), atol=0.005)


def test_a_released_run_resumes_although_the_recipe_that_it_extends_has_changed(tmp_path, capsys):
    run = shutil.copytree(RELEASED / "unfinished", tmp_path / "run")
    samples, recipe = find_samples(RELEASED / "data"), load_recipe(RELEASED / "recipe.toml")
    with pytest.raises(UsageError, match="different settings"):
        train(samples, recipe.changed({"seed": 1}), run, cpu=True)
    model = train(samples, recipe, run, cpu=True)
    assert "resuming from step 40" in capsys.readouterr().err
    assert model.network == lumenseg.load(RELEASED / "model").model.network != recipe.network
    assert model.provenance["validation"][-1]["score"] > 0.7


def test_a_run_that_release_0_3_0_began_resumes(tmp_path, capsys):
    run = shutil.copytree(RELEASED.with_name("release-0.3.0"), tmp_path / "run")
    model = train(find_samples(RELEASED / "data"), load_recipe(RELEASED / "recipe.toml"), run, cpu=True)
    assert "resuming from step 40" in capsys.readouterr().err
    assert [entry["step"] for entry in model.provenance["validation"]] == [0, 40, 80]
    assert model.provenance["validation"][-1]["score"] > 0.7


@pytest.mark.parametrize("start", [RELEASED / "model", "vessels"])
def test_a_released_fine_tuning_resumes_even_if_a_shipped_starting_model_has_new_weights(start, tmp_path, capsys):
    run = shutil.copytree(RELEASED.with_name("format-2"), tmp_path / "run")
    samples, start = find_samples(RELEASED / "data"), open_model(start)
    recipe = choose_recipe(samples, str(RELEASED / "recipe.toml"), start)
    for other in (None, open_model(shutil.copytree(open_model("vessels").folder, tmp_path / "mine"))):
        with pytest.raises(UsageError, match="different starting weights"):
            train(samples, recipe, run, start=other, cpu=True)
    model = train(samples, recipe, run, start=start, cpu=True)
    assert "resuming from step 40" in capsys.readouterr().err
    assert model.provenance["started_from"] == open_model(RELEASED / "model").digest
    assert model.provenance["validation"][-1]["score"] > 0.7
