"""Records the torch calls that `pairwright.nn` makes as ONNX nodes.

torch's own exporter takes seconds for each graph, which a short training run cannot spare, and lets a recurrent layer
read its padding. This one runs the modules once; whatever does not depend on an input becomes a constant.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from pairwright.nn.recurrence import layer_weights
from pairwright.storage import IR_VERSION, OPSET

# Calls that are one ONNX operator on the same arguments.
_SAME = {
    "add": "Add",
    "sub": "Sub",
    "div": "Div",
    "ge": "GreaterOrEqual",
    "clamp": "Clip",
    "matmul": "MatMul",
    "tanh": "Tanh",
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "log": "Log",
}
_LARGEST_TABLE = 8_000_000
_NO_EFFECT = {"dropout", "contiguous", "type_as"}
# Where each of ONNX's gates is in torch's order.
_GATE_ORDER = {"GRU": [1, 0, 2], "LSTM": [0, 3, 1, 2]}


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _tensors(item)


class Tracer(TorchFunctionMode):
    """The method `_f` translates torch's `f`. With `ranges`, by weight, of their inputs, products are in 8 bits."""

    def __init__(self, inputs: dict[str, Tensor], ranges: dict[int, float] | None = None) -> None:
        super().__init__()
        self.inputs, self.ranges = inputs, ranges or {}
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.weights: dict[int, str] = {}  # so that a table that is used twice is stored once
        self.lookups: dict[str, tuple[str, Tensor, int]] = {}  # rows of a table: the table, the tokens, its length
        # Each tensor is kept with its name, so that its id is not given to another.
        self.names = {id(tensor): (name, tensor) for name, tensor in inputs.items()}

    def __torch_function__(self, func: Callable, types: Any, args: Sequence = (), kwargs: dict | None = None) -> Any:
        result = func(*args, **(kwargs or {}))
        results = list(_tensors(result))
        if results and any(id(tensor) in self.names for tensor in _tensors(args)):
            call = func.__name__.strip("_")
            if call in _NO_EFFECT:
                names = self.name(args[0])
            elif call in _SAME:
                names = self.node(_SAME[call], *args)
            else:
                names = getattr(self, f"_{call}")(*args, **(kwargs or {}))
            for name, tensor in zip([names] if isinstance(names, str) else names, results, strict=True):
                self.names[id(tensor)] = name, tensor
        return result

    def name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        if id(value) in self.names:
            return self.names[id(value)][0]
        if id(value) in self.weights:
            return self.weights[id(value)]
        array = value.detach().numpy() if isinstance(value, Tensor) else value
        array = np.asarray(array, np.float32 if isinstance(value, float) else None)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        if isinstance(value, nn.Parameter):
            self.weights[id(value)] = self.constants[-1].name
        return self.constants[-1].name

    def node(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        names = [f"{operator}{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(operator, [self.name(value) for value in inputs], names, **attributes))
        return names[0] if outputs == 1 else names

    def graph(self, outputs: dict[str, Tensor], shapes: dict[str, list[int | str | None]]) -> bytes:
        """`shapes` gives the fixed sizes of inputs and outputs; all others may vary."""

        def declare(name: str, tensor: Tensor) -> onnx.ValueInfoProto:
            kind = helper.np_dtype_to_tensor_dtype(tensor.numpy().dtype)
            return helper.make_tensor_value_info(name, kind, shapes.get(name, [None] * tensor.dim()))

        # Nodes that no output needs are dropped, and an output takes its name straight from the node that makes it.
        renamed = {self.name(tensor): name for name, tensor in outputs.items()}
        copies = [(self.name(tensor), name) for name, tensor in outputs.items() if renamed[self.name(tensor)] != name]
        needed, nodes = set(renamed), [helper.make_node("Identity", [renamed[old]], [new]) for old, new in copies]
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                for names in (node.input, node.output):
                    names[:] = [renamed.get(name, name) for name in names]
                nodes.insert(0, node)
        taken, given = ([declare(*entry) for entry in side.items()] for side in (self.inputs, outputs))
        graph = helper.make_graph(nodes, "pairwright", taken, given, self.constants)
        opsets = [helper.make_opsetid("", OPSET)] + [helper.make_opsetid("com.microsoft", 1)] * bool(self.ranges)
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString()

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> str:
        if (lookup := self.lookups.get(self.name(x))) and lookup[2] * len(weight) <= _LARGEST_TABLE:
            # A function of the token alone. ONNX Runtime works out the whole table once, as it loads the graph.
            return self.node("Gather", self.node("Gemm", lookup[0], weight, bias, transB=1), lookup[1])
        if id(weight) not in self.ranges:
            product = self.node("MatMul", x, weight.T)
            return product if bias is None else self.node("Add", product, bias)
        # The scale of the input is fixed, not taken from the batch, so that no answer depends on its neighbours.
        scale, zero = self.ranges[id(weight)] / 127, np.uint8(128)
        steps = weight.abs().amax(1).clamp_min(1e-12) / 127
        whole = (weight / steps[:, None]).round().to(torch.int8).T
        inputs = [self.node("QuantizeLinear", x, scale, zero), whole, scale, steps, zero]
        inputs += [np.zeros(len(steps), np.int8), "" if bias is None else bias]
        return self.node("MatMulIntegerToFloat", *inputs, domain="com.microsoft")

    def _scan(self, rnn: nn.RNNBase, layer: int, x: Tensor, *, lengths: Tensor) -> list[str]:
        order = _GATE_ORDER[rnn.mode]
        input_weight, state_weight, *biases = (
            torch.stack(parts).unflatten(1, (len(order), -1))[:, order].flatten(1, 2)
            for parts in zip(*layer_weights(rnn, layer), strict=True)
        )
        outputs, *state = self.node(
            rnn.mode,
            *(x, input_weight, state_weight, torch.cat(biases, 1), self.node("Cast", lengths, to=TensorProto.INT32)),
            outputs=2 if rnn.mode == "GRU" else 3,
            hidden_size=rnn.hidden_size,
            direction="bidirectional" if rnn.bidirectional else "forward",
            linear_before_reset=1 if rnn.mode == "GRU" else None,
        )
        return [self._flatten(self.node("Transpose", outputs, perm=[0, 2, 1, 3]), 2), *state]

    def _positions(self, x: Tensor, axis: int) -> str:
        return self.node("Range", 0, self.node("Gather", self.node("Shape", x), axis), 1)

    def _sum(self, x: Tensor, axis: int, *, keepdim: bool) -> str:
        return self.node("ReduceSum", x, [axis], keepdims=keepdim)

    def _embedding(self, tokens: Tensor, weight: Tensor, *_: Any, **__: Any) -> str:
        return self._look_up(self.name(weight), tokens, len(weight))

    def _look_up(self, table: str, tokens: Tensor, length: int) -> str:
        rows = self.node("Gather", table, tokens)
        if self.ranges:
            self.lookups[rows] = table, tokens, length
        return rows

    def _mul(self, x: Tensor, y: Tensor | float) -> str:
        if (lookup := self.lookups.get(self.name(x))) and isinstance(y, float):
            return self._look_up(self.node("Mul", lookup[0], y), *lookup[1:])
        return self.node("Mul", x, y)

    def _layer_norm(self, x: Tensor, shape: Sequence[int], *, eps: float, **_: Any) -> str:
        return self.node("LayerNormalization", x, torch.ones(shape), epsilon=eps)

    def _softmax(self, x: Tensor, axis: int) -> str:
        return self.node("Softmax", x, axis=axis)

    def _log_softmax(self, x: Tensor, axis: int) -> str:
        return self.node("LogSoftmax", x, axis=axis)

    def _topk(self, x: Tensor, k: Tensor) -> list[str]:
        return self.node("TopK", x, k, outputs=2)

    def _masked_fill(self, x: Tensor, mask: Tensor, value: float) -> str:
        return self.node("Where", mask, value, x)

    def _zeros_like(self, x: Tensor, **_: Any) -> str:
        return self.node("ConstantOfShape", self.node("Shape", x))

    def _cat(self, parts: Sequence[Tensor], axis: int = 0) -> str:
        return self.node("Concat", *parts, axis=axis) if len(parts) > 1 else self.name(parts[0])

    def _chunk(self, x: Tensor, count: int, axis: int) -> list[str]:
        return self.node("Split", x, outputs=count, num_outputs=count, axis=axis)

    def _getitem(self, x: Tensor, index: int | tuple) -> str:
        *whole_axes, position = index if isinstance(index, tuple) else (index,)
        if isinstance(position, slice):
            return self.node("Slice", x, [position.start], [2**62], [len(whole_axes)])
        return self.node("Gather", x, position, axis=len(whole_axes))

    def _permute(self, x: Tensor, *axes: int) -> str:
        return self.node("Transpose", x, perm=list(axes))

    def _transpose(self, x: Tensor, first: int, second: int) -> str:
        return self._permute(x, *({first: second, second: first}.get(axis, axis) for axis in range(x.dim())))

    def _unsqueeze(self, x: Tensor | str, axis: int) -> str:
        return self.node("Unsqueeze", x, [axis])

    def _squeeze(self, x: Tensor, axis: int) -> str:
        return self.node("Squeeze", x, [axis])

    def _flatten(self, x: Tensor | str, axis: int) -> str:
        return self._unflatten(x, axis, [-1])

    def _unflatten(self, x: Tensor | str, axis: int, sizes: Sequence[int]) -> str:
        return self.node("Reshape", x, [0] * axis + list(sizes))  # 0 keeps a size
