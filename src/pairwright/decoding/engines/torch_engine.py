"""Running `pairwright.nn` itself: the reference, and the engine for GPUs."""

from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from pairwright.decoding.search.engine import RULED_OUT, Arrays, Engine
from pairwright.errors import naming_full_memory
from pairwright.nn.build import NetworkFactory, build, load_weights, pick_device
from pairwright.nn.seq2seq import Ensemble, Stepped
from pairwright.storage.folder import WEIGHTS, StoredModel
from pairwright.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Output:
    """An output layer, with a bias that rules out the tokens that are never written."""

    weight: Tensor
    bias: Tensor

    def __call__(self, features: Tensor) -> Tensor:
        return torch.nn.functional.linear(features, self.weight, self.bias)


class TorchEngine(Engine):
    def __init__(self, network: Ensemble, vocabulary: Vocabulary) -> None:
        self.network, self.target_size = network.eval(), vocabulary.target_size
        self.device = next(network.parameters()).device
        if self.device.type == "cuda":
            self.gpu_bytes = torch.cuda.get_device_properties(self.device).total_memory // len(network.members)
        penalty = torch.zeros(vocabulary.target_size, device=self.device)
        penalty[vocabulary.never_output] = RULED_OUT
        layers = [member.decoder.output for member in network.members]
        self.outputs = [
            Output(layer.weight, penalty + (0 if layer.bias is None else layer.bias.detach())) for layer in layers
        ]

    @classmethod
    def from_stored(cls, model: StoredModel, device: str, factory: NetworkFactory | None) -> "TorchEngine":
        network = build(model.architecture, factory=factory)
        load_weights(network, safetensors.torch.load(model.files[WEIGHTS]))
        with naming_full_memory("Loading the model", "Free some, or use --device cpu."):
            return cls(network.to(pick_device(device)), model.vocabulary)

    def put(self, array: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def fetch(self, array: Tensor) -> np.ndarray:
        return array.cpu().numpy()

    @torch.no_grad()
    def start(self, source: np.ndarray, lengths: np.ndarray) -> tuple[Arrays, Arrays]:
        return self.network.start(self.put(source), self.put(lengths))

    def step(self, tokens: np.ndarray | Tensor, state: Arrays, memory: Arrays) -> tuple[Tensor, Arrays]:
        return self._step(tokens, state, memory)[:2]

    def attend(self, tokens: np.ndarray | Tensor, state: Arrays, memory: Arrays) -> tuple[Tensor | None, Arrays]:
        _, state, attention = self._step(tokens, state, memory)
        return attention, state

    def best(self, tokens: np.ndarray | Tensor, state: Arrays, memory: Arrays, k: int) -> tuple[Tensor, Tensor, Arrays]:
        log_probs, state, _ = self._step(tokens, state, memory)
        best, ids = log_probs.topk(min(k, log_probs.shape[-1]))
        return best, ids, state

    @torch.no_grad()
    def _step(self, tokens: np.ndarray | Tensor, state: Arrays, memory: Arrays) -> Stepped:
        return self.network.step(self.put(tokens), tuple(state), tuple(memory), self.outputs)
