"""A network's graph with int8 convolutions, calibrated by NNCF. docs/speed.md has what it gains and costs."""

import contextlib
import io
import logging
import os
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxscript import optimizer

from lumenseg.export.rounding import round_kernels
from lumenseg.export.transposed import replace_transposed_convolutions
from lumenseg.store.model import INPUT

# Each is read on import, and otherwise that library reports home.
os.environ |= {"NNCF_CI": "1", "OPENVINO_TELEMETRY_OPTOUT": "1", "ORT_DISABLE_TELEMETRY": "1"}

import nncf
from nncf.quantization.range_estimator import RangeEstimatorParametersSet

_FLOAT_TYPES = ["Div", "MatMul", "Mul", "ReduceMean", "Sigmoid", "Softmax", "Sub"]  # attention, which costs little
_ANY_SIZE = 2**31
_FOLD_WEIGHT = 32  # stands for 1. At a scale of 1 OpenVINO would not see that the kernel is quantised.


def quantise(model: onnx.ModelProto, squares: Sequence[np.ndarray], *, thin: bool) -> onnx.ModelProto:
    """`model` is a stored model's first graph. `squares` are RGB uint8 at its working size.

    Kernels keep 7 bits, since without VNNI a processor's sums of 8-bit products overflow.

    `thin` says that the network finds faint lines, which need fine steps more than wide ranges. Otherwise the ranges
    come from histograms, since any mean over the pictures would clip the logits of the surest polyps.
    """
    # Kernels that are stored in halves or as a sum must become plain constants.
    model = optimizer.optimize(model, input_size_limit=_ANY_SIZE, output_size_limit=_ANY_SIZE)
    replace_transposed_convolutions(model)
    images = [np.ascontiguousarray(rgb.transpose(2, 0, 1)[None]) / np.float32(255) for rgb in squares]
    ranges = RangeEstimatorParametersSet.MEAN_QUANTILE if thin else RangeEstimatorParametersSet.HISTOGRAM
    nncf.set_log_level(logging.ERROR)
    with contextlib.redirect_stdout(io.StringIO()):  # its progress bars
        quantised = nncf.quantize(
            model,
            nncf.Dataset(images, lambda image: {INPUT: image}),
            subset_size=len(squares),
            preset=nncf.QuantizationPreset.MIXED,
            ignored_scope=nncf.Scope(names=_kept_in_float(model.graph), types=_FLOAT_TYPES, validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                disable_bias_correction=True,  # it is for kernels that are rounded to the nearest step
                overflow_fix=nncf.OverflowFix.ENABLE,
                activations_range_estimator_params=ranges,
            ),
        )
    round_kernels(model, quantised, images)
    _fold_in_integers(quantised.graph)
    return quantised


def _kept_in_float(graph: onnx.GraphProto) -> list[str]:
    """The steps from colours to contrast, where 8 bits are too few, and grouped convolutions, which int8 slows."""
    nodes, shapes = list(graph.node), {tensor.name: tensor.dims for tensor in graph.initializer}
    first_layer = next(i for i, node in enumerate(nodes) if node.op_type == "Conv" and node.input[0] != INPUT)
    grouped = [
        node
        for node in nodes
        if any(part.name == "group" and part.i > 1 for part in node.attribute) and shapes[node.input[1]][1] > 1
    ]
    return [node.name for node in nodes[:first_layer] + grouped]


def _fold_in_integers(graph: onnx.GraphProto) -> None:
    """The convolution that packs patches into channels only moves bytes, so in int8 it is exact."""
    kernels = {tensor.name: tensor for tensor in graph.initializer}
    for index, node in enumerate(graph.node):
        if node.op_type != "Conv" or node.input[0] != INPUT or node.input[1] not in kernels:
            continue
        kernel = numpy_helper.to_array(kernels[node.input[1]])
        if not np.array_equal(kernel.reshape(len(kernel), -1), np.eye(len(kernel))):
            continue
        constants = {
            "fold.kernel": (kernel * _FOLD_WEIGHT).astype(np.int8),
            "fold.kernel_scale": np.float32(1 / _FOLD_WEIGHT),
            "fold.scale": np.float32(1 / 255),
            "fold.zero": np.uint8(0),
        }
        graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items())
        weights = helper.make_node("DequantizeLinear", ["fold.kernel", "fold.kernel_scale"], ["fold.weights"])
        before, after = [weights, *_as_bytes(INPUT, "fold.input")], _as_bytes("fold.output", node.output[0])
        node.input[:2], node.output[0] = ["fold.input", "fold.weights"], "fold.output"
        for place, added in ((index + 1, after), (index, before)):
            for other in reversed(added):
                graph.node.insert(place, other)
        return


def _as_bytes(source: str, target: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("QuantizeLinear", [source, "fold.scale", "fold.zero"], [f"{source}.bytes"]),
        helper.make_node("DequantizeLinear", [f"{source}.bytes", "fold.scale", "fold.zero"], [target]),
    ]
