"""Beam search, in operations on arrays alone: torch runs it as it stands, and `Builder` makes it a loop in a graph.

Each source has K slots, best first. The hypotheses that are still live, of all sources, are the N rows that the network
reads, so a source that is sure of its output, or has finished, costs little.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from pairwright.config import END, PAD, START
from pairwright.storage.graphs import RULED_OUT
from pairwright.storage.graphs.trees import select_memory, select_state

Array = Any
"""A torch tensor, or a graph's `Value`."""


class Operations(Protocol):
    """What is needed beside an array's own methods."""

    def cat(self, parts: Sequence[Array], axis: int) -> Array: ...

    def arange(self, stop: Any) -> Array: ...

    def loop(self, steps: Any, step: Callable[[Any, Any], tuple[Any, Any, Any]], carried: Any) -> Any:
        """Repeat `go_on, carried, emitted = step(t, carried)`, at most `steps` times. Stacks all `emitted`."""


class Network(Protocol):
    def start(self, source: Array, lengths: Array) -> tuple[Any, Any]:
        """Encode `source` [S, B]. Returns the state, each part [1, B, ...], and the memory, each part [B, ...]."""

    def choices(self, wanted: Any, memory: Any) -> Any:
        """`wanted`, or the number of tokens that are scored if that is less."""

    def best(self, tokens: Array, state: Any, memory: Any, k: Any) -> tuple[Array, Array, Any]:
        """After `tokens` [1, N], the log-probabilities and ids of the `k` likeliest tokens [1, N, k], and the state."""


class Settings(NamedTuple):
    """Numbers, or a graph's inputs."""

    beam: Any
    n: Any
    """Outputs for each source."""
    margin: Any
    """A hypothesis whose log-probability is this far behind its source's best is dropped."""
    length_penalty: Any

    @classmethod
    def choose(cls, beam: int, n: int, length_penalty: float) -> "Settings":
        """A search for one output keeps only hypotheses that are at least 1 / `beam` as likely as the best."""
        margin = math.log(max(beam, 2)) if n == 1 else -RULED_OUT / 2
        return cls(beam, n, margin, float(length_penalty))


class Found(NamedTuple):
    tokens: Array  # [B, n, T]: each output, its end token unless it was stopped, then padding
    sizes: Array  # [B, n], the number of tokens before the padding
    log_probabilities: Array  # [B, n]
    ranks: Array  # [B, n]: log P / length ** penalty. Far lower for a stopped output, and -inf where there is none


class _Beams(NamedTuple):
    tokens: Array  # [N], the last of each live hypothesis
    sources: Array  # [N]
    state: Any
    rows: Array  # [B, K], the row of each slot
    scores: Array  # [B, K], log-probabilities; -inf in a slot that is not live
    finished: Array  # [B, n], the best ranks so far


class _Trail(NamedTuple):
    """What a step put in each slot, [B, K]; stacked, [T, B, K]."""

    tokens: Array
    parents: Array
    scores: Array
    ranks: Array  # -inf unless it ended


def beam_search(
    do: Operations, network: Network, source: Array, lengths: Array, limits: Array, ceilings: Array, settings: Settings
) -> Found:
    """For each source the best outputs that have from one to `limits` [B] tokens, and rank below `ceilings` [B]."""
    beam, n, margin, length_penalty = settings
    state, memory = network.start(source, lengths)
    k = network.choices(beam + 1, memory)  # one more, since the end token cannot come first
    batch, longest = limits.size(0), limits.max()
    sources, slots, times = do.arange(batch), do.arange(beam), do.arange(longest + 1)
    places = sources.unsqueeze(1) * beam + slots  # [B, K], of each slot among all slots
    limits, ceilings = limits.unsqueeze(1), ceilings.unsqueeze(1)

    # All that depends on the step alone is worked out here.
    divisors = (times + 1).float() ** length_penalty
    next_divisors = divisors[1:]
    forbidden = (times * 0 + END).masked_fill(times > 0, -1)  # an output is never empty
    at_limit = (times + 1).unsqueeze(1).unsqueeze(2) >= limits  # [T, B, 1]
    margins = (at_limit.float() * 0 + margin).masked_fill(at_limit, -1.0)  # a margin below zero drops all

    def step(t: Array, beams: _Beams) -> tuple[Array, _Beams, _Trail]:
        log_probs, ids, state = network.best(
            beams.tokens.unsqueeze(0), beams.state, select_memory(memory, beams.sources), k
        )
        log_probs, ids = log_probs.squeeze(0), ids.squeeze(0)  # [N, k]
        log_probs = log_probs.masked_fill(ids.eq(forbidden[t]), -math.inf)
        candidates = log_probs[beams.rows] + beams.scores.unsqueeze(2)  # [B, K, k]
        scores, chosen = candidates.flatten(1).topk(beam)
        tokens, parents = ids[beams.rows].flatten(1).gather(1, chosen), chosen // k

        ended, ranks = tokens.eq(END), scores / divisors[t]
        ranks = ranks.where(ended & (ranks < ceilings), -math.inf)
        finished, _ = do.cat([beams.finished, ranks], 1).topk(n)
        # A hypothesis lives if it is near the best, and would be among the n best outputs if it ended now.
        least = (scores[:, :1] - margins[t]).maximum(finished[:, -1:] * next_divisors[t])
        unended = scores.masked_fill(ended, -math.inf)
        is_live = unended > least
        live = is_live.flatten().nonzero().flatten()  # [N], places
        after = _Beams(
            tokens=tokens.flatten()[live],
            sources=live // beam,
            state=select_state(state, beams.rows.gather(1, parents).flatten()[live]),
            rows=(is_live.flatten().cumsum(0) - 1)[places],
            scores=unended.where(is_live, -math.inf),
            finished=finished,
        )
        return live.numel() > 0, after, _Trail(tokens, parents, scores, ranks)

    first = _Beams(
        tokens=sources * 0 + START,
        sources=sources,
        state=state,
        rows=places // beam,
        scores=(places * 0).float().masked_fill(slots > 0, -math.inf),
        finished=(limits * 0 + do.arange(n)).float() - math.inf,
    )
    return _follow_back(do, do.loop(longest, step, first), limits, settings)


def _follow_back(do: Operations, trail: _Trail, limits: Array, settings: Settings) -> Found:
    """Choose the best of all slots at all steps, and follow each one's parents back to the start."""
    steps, beam = trail.tokens.size(0), settings.beam
    tokens, parents, scores, ranks = (part.permute(1, 0, 2).flatten(1) for part in trail)  # [B, T * K]
    places = do.arange(steps * beam)
    # The best hypothesis at the limit is the output where none has ended.
    stopped = (scores + RULED_OUT).where(places.eq((limits - 1) * beam) & ~tokens.eq(END), -math.inf)
    ranks, ends = ranks.maximum(stopped).topk(settings.n)  # [B, n]

    earlier = (parents + (places // beam - 1) * beam).clamp(0)
    backwards = do.loop(steps, lambda _, at: (True, earlier.gather(1, at), tokens.gather(1, at)), ends)  # [T, B, n]
    last = ends // beam
    from_end = last.unsqueeze(2) - do.arange(steps)  # [B, n, T]
    outputs = backwards.permute(1, 2, 0).gather(2, from_end.clamp(0)).masked_fill(from_end < 0, PAD)
    return Found(outputs, last + 1, scores.gather(1, ends), ranks)
