"""Giving a graph its weights, and opening it on ONNX Runtime.

A graph names its weights as inputs: as they are stored, or as 8-bit whole numbers with a scale for each row.
"""

from collections.abc import Mapping

import numpy as np
import onnxruntime

from pairwright.storage.graphs.file import Graph, write_graph

WHOLE, SCALES = ".whole", ".scales"
LARGEST_WHOLE = 127


def quantize(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """8-bit numbers and scales, such that `matrix` is about `whole * scales[:, None]`."""
    scales = np.abs(matrix).max(1).clip(1e-12) / np.float32(LARGEST_WHOLE)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def weights_of(weights: Mapping[str, np.ndarray], *graphs: Graph) -> dict[str, np.ndarray]:
    """Those inputs of `graphs` that are weights."""
    arrays = {}
    for name in dict.fromkeys(name for graph in graphs for name in graph.inputs):
        if name in weights:
            arrays[name] = weights[name]
        elif (matrix := name.removesuffix(WHOLE)) in weights:
            arrays[name], arrays[matrix + SCALES] = quantize(weights[matrix])
    return arrays


def open_session(graph: Graph) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()  # for a program that imported it before Pairwright could turn them off
    options = onnxruntime.SessionOptions()
    # The products are too small to split. Batches run side by side instead, a thread each.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # shapes change at every call
    options.enable_cpu_mem_arena = False  # threads would wait for its lock
    options.enable_mem_reuse = False
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(write_graph(graph), options, providers=["CPUExecutionProvider"])
