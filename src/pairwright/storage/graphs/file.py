"""A graph, and its bytes as the protocol buffers of onnx.proto.

The `onnx` package takes longer to import than a model takes to load, so the few fields that we use are coded here.
Nothing else is read: a graph that names an outside file has a tensor with no data, and is refused.
"""

import struct
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

_IR_VERSION = 8
_OPSETS = {"": 18, "com.microsoft": 1}
_DTYPES = {1: "float32", 2: "uint8", 3: "int8", 6: "int32", 7: "int64", 9: "bool", 11: "float64"}
DTYPE_CODES = {np.dtype(name): code for code, name in _DTYPES.items()}


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]
    domain: str = ""


class Type(NamedTuple):
    dtype: np.dtype
    axes: tuple[str, ...] | None = None
    """A name for each axis, which may be empty. None leaves their number open."""


class Graph(NamedTuple):
    inputs: dict[str, Type]
    outputs: dict[str, Type]
    nodes: list[Node]
    constants: dict[str, np.ndarray]


def write_graph(graph: Graph, metadata: Mapping[str, str] = {}) -> bytes:
    domains = _domains(graph) | {""}
    opsets = [_message({1: domain, 2: version}) for domain, version in _OPSETS.items() if domain in domains]
    entries = [_message({1: key, 2: value}) for key, value in metadata.items()]
    return _message({1: _IR_VERSION, 7: _write_graph(graph), 8: opsets, 14: entries})


def read_graph(content: bytes) -> Graph:
    return _read_graph(_fields(memoryview(content))[7][0])


def is_onnx(content: bytes) -> bool:
    """Whether it is an ONNX model, ours or not."""
    try:
        return {1, 7, 8} <= _fields(memoryview(content)).keys()
    except ValueError, struct.error:
        return False


def _domains(graph: Graph) -> set[str]:
    bodies = [node.attributes["body"] for node in graph.nodes if "body" in node.attributes]
    return {node.domain for node in graph.nodes}.union(*map(_domains, bodies))


def _write_graph(graph: Graph) -> bytes:
    nodes = [
        _message({1: inputs, 2: outputs, 4: operator, 5: [*map(_write_attribute, attributes.items())], 7: domain})
        for operator, inputs, outputs, attributes, domain in graph.nodes
    ]
    constants = [
        _message({1: list(array.shape), 2: DTYPE_CODES[array.dtype], 8: name, 9: array.tobytes()})
        for name, array in graph.constants.items()
    ]
    inputs, outputs = ([_write_type(*entry) for entry in side.items()] for side in (graph.inputs, graph.outputs))
    return _message({1: nodes, 2: "pairwright", 5: constants, 11: inputs, 12: outputs})


def _read_graph(content: memoryview) -> Graph:
    graph = _fields(content)
    nodes = [
        Node(_text(*node[4]), _texts(node[1]), _texts(node[2]), dict(map(_read_attribute, node[5])), _text(*node[7]))
        for node in map(_fields, graph[1])
    ]
    constants = {
        _text(*tensor[8]): np.frombuffer(tensor[9][0], _DTYPES[tensor[2][0]]).reshape(tensor[1])
        for tensor in map(_fields, graph[5])
    }
    return Graph(dict(map(_read_type, graph[11])), dict(map(_read_type, graph[12])), nodes, constants)


def _write_type(name: str, kind: Type) -> bytes:
    shape = [] if kind.axes is None else _message({1: [_message({2: axis or []}) for axis in kind.axes]})
    return _message({1: name, 2: _message({1: _message({1: DTYPE_CODES[kind.dtype], 2: shape})})})


def _read_type(content: memoryview) -> tuple[str, Type]:
    value = _fields(content)
    tensor = _fields(_fields(value[2][0])[1][0])
    axes = ("",) * len(_fields(tensor[2][0])[1]) if tensor[2] else None
    return _text(*value[1]), Type(np.dtype(_DTYPES[tensor[1][0]]), axes)


# For each kind of attribute, its code and the field that holds it.
_ATTRIBUTES: dict[type, tuple[int, int]] = {float: (1, 2), int: (2, 3), str: (3, 4), Graph: (5, 6), list: (7, 8)}


def _write_attribute(attribute: tuple[str, Any]) -> bytes:
    name, value = attribute
    code, field = _ATTRIBUTES[type(value)]
    return _message({1: name, field: _write_graph(value) if isinstance(value, Graph) else value, 20: code})


def _read_attribute(content: memoryview) -> tuple[str, Any]:
    attribute = _fields(content)
    kind, field = {code: (kind, field) for kind, (code, field) in _ATTRIBUTES.items()}[attribute[20][0]]
    readers: dict[type, Any] = {str: _text, Graph: _read_graph, list: lambda *numbers: list(numbers)}
    return _text(*attribute[1]), readers.get(kind, kind)(*attribute[field])


def _text(content: bytes | memoryview = b"") -> str:
    return str(content, "utf-8")


def _texts(contents: list[memoryview]) -> list[str]:
    return [_text(content) for content in contents]


def _message(fields: dict[int, Any]) -> bytes:
    """Each field holds a number, a text, bytes, or a list of those."""
    parts: list[bytes] = []
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                parts += _varint(number << 3), _varint(value % 2**64)
            elif isinstance(value, float):
                parts += _varint(number << 3 | 5), struct.pack("<f", value)
            else:
                content = value.encode() if isinstance(value, str) else value
                parts += _varint(number << 3 | 2), _varint(len(content)), content
    return b"".join(parts)


def _fields(content: memoryview) -> dict[int, list]:
    fields, at = defaultdict[int, list](list), 0
    while at < len(content):
        key, at = _read_varint(content, at)
        if key & 7 == 5:
            fields[key >> 3] += struct.unpack_from("<f", content, at)
            at += 4
            continue
        number, at = _read_varint(content, at)
        if key & 7 == 0:
            fields[key >> 3].append(number - 2**64 if number >= 2**63 else number)
        else:
            fields[key >> 3].append(content[at : at + number])
            at += number
    return fields


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def _read_varint(content: memoryview, start: int) -> tuple[int, int]:
    number = 0
    for place, byte in enumerate(content[start : start + 10]):
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number, start + place + 1
    raise ValueError("a graph is cut short")
