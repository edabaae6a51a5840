"""Running a model's stored graphs on ONNX Runtime, with the whole of a search as one call."""

import threading
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from pairwright.decoding.search.beam import Found, Settings, beam_search
from pairwright.decoding.search.engine import Engine
from pairwright.storage import folder
from pairwright.storage.graphs.builder import Builder, Value
from pairwright.storage.graphs.file import Graph, read_graph
from pairwright.storage.graphs.running import PortableBuilder, open_session, signed_products_overflow, with_weights

Arrays = dict[str, Any]
_SEARCH_INPUTS = {"source": np.int64, "lengths": np.int64, "limits": np.int64, "ceilings": np.float32}
_SETTINGS = Settings(beam=np.int64, n=np.int64, margin=np.float32, length_penalty=np.float32)


class Parts(NamedTuple):
    """The names of the graphs that go together."""

    encoder: str
    step: str
    shortlist: str | None = None

    @classmethod
    def choose(cls, model: folder.StoredModel, *, full_precision: bool, shortlist: bool) -> "Parts":
        if full_precision or folder.STEP_INT8 not in model.files:
            return cls(folder.ENCODER, folder.STEP)
        if shortlist and folder.SHORTLIST in model.files:
            return cls(folder.ENCODER_INT8, folder.SHORT_STEP, folder.SHORTLIST)
        return cls(folder.ENCODER_INT8, folder.STEP_INT8)


class GraphNetwork:
    """A model's graphs and weights, as the `Network` of a search that `builder` records."""

    def __init__(self, builder: Builder, model: folder.StoredModel, parts: Parts) -> None:
        self.builder, self.target_size = builder, model.architecture.target_size
        self.encoder, self.step, *self.shortlists = (read_graph(model.files[part]) for part in parts if part)
        weights = safetensors.numpy.load(model.files[folder.WEIGHTS])
        self.weights = with_weights(builder, weights, self.encoder, self.step, *self.shortlists)

    def start(self, source: Value, lengths: Value) -> tuple[Arrays, Arrays]:
        results: Arrays = {}
        for graph in (self.encoder, *self.shortlists):
            results |= self.builder.call(graph, self.weights | {"source": source, "lengths": lengths})
        return _state_and_memory(results)

    def choices(self, wanted: Value, memory: Arrays) -> Value:
        return wanted.minimum(memory["listed"].size(1) if self.shortlists else self.target_size)

    def advance(self, tokens: Value, state: Arrays, memory: Arrays, k: Any) -> Arrays:
        given = self.weights | state | memory | {"tokens": tokens, "k": self.builder.as_shape(k)}
        return self.builder.call(self.step, given)

    def best(self, tokens: Value, state: Arrays, memory: Arrays, k: Any) -> tuple[Value, Value, Arrays]:
        results = self.advance(tokens, state, memory, k)
        ids = results["best_ids"]
        if self.shortlists:
            ids = memory["listed"].unsqueeze(0).gather(2, ids)
        return results["best_log_probs"], ids, {name: results[f"next_{name}"] for name in state}


class _Session:
    def __init__(self, graph: Graph) -> None:
        self._session, self._inputs, self._outputs = open_session(graph), list(graph.inputs), list(graph.outputs)

    def __call__(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        results = self._session.run(self._outputs, {name: arrays[name] for name in self._inputs})
        return dict(zip(self._outputs, results, strict=True))


class OnnxEngine(Engine):
    """Search uses the shortlist; scoring and sampling use every token, and their graphs are opened on first use."""

    def __init__(self, model: folder.StoredModel, full_precision: bool) -> None:
        self._model, self._full_precision = model, full_precision
        self._sessions: dict[str, _Session] = {}
        self._opening = threading.Lock()
        self.target_size = model.architecture.target_size
        self._session("search", _search_graph)

    def search(
        self, source: np.ndarray, lengths: np.ndarray, limits: np.ndarray, ceilings: np.ndarray, settings: Settings
    ) -> Found:
        given = {"source": source, "lengths": lengths, "limits": limits, "ceilings": ceilings}
        return Found(**self._sessions["search"](given | _as_inputs(settings)))

    def start(self, source: np.ndarray, lengths: np.ndarray) -> tuple[Arrays, Arrays]:
        return _state_and_memory(self._session("start", _start_graph)({"source": source, "lengths": lengths}))

    def step(self, tokens: np.ndarray, state: Arrays, memory: Arrays) -> tuple[np.ndarray, Arrays]:
        return self._advance("log_probs", tokens, state, memory)

    def attend(self, tokens: np.ndarray, state: Arrays, memory: Arrays) -> tuple[np.ndarray, Arrays]:
        return self._advance("attention", tokens, state, memory)

    def _advance(self, wanted: str, tokens: np.ndarray, state: Arrays, memory: Arrays) -> tuple[np.ndarray, Arrays]:
        results = self._session(wanted, partial(_step_graph, wanted))({"tokens": tokens} | state | memory)
        return results[wanted], {name: results[f"next_{name}"] for name in state}

    def _session(self, name: str, make: Callable[[GraphNetwork], Graph]) -> _Session:
        with self._opening:
            if name not in self._sessions:
                parts = Parts.choose(self._model, full_precision=self._full_precision, shortlist=name == "search")
                builder = PortableBuilder() if signed_products_overflow() else Builder()
                with folder.naming_damage("The model"):
                    self._sessions[name] = _Session(make(GraphNetwork(builder, self._model, parts)))
            return self._sessions[name]


def _search_graph(network: GraphNetwork) -> Graph:
    builder = network.builder
    source, lengths, limits, ceilings = (builder.input(name, dtype) for name, dtype in _SEARCH_INPUTS.items())
    settings = Settings(*(builder.input(name, dtype, ()) for name, dtype in _SETTINGS._asdict().items()))
    return builder.finish(beam_search(builder, network, source, lengths, limits, ceilings, settings)._asdict())


def _start_graph(network: GraphNetwork) -> Graph:
    state, memory = network.start(*(network.builder.input(name, np.int64) for name in ("source", "lengths")))
    return network.builder.finish(state | memory)


def _step_graph(wanted: str, network: GraphNetwork) -> Graph:
    builder = network.builder
    carried = {name: builder.input(name, kind.dtype) for name, kind in network.encoder.outputs.items()}
    results = network.advance(builder.input("tokens", np.int64), *_state_and_memory(carried), 1)
    return builder.finish({name: results[name] for name in results if name == wanted or name.startswith("next_")})


def _state_and_memory(arrays: Arrays) -> tuple[Arrays, Arrays]:
    state = {name: array for name, array in arrays.items() if name.startswith("state")}
    return state, {name: array for name, array in arrays.items() if name not in state}


@lru_cache(maxsize=16)
def _as_inputs(settings: Settings) -> dict[str, np.ndarray]:
    return {
        name: np.array(value, dtype) for name, value, dtype in zip(Settings._fields, settings, _SETTINGS, strict=True)
    }
