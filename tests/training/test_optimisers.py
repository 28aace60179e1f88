import pytest
import torch
from torch import nn

from lumenseg.training.optimisers import freeze, make_optimiser
from lumenseg.training.recipe import Optimiser


@pytest.mark.parametrize(("inputs", "outputs", "kernel"), [(8, 16, 3), (8, 64, 1)])
def test_muon_steps_downhill_and_about_equally_far_in_every_direction(inputs, outputs, kernel):
    torch.manual_seed(0)
    conv = nn.Conv2d(inputs, outputs, kernel).to(memory_format=torch.channels_last)
    before, bias = conv.weight.detach().clone(), conv.bias.detach().clone()
    gradient = torch.randn_like(before) * torch.logspace(0, -1, outputs)[:, None, None, None]
    conv.weight.grad, conv.bias.grad = gradient.clone(), torch.ones(outputs)
    make_optimiser(conv, Optimiser(name="muon")).step()
    step = conv.weight.detach() - before
    lengths = torch.linalg.svdvals(step.flatten(1))
    assert lengths.min() > 0.5 * lengths.max()
    assert torch.cosine_similarity(step.flatten(), gradient.flatten(), 0) < -0.7
    adam_step = float((bias - conv.bias.detach()).mean())
    assert float(step.square().mean().sqrt()) == pytest.approx(0.2 * adam_step, rel=0.3)


def test_frozen_parts_are_left_out_and_unknown_ones_named():
    network = nn.Sequential(nn.Conv2d(3, 8, 1), nn.Conv2d(8, 1, 1))
    assert freeze(network, ["0", "stem"]) == ["stem"]
    trained = [p for group in make_optimiser(network, Optimiser()).param_groups for p in group["params"]]
    assert set(trained) == set(network[1].parameters())
