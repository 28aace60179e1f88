"""The networks as a method researcher uses them, with PyTorch's own tools."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import lumenseg
from lumenseg.networks import LFRANet, LightCFNet
from lumenseg.store.model import WEIGHTS, open_model

NETWORKS = {
    "lfra-net": lambda: LFRANet(contrast=True, fold=2, classes=2),
    "lightcf-net": lambda: LightCFNet(vam_skips=[2]),
}
LAYOUTS = [torch.contiguous_format, torch.channels_last]


@pytest.fixture(params=NETWORKS)
def network(request):
    torch.manual_seed(0)
    return NETWORKS[request.param]().eval()


def test_the_docs_page_trains_a_network():
    page, names = (Path(__file__).parents[2] / "docs" / "networks.md").read_text(encoding="utf-8"), {}
    torch.manual_seed(0)
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert not names["trained"].training
    found, masks = names["found"], names["masks"].bool()
    assert (found & masks).sum() > 0.7 * (found | masks).sum()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_export_with_a_dynamic_batch(network, layout):
    images = torch.rand(3, 3, 32, 32).contiguous(memory_format=layout)
    program = torch.export.export(network, (images[:2],), dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}])
    torch.testing.assert_close(program.module()(images), network(images))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_compile_gives_one_graph_and_the_same_gradients(network, layout):
    images = torch.rand(2, 3, 32, 32).contiguous(memory_format=layout)
    found, expected = (
        torch.autograd.grad(run(images).square().sum(), list(network.parameters()))
        for run in (torch.compile(network, fullgraph=True, backend="aot_eager"), network)
    )
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_double_has_exact_gradients(network, layout):
    images = torch.rand(1, 3, 16, 16, dtype=torch.float64).contiguous(memory_format=layout).requires_grad_()
    assert torch.autograd.gradcheck(network.double(), images, fast_mode=True, atol=1e-8)


def test_bfloat16_weights_follow_float32(network):
    images = torch.rand(1, 3, 32, 32)
    expected = network(images)
    torch.testing.assert_close(network.bfloat16()(images.bfloat16()), expected.bfloat16(), atol=0.02, rtol=0.05)


@pytest.mark.parametrize(
    ("trained", "other", "named"),
    [
        ({"contrast": True}, {}, "contrast"),
        ({}, {"contrast": True}, "contrast"),
        ({"local": True}, {}, "local"),
        ({"fold": 2}, {"in_channels": 12, "classes": 4}, "fold"),
        ({"additive": True, "skips": ["plain"] * 3}, {"additive": True, "skips": ["none"] * 3}, "skip_1"),
    ],
)
def test_weights_of_other_settings_do_not_load(trained, other, named):
    weights = LFRANet(**trained).state_dict()
    LFRANet(**trained, dropout=0).load_state_dict(weights)
    with pytest.raises(RuntimeError, match=f"trained with {named}="):
        LFRANet(**other).load_state_dict(weights, strict=False)


def test_the_shipped_weights_do_not_load_into_the_default_network():
    with pytest.raises(RuntimeError, match="trained with contrast=True"):
        LFRANet().load_state_dict(lumenseg.load_network("lfra-net").state_dict())
    with pytest.raises(RuntimeError, match=r"settings\.contrast"):
        LFRANet().load_state_dict(load_file(open_model("lfra-net").folder / WEIGHTS))


def test_without_pytorch_the_extra_is_named():
    code = "import sys, lumenseg; sys.modules['torch'] = None; lumenseg.load_network('lfra-net')"
    assert (
        "pip install '.[train]'" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
