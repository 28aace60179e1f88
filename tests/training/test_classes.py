"""Models with several classes, points and attributes."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file
from typer.testing import CliRunner

import lumenseg
from lumenseg.cli.app import app
from lumenseg.datasets.discover import find_samples
from lumenseg.datasets.sample import Sample
from lumenseg.errors import UsageError
from lumenseg.framing.crop import Crop
from lumenseg.framing.field import find_field
from lumenseg.inference.levels import to_levels
from lumenseg.inference.operating_point import OperatingPoint
from lumenseg.media.pictures.classes import parse_classes
from lumenseg.networks.build import build_network, load_network
from lumenseg.polyps.task import POLYPS
from lumenseg.store.model import WEIGHTS, open_model
from lumenseg.store.outputs import Outputs
from lumenseg.training.batches import UNKNOWN, Batches
from lumenseg.training.losses import point_loss, segmentation_loss
from lumenseg.training.pictures import CroppedPictures
from lumenseg.training.plan import choose_recipe
from lumenseg.training.recipe import Loss, Stage, load_recipe
from lumenseg.training.run import train
from lumenseg.training.transfer import start_from
from lumenseg.training.validation import count_marks
from lumenseg.vessels.task import VESSELS
from tests.training.conftest import RECIPE

CLASSES = "artery=1,vein=2,spot=3"
BGR = np.array([(60, 110, 200), (40, 40, 250), (110, 50, 110), (120, 230, 240)])
WITHOUT_PYTORCH = """
import sys
sys.modules["torch"] = None
import lumenseg
print(*(name for name, mask in lumenseg.load(sys.argv[1])(sys.argv[2]).masks.items() if mask.any()))
"""


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Pictures with a red line, a purple line and a yellow spot, labelled 1, 2 and 3: eight to train, two to test."""
    root, rng = tmp_path_factory.mktemp("classes"), np.random.default_rng(0)
    for index in range(10):
        split = root / ("test" if index < 2 else "train")
        for folder in ("images", "masks"):
            (split / folder).mkdir(parents=True, exist_ok=True)
        label = np.zeros((64, 64), np.uint8)
        for value in (1, 2):
            cv2.line(label, (0, int(rng.integers(64))), (63, int(rng.integers(64))), value, 3)
        cv2.circle(label, rng.integers(12, 52, 2).tolist(), 8, 3, -1)
        cv2.imwrite(split / "images" / f"{index}.png", rng.normal(BGR[label], 3).clip(1, 255).astype(np.uint8))
        cv2.imwrite(split / "masks" / f"{index}.png", label)
    (root / "recipe.toml").write_text(RECIPE.replace("contrast = true", "").replace("steps = 60", "steps = 90"))
    return root


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run("train", data, "-o", folder, "--recipe", data / "recipe.toml", "--classes", CLASSES, "--device", "cpu")
    return open_model(folder)


def test_three_classes_go_from_train_to_evaluate_export_and_a_runtime_without_pytorch(data, model, tmp_path):
    def dice(classes):
        scores = json.loads(run("evaluate", data, "--model", model.folder, "--classes", classes, "--json"))
        return scores["dice"]

    assert dice(CLASSES) > 0.8
    assert dice("artery=2,vein=1,spot=3") < 0.4

    picture = data / "test/images" / "0.png"
    found = subprocess.run([sys.executable, "-c", WITHOUT_PYTORCH, model.folder, picture], capture_output=True)
    assert found.stdout.split() == [b"artery", b"vein", b"spot"], found.stderr

    run("export", model.folder, "-o", tmp_path / "model.onnx")
    onnx = pytest.importorskip("onnx")
    assert onnx.load(tmp_path / "model.onnx").graph.output[0].type.tensor_type.shape.dim[1].dim_value == 3


def test_a_run_does_not_resume_with_its_classes_swapped(data, model):
    samples = find_samples(data, classes=parse_classes("artery=2,vein=1,spot=3"))
    recipe = choose_recipe(samples, str(data / "recipe.toml"), None, model.outputs.classes)
    with pytest.raises(UsageError, match="different labels"):
        train(samples, recipe, model.folder, cpu=True)


def test_an_output_that_nothing_labels_is_named(data, tmp_path):
    recipe = load_recipe(data / "recipe.toml").changed({"outputs": {"classes": ["vessel"], "points": ["fovea"]}})
    with pytest.raises(UsageError, match="no training picture is labelled for fovea"):
        train(find_samples(data), recipe, tmp_path, cpu=True)


