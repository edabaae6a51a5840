"""Running a model's stored graphs on ONNX Runtime."""

import os
from functools import cached_property, lru_cache

import numpy as np
import onnxruntime

from pairwright.config import PAD
from pairwright.decoding.search.engine import Arrays, Engine
from pairwright.storage.folder import naming_damage

_BEST = ["best_log_probs", "best_ids"]


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The products are too small to split. Batches run side by side instead, a thread each.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # shapes change at every call
    options.log_severity_level = 4
    # 8-bit products overflow on x86 without VNNI. There, and only there, this makes the weights unsigned.
    options.add_session_config_entry("session.x64quantprecision", "1")
    # A graph may name files to take weights from. Ours never do, and a stranger's must find none.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class _Step:
    """A graph that takes `tokens`, `k`, the state and the memory, in that order."""

    def __init__(self, graph: bytes) -> None:
        self.session = _session(graph)
        self.inputs = [node.name for node in self.session.get_inputs()]
        self.shapes = {node.name: node.shape for node in self.session.get_outputs()}
        self.state = [name for name in self.shapes if name.startswith("next_state")]

    def run(self, outputs: list[str], tokens: np.ndarray, k: int, state: Arrays, memory: Arrays) -> list:
        """The named outputs, then the next state."""
        feed = dict(zip(self.inputs, (tokens, _as_array(k), *state, *memory), strict=False))
        return self.session.run(outputs + self.state, feed)


@lru_cache(maxsize=16)
def _as_array(k: int) -> np.ndarray:
    return np.array([k])


class OnnxEngine(Engine):
    def __init__(self, encoder: bytes, step: bytes, size: int) -> None:
        self._encoder, self._step_graph, self.target_size = _session(encoder), step, size
        self._carried = [node.name for node in self._encoder.get_outputs()]
        self._states = sum(name.startswith("state") for name in self._carried)

    @cached_property
    def _step(self) -> _Step:
        """Loaded on first use, since search with a shortlist never needs it."""
        with naming_damage("The model"):
            step = _Step(self._step_graph)
            if step.shapes["log_probs"][-1] != self.target_size:
                raise ValueError("its graph does not fit its vocabulary")
        return step

    def start(self, source: np.ndarray, lengths: np.ndarray) -> tuple[Arrays, Arrays]:
        carried = self._encoder.run(self._carried, {"source": source, "lengths": lengths})
        return carried[: self._states], carried[self._states :]

    def step(self, tokens: np.ndarray, state: Arrays, memory: Arrays) -> tuple[np.ndarray, Arrays]:
        log_probs, *state = self._step.run(["log_probs"], tokens, 1, state, memory)
        return log_probs, state

    def attend(self, tokens: np.ndarray, state: Arrays, memory: Arrays) -> tuple[np.ndarray, Arrays]:
        attention, *state = self._cheapest_with_attention().run(["attention"], tokens, 1, state, memory)
        return attention, state

    def _cheapest_with_attention(self) -> _Step:
        return self._step

    def best(self, tokens: np.ndarray, state: Arrays, memory: Arrays, k: int) -> tuple[np.ndarray, np.ndarray, Arrays]:
        log_probs, ids, *state = self._step.run(_BEST, tokens, min(k, self.target_size), state, memory)
        return log_probs, ids, state


class ShortlistEngine(OnnxEngine):
    """`best` scores the common tokens and each source's own tail of rare ones, whose weights join the memory."""

    def __init__(self, encoder: bytes, step: bytes, size: int, short_step: bytes, shortlist: bytes) -> None:
        import safetensors.numpy

        super().__init__(encoder, step, size)
        self._short_step = _Step(short_step)
        tables = safetensors.numpy.load(shortlist)
        self._head, self._links = tables["head"], tables["links"]
        self._weights, self._biases = tables["weights"], tables["biases"]  # of each member's output layer
        if not all(0 <= ids.min() <= ids.max() < size for ids in (self._head, self._links)):
            raise ValueError("its shortlist does not fit its vocabulary")

    def start(self, source: np.ndarray, lengths: np.ndarray) -> tuple[Arrays, Arrays]:
        state, memory = super().start(source, lengths)
        # Each source's links once each, from the highest id down, then padding, which the biases rule out.
        tail = np.sort(self._links[source.T].reshape(len(lengths), -1))
        tail[:, 1:][tail[:, 1:] == tail[:, :-1]] = PAD
        tail = np.sort(tail)[:, : -2 - np.count_nonzero(tail, 1).max() : -1]  # [B, n]
        columns = np.empty((len(tail), len(self._head) + tail.shape[1]), np.int64)
        columns[:, : len(self._head)], columns[:, len(self._head) :] = self._head, tail
        tails = [table.take(tail, 0) for member in zip(self._weights, self._biases, strict=True) for table in member]
        return state, [*memory, *tails, columns]

    def best(self, tokens: np.ndarray, state: Arrays, memory: Arrays, k: int) -> tuple[np.ndarray, np.ndarray, Arrays]:
        if k >= len(self._head):
            return super().best(tokens, state, memory, k)
        log_probs, places, *state = self._short_step.run(_BEST, tokens, k, state, memory)
        columns = memory[-1]
        ids = columns[0][places] if len(columns) == 1 else np.take_along_axis(columns[None], places, 2)
        return log_probs, ids, state

    def _cheapest_with_attention(self) -> _Step:
        return self._short_step if "attention" in self._short_step.shapes else self._step
