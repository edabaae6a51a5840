"""The graphs that a model folder holds: the encoder and one decoder step, in 32 bits, in 8, and with a shortlist."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from torch.overrides import TorchFunctionMode

from pairwright.config import END, PAD, START
from pairwright.nn import Ensemble
from pairwright.nn.recurrence import layer_weights, scan
from pairwright.storage.folder import ENCODER, ENCODER_INT8, SHORT_STEP, SHORTLIST, STEP, STEP_INT8
from pairwright.storage.graphs import RULED_OUT
from pairwright.storage.graphs.builder import Builder
from pairwright.storage.graphs.file import Graph, write_graph
from pairwright.storage.graphs.running import open_session
from pairwright.storage.graphs.shortlist import Shortlist, shortlist_graph
from pairwright.storage.graphs.tracer import Tracer, Untranslatable
from pairwright.storage.graphs.trees import map_arrays, name_arrays, select_memory, select_state

_TOLERANCE = 0.01  # room for rounding in a network whose weights have grown large
Ranges = Mapping[int, float] | None


class Output(NamedTuple):
    """An output layer, with a bias that rules out the tokens that are never written."""

    weight: Tensor
    bias: Tensor

    def logits(self, activations: Tensor) -> Tensor:
        return F.linear(activations, self.weight, self.bias)


class _ShortOutput(NamedTuple):
    common: Output
    tail: Output  # [B, n, E] and [B, n]

    def logits(self, activations: Tensor) -> Tensor:
        of_tail = (activations.transpose(0, 1) @ self.tail.weight.transpose(1, 2)).transpose(0, 1) + self.tail.bias
        return torch.cat([self.common.logits(activations), of_tail], -1)


def output_layers(network: Ensemble, never_output: list[int]) -> list[Output]:
    outputs = []
    for layer in (member.decoder.output for member in network.members):
        bias = layer.weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias.detach().clone()
        bias[never_output] += RULED_OUT
        outputs.append(Output(layer.weight, bias))
    return outputs


@torch.no_grad()
def trace_graphs(
    network: Ensemble,
    never_output: list[int],
    sources: list[list[int]],
    targets: list[list[int]],
    shortlist: Shortlist | None,
) -> dict[str, bytes]:
    """The example pairs calibrate the 8-bit graphs; with none, there are no such graphs."""
    outputs = output_layers(network.eval(), never_output)
    graphs = {ENCODER: _trace_encoder(network, None), STEP: _trace_step(network, outputs, None)}
    _check(network, outputs, graphs[ENCODER], graphs[STEP])
    if sources:
        seen = _calibrate(network, outputs, sources, targets)
        graphs[ENCODER_INT8] = _trace_encoder(network, seen.largest)
        graphs[STEP_INT8] = _trace_step(network, outputs, seen.largest)
        if shortlist:
            graphs |= _trace_shortlist(network, outputs, seen, shortlist)
    return {part: write_graph(graph) for part, graph in graphs.items()}


def _example_source() -> dict[str, Tensor]:
    return {"source": torch.full((4, 3), END), "lengths": torch.tensor([4, 4, 4])}


def _trace_encoder(network: Ensemble, ranges: Ranges) -> Graph:
    inputs = _example_source()
    with Tracer(network, inputs, ranges) as tracer:
        state, memory = network.start(*inputs.values())
    return tracer.finish(name_arrays(state, "state") | name_arrays(memory, "memory"))


def _trace_step(
    network: Ensemble, outputs: Sequence[Output | _ShortOutput], ranges: Ranges, tails: Any = None
) -> Graph:
    # Copies, since one tensor may stand in two places and each needs a name of its own.
    state, memory = map_arrays(torch.clone, network.start(*_example_source().values()))
    tokens, k = torch.full((1, 3), START), torch.tensor([1])
    inputs = {"tokens": tokens, "k": k} | name_arrays(state, "state") | name_arrays(memory, "memory")
    with Tracer(network, inputs | name_arrays(tails, "memory.tails"), ranges) as tracer:
        log_probs, next_state, attention = network.step(tokens, state, memory, outputs)
        listed = log_probs if tails is None else log_probs[:, :, 1:]  # without the stand-in
        best_log_probs, best_ids = listed.topk(k)  # type: ignore[arg-type]
    results = {"log_probs": log_probs, "best_log_probs": best_log_probs, "best_ids": best_ids}
    return tracer.finish(results | name_arrays(next_state, "next_state") | name_arrays(attention, "attention"))


def _check(network: Ensemble, outputs: list[Output], encoder: Graph, step: Graph) -> None:
    """Run the graphs beside the network, on other sizes than they were traced with, and with padding."""
    source, lengths = torch.tensor([[START, END], [END, PAD], [END, PAD]]), torch.tensor([3, 1])
    tokens = torch.tensor([[START, END]])
    expected = network.step(tokens, *network.start(source, lengths), outputs)
    builder = Builder()
    inputs = dict(network.named_parameters(), source=source, lengths=lengths, tokens=tokens, k=torch.tensor([1]))
    given = {name: builder.constant(tensor.detach().numpy()) for name, tensor in inputs.items()}
    found = builder.call(step, given | builder.call(encoder, given))
    wanted = {"log_probs": expected.log_probs.exp()} | name_arrays(expected.state, "next_state")
    graph = builder.finish(found | {"log_probs": found["log_probs"].exp()})
    for (name, tensor), array in zip(wanted.items(), open_session(graph).run(list(wanted), {}), strict=True):
        if array.shape != tensor.shape or not np.allclose(array, tensor.numpy(), atol=_TOLERANCE, equal_nan=True):
            raise Untranslatable(f"The traced graphs and the network disagree on {name}.")


class _Calibration(TorchFunctionMode):
    """Notes, by weight matrix, the largest input that it is multiplied with, and all inputs of the output layers."""

    def __init__(self, outputs: Sequence[Output]) -> None:
        super().__init__()
        self.largest: dict[int, float] = {}
        self.activations: dict[int, list[Tensor]] = {id(output.weight): [] for output in outputs}

    def __torch_function__(self, func: Callable, types: Any, args: Sequence = (), kwargs: dict | None = None) -> Any:
        if func is F.linear:
            x, weight = args[0], id(args[1])
            self.largest[weight] = max(self.largest.get(weight, 1e-6), x.abs().max().item())
            if weight in self.activations:
                self.activations[weight].append(x.flatten(0, -2))
        elif func is scan:
            rnn, layer, x = args
            self.largest |= {id(weight): max(1e-6, x.abs().max().item()) for weight, *_ in layer_weights(rnn, layer)}
        return func(*args, **(kwargs or {}))


def _calibrate(
    network: Ensemble, outputs: list[Output], sources: list[list[int]], targets: list[list[int]]
) -> _Calibration:
    source = pad_sequence([torch.tensor(ids) for ids in sources], padding_value=PAD)
    fed = pad_sequence([torch.tensor([START, *ids]) for ids in targets], padding_value=PAD)
    with _Calibration(outputs) as seen:
        state, memory = network.start(source, torch.tensor([len(ids) for ids in sources]))
        while len(fed):
            rows = fed[0].nonzero()[:, 0]  # the targets that have not ended
            state, memory = select_state(state, rows), select_memory(memory, rows)
            state = network.step(fed[:1, rows], state, memory, outputs).state
            fed = fed[1:, rows]
    return seen


def _trace_shortlist(
    network: Ensemble, outputs: list[Output], seen: _Calibration, shortlist: Shortlist
) -> dict[str, Graph]:
    """Each member's logits are those of a stand-in for the unlisted tokens, of the head, and of the source's tail."""
    head, ranges = torch.from_numpy(shortlist.head), dict(seen.largest)
    layers, tails = [], []
    for output in outputs:
        rest = _stand_in(output, head, torch.cat(seen.activations[id(output.weight)]))
        common = Output(torch.cat([rest.weight, output.weight[head]]), torch.cat([rest.bias, output.bias[head]]))
        ranges[id(common.weight)] = ranges[id(output.weight)]
        tails.append(Output(output.weight[:2].repeat(3, 1, 1), output.bias[:2].repeat(3, 1)))
        layers.append(_ShortOutput(common, tails[-1]))
    source = _example_source()["source"]
    tracer = Tracer(network, {"source": source}, ranges)
    tables = name_arrays(map_arrays(tracer.value, outputs), "memory.tails")
    return {
        SHORT_STEP: _trace_step(network, layers, ranges, tails),
        SHORTLIST: shortlist_graph(tracer.builder, tracer.value(source), shortlist, tables),
    }


def _stand_in(output: Output, head: Tensor, activations: Tensor) -> Output:
    """One logit that holds what label smoothing spreads over the rare tokens, so that the others keep their size."""
    rare = output.bias > RULED_OUT / 2
    rare[head] = False
    weight = output.weight[rare].mean(0, keepdim=True)
    gaps = output.logits(activations)[:, rare].logsumexp(1) - activations @ weight[0]
    return Output(weight, gaps.median()[None])
