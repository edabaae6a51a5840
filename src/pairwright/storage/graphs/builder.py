"""Building a graph from code that is written for tensors. A `Value` has torch's methods, and each adds nodes."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from pairwright.storage.graphs.file import DTYPE_CODES, Graph, Node, Type
from pairwright.storage.graphs.trees import map_arrays, name_arrays

_TO_THE_END = 2**62
_INVERSES = {"Squeeze": "Unsqueeze", "Unsqueeze": "Squeeze"}


def _operator(name: str, dtype: type | None = None) -> Callable[..., Value]:
    """A method that is one operator on the same arguments."""
    return lambda *operands: operands[0].apply(name, *map(operands[0].like, operands[1:]), dtype=dtype)


class Value:
    """Stands for a tensor. What has no method here, or no such argument, cannot go into a graph."""

    def __init__(self, builder: Builder, name: str, dtype: Any) -> None:
        self.builder, self.name, self.dtype = builder, name, np.dtype(dtype)

    def apply(self, operator: str, *operands: Any, dtype: Any = None, **attributes: Any) -> Any:
        return self.builder.node(operator, self, *operands, dtype=dtype or self.dtype, **attributes)

    def like(self, operand: Any) -> Any:
        """A number takes this value's type."""
        return np.array(operand, self.dtype) if isinstance(operand, int | float) else operand

    __add__ = __radd__ = add = _operator("Add")
    __mul__ = __rmul__ = mul = _operator("Mul")
    __sub__ = sub = _operator("Sub")
    __truediv__ = div = _operator("Div")
    __floordiv__ = _operator("Div")  # of whole numbers that are not negative
    __pow__ = _operator("Pow")
    __matmul__ = matmul = _operator("MatMul")
    __and__ = _operator("And")
    __or__ = _operator("Or")
    __invert__ = _operator("Not")
    __gt__ = _operator("Greater", bool)
    __lt__ = _operator("Less", bool)
    __ge__ = ge = _operator("GreaterOrEqual", bool)
    eq = _operator("Equal", bool)
    clamp, maximum, minimum = map(_operator, ("Clip", "Max", "Min"))
    tanh, relu, sigmoid, exp, log = map(_operator, ("Tanh", "Relu", "Sigmoid", "Exp", "Log"))

    def __bool__(self) -> bool:
        raise TypeError("a graph cannot branch on a value")

    def __getitem__(self, index: Any) -> Value:
        *skipped, part = index if isinstance(index, tuple) else (index,)
        if any(not isinstance(whole, slice) or whole != slice(None) for whole in skipped):
            raise TypeError("only one axis can be indexed at a time")
        if isinstance(part, slice) and part.step is None:
            stop = _TO_THE_END if part.stop is None else part.stop
            return self.apply("Slice", [part.start or 0], [stop], [len(skipped)])
        if type(part) is int or (isinstance(part, Value) and part.dtype.kind == "i"):
            return self.apply("Gather", part, axis=len(skipped))
        raise TypeError("an index must be a whole number, a tensor of them, or a slice with no step")

    getitem = __getitem__

    def to(self, dtype: Any) -> Value:
        if dtype == self.dtype:
            return self
        return self.apply("Cast", to=DTYPE_CODES[np.dtype(dtype)], dtype=dtype)

    def type_as(self, other: Value) -> Value:
        return self.to(other.dtype)

    def float(self) -> Value:
        return self.to(np.float32)

    def long(self) -> Value:
        return self.to(np.int64)

    def contiguous(self) -> Value:
        return self

    def size(self, axis: int) -> Value:
        return self.apply("Shape", dtype=np.int64)[axis]

    def numel(self) -> Value:
        return self.apply("Size", dtype=np.int64)

    def permute(self, *axes: int) -> Value:
        return self.apply("Transpose", perm=list(axes))

    def unsqueeze(self, axis: int) -> Value:
        return self.apply("Unsqueeze", [axis])

    def reshape(self, *sizes: int) -> Value:
        """A size of 0 is kept as it is."""
        return self.apply("Reshape", list(sizes))

    def squeeze(self, axis: int) -> Value:
        return self.apply("Squeeze", [axis])

    def flatten(self, first_axis: int = 0) -> Value:
        if first_axis < 0:
            raise TypeError("the axis must be counted from the first")
        return self.reshape(*[0] * first_axis, -1)

    def chunk(self, chunks: int, axis: int = 0) -> list[Value]:
        return self.apply("Split", outputs=chunks, num_outputs=chunks, axis=axis) if chunks > 1 else [self]

    def gather(self, axis: int, index: Value) -> Value:
        return self.apply("GatherElements", index, axis=axis)

    def where(self, condition: Value, other: Any) -> Value:
        return self.builder.node("Where", condition, self, self.like(other), dtype=self.dtype)

    def masked_fill(self, mask: Value, value: Any) -> Value:
        return self.builder.node("Where", mask, self.like(value), self, dtype=self.dtype)

    def topk(self, k: Any) -> tuple[Value, Value]:
        best, places = self.apply("TopK", self.builder.as_shape(k), outputs=2)
        return best, Value(self.builder, places.name, np.int64)

    def sum(self, axis: int, *, keepdim: bool = False) -> Value:
        return (self.long() if self.dtype == bool else self).apply("ReduceSum", [axis], keepdims=int(keepdim))

    def cumsum(self, axis: int) -> Value:
        return (self.long() if self.dtype == bool else self).apply("CumSum", axis)

    def max(self) -> Value:
        return self.apply("ReduceMax", keepdims=0)

    def softmax(self, axis: int) -> Value:
        return self.apply("Softmax", axis=axis)

    def log_softmax(self, axis: int) -> Value:
        return self.apply("LogSoftmax", axis=axis)


