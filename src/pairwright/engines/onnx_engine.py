"""Running a model's stored graphs on ONNX Runtime."""

import os

import numpy as np
import onnxruntime

from pairwright.search.engine import Arrays

_ONE = np.array([1])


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


class OnnxEngine:
    def __init__(self, encoder: bytes, step: bytes, size: int) -> None:
        self._encoder, self._step, self._size = _session(encoder), _session(step), size
        outputs = {output.name: output.shape for output in self._step.get_outputs()}
        if outputs["log_probs"][-1] != size:
            raise ValueError("its graph does not fit its vocabulary")
        self._state = [name for name in outputs if name.startswith("next_state")]
        self._attention = ["attention"] if "attention" in outputs else []
        self._carried = [output.name for output in self._encoder.get_outputs()]  # the state, then the memory
        self._best = ["best_log_probs", "best_ids", *self._state]

    def start(self, source: np.ndarray, lengths: np.ndarray) -> tuple[Arrays, Arrays]:
        carried = self._encoder.run(self._carried, {"source": source, "lengths": lengths})
        return carried[: len(self._state)], carried[len(self._state) :]

    def step(self, tokens: np.ndarray, state: Arrays, memory: Arrays) -> tuple[np.ndarray, np.ndarray | None, Arrays]:
        log_probs, *rest = self._run(["log_probs", *self._attention, *self._state], tokens, state, memory, _ONE)
        return log_probs, rest.pop(0) if self._attention else None, rest

    def best(self, tokens: np.ndarray, state: Arrays, memory: Arrays, k: int) -> tuple[np.ndarray, np.ndarray, Arrays]:
        log_probs, ids, *state = self._run(self._best, tokens, state, memory, np.array([min(k, self._size)]))
        return log_probs, ids, state

    def _run(self, outputs: list[str], tokens: np.ndarray, state: Arrays, memory: Arrays, k: np.ndarray) -> list:
        return self._step.run(outputs, dict(zip(self._carried, (*state, *memory), strict=True), tokens=tokens, k=k))
