"""Writing a layered network as an ONNX model."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ouro_common.arrays import Array
from ouro_common.files import write_file
from ouro_description.body import JOINT_COUNT
from ouro_policy.onnx_actor import DESCRIPTION_KEY
from ouro_policy.policy import Layer, Policy

# These activations of torch's are single operators in ONNX, with the same defaults.
_OPERATORS = {
    "Tanh": "Tanh",
    "ReLU": "Relu",
    "ELU": "Elu",
    "LeakyReLU": "LeakyRelu",
    "Sigmoid": "Sigmoid",
}
ACTIVATIONS = (*_OPERATORS, "SiLU", "GELU")


@dataclass(frozen=True)
class Normalization:
    """An observation becomes `(observation - mean) / spread`, within ±`clip`."""

    mean: Array
    spread: Array
    clip: float


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add a node, and return its output's name. An input is a signal's name, or numbers."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = output or f"signal{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def activate(self, activation: str, signal: str) -> str:
        if activation == "SiLU":
            return self.add("Mul", signal, self.add("Sigmoid", signal))
        if activation == "GELU":
            share = self.add("Add", self.add("Erf", self.add("Div", signal, math.sqrt(2))), 1.0)
            return self.add("Mul", self.add("Mul", signal, 0.5), share)
        return self.add(_OPERATORS[activation], signal)

    def _constant(self, numbers: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(numbers, np.float32), name))
        return name


def onnx_model(
    layers: Sequence[Layer],
    activation: str = "Tanh",
    squash: bool = False,
    normalization: Normalization | None = None,
) -> bytes:
    """Build a model from `observation` (N × size) to `action` (N × 8). `squash` adds a tanh."""
    graph, signal = _Graph(), "observation"
    if each := normalization:
        signal = graph.add("Div", graph.add("Sub", signal, each.mean), each.spread)
        signal = graph.add("Clip", signal, -each.clip, each.clip)
    for depth, (weight, bias) in enumerate(layers):
        signal = graph.activate(activation, signal) if depth else signal
        signal = graph.add("Gemm", signal, weight, bias, transB=1)
    graph.add("Clip", graph.add("Tanh", signal) if squash else signal, -1.0, 1.0, output="action")
    sizes = {"observation": layers[0][0].shape[1], "action": JOINT_COUNT}
    taken, given = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", size])
        for name, size in sizes.items()
    )
    whole = helper.make_graph(graph.nodes, "ouro_policy", [taken], [given], graph.constants)
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    return model.SerializeToString()


def export_onnx(policy: Policy, path: Path) -> None:
    """Write the policy as an ONNX model, with its description as metadata."""
    content = policy.onnx.content() if policy.onnx else onnx_model(policy.actor)
    model = onnx.load_from_string(content)
    others = {entry.key: entry.value for entry in model.metadata_props}
    helper.set_model_props(model, others | {DESCRIPTION_KEY: json.dumps(policy.describe())})
    write_file(path, model.SerializeToString())
