"""Rewrite LFRA-Net's transposed convolutions as ordinary ones, since OpenVINO runs only those in int8.

One 1 × 1 convolution gives the even rows of the enlarged map, and another the odd ones. With the channels last,
interleaving them is a plain copy, which takes a tenth of the time of a DepthToSpace.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxscript import optimizer


def replace_transposed_convolutions(model: onnx.ModelProto) -> None:
    """Replace each one that a LeakyReLU follows. Its kernel must be 2 × 2 at a stride of 2, and a plain constant."""
    graph = model.graph
    for index, (node, activation) in reversed(list(enumerate(pairwise(graph.node)))):
        if (node.op_type, activation.op_type) == ("ConvTranspose", "LeakyRelu"):
            replacement = _by_rows(graph, node, activation)
            del graph.node[index : index + 2]
            for each in reversed(replacement):
                graph.node.insert(index, each)
    optimizer.remove_unused_nodes(model)


def _by_rows(graph: onnx.GraphProto, node: onnx.NodeProto, activation: onnx.NodeProto) -> list[onnx.NodeProto]:
    """The nodes that take the place of these two. Their constants are added to `graph`."""
    constants, nodes = {tensor.name: tensor for tensor in graph.initializer}, list[onnx.NodeProto]()
    kernel, *bias = (numpy_helper.to_array(constants[name]) for name in node.input[1:])
    output = next(value for value in graph.value_info if value.name == node.output[0])
    _, channels, height, width = (side.dim_value for side in output.type.tensor_type.shape.dim)

    def constant(values: np.ndarray | list[int]) -> str:
        name = f"{node.name}.constant_{len(graph.initializer)}"
        graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def add(kind: str, *inputs: str, **settings: Any) -> str:
        name = f"{node.name}.{len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [name], name, **settings))
        return name

    rows = []
    for row_kernel in kernel.transpose(2, 3, 1, 0).reshape(2, 2 * channels, -1, 1, 1):
        x = add("Conv", node.input[0], constant(row_kernel), *(constant(np.tile(each, 2)) for each in bias))
        x = add("Transpose", add("LeakyRelu", x, alpha=activation.attribute[0].f), perm=[0, 2, 3, 1])
        rows.append(add("Reshape", x, constant([1, height // 2, width * channels])))
    x = add("Reshape", add("Concat", *rows, axis=2), constant([1, height, width, channels]))
    add("Transpose", x, perm=[0, 3, 1, 2])
    nodes[-1].output[0] = activation.output[0]
    return nodes
