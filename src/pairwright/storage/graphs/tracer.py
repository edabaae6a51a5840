"""Records the torch calls that `pairwright.nn` makes as ONNX nodes.

torch's own exporter takes seconds for each graph, which a short training run cannot spare, and lets a recurrent layer
read its padding. This one runs the modules once, and repeats each call on the `Value`s that stand for its tensors.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from pairwright.nn.recurrence import layer_weights
from pairwright.storage.graphs.builder import Builder, Value
from pairwright.storage.graphs.eight_bits import Linear, scan_in_8_bits
from pairwright.storage.graphs.file import Graph
from pairwright.storage.graphs.running import SCALES, WHOLE, quantize
from pairwright.storage.graphs.trees import map_arrays, name_arrays

_LARGEST_TABLE = 8_000_000
_LEAST_ROWS_TO_QUANTIZE = 10
_FREEZING = {"item", "tolist", "numpy", "bool", "int", "float", "index"}  # these would keep the example's numbers
# Where each of ONNX's gates is in torch's order.
_GATE_ORDER = {"GRU": [1, 0, 2], "LSTM": [0, 3, 1, 2]}


class Untranslatable(Exception):
    """A torch call that has no translation, or none with these arguments."""


class _Lookup(NamedTuple):
    """Rows of a table, and so a function of the token alone."""

    table: Value
    tokens: Value
    rows: int


class Tracer(TorchFunctionMode):
    """torch's `f` is translated by the method `_f` here, on tensors, or else by `Value.f`.

    `ranges` holds the largest input of each matrix, by its id. With them, weights and products are in 8 bits.
    """

    def __init__(self, network: nn.Module, inputs: dict[str, Tensor], ranges: Mapping[int, float] | None = None):
        super().__init__()
        self.builder, self.ranges = Builder(), ranges
        self._weights = {id(weight): name for name, weight in network.named_parameters()}
        self._lookups: dict[str, _Lookup] = {}
        self._products: dict[str, tuple[Linear, Tensor, float]] = {}
        # Each tensor is kept beside its value, so that its id is not given to another.
        self._values = {
            id(x): (self.builder.input(name, x.numpy().dtype, ("",) * x.dim()), x) for name, x in inputs.items()
        }

    def __torch_function__(self, func: Callable, types: Any, args: Sequence = (), kwargs: dict | None = None) -> Any:
        kwargs = kwargs or {}
        result, call = func(*args, **kwargs), func.__name__.removeprefix("__").removesuffix("__")
        tensors = [item for item in name_arrays(result).values() if isinstance(item, Tensor)]
        operands = [id(item) for item in name_arrays((args, kwargs)).values()]
        is_traced = any(operand in self._values or operand in self._weights for operand in operands)
        if is_traced and (tensors or call in _FREEZING):
            try:
                values = name_arrays(self._translate(call, args, kwargs)).values()
                for value, tensor in zip(values, tensors, strict=True):
                    self._values[id(tensor)] = value, tensor
            except (TypeError, ValueError, AttributeError) as error:
                raise Untranslatable(f"This use of {call} cannot be traced: {error}.") from error
        return result

    def finish(self, outputs: dict[str, Tensor]) -> Graph:
        return self.builder.finish({name: self.value(tensor) for name, tensor in outputs.items()})

    def value(self, tensor: Any) -> Any:
        if not isinstance(tensor, Tensor):
            return tensor
        if id(tensor) not in self._values:
            if id(tensor) not in self._weights:
                value = self.builder.constant(tensor.detach().numpy())
            elif self._is_quantized(tensor):
                whole, scales = self._whole_and_scales(tensor)
                value = whole.float() * scales.unsqueeze(1)
            else:
                value = self.builder.input(self._weights[id(tensor)], np.float32)
            self._values[id(tensor)] = value, tensor
        return self._values[id(tensor)][0]

    def _translate(self, call: str, args: Sequence, kwargs: dict) -> Any:
        if hasattr(self, f"_{call}"):
            return getattr(self, f"_{call}")(*args, **kwargs)
        first, *others = map_arrays(self.value, args)
        return getattr(first, call)(*others, **map_arrays(self.value, kwargs))

    def _is_quantized(self, weight: Tensor) -> bool:
        return self.ranges is not None and weight.dim() == 2 and len(weight) >= _LEAST_ROWS_TO_QUANTIZE

    def _whole_and_scales(self, weight: Tensor) -> tuple[Value, Value]:
        if name := self._weights.get(id(weight)):
            return self.builder.input(name + WHOLE, np.int8), self.builder.input(name + SCALES, np.float32)
        whole, scales = quantize(weight.numpy())
        return self.builder.constant(whole), self.builder.constant(scales)

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Value:
        lookup = self._lookups.get(self.value(x).name)
        if lookup and lookup.rows * len(weight) <= _LARGEST_TABLE:
            return self._table(lookup, weight, bias)[lookup.tokens]
        if self.ranges and self._is_quantized(weight):
            return self._multiply(Linear(*self._whole_and_scales(weight), self.value(bias)), x, self.ranges[id(weight)])
        product = self.value(x) @ self.value(weight).permute(1, 0)
        return product if bias is None else product + self.value(bias)

    def _multiply(self, layer: Linear, x: Tensor, largest: float) -> Value:
        product = layer(self.value(x), largest)
        self._products[product.name] = layer, x, largest
        return product

    def _table(self, lookup: _Lookup, weight: Tensor, bias: Tensor | None) -> Value:
        """The product for every token. ONNX Runtime works it out once, as it opens the graph."""
        return lookup.table.apply("Gemm", self.value(weight), self.value(bias), transB=1)

    def _embedding(self, tokens: Tensor, weight: Tensor, *, max_norm: float | None, **for_gradients: Any) -> Value:
        if max_norm is not None:
            raise ValueError("it has a max_norm")
        return self._look_up(_Lookup(self.value(weight), self.value(tokens), len(weight)))

    def _look_up(self, lookup: _Lookup) -> Value:
        rows = lookup.table[lookup.tokens]
        if self.ranges:
            self._lookups[rows.name] = lookup
        return rows

    def _mul(self, x: Tensor, y: Tensor | float) -> Value:
        if (lookup := self._lookups.get(self.value(x).name)) and isinstance(y, float):
            return self._look_up(lookup._replace(table=lookup.table * y))
        if (product := self._products.get(self.value(x).name)) and isinstance(y, float):
            layer, operand, largest = product
            return self._multiply(layer.times(y), operand, largest)
        return self.value(x) * self.value(y)

    def _scan(self, rnn: nn.RNNBase, layer: int, x: Tensor, *, lengths: Tensor) -> list[Value]:
        if self.ranges is not None:
            return self._scan_in_8_bits(rnn, layer, x, lengths)
        order, cat = _GATE_ORDER[rnn.mode], self.builder.cat

        def reordered(weight: Tensor) -> Value:
            gates = self.value(weight).chunk(len(order))
            return cat([gates[gate] for gate in order]).unsqueeze(0)

        input_weight, state_weight, *biases = (
            cat([reordered(weight) for weight in directions])
            for directions in zip(*layer_weights(rnn, layer), strict=True)
        )
        outputs, *state = self.value(x).apply(
            rnn.mode,
            *(input_weight, state_weight, cat(biases, 1), self.value(lengths).to(np.int32)),
            hidden_size=rnn.hidden_size,
            direction="bidirectional" if rnn.bidirectional else "forward",
            **({"outputs": 2, "linear_before_reset": 1} if rnn.mode == "GRU" else {"outputs": 3}),
        )
        return [outputs.permute(0, 2, 1, 3).flatten(2), *state]

    def _scan_in_8_bits(self, rnn: nn.RNNBase, layer: int, x: Tensor, lengths: Tensor) -> list[Value]:
        directions, builder = layer_weights(rnn, layer), self.builder
        lookup = self._lookups.get(self.value(x).name)
        if lookup and lookup.rows * len(directions[0][0]) <= _LARGEST_TABLE:
            rows = lookup.tokens
            tables = [self._table(lookup, weight, bias) for weight, _, bias, _ in directions]
        else:
            steps, batch = self.value(x).size(0), self.value(x).size(1)
            rows = builder.arange(steps).unsqueeze(1) * batch + builder.arange(batch)
            tables = [self._linear(x, weight, bias) for weight, _, bias, _ in directions]
        recurrent = [Linear(*self._whole_and_scales(weight), self.value(bias)) for _, weight, _, bias in directions]
        return scan_in_8_bits(rnn, builder.cat(tables, -1), rows, self.value(lengths), recurrent)

    def _positions(self, x: Tensor, axis: int) -> Value:
        return self.builder.arange(self.value(x).size(axis))

    def _cat(self, parts: Sequence[Tensor], axis: int = 0) -> Value:
        return self.builder.cat([self.value(part) for part in parts], axis)

    def _dropout(self, x: Tensor, *, p: float, training: bool, inplace: bool) -> Value:
        if training and p:
            raise ValueError("the network is in training")
        return self.value(x)

    def _relu(self, x: Tensor, *, inplace: bool) -> Value:
        return self.value(x).relu()

    def _layer_norm(self, x: Tensor, shape: Sequence[int], *, weight: None, bias: None, eps: float) -> Value:
        if weight is not None or bias is not None or len(shape) > 1:
            raise ValueError("it has weights, or more than one axis")
        return self.value(x).apply("LayerNormalization", np.ones(shape, np.float32), epsilon=eps)

    def _zeros_like(self, x: Tensor, *, dtype: Any = None) -> Value:
        zero = x.new_zeros((), dtype=dtype).numpy()
        return self.builder.constant(zero).apply("Expand", self.value(x).apply("Shape"))

    def _ones_like(self, x: Tensor) -> Value:
        return self._zeros_like(x) + 1

    def _transpose(self, x: Tensor, first: int, second: int) -> Value:
        axes = list(range(x.dim()))
        axes[first], axes[second] = axes[second], axes[first]
        return self._permute(x, *axes)

    def _permute(self, x: Tensor, *axes: int) -> Value:
        # Moving only axes of size 1 needs no copy. So in the example, no size that varies may be 1.
        long_axes = [axis for axis in axes if x.shape[axis] > 1]
        if long_axes != sorted(long_axes) or len(long_axes) == x.dim():
            return self.value(x).permute(*axes)
        before = [axis for axis in range(x.dim()) if x.shape[axis] == 1]
        after = [place for place, axis in enumerate(axes) if x.shape[axis] == 1]
        return self.value(x).apply("Squeeze", before).apply("Unsqueeze", after)

    def _unflatten(self, x: Tensor, axis: int, sizes: Sequence[int]) -> Value:
        if axis != x.dim() - 1:
            raise ValueError("only the last axis can be split")
        return self.value(x).reshape(*[0] * axis, *sizes)
