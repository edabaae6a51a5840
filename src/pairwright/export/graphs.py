"""The graphs that a model folder holds: the encoder, and one decoder step in 32 and in 8 bits."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from pairwright.config import START
from pairwright.engines.torch_engine import TorchEngine
from pairwright.export.tracer import Tracer
from pairwright.search.single import force
from pairwright.storage import ENCODER, STEP, STEP_INT8


class _InputRanges(TorchFunctionMode):
    """Notes the largest input that each weight matrix is multiplied with."""

    def __init__(self) -> None:
        super().__init__()
        self.largest: dict[int, float] = {}

    def __torch_function__(self, func: Callable, types: Any, args: Sequence = (), kwargs: dict | None = None) -> Any:
        if func is F.linear and len(args[1]) > 1:
            self.largest[id(args[1])] = max(self.largest.get(id(args[1]), 1e-6), args[0].abs().max().item())
        return func(*args, **(kwargs or {}))


@torch.no_grad()
def trace_graphs(engine: TorchEngine, sources: list[list[int]], targets: list[list[int]]) -> dict[str, bytes]:
    """The example pairs set the ranges of the 8-bit graph; with none, there is no such graph."""
    network = engine.network
    source, lengths = torch.full((2, 1), START), torch.tensor([2])
    with Tracer({"source": source, "lengths": lengths}) as tracer:
        state, memory = network.start(source, lengths)
    carried = _numbered("state", state) | _numbered("memory", memory)
    graphs = {ENCODER: tracer.graph(carried, {}), STEP: _trace_step(engine, state, memory, None)}
    if sources:
        with _InputRanges() as ranges:
            force(engine, sources, targets)
        graphs[STEP_INT8] = _trace_step(engine, state, memory, ranges.largest)
    return graphs


def _trace_step(
    engine: TorchEngine, state: Sequence[Tensor], memory: Sequence[Tensor], ranges: dict[int, float] | None
) -> bytes:
    # Copies, since one tensor may stand in two places and each needs a name of its own.
    state, memory = (tuple(part.clone() for part in parts) for parts in (state, memory))
    tokens, k = torch.tensor([[START]]), torch.tensor([1])
    with Tracer({"tokens": tokens, "k": k} | _numbered("state", state) | _numbered("memory", memory), ranges) as tracer:
        log_probs, after, attention = engine.network.step(tokens, state, memory, engine.penalty)
        best, ids = log_probs.topk(k)  # type: ignore[arg-type]
    outputs = {"log_probs": log_probs, "best_log_probs": best, "best_ids": ids} | _numbered("next_state", after)
    if attention is not None:
        outputs["attention"] = attention
    return tracer.graph(outputs, {"log_probs": [None, None, log_probs.shape[-1]]})


def _numbered(prefix: str, tensors: Sequence[Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}{index}": tensor for index, tensor in enumerate(tensors)}
