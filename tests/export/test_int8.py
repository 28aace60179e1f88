"""The int8 graph: how it is made, and when it runs."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnxscript import optimizer

import lumenseg
from lumenseg.export.graphs import trace
from lumenseg.export.int8 import quantise
from lumenseg.export.rounding import _rounded
from lumenseg.export.transposed import replace_transposed_convolutions
from lumenseg.inference import compiled, runtime
from lumenseg.inference.levels import to_levels
from lumenseg.inference.operating_point import picture_confidence
from lumenseg.networks.build import build_network
from lumenseg.store.model import MANIFEST, open_model

from ..inference.test_shipped import WITHOUT_PYTORCH_OR_NETWORK

RELEASED = Path(__file__).parents[1] / "training" / "format-1"


@pytest.mark.parametrize("seed", range(3))
def test_rounding_with_the_inputs_in_mind_errs_less_than_rounding_to_the_nearest(seed):
    generator = torch.Generator().manual_seed(seed)
    inputs = torch.randn(2, 12, 500, generator=generator).double().cumsum(1)
    steps = torch.randn(2, 5, 12, generator=generator).double() * 10
    rounded = _rounded(steps.clone(), inputs @ inputs.mT, 63)
    assert torch.equal(rounded, rounded.round()) and rounded.abs().max() <= 63
    assert ((rounded - steps) @ inputs).norm() < 0.8 * ((steps.round() - steps) @ inputs).norm()


def test_a_folded_network_keeps_its_answer_with_kernels_that_cannot_overflow(fundus):
    torch.manual_seed(0)
    network = build_network({"architecture": "lfra-net", "fold": 3, "contrast": True, "multiscale": False}).eval()
    squares = [np.ascontiguousarray(fundus[top : top + 48, 20:68]) for top in range(150, 400, 25)]
    graph = trace(network, 48)
    quantised = quantise(graph, squares, thin=False)
    kernels = [array for array in map(onnx.numpy_helper.to_array, quantised.graph.initializer) if array.ndim == 4]
    integers = [kernel.astype(int) for kernel in kernels if kernel.dtype == np.int8]
    assert len(integers) > 20 and max(np.abs(kernel).max() for kernel in integers) <= 64

    engine = runtime.Engine(precision="f32")
    exact, quick = (
        engine.compile(runtime.adapt_ends(engine.core.read_model(model.SerializeToString()), set(), "f32", int8))(
            squares[0][None]
        )[0]
        for model, int8 in ((graph, False), (quantised, True))
    )
    assert 0 < (quick - exact).std() < 0.1 * exact.std()


def test_replacing_the_transposed_convolutions_changes_no_logit(fundus):
    engine, graph = runtime.Engine(precision="f32"), onnx.load_from_string(open_model("vessels").read("graph-1.onnx"))
    image = np.resize(fundus, (960, 960, 3)).transpose(2, 0, 1)[None] / np.float32(255)
    graph = optimizer.optimize(graph, input_size_limit=2**31, output_size_limit=2**31)
    before = engine.compile(engine.core.read_model(graph.SerializeToString()))(image)[0]
    assert sum(node.op_type == "ConvTranspose" for node in graph.graph.node) == 3
    replace_transposed_convolutions(graph)
    assert all(node.op_type != "ConvTranspose" for node in graph.graph.node)
    after = engine.compile(engine.core.read_model(graph.SerializeToString()))(image)[0]
    np.testing.assert_allclose(after, before, atol=1e-3)


def test_quantise_copies_a_released_model_with_an_int8_graph_and_stays_offline(tmp_path):
    with pytest.raises(lumenseg.UsageError, match="no int8 graph"):
        lumenseg.load(RELEASED / "model", precision="int8")
    env = {key: value for key, value in os.environ.items() if key not in ("CI", "NNCF_CI") and "TELEMETRY" not in key}
    script = WITHOUT_PYTORCH_OR_NETWORK.replace('sys.modules["torch"] = None', "")
    command = [sys.executable, "-c", script, "quantise", RELEASED / "model", RELEASED / "data", "-o", "copy"]
    subprocess.run(command, cwd=tmp_path, env=env | {"HOME": str(tmp_path)}, check=True)
    assert not (tmp_path / "network-was-used").exists() and not (tmp_path / "intel").exists()

    picture = RELEASED / "data/images/0.png"
    exact, quick = (lumenseg.load(tmp_path / "copy", precision=name)(picture).probability for name in ("f32", "int8"))
    np.testing.assert_array_equal(exact, lumenseg.load(RELEASED / "model", precision="f32")(picture).probability)
    assert 0 < np.abs(quick - exact).mean() < 0.01


@pytest.mark.parametrize(("default", "x86", "expected"), [(True, 1, True), (False, 1, False), (True, 0, False)])
def test_int8_is_the_default_only_where_it_was_right_and_is_measured(default, x86, expected, tmp_path, monkeypatch):
    folder = shutil.copytree(open_model("vessels").folder, tmp_path / "model")
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["int8"]["default"] = default
    (folder / MANIFEST).write_text(json.dumps(manifest))
    monkeypatch.setattr(runtime, "_IS_X86", x86)
    assert (lumenseg.load(folder).precision == "int8") == expected


def test_polyps_runs_in_int8_only_without_bfloat16(monkeypatch):
    monkeypatch.setattr(runtime, "_IS_X86", True)
    assert lumenseg.load("polyps").precision == ("bf16" if runtime.Engine().precision == "bf16" else "int8")
    assert runtime._prefers_int8(open_model("polyps"), runtime.Engine(precision="f32"))


def test_a_close_call_on_the_minimum_confidence_is_decided_in_float(fundus):
    model, pixels = open_model("polyps"), np.ascontiguousarray(fundus[200:456, 100:356])
    quick = runtime.CompiledNetwork(model, precision="int8")
    exact = runtime.CompiledNetwork(model, precision=quick.float_precision)
    confidence = picture_confidence(to_levels(quick(pixels)[0]))
    assert not np.array_equal(quick(pixels), exact(pixels))
    for min_confidence, expected in ((confidence, exact), (confidence / 100, quick)):
        network = compiled.compile_network(replace(model, min_confidence=min_confidence), precision="int8")
        np.testing.assert_array_equal(network(pixels), expected(pixels))
        np.testing.assert_array_equal(network.with_features(pixels)[1], expected.with_features(pixels)[1])
