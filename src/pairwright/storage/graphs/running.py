"""Giving a graph its weights, and opening it on ONNX Runtime.

A graph names its weights as inputs: as they are stored, or as 8-bit whole numbers with a scale for each row.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import onnxruntime

from pairwright.storage.graphs.builder import Builder, Value
from pairwright.storage.graphs.file import Graph, write_graph

WHOLE, SCALES = ".whole", ".scales"
LARGEST_WHOLE = 127


def quantize(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """8-bit numbers and scales, such that `matrix` is about `whole * scales[:, None]`."""
    scales = np.abs(matrix).max(1).clip(1e-12) / np.float32(LARGEST_WHOLE)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def with_weights(builder: Builder, weights: Mapping[str, np.ndarray], *graphs: Graph) -> dict[str, Value]:
    """Constants for those inputs of `graphs` that are weights."""
    arrays = {}
    for name in dict.fromkeys(name for graph in graphs for name in graph.inputs):
        if name in weights:
            arrays[name] = weights[name]
        elif (matrix := name.removesuffix(WHOLE)) in weights:
            arrays[name], arrays[matrix + SCALES] = quantize(weights[matrix])
    return {name: builder.constant(array) for name, array in arrays.items()}


class PortableBuilder(Builder):
    """Writes 8-bit products with standard operators and unsigned weights: slower, and right on every processor."""

    def node(self, operator: str, *operands: Any, **settings: Any) -> Any:
        if operator != "MatMulIntegerToFloat":
            return super().node(operator, *operands, **settings)
        x, whole, scale, scales, zero, _, bias = operands
        unsigned = (whole.to(np.int32) + 128).to(np.uint8)
        product = x.apply("MatMulInteger", unsigned, zero, np.uint8(128)).float() * (scales * scale)
        return product if bias is None else product + bias


@cache
def signed_products_overflow() -> bool:
    """They do on x86 without VNNI, which adds pairs of them in 16 bits."""
    builder, size = Builder(), 64
    product = builder.input("x", np.uint8).apply("MatMulInteger", np.full((size, size), 127, np.int8), dtype=np.int32)
    (found,) = open_session(builder.finish({"y": product})).run(None, {"x": np.full((4, size), 255, np.uint8)})
    return bool((found != 255 * 127 * size).any())


def open_session(graph: Graph) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The products are too small to split. Batches run side by side instead, a thread each.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # shapes change at every call
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(write_graph(graph), options, providers=["CPUExecutionProvider"])
