"""Round int8 kernels so that each layer's output changes least (GPTQ: Frantar et al., ICLR 2023).

Rounding each weight to its nearest step would cause most of an int8 graph's error. Here, each weight's error is made up
for by the weights that are not yet rounded, as far as their inputs correlate with its own.
"""

from collections.abc import Sequence

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from onnx import helper, numpy_helper

from lumenseg.inference.runtime import Engine
from lumenseg.store.model import INPUT

_PATCHES = 40_000  # for one layer, over all pictures, at most
_DAMPING = 0.01


def round_kernels(exact: onnx.ModelProto, quantised: onnx.ModelProto, images: Sequence[np.ndarray]) -> None:
    """Replace the integers in the convolutions of `quantised`, a copy of `exact`. `images` are inputs for both."""
    floats, integers = ({tensor.name: tensor for tensor in model.graph.initializer} for model in (exact, quantised))
    sources = {node.output[0]: node for node in quantised.graph.node if node.op_type == "DequantizeLinear"}
    stored = {
        node.name: [integers[name] for name in sources[node.input[1]].input[:2]]
        for node in quantised.graph.node
        if node.op_type == "Conv" and node.input[1] in sources and sources[node.input[1]].input[0] in integers
    }
    layers = [node for node in exact.graph.node if node.name in stored and node.input[1] in floats]
    kernels = [numpy_helper.to_array(floats[node.input[1]]) for node in layers]
    for node, kernel, moments in zip(layers, kernels, _second_moments(exact, layers, kernels, images), strict=True):
        levels, scale = stored[node.name]
        steps = kernel / numpy_helper.to_array(scale).reshape(-1, 1, 1, 1)
        limit = int(np.abs(numpy_helper.to_array(levels).astype(int)).max())
        rounded = _rounded(torch.tensor(steps).reshape(len(moments), -1, kernel[0].size), moments, limit)
        levels.CopyFrom(numpy_helper.from_array(rounded.numpy().astype(np.int8).reshape(kernel.shape), levels.name))


def _second_moments(
    model: onnx.ModelProto, layers: list[onnx.NodeProto], kernels: list[np.ndarray], images: Sequence[np.ndarray]
) -> list[torch.Tensor]:
    """For each layer, groups × weights × weights: the summed products of the inputs that an output's weights meet."""
    watched = onnx.ModelProto()
    watched.CopyFrom(model)
    names = list(dict.fromkeys(node.input[0] for node in layers))
    watched.graph.ClearField("output")
    watched.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    engine = Engine(precision="f32")
    network = engine.compile(engine.core.read_model(watched.SerializeToString()))
    generator, sums = torch.Generator().manual_seed(0), [torch.zeros(())] * len(layers)
    for image in images:
        inputs = dict(zip(names, network({INPUT: image}).values(), strict=True))
        for index, (node, kernel) in enumerate(zip(layers, kernels, strict=True)):
            settings = {part.name: helper.get_attribute_value(part) for part in node.attribute}
            top, left, bottom, right = settings.get("pads", [0] * 4)
            x = F.pad(torch.from_numpy(inputs[node.input[0]][0]), (left, right, top, bottom))
            for axis, side, gap in zip((1, 2), kernel.shape[2:], settings.get("dilations", [1, 1]), strict=True):
                x = x.unfold(axis, (side - 1) * gap + 1, 1)[..., ::gap]
            chosen = torch.randperm(x.shape[1] * x.shape[2], generator=generator)[: _PATCHES // len(images)]
            patches = x[:, chosen // x.shape[2], chosen % x.shape[2]].permute(0, 2, 3, 1)
            patches = patches.reshape(-1, kernel[0].size, len(chosen))
            sums[index] = sums[index] + patches @ patches.mT
    return sums


def _rounded(steps: torch.Tensor, moments: torch.Tensor, limit: int) -> torch.Tensor:
    """`steps` is groups × outputs × weights, in units of each output's quantisation step."""
    steps, moments = steps.double(), moments.double()
    power = moments.diagonal(dim1=1, dim2=2)
    power += _DAMPING * power.mean(1, keepdim=True) + 1e-9
    spread = torch.linalg.cholesky(torch.cholesky_inverse(torch.linalg.cholesky(moments)), upper=True)
    for index in range(steps.shape[2]):
        level = steps[..., index].round().clamp(-limit, limit)
        error = (steps[..., index] - level) / spread[:, index, index, None]
        steps[..., index + 1 :] -= error[..., None] * spread[:, None, index, index + 1 :]
        steps[..., index] = level
    return steps
