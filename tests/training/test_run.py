import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest
import torch
from PIL import Image
from safetensors.numpy import load_file

import lumenseg
from lumenseg.datasets.discover import find_samples
from lumenseg.datasets.sample import Sample, load_sample, pixel_hash
from lumenseg.errors import UsageError
from lumenseg.evaluation.metrics.masks import dice
from lumenseg.store.model import WEIGHTS, open_model
from lumenseg.training import checkpoint
from lumenseg.training.batches import Batches
from lumenseg.training.plan import choose_recipe
from lumenseg.training.recipe import load_recipe
from lumenseg.training.run import train

KILLED_AT_STEP_30 = """
import os, signal
from lumenseg.cli.app import main
from lumenseg.training.step import Step
step = Step.__call__
Step.__call__ = lambda s, *a: os.kill(os.getpid(), signal.SIGKILL) if s.state.history.step == 30 else step(s, *a)
main()
"""


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Sums round differently with another thread count, so this process and its children must share one."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("MKL_NUM_THREADS", "1")
        yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def job(drawn_data):
    return find_samples(drawn_data), load_recipe(drawn_data / "recipe.toml")


@pytest.fixture(scope="module")
def finished(job, tmp_path_factory):
    return train(*job, tmp_path_factory.mktemp("run"), cpu=True)


def arguments(data, run):
    return ["train", data, "-o", run, "--recipe", data / "recipe.toml", "--device", "cpu"]


def test_a_run_learns_and_works_as_a_model(job, finished):
    rgb, label, _ = load_sample(job[0][0])
    assert dice(lumenseg.load(finished.folder)(rgb).mask, label) > 0.75
    assert pixel_hash(rgb) in finished.trained_on
    assert (finished.folder / "curve.png").exists()
    assert any((finished.folder / "logs").glob("events.*"))
    assert str(job[0][0].image.parent) not in (finished.folder / "model.json").read_text()


def test_a_killed_run_ends_with_the_same_weights(job, finished, drawn_data, tmp_path, capsys):
    done = subprocess.run([sys.executable, "-c", KILLED_AT_STEP_30, *arguments(drawn_data, tmp_path)])
    assert done.returncode == -signal.SIGKILL
    with pytest.raises(UsageError, match="has not finished"):
        open_model(tmp_path)
    assert train(*job, tmp_path, cpu=True).files[WEIGHTS] == finished.files[WEIGHTS]
    assert "resuming from step 20" in capsys.readouterr().err


def test_a_run_that_met_a_full_disk_ends_with_the_same_weights(job, finished, tmp_path, monkeypatch):
    write, room = checkpoint.atomic_write, iter([True, True, False])

    def filling(path, data):
        if not next(room):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(path, data)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(checkpoint, "atomic_write", filling)
        train(*job, tmp_path, cpu=True)
    assert train(*job, tmp_path, cpu=True).files[WEIGHTS] == finished.files[WEIGHTS]


def test_validation_pictures_train_only_after_the_last_validation(job, tmp_path, monkeypatch):
    drawn, view = [], Batches._view
    monkeypatch.setattr(Batches, "_view", lambda self, index, *rest: drawn.append(index) or view(self, index, *rest))
    model = train(job[0], job[1].changed({"all_pictures": True}), tmp_path, cpu=True)
    last = model.provenance["validation"][-1]["step"]
    assert (last, model.provenance["steps"]) == (51, 60)
    assert set(drawn[: 4 * last]) == set(range(6))
    assert set(drawn[4 * last :]) == set(range(8))
    state = load_file(tmp_path / checkpoint.CHECKPOINT)
    assert (state["best.head.weight"] == state["average.head.weight"]).all()


def test_a_frozen_part_that_the_network_lacks_is_named(job, tmp_path):
    with pytest.raises(UsageError, match=r"frozen names encoder\.stm"):
        train(job[0], load_recipe("polyps").changed({"optimiser": {"frozen": ["encoder.stm"]}}), tmp_path, cpu=True)


def test_a_ruinous_fine_tuning_keeps_the_starting_weights(job, finished, tmp_path, capsys):
    ruinous = {"steps": 3, "optimiser": {"learning_rate": 3, "warmup": 0}}
    recipe = choose_recipe(job[0], None, finished).changed(ruinous)
    tuned = train(job[0][:6], recipe, tmp_path, start=finished, cpu=True)
    start, end = (load_file(model.folder / WEIGHTS) for model in (finished, tuned))
    assert all((start[name] == end[name]).all() for name in start)
    assert tuned.trained_on == finished.trained_on
    assert "holds the starting model's weights" in capsys.readouterr().err


@pytest.mark.parametrize("empty", [0, 4])
def test_fine_tuning_with_few_empty_pictures_keeps_the_minimum_confidence(empty, job, finished, tmp_path):
    manifest = shutil.copytree(finished.folder, tmp_path / "start") / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"min_confidence": 0.8}))
    samples, recipe = list(job[0]), job[1].changed({"steps": 1, "alarm_cost": 0.1})
    for index in range(empty):
        Image.new("RGB", (64, 64), (200, 110, 60 + index)).save(path := tmp_path / f"{index}.png")
        samples.append(Sample("healthy", "train", str(index), path))
    model = train(samples, recipe, tmp_path / "run", start=open_model(manifest.parent), cpu=True)
    assert model.provenance["validation"][0]["alarms"] == (0 if empty else None)
    assert model.min_confidence == 0.8


def test_a_mistyped_network_is_named_before_the_pictures_are_read(job, tmp_path, monkeypatch):
    monkeypatch.setattr("lumenseg.training.run.check_samples", lambda *_: pytest.fail("the pictures were read"))
    with pytest.raises(UsageError, match="width"):
        train(job[0], job[1].changed({"network": {"width": 8}}), tmp_path, cpu=True)


def test_the_time_budget_ends_the_schedule(job, tmp_path):
    model = train(job[0], job[1].changed({"steps": 10**9}), tmp_path, minutes=0.01, cpu=True)
    assert model.provenance["validation"][-1]["step"] == model.provenance["steps"] > 0


def test_a_folder_is_never_shared_with_another_run_or_with_the_users_files(job, finished, tmp_path):
    with pytest.raises(UsageError, match="different settings"):
        train(job[0], job[1].changed({"seed": 1}), finished.folder, cpu=True)
    with pytest.raises(UsageError, match="different pictures"):
        train(job[0][1:], job[1], finished.folder, cpu=True)
    (tmp_path / "model.json").write_text("mine")
    with pytest.raises(UsageError, match="not empty"):
        train(*job, tmp_path, cpu=True)


def test_a_corrected_label_is_not_taken_for_the_finished_run(job, finished, drawn_data, tmp_path):
    data = shutil.copytree(drawn_data, tmp_path / drawn_data.name)
    shutil.copy(data / "masks" / "1.png", data / "masks" / "0.png")
    with pytest.raises(UsageError, match="different labels"):
        train(find_samples(data), job[1], finished.folder, cpu=True)


def test_two_processes_train_one_model(job, finished, drawn_data, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, *launcher, "-m", "lumenseg", *arguments(drawn_data, tmp_path)]
    subprocess.run(command, check=True, timeout=300, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    model = open_model(tmp_path)
    assert model.provenance["processes"] == 2
    assert model.files[WEIGHTS] != finished.files[WEIGHTS], "the second process's pictures made no difference"
    assert model.provenance["validation"][-1]["score"] > 0.75