def test_outputs_keep_their_weights_by_name_when_a_model_gets_other_classes(model):
    recipe = choose_recipe([], None, model, ["spot", "new", "artery"])
    start_from(network := build_network(recipe.network_settings), recipe.model_outputs, model, "vessel")
    picture = torch.rand(1, 3, 32, 32)
    torch.testing.assert_close(network.eval()(picture), load_network(model)(picture)[:, [2, 0, 0]])


def test_a_branch_learns_arteries_and_veins_and_either_part_trains_without_changing_the_other(data, tmp_path):
    def part(model, prefix):
        return {k.removeprefix(prefix): v for k, v in load_file(model.folder / WEIGHTS).items() if k.startswith(prefix)}

    plain, quick = find_samples(data), {"steps": 30, "validations": 1}
    base = train(plain, load_recipe(data / "recipe.toml").changed(quick), tmp_path / "base", cpu=True)
    (tmp_path / "branch.toml").write_text(
        'extends = "artery-vein"\nsize = 64\nsteps = 60\nvalidations = 1\n[network]\nwidths = [8, 8]\n'
        "[optimiser]\nlearning_rate = 0.02\n[augment]\ncolour = 0\ngrey = 0\nlesions = 0\n[[stages]]\nbatch = 2"
    )
    samples = find_samples(data, classes=parse_classes("artery=1,vein=2"))
    recipe = choose_recipe(samples, str(tmp_path / "branch.toml"), base, ["artery", "vein"])
    both = train(samples, recipe, tmp_path / "both", start=base, cpu=True)
    np.testing.assert_equal(part(both, "base."), part(base, ""))
    label = cv2.imread(data / "test/masks" / "0.png", cv2.IMREAD_GRAYSCALE)
    masks = lumenseg.load(both.folder)(data / "test/images" / "0.png").masks
    assert masks["artery"][label == 1].mean() > masks["artery"][label == 2].mean() + 0.3
    shipped = choose_recipe(samples, "artery-vein", base)
    assert (both.size, both.threshold) == (shipped.size, shipped.threshold) == (base.size, base.threshold)
    assert shipped.stages[-1].crop == round(0.8 * base.size)

    recipe = choose_recipe(plain, None, both).changed(quick | {"optimiser": {"learning_rate": 0.01}})
    tuned = train(plain, recipe, tmp_path / "tuned", start=both, cpu=True)
    assert tuned.outputs == both.outputs
    np.testing.assert_equal(part(tuned, "branch."), part(both, "branch."))
    assert (part(tuned, "base.")["head.weight"] != part(both, "base.")["head.weight"]).any()
    assert choose_recipe(samples, None, tuned, ["artery", "vein"]).trained_classes == ("vessel", "artery", "vein")
    assert choose_recipe(samples, None, tuned, ["spot"]).network == base.network
    assert choose_recipe([], None, tuned).threshold == tuned.threshold


def test_a_branch_needs_a_model_to_start_from():
    with pytest.raises(UsageError, match="--from"):
        choose_recipe([], "artery-vein", None)


def test_a_kind_is_learned_only_on_its_parent_and_not_from_a_whole_vessel_drawn_as_a_crossing(tmp_path):
    label = np.zeros((300, 300, 3), np.uint8)
    label[50:53], label[:, 100:103] = (0, 0, 255), (255, 0, 0)
    label[50:53, 100:103] = label[200:203, 150:] = (0, 255, 0)
    label[250:253, 150:] = 255
    cv2.imwrite(tmp_path / "label.png", label)
    cv2.imwrite(tmp_path / "eye.png", np.full_like(label, (60, 110, 200)))
    (tmp_path / "data.csv").write_text("image,artery_vein\neye.png,label.png")
    outputs = load_recipe("artery-vein").model_outputs
    pictures = CroppedPictures(find_samples(tmp_path / "data.csv"), VESSELS, outputs, ["artery"], 300, tmp_path)
    artery, vein, crossing, whole, unsure, beside = pictures[0][1][
        [51, 20, 51, 201, 251, 9], [20, 101, 101, 200, 200, 9]
    ]
    assert artery.tolist() == crossing.tolist() == [255, 0] and vein.tolist() == [0, 0]
    assert whole.tolist() == unsure.tolist() == beside.tolist() == [0, 255]


