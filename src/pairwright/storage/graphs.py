"""The graphs that a model folder holds: the encoder, and one decoder step in 32 bits, in 8, and with a shortlist."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from pairwright.config import START
from pairwright.decoding.engines.torch_engine import Output, TorchEngine
from pairwright.decoding.search.engine import RULED_OUT
from pairwright.decoding.search.single import force
from pairwright.nn.attention import Memory
from pairwright.nn.recurrence import State
from pairwright.storage.folder import ENCODER, SHORT_STEP, SHORTLIST, STEP, STEP_INT8
from pairwright.storage.shortlist import Shortlist
from pairwright.storage.tracer import Tracer


class _Calibration(TorchFunctionMode):
    """Notes, by weight matrix, the largest input that it is multiplied with, and all inputs of the output layers."""

    def __init__(self, outputs: Sequence[Output]) -> None:
        super().__init__()
        self.largest: dict[int, float] = {}
        self.features: dict[int, list[Tensor]] = {id(output.weight): [] for output in outputs}

    def __torch_function__(self, func: Callable, types: Any, args: Sequence = (), kwargs: dict | None = None) -> Any:
        if func is F.linear and len(args[1]) > 1:
            x, weight = args[0], id(args[1])
            self.largest[weight] = max(self.largest.get(weight, 1e-6), x.abs().max().item())
            self.features.get(weight, []).append(x.flatten(0, -2))
        return func(*args, **(kwargs or {}))


@torch.no_grad()
def trace_graphs(
    engine: TorchEngine, sources: list[list[int]], targets: list[list[int]], shortlist: Shortlist | None
) -> dict[str, bytes]:
    """The example pairs calibrate the 8-bit graphs; with none, there are no such graphs."""
    source, lengths = torch.full((2, 1), START), torch.tensor([2])
    with Tracer({"source": source, "lengths": lengths}) as tracer:
        state, memory = engine.network.start(source, lengths)
    files = {ENCODER: tracer.graph(_numbered("state", state) | _numbered("memory", memory), {})}
    # Copies, since one tensor may stand in two places and each needs a name of its own.
    state, memory = (tuple(part.clone() for part in parts) for parts in (state, memory))
    files[STEP] = _trace_step(engine, state, memory, {})
    if sources:
        with _Calibration(engine.outputs) as seen:
            force(engine, sources, targets)
        files[STEP_INT8] = _trace_step(engine, state, memory, seen.largest)
        if shortlist:
            files |= _trace_short_step(engine, state, memory, seen, shortlist)
    return files


def _step_inputs(state: State, memory: Memory) -> dict[str, Tensor]:
    first = {"tokens": torch.tensor([[START]]), "k": torch.tensor([1])}
    return first | _numbered("state", state) | _numbered("memory", memory)


def _trace_step(engine: TorchEngine, state: State, memory: Memory, ranges: dict[int, float]) -> bytes:
    inputs = _step_inputs(state, memory)
    with Tracer(inputs, ranges) as tracer:
        log_probs, after, attention = engine.network.step(inputs["tokens"], state, memory, engine.outputs)
        best, ids = log_probs.topk(inputs["k"])  # type: ignore[arg-type]
    outputs = {"log_probs": log_probs, "best_log_probs": best, "best_ids": ids} | _numbered("next_state", after)
    if attention is not None:
        outputs["attention"] = attention
    return tracer.graph(outputs, {"log_probs": [None, None, log_probs.shape[-1]]})


def _trace_short_step(
    engine: TorchEngine, state: State, memory: Memory, seen: _Calibration, shortlist: Shortlist
) -> dict[str, bytes]:
    """Each member's logits are those of a stand-in for the unlisted tokens, of the head, and of the source's tail."""
    head, ranges = torch.from_numpy(shortlist.head), dict(seen.largest)
    layers, tails = [], list[Tensor]()
    for output in engine.outputs:
        rest = _stand_in(output, head, torch.cat(seen.features[id(output.weight)]))
        common = Output(torch.cat([rest.weight, output.weight[head]]), torch.cat([rest.bias, output.bias[head]]))
        ranges[id(common.weight)] = ranges[id(output.weight)]
        tails += output.weight[None, :1].clone(), output.bias[None, :1].clone()  # [B, n, E] and [B, n]
        layers.append(partial(_short_logits, common, *tails[-2:]))
    inputs = _step_inputs(state, (*memory, *tails))
    with Tracer(inputs, ranges) as tracer:
        log_probs, after, attention = engine.network.step(inputs["tokens"], state, memory, layers)
        best, places = log_probs[:, :, 1:].topk(inputs["k"])  # type: ignore[arg-type]
    tables = {
        "head": head,
        "links": torch.from_numpy(shortlist.links).int(),
        "weights": torch.stack([output.weight for output in engine.outputs]),
        "biases": torch.stack([output.bias for output in engine.outputs]),
    }
    outputs = {"best_log_probs": best, "best_ids": places} | _numbered("next_state", after)
    if attention is not None:
        outputs["attention"] = attention
    return {SHORT_STEP: tracer.graph(outputs, {}), SHORTLIST: safetensors.torch.save(tables)}


def _short_logits(common: Output, tail_weights: Tensor, tail_biases: Tensor, features: Tensor) -> Tensor:
    tail = (features.transpose(0, 1) @ tail_weights.transpose(1, 2)).transpose(0, 1) + tail_biases
    return torch.cat([common(features), tail], -1)


def _stand_in(output: Output, head: Tensor, features: Tensor) -> Output:
    """One logit that holds what label smoothing spreads over the rare tokens, so that the others keep their size."""
    rare = output.bias > RULED_OUT / 2
    rare[head] = False
    weight = output.weight[rare].mean(0, keepdim=True)
    gaps = output(features)[:, rare].logsumexp(1) - features @ weight[0]
    return Output(weight, gaps.median()[None])


def _numbered(prefix: str, tensors: Sequence[Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}{index}": tensor for index, tensor in enumerate(tensors)}
