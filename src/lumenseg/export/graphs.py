"""From a PyTorch network to the ONNX graphs of a stored model, cut where the runtime may pause."""

import copy
import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx.utils import Extractor
from torch import nn

from lumenseg.store.model import FIRST_CLASS, INPUT, OUTPUT, Scan

_OPSET = 18


def trace(network: nn.Module, size: int) -> onnx.ModelProto:
    """The whole network at 1 × 3 × size × size, with each scan as a `SelectiveScan` node.

    A network with the method `with_first_class` has that class's logits as a second output.
    """
    network, outputs = copy.deepcopy(network).cpu().eval().requires_grad_(False), [OUTPUT]
    if both := getattr(network, "with_first_class", None):
        network.forward, outputs = both, [OUTPUT, FIRST_CLASS]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            network,
            (torch.zeros(1, 3, size, size),),
            input_names=[INPUT],
            output_names=outputs,
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")  # stack traces, with the paths of the machine that trained it
    return model


def cut_in_two(model: onnx.ModelProto) -> tuple[list[onnx.ModelProto], list[Scan]]:
    """Two graphs, the first ending in every scan's inputs or else in the first class; with neither, the one graph."""
    graph = model.graph
    scans = [Scan(list(node.input), node.output[0]) for node in graph.node if node.op_type == "SelectiveScan"]
    if not scans and len(graph.output) == 1:
        return [model], []
    constants = {tensor.name: tensor.dims for tensor in graph.initializer}
    for scan in scans:  # a graph's output has to come from a node
        for index, name in enumerate(scan.inputs):
            if name in constants:
                scan.inputs[index] = f"{name}.given"
                graph.node.insert(0, helper.make_node("Identity", [name], [scan.inputs[index]]))
                graph.value_info.append(
                    helper.make_tensor_value_info(f"{name}.given", TensorProto.FLOAT, constants[name])
                )
    ends = [name for scan in scans for name in scan.inputs] or [FIRST_CLASS]

    needed, first, second = set(ends), [], []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            first.append(node)
        elif node.op_type != "SelectiveScan":
            second.append(node)
    varying = {INPUT}
    for node in reversed(first):
        if varying.intersection(node.input):
            varying.update(node.output)
    crossing = sorted(varying.intersection(name for node in second for name in node.input))

    extractor = Extractor(model)
    graphs = [
        extractor.extract_model([INPUT], list(dict.fromkeys(ends + [n for n in crossing if n != INPUT]))),
        extractor.extract_model(crossing + [scan.output for scan in scans], [OUTPUT]),
    ]
    for part in graphs:
        del part.opset_import[:]
        part.opset_import.append(helper.make_opsetid("", _OPSET))
    return graphs, scans


def halve_kernels(model: onnx.ModelProto) -> None:
    """Keep each convolution's kernel as float16, which halves the file. Runtimes widen it again as they load."""
    graph = model.graph
    kernels = {node.input[1] for node in graph.node if node.op_type in ("Conv", "ConvTranspose")}
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if tensor.name in kernels and np.abs(values).max() < np.finfo(np.float16).max:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