def test_pixels_that_are_not_known_teach_nothing():
    logits, labels = torch.randn(2, 1, 16, 16, requires_grad=True), (torch.rand(2, 1, 16, 16) > 0.5).float()
    known = torch.ones_like(labels)
    loss = Loss(cross_entropy=1, thin=2, false_alarm=1)
    torch.testing.assert_close(segmentation_loss(logits, labels, loss, known), segmentation_loss(logits, labels, loss))
    known[1] = 0
    segmentation_loss(logits, labels * known, loss, known).backward()
    assert logits.grad[0].all() and not logits.grad[1].any()


def test_a_points_map_learns_its_place_or_that_it_is_out_of_view():
    logits, points = torch.zeros(3, 40, 50, requires_grad=True), torch.tensor([[30.0, 12, 1], [70, 5, 0], [-1, -1, -1]])
    optimiser = torch.optim.Adam([logits], 0.3)
    for _ in range(40):
        optimiser.zero_grad()
        point_loss(logits, points).backward()
        optimiser.step()
    assert divmod(int(logits[0].argmax()), 50) == (12, 30)
    assert logits[0].max() > 0 > logits[1].mean() and not logits[2].any()


@pytest.mark.parametrize("outline", [False, True])
def test_a_point_moves_with_its_picture_and_a_mirror_swaps_left_and_right(outline, tmp_path):
    picture = cv2.circle(np.zeros((100, 140, 3), np.uint8), (70, 50), 60, (60, 110, 200), -1)
    cv2.imwrite(tmp_path / "eye.png", cv2.circle(picture, (40, 45), 6, (255, 255, 255), -1))
    labels = {"points": (("fovea", (40, 45)),), "attributes": (("left_eye", True), ("gradable", True))}
    samples = [Sample("set", None, "a", tmp_path / "eye.png", **labels), Sample("set", None, "b", tmp_path / "eye.png")]
    plain = dict.fromkeys(("contrast", "colour", "grey", "degrade", "lighting", "lesions"), 0)
    recipe = load_recipe("anatomy").changed({"size": 96, "augment": plain | {"outline": outline}})
    pictures = CroppedPictures(samples, VESSELS, recipe.model_outputs, ["disc"], 120, tmp_path)
    batch = Batches(pictures, recipe).draw(np.random.default_rng(0), Stage(batch=40))
    labelled = batch.points[:, 0, 2] != UNKNOWN
    assert (batch.attributes[~labelled] == UNKNOWN).all()
    for rgb, ((x, y, in_view),), (left, gradable) in zip(
        batch.rgb[labelled].numpy(), batch.points[labelled].tolist(), batch.attributes[labelled].tolist(), strict=True
    ):
        np.testing.assert_allclose(np.argwhere(rgb[..., 2] > 160).mean(0), (y, x), atol=0.5)
        assert in_view and gradable and left == (x < 48)
    assert set(batch.attributes[labelled, 0].tolist()) == {0, 1}


@given(st.integers(0, 2**32))
@settings(max_examples=10, deadline=None)
def test_validation_counts_the_very_masks_that_users_get(seed):
    rng = np.random.default_rng(seed)
    square = to_levels(cv2.resize(rng.normal(-1, 2.5, (6, 6)).astype(np.float32), (32, 32)))
    crop = Crop(find_field(np.full((40, 50, 3), 150, np.uint8), POLYPS.framing), 32, True)
    truth = rng.integers(0, 3, (40, 50), np.uint8)
    confidences, thresholds = np.array([0, 0.6, 0.8, 0.9, 0.98]), np.array([0.3, 0.5, 0.7])
    counts = count_marks(square, crop, truth, confidences, thresholds)
    for row, column in np.ndindex(counts.shape[1:]):
        marked = truth[OperatingPoint(thresholds[column], confidences[row]).mask(square, crop)]
        assert counts[:, row, column].tolist() == [(marked == 0).sum(), (marked == 1).sum()]


def test_a_recipe_names_its_outputs():
    assert load_recipe("polyps").model_outputs == Outputs(("polyp",))
    with pytest.raises(UsageError, match=r"loss\.weights names fovae"):
        load_recipe("anatomy").changed({"loss": {"weights": {"fovae": 1}}})
