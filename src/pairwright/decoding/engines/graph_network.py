"""A model's stored graphs, as the network of a search that is recorded as a graph itself."""

from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from pairwright.config import Architecture
from pairwright.decoding.engines.rewrites import SharedMemory, portable_products, rounding_as_several_rows
from pairwright.decoding.search.beam import Layout
from pairwright.storage import folder
from pairwright.storage.graphs.builder import Builder, Rewrite, Value
from pairwright.storage.graphs.file import Graph, read_graph
from pairwright.storage.graphs.running import weights_of

Arrays = dict[str, Any]


class Graphs(NamedTuple):
    """The graphs that go together, and the weights that they name."""

    encoder: Graph
    step: Graph
    shortlist: Graph | None
    weights: dict[str, np.ndarray]
    shape: Architecture

    @classmethod
    def read(cls, model: folder.StoredModel, *, full_precision: bool, shortlist: bool) -> Graphs:
        if full_precision or folder.STEP_INT8 not in model.files:
            parts = [folder.ENCODER, folder.STEP]
        elif shortlist and folder.SHORTLIST in model.files:
            parts = [folder.ENCODER_INT8, folder.SHORT_STEP, folder.SHORTLIST]
        else:
            parts = [folder.ENCODER_INT8, folder.STEP_INT8]
        encoder, step, *listed = graphs = [read_graph(model.files[part]) for part in parts]
        weights = weights_of(safetensors.numpy.load(model.files[folder.WEIGHTS]), *graphs)
        return cls(encoder, step, listed[0] if listed else None, weights, model.architecture)


class GraphNetwork:
    """`portable` keeps to ONNX's standard operators."""

    def __init__(self, builder: Builder, graphs: Graphs, *, portable: bool) -> None:
        self.builder, self.graphs = builder, graphs
        self.has_several_rows = True
        """Whether the same search in a batch would multiply each source's memory with several rows."""
        self._weights = {name: builder.constant(array) for name, array in graphs.weights.items()}
        self._rewrites: list[Rewrite] = [portable_products] if portable else []

    def start(self, source: Value, lengths: Value) -> tuple[Arrays, Arrays]:
        given = self._weights | {"source": source, "lengths": lengths}
        state, memory = state_and_memory(self.builder.call(self.graphs.encoder, given, *self._rewrites))
        if self.graphs.shortlist:
            memory |= self.builder.call(self.graphs.shortlist, given)
            # The ids of the tokens that each source lists, laid end to end, and where each source's begin.
            listed = memory["listed"]
            memory["offsets"] = (self.builder.arange(listed.size(0)) * listed.size(1)).unsqueeze(1)
        return state, memory

    def choices(self, wanted: Value, memory: Arrays) -> Value:
        return wanted.minimum(memory["listed"].size(1) if self.graphs.shortlist else self.graphs.shape.target_size)

    def advance(self, tokens: Value, state: Arrays, memory: Arrays, k: Any, *rewrites: Rewrite) -> Arrays:
        given = self._weights | state | memory | {"tokens": tokens, "k": self.builder.as_shape(k)}
        return self.builder.call(self.graphs.step, given, *self._rewrites, *rewrites)

    def best(
        self, tokens: Value, state: Arrays, memory: Arrays, layout: Layout | None, k: Any
    ) -> tuple[Value, Value, Arrays]:
        if layout is None:  # the one source's memory is broadcast
            rewrites = [rounding_as_several_rows(memory)] if self.has_several_rows else []
            results = self.advance(tokens, state, memory, k, *rewrites)
            ids = results["best_ids"]
        else:
            inputs = self.graphs.step.inputs
            ranks = {name: len(inputs[name].axes or ()) for name in memory.keys() & inputs.keys()}
            shared = SharedMemory(memory, ranks, layout)
            results = self.advance(tokens, state, shared.by_row, k, shared)
            ids = results["best_ids"] + shared.by_row["offsets"] if self.graphs.shortlist else results["best_ids"]
        if self.graphs.shortlist:
            ids = memory["listed"].flatten()[ids]
        return results["best_log_probs"].squeeze(0), ids.squeeze(0), {name: results[f"next_{name}"] for name in state}


def state_and_memory(arrays: Arrays) -> tuple[Arrays, Arrays]:
    state = {name: array for name, array in arrays.items() if name.startswith("state")}
    return state, {name: array for name, array in arrays.items() if name not in state}