Rewrite = Callable[[str, list[Any], dict[str, Any]], Any]
"""From a node's operator, operands and attributes to its results; or to None, which keeps the node."""


class Builder:
    """Collects nodes, each once. It has the `Operations` that search needs beside a tensor's own methods."""

    def __init__(self) -> None:
        self._graph = Graph({}, {}, [], {})
        self._body = Graph({}, {}, [], {})  # of the loop that is being recorded
        self._varying: set[str] = set()  # the values that change from step to step of that loop
        self._made: dict[Any, Any] = {}
        self._numbers = count()

    def input(self, name: str, dtype: Any, axes: tuple[str, ...] | None = None) -> Value:
        self._graph.inputs[name] = Type(np.dtype(dtype), axes)
        return Value(self, name, dtype)

    def constant(self, content: Any) -> Value:
        array = np.asarray(content, np.float32 if isinstance(content, float) else None)
        key = (array.dtype, array.shape, array.tobytes()) if array.size <= 8 else object()
        if key not in self._made:
            self._made[key] = Value(self, self._new_name(), array.dtype)
            self._graph.constants[self._made[key].name] = array
        return self._made[key]

    def node(
        self, operator: str, *operands: Any, dtype: Any, outputs: int = 1, domain: str = "", **attributes: Any
    ) -> Any:
        """An operand is a `Value`, a constant, or None for an input that is left out."""
        values = [item if item is None or isinstance(item, Value) else self.constant(item) for item in operands]
        inputs = [value.name if value is not None else "" for value in values]
        key = object() if "body" in attributes else (operator, *inputs, repr(attributes))
        if key not in self._made:
            names = self._made[key] = [self._new_name() for _ in range(outputs)]
            if self._varying.isdisjoint(inputs):  # then even in a loop it is worked out once, beforehand
                self._graph.nodes.append(Node(operator, inputs, names, attributes, domain))
            else:
                self._body.nodes.append(Node(operator, inputs, names, attributes, domain))
                self._varying.update(names)
            if operator in _INVERSES:
                self._made[_INVERSES[operator], *names, *inputs[1:], repr(attributes)] = inputs[:1]
        results = [Value(self, name, dtype) for name in self._made[key]]
        return results[0] if outputs == 1 else results

    def cat(self, parts: Sequence[Value], axis: int = 0) -> Value:
        return parts[0].apply("Concat", *parts[1:], axis=axis) if len(parts) > 1 else parts[0]

    def as_shape(self, number: Any) -> Value:
        return self.node("Reshape", number, [1], dtype=np.int64)

    def arange(self, stop: Any) -> Value:
        return self.node("Range", 0, stop, 1, dtype=np.int64)

    def true_places(self, mask: Value) -> Value:
        return mask.apply("NonZero", dtype=np.int64).flatten()

    def at_each_step(self, value: Value) -> Value:
        """What is made from `value` from now on stays inside the loop."""
        self._varying.add(value.name)
        return value

    def loop(self, steps: Any, step: Callable[[Value, Any], tuple[Any, Any, Any]], carried: Any) -> Any:
        """Repeat `go_on, carried, emitted = step(t, carried)`, at most `steps` times. Stacks all `emitted`."""
        first = list(name_arrays(carried).values())
        dtypes = [np.int64, bool, *(value.dtype for value in first)]
        time, going_on, *before = (Value(self, self._new_name(), dtype) for dtype in dtypes)
        inputs = {value.name: Type(value.dtype, ()) for value in (time, going_on)}
        inputs |= {value.name: Type(value.dtype) for value in before}
        self._body, self._varying = Graph(inputs, {}, [], {}), set(inputs)
        go_on, after, emitted = step(time, _refill(carried, before))
        outputs = [going_on if go_on is True else go_on, *name_arrays((after, emitted)).values()]
        for output in outputs:
            name = output.name
            # Each output must be made by a node in the body, and be no other output.
            if name not in self._varying or name in inputs or name in self._body.outputs:
                name = self._new_name()
                self._body.nodes.append(Node("Identity", [output.name], [name], {}))
            self._body.outputs[name] = Type(output.dtype)
        self._varying = set()
        results = self.node("Loop", steps, np.True_, *first, dtype=None, outputs=len(outputs) - 1, body=self._body)
        stacked = [Value(self, result.name, output.dtype) for result, output in zip(results, outputs[1:], strict=True)]
        return _refill(emitted, stacked[len(first) :])

    def call(self, graph: Graph, inputs: Mapping[str, Value], *rewrites: Rewrite) -> dict[str, Value]:
        """Add the nodes of another graph. Inside it types are not known, and pass for floats."""
        values: dict[str, Any] = {"": None, **inputs}
        values |= {name: self.constant(array) for name, array in graph.constants.items()}
        for operator, names, outputs, attributes, domain in graph.nodes:
            operands = [values[name] for name in names]
            results: Any
            if operator == "Loop":
                results = self._call_loop(attributes["body"], operands, values, rewrites)
            else:
                rewritten = (rewrite(operator, operands, attributes) for rewrite in rewrites)
                results = next((result for result in rewritten if result is not None), None)
            if results is None:
                settings: dict[str, Any] = {"dtype": np.float32, "outputs": len(outputs), "domain": domain}
                results = self.node(operator, *operands, **settings, **attributes)
            results = results if isinstance(results, list) else [results]
            values.update(zip(outputs[-len(results) :], results, strict=True))
        return {name: Value(self, values[name].name, kind.dtype) for name, kind in graph.outputs.items()}

    def _call_loop(self, body: Graph, operands: list[Value], outer: dict, rewrites: Sequence[Rewrite]) -> list[Value]:
        """One that `loop` has recorded, and that takes all its steps. Returns only what it emits."""
        steps, _, *first = operands

        def step(time: Value, carried: list[Value]) -> tuple[bool, list[Value], list[Value]]:
            given = dict(zip(body.inputs, [time, time, *carried], strict=True))
            _, *results = self.call(body, outer | given, *rewrites).values()
            return True, results[: len(first)], results[len(first) :]

        return self.loop(steps, step, first)

    def finish(self, outputs: Mapping[str, Value], axes: Mapping[str, tuple[str, ...]] = {}) -> Graph:
        """The graph, less all that `outputs` do not need."""
        inputs, _, nodes, constants = self._graph
        nodes = nodes + [Node("Identity", [value.name], [name], {}) for name, value in outputs.items()]
        kinds = {name: Type(value.dtype, axes.get(name)) for name, value in outputs.items()}
        return _pruned(Graph(inputs, kinds, nodes, constants))[0]

    def _new_name(self) -> str:
        return f"v{next(self._numbers)}"


def _refill(tree: Any, values: Sequence[Value]) -> Any:
    remaining = iter(values)
    return map_arrays(lambda _: next(remaining), tree)


def _pruned(graph: Graph) -> tuple[Graph, set[str]]:
    """Without unused nodes and constants; and the names that it reads."""
    needed, nodes = set(graph.outputs), []
    for node in reversed(graph.nodes):
        if needed.intersection(node.outputs):
            if "body" in node.attributes:
                body, read = _pruned(node.attributes["body"])
                node = node._replace(attributes=node.attributes | {"body": body})
                needed |= read
            needed.update(node.inputs)
            nodes.append(node)
    constants = {name: array for name, array in graph.constants.items() if name in needed}
    return Graph(graph.inputs, graph.outputs, nodes[::-1], constants), needed
