"""Running `pairwright.nn` itself: the reference, and the engine for GPUs and for users' own networks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from pairwright.decoding.search.beam import Found, Settings, Sources, beam_search
from pairwright.decoding.search.engine import Engine
from pairwright.errors import naming_full_memory
from pairwright.nn.build import NetworkFactory, build, load_weights, pick_device
from pairwright.nn.seq2seq import Ensemble, Stepped
from pairwright.storage.folder import WEIGHTS, StoredModel
from pairwright.storage.graphs.tracing import output_layers
from pairwright.storage.graphs.trees import select_memory


class TorchOperations:
    def __init__(self, device: torch.device) -> None:
        self.device = device

    def cat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return torch.cat(list(parts), axis)

    def arange(self, stop: Any) -> Tensor:
        return torch.arange(int(stop), device=self.device)

    def true_places(self, mask: Tensor) -> Tensor:
        return mask.nonzero()[:, 0]

    def loop(self, steps: Any, step: Callable[[int, Any], tuple[Any, Any, Any]], carried: Any) -> Any:
        trail = []
        for time in range(int(steps)):
            go_on, carried, emitted = step(time, carried)
            trail.append(emitted)
            if not go_on:
                break
        if isinstance(emitted, Tensor):
            return torch.stack(trail)
        return emitted._make(torch.stack(parts) for parts in zip(*trail, strict=True))


class TorchEngine(Engine):
    def __init__(self, network: Ensemble, never_output: list[int]) -> None:
        self.network, self.outputs = network.eval(), output_layers(network, never_output)
        self.target_size = len(self.outputs[0].bias)
        self.device = next(network.parameters()).device
        if self.device.type == "cuda":
            self.gpu_bytes = torch.cuda.get_device_properties(self.device).total_memory // len(network.members)

    @classmethod
    def from_stored(cls, model: StoredModel, device: str, factory: NetworkFactory | None) -> TorchEngine:
        network = build(model.architecture, factory=factory)
        load_weights(network, safetensors.torch.load(model.files[WEIGHTS]))
        with naming_full_memory("Loading the model", "Free some, or use --device cpu."):
            return cls(network.to(pick_device(device)), model.vocabulary.never_output)

    def put(self, array: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def fetch(self, array: Tensor) -> np.ndarray:
        return array.cpu().numpy()

    def search(self, sources: Sources, settings: Settings) -> Found:
        found = beam_search(TorchOperations(self.device), self, Sources._make(map(self.put, sources)), settings)
        return Found._make(map(self.fetch, found))

    @torch.no_grad()
    def start(self, source: np.ndarray | Tensor, lengths: np.ndarray | Tensor) -> tuple[tuple, tuple]:
        return self.network.start(self.put(source), self.put(lengths))

    def step(self, tokens: np.ndarray, state: tuple, memory: tuple) -> tuple[Tensor, tuple]:
        stepped = self._step(tokens, state, memory)
        return stepped.log_probs, stepped.state

    def attend(self, tokens: np.ndarray, state: tuple, memory: tuple) -> tuple[Tensor | None, tuple]:
        stepped = self._step(tokens, state, memory)
        return stepped.attention_weights, stepped.state

    def choices(self, wanted: int, memory: tuple) -> int:
        return min(wanted, self.target_size)

    def best(self, tokens: Tensor, state: tuple, memory: tuple, layout: Any, k: int) -> tuple[Tensor, Tensor, tuple]:
        stepped = self._step(tokens, state, select_memory(memory, layout.sources))
        log_probs, ids = stepped.log_probs[0].topk(k)
        return log_probs, ids, stepped.state

    @torch.no_grad()
    def _step(self, tokens: np.ndarray | Tensor, state: tuple, memory: tuple) -> Stepped:
        return self.network.step(self.put(tokens), state, memory, self.outputs)
