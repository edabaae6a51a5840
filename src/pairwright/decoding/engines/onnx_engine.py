"""Running a model's stored graphs on ONNX Runtime, with the whole of a search as one call."""

import threading
from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import numpy as np

from pairwright.decoding.engines.graph_network import Arrays, GraphNetwork, Graphs, state_and_memory
from pairwright.decoding.engines.rewrites import signed_products_overflow
from pairwright.decoding.search.beam import Found, Settings, Sources, beam_search
from pairwright.decoding.search.engine import Engine
from pairwright.storage.folder import StoredModel, naming_damage
from pairwright.storage.graphs.builder import Builder
from pairwright.storage.graphs.file import Graph
from pairwright.storage.graphs.running import open_session
from pairwright.storage.graphs.shortlist import HEAD_SIZE

_SOURCES = Sources(tokens=np.int64, lengths=np.int64, limits=np.int64, ceilings=np.float32)
_SOURCE_AXES = Sources(tokens=("S", "B"), lengths=("B",), limits=("B",), ceilings=("B",))
_SETTINGS = Settings(beam=np.int64, n=np.int64, margin=np.float32, length_penalty=np.float32)


class _Session:
    def __init__(self, graph: Graph) -> None:
        self._session, self._inputs, self._outputs = open_session(graph), list(graph.inputs), list(graph.outputs)

    def __call__(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        results = self._session.run(self._outputs, {name: arrays[name] for name in self._inputs})
        return dict(zip(self._outputs, results, strict=True))


class OnnxEngine(Engine):
    """Each job's graph is put together on first use. Search uses the shortlist; the other jobs score every token."""

    def __init__(self, model: StoredModel, full_precision: bool) -> None:
        self._read = partial(Graphs.read, model, full_precision=full_precision)
        self._graphs = {True: self._read(shortlist=True)}
        self._sessions: dict[tuple, _Session] = {}
        self._opening = threading.Lock()
        self.target_size = model.architecture.target_size

    def search(self, sources: Sources, settings: Settings) -> Found:
        lone = len(sources.lengths) == 1 and settings.beam <= min(self.target_size, HEAD_SIZE)
        return Found(
            **self._session(search_graph, lone, lone and settings.beam == 1)(sources._asdict() | _as_inputs(settings))
        )

    def start(self, source: np.ndarray, lengths: np.ndarray) -> tuple[Arrays, Arrays]:
        return state_and_memory(self._session(_start_graph)({"source": source, "lengths": lengths}))

    def step(self, tokens: np.ndarray, state: Arrays, memory: Arrays) -> tuple[np.ndarray, Arrays]:
        return self._advance("log_probs", tokens, state, memory)

    def attend(self, tokens: np.ndarray, state: Arrays, memory: Arrays) -> tuple[np.ndarray, Arrays]:
        return self._advance("attention", tokens, state, memory)

    def _advance(self, wanted: str, tokens: np.ndarray, state: Arrays, memory: Arrays) -> tuple[np.ndarray, Arrays]:
        results = self._session(_step_graph, wanted)({"tokens": tokens} | state | memory)
        return results[wanted], {name: results[f"next_{name}"] for name in state}

    def _session(self, make: Callable[..., Graph], *arguments: object) -> _Session:
        job, shortlist = (make, *arguments), make is search_graph
        with self._opening:
            if job not in self._sessions:
                with naming_damage("The model"):
                    if shortlist not in self._graphs:
                        self._graphs[shortlist] = self._read(shortlist=shortlist)
                    network = GraphNetwork(Builder(), self._graphs[shortlist], portable=signed_products_overflow())
                    self._sessions[job] = _Session(make(network, *arguments))
            return self._sessions[job]


def search_graph(network: GraphNetwork, lone: bool = False, greedy: bool = False) -> Graph:
    """From the fields of `Sources` and of `Settings` to those of `Found`."""
    builder, network.has_several_rows = network.builder, not greedy
    sources = Sources(*map(builder.input, Sources._fields, _SOURCES, _SOURCE_AXES, strict=True))
    settings = Settings(*(builder.input(name, dtype, ()) for name, dtype in _SETTINGS._asdict().items()))
    return builder.finish(beam_search(builder, network, sources, settings, lone=lone, greedy=greedy)._asdict())


def _start_graph(network: GraphNetwork) -> Graph:
    state, memory = network.start(*(network.builder.input(name, np.int64) for name in ("source", "lengths")))
    return network.builder.finish(state | memory)


def _step_graph(network: GraphNetwork, wanted: str) -> Graph:
    builder = network.builder
    carried = {name: builder.input(name, kind.dtype) for name, kind in network.graphs.encoder.outputs.items()}
    results = network.advance(builder.input("tokens", np.int64), *state_and_memory(carried), 1)
    return builder.finish({name: results[name] for name in results if name == wanted or name.startswith("next_")})


@lru_cache(maxsize=16)
def _as_inputs(settings: Settings) -> dict[str, np.ndarray]:
    return dict(zip(Settings._fields, map(np.array, settings, _SETTINGS, strict=True), strict=True))
