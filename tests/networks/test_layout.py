import torch

from lumenseg.networks.layers.layout import concatenate


def test_each_part_of_a_concatenation_gets_its_own_gradient_without_gaps():
    parts = [torch.rand(2, channels, 4, 6).contiguous(memory_format=torch.channels_last) for channels in (3, 5)]
    joined = concatenate([part.requires_grad_() for part in parts])
    given = torch.rand_like(joined)
    gradients = torch.autograd.grad(joined, parts, given)
    assert torch.equal(joined, torch.cat(parts, 1)) and torch.equal(torch.cat(gradients, 1), given)
    assert all(gradient.is_contiguous(memory_format=torch.channels_last) for gradient in gradients)
