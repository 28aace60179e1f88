import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lumenseg.errors import UsageError
from lumenseg.networks.build import build_network
from lumenseg.store.model import SHIPPED, open_model
from lumenseg.training.augment import random_look
from lumenseg.training.losses import segmentation_loss
from lumenseg.training.optimisers import learning_rate
from lumenseg.training.plan import choose_recipe
from lumenseg.training.recipe import Augment, Loss, load_recipe, parse_recipe, recipe_names
from lumenseg.training.views import random_view

LOOKS = ("contrast", "colour", "degrade", "smear", "lighting", "lesions", "reflex", "debris", "panels")


@pytest.mark.parametrize("name", recipe_names())
def test_every_shipped_recipe_builds_its_network(name):
    recipe = load_recipe(name)
    logits = build_network(recipe.network_settings).eval()(torch.rand(1, 3, 32, 32))
    assert logits.shape == (1, len(recipe.model_outputs.channels), 32, 32)


def test_a_recipe_extends_another_and_may_come_from_windows(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b'\xef\xbb\xbfextends = "vessels"\r\n[network]\r\nwidths = [8, 8, 8]\r\n')
    assert load_recipe(path).network == load_recipe("vessels").network | {"widths": [8, 8, 8]}


def test_a_table_inside_a_table_is_merged_key_by_key(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "polyps-gpu"\n[teacher.optimiser]\nlearning_rate = 0.5')
    mine, parent = (load_recipe(name).teacher.optimiser for name in (tmp_path / "mine.toml", "polyps-gpu"))
    assert mine == parent.model_copy(update={"learning_rate": 0.5})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('extends = "vessels"\n[optimiser]\nlr = 1', "optimiser.lr"),
        ('extends = "polyps-gpu"\n[teacher.optimiser]\nlr = 1', "teacher.optimiser.lr is no key; there are name"),
        ('extends = "polyps-gpu"\n[teacher]\nloss = 1', "teacher.loss is no key; there are network"),
        ('extends = "vessels"\n[[stages]]\nsize = 64', "stages.0.size is no key; there are until"),
        ('extends = "polyps"\n[optimiser]\nfrozen = "encoder"', r'frozen must be written as \["name"'),
        ('extends = "vessels"\nsteps = 0', "steps"),
        ('extends = "vessels"\n[[stages]]\nuntil = 0.5', "last must be 1"),
        ('extends = "mine.toml"', "circle"),
        ('extends = "vessels"\n[augment]\nzoom = [2, 1]', r"toml: augment.zoom is \[least, most"),
        ('extends = "vessels"\n[augment]\ncolor = 1', "augment.color is no key; there are flip, .*colour"),
        ('extends = "vessels"\nthreshold = 50', 'toml: threshold must be a number between 0 and 1, or "validation"$'),
        ('extends = "vessels"\n[stages]\nbatch = 2', r"as \[\[stages"),
        ('extends = "vessels"\n[[stages]]\ncrop = 9999', "stages.0.crop: [^;]*$"),
        ('extends = "vessels"\nstages = []', "stages: .*at least 1"),
        ('extends = "vesels"', "vesels to extend"),
        ("steps = 5", "or a first line such as extends"),
        ("steps = 1,5", "line 1"),
        ("a = " + "[" * 5000, "not TOML"),
    ],
)
def test_a_faulty_recipe_names_its_cause(text, cause, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_recipe(tmp_path / "mine.toml")


@pytest.mark.parametrize("name", [*SHIPPED, "anatomy"])
def test_a_shipped_model_was_made_by_its_recipe_and_can_be_fine_tuned(name):
    def recorded(key):
        return parse_recipe(model.provenance[key] | {"all_pictures": False}, name)

    model = open_model(name)
    made_by = load_recipe({"polyps": "polyps-gpu", "vessels": "artery-vein-longer"}.get(name, name))
    if made_by.has_branch:
        assert recorded("base_recipe") == load_recipe(name)
        made_by = made_by.changed({"network": {"base": load_recipe(name).network}, "threshold": model.threshold})
    assert recorded("recipe").network_settings == made_by.network_settings
    assert recorded("recipe").model_dump(exclude={"network"}) == made_by.model_dump(exclude={"network"})
    recipe = choose_recipe([], None, model)
    assert (recipe.network, recipe.size, recipe.steps, recipe.all_pictures) == (model.network, model.size, 1500, False)
    assert recipe.teacher is None and max(stage.batch for stage in recipe.stages) <= 16


def test_missing_a_thin_line_costs_more_than_missing_as_much_of_a_thick_one():
    labels = torch.zeros(1, 1, 40, 40)
    labels[..., 5] = labels[..., 20:28] = 1

    def cost(column, thin):
        logits = 18 * labels - 9
        logits[..., column] = -9
        return float(segmentation_loss(logits, labels, Loss(dice=0, cross_entropy=1, thin=thin)))

    assert cost(5, 0) == pytest.approx(cost(20, 0))
    assert cost(5, 4) == pytest.approx(5 * cost(20, 4), rel=0.01)


def test_the_losses_follow_the_papers_equations():
    logits, labels = torch.zeros(1, 1, 100, 100), torch.zeros(1, 1, 100, 100)
    labels[..., :20] = 1
    assert segmentation_loss(logits, labels, Loss(squared=True)) == pytest.approx(1 - 2000 / 4500, abs=1e-3)
    assert segmentation_loss(logits, labels, Loss(cross_entropy=1)) == pytest.approx(np.log(2) + 5 / 7, abs=1e-3)


def test_a_small_false_mark_costs_much_only_with_the_false_alarm_term():
    logits, labels = torch.full((1, 1, 100, 100), -9.0), torch.zeros(1, 1, 100, 100)
    logits[..., :5, :5] = 3
    assert segmentation_loss(logits, labels, Loss(per_picture=True, cross_entropy=1)) < 0.02
    assert segmentation_loss(logits, labels, Loss(per_picture=True, cross_entropy=1, false_alarm=1)) > 3


def test_the_published_schedule():
    assert learning_rate(load_recipe("lightcf-net-paper").optimiser, 0.5) == pytest.approx(0.001 * 0.5**0.9)


@given(st.integers(0, 2**32), st.floats(0.2, 1), st.sampled_from([32, 96]))
def test_a_view_moves_picture_and_label_together(seed, share, side):
    pixels = np.repeat(np.random.default_rng(0).integers(0, 256, (128, 128, 1), np.uint8), 4, 2)
    augment, rng = load_recipe("polyps").augment, np.random.default_rng(seed)
    view = random_view(pixels[..., :3], pixels[..., 2:], rng, augment, share, side)
    np.testing.assert_allclose(view.rgb[..., :2], view.planes, atol=1)


def test_a_view_without_augmentation_is_the_picture():
    pixels = np.random.default_rng(0).integers(1, 256, (64, 64, 4), np.uint8)
    rgb, label, _ = random_view(pixels[..., :3], pixels[..., 3:], rng := np.random.default_rng(0), Augment(), 1, 64)
    np.testing.assert_array_equal(np.dstack([random_look(rgb, label, rng, Augment()), label]), pixels)


@given(st.integers(0, 2**32))
def test_the_surround_stays_black(seed):
    rgb = np.full((64, 64, 3), 120, np.uint8)
    rgb[:, :20] = 0
    everything = Augment(grey=0.5, **dict.fromkeys(LOOKS, 1))
    assert not random_look(rgb, np.zeros((64, 64), np.uint8), np.random.default_rng(seed), everything)[:, :20].any()
