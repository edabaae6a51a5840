"""The graphs of format 1. They hold their own weights, and have the inputs and outputs of today's."""

import numpy as np
import safetensors.numpy

from pairwright.storage.graphs.builder import Builder
from pairwright.storage.graphs.file import read_graph, write_graph
from pairwright.storage.graphs.shortlist import Shortlist, shortlist_graph

OLD_SHORTLIST = "shortlist.safetensors"


def upgrade_graphs(files: dict[str, bytes]) -> dict[str, bytes]:
    """Format 1 had one encoder for both precisions, and its shortlist was tables."""
    files = dict(files)
    if "step-int8.onnx" in files:
        files.setdefault("encoder-int8.onnx", files["encoder.onnx"])
    if OLD_SHORTLIST in files:
        tables, builder = safetensors.numpy.load(files.pop(OLD_SHORTLIST)), Builder()
        layers = [table for member in zip(tables["weights"], tables["biases"], strict=True) for table in member]
        names = list(read_graph(files["step-short.onnx"]).inputs)[-len(layers) :]  # the tails come last
        tails = {name: builder.constant(table) for name, table in zip(names, layers, strict=True)}
        shortlist = Shortlist(tables["head"], tables["links"])
        files["shortlist.onnx"] = write_graph(
            shortlist_graph(builder, builder.input("source", np.int64), shortlist, tails)
        )
    return files
