import torch

from lumenseg.networks.layers.attention import SpatialAttention
from lumenseg.networks.layers.layout import concatenate


def test_each_part_of_a_concatenation_gets_its_own_gradient_without_gaps():
    parts = [torch.rand(2, channels, 4, 6).contiguous(memory_format=torch.channels_last) for channels in (3, 5)]
    joined = concatenate([part.requires_grad_() for part in parts])
    given = torch.rand_like(joined)
    gradients = torch.autograd.grad(joined, parts, given)
    assert torch.equal(joined, torch.cat(parts, 1)) and torch.equal(torch.cat(gradients, 1), given)
    assert all(gradient.is_contiguous(memory_format=torch.channels_last) for gradient in gradients)


def test_spatial_attention_has_the_values_and_gradient_of_its_formula():
    torch.manual_seed(0)
    attention, x = SpatialAttention(), torch.randn(2, 5, 4, 6, requires_grad=True)
    expected = x * attention.conv(torch.stack([x.mean(1), x.amax(1)], 1)).sigmoid()
    torch.testing.assert_close(attention(x.detach()), expected)
    torch.testing.assert_close(attention(x), expected)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (attention(x), expected)))
