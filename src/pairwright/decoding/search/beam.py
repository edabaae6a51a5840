"""Beam search, in operations on arrays alone: torch runs it as it stands, and `Builder` makes it a loop in a graph.

At each step every source fills K slots with its best hypotheses. Those that stay live, of all sources, are the N rows
that the network reads next, so a source that is sure of its output, or has finished, costs little.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from pairwright.config import END, PAD, START
from pairwright.storage.graphs import RULED_OUT
from pairwright.storage.graphs.trees import select_state

Array = Any
"""A torch tensor, or a graph's `Value`."""


class Operations(Protocol):
    """What is needed beside an array's own methods."""

    def cat(self, parts: Sequence[Array], axis: int) -> Array: ...

    def arange(self, stop: Any) -> Array: ...

    def true_places(self, mask: Array) -> Array: ...

    def loop(self, steps: Any, step: Callable[[Any, Any], tuple[Any, Any, Any]], carried: Any) -> Any:
        """Repeat `go_on, carried, emitted = step(t, carried)`, at most `steps` times. Stacks all `emitted`."""


class Layout(NamedTuple):
    """Which row belongs where."""

    places: Array  # [N], of each row among all B * K slots
    rows: Array  # [B, K], of each slot; any row if it is not live
    beam: Any

    @property
    def sources(self) -> Array:
        """[N], of each row."""
        return self.places // self.beam


class Network(Protocol):
    def start(self, source: Array, lengths: Array) -> tuple[Any, Any]:
        """Encode `source` [S, B]. Returns the state, each part [1, B, ...], and the memory, each part [B, ...]."""

    def choices(self, wanted: Any, memory: Any) -> Any:
        """`wanted`, or the number of tokens that are scored if that is less."""

    def best(self, tokens: Array, state: Any, memory: Any, layout: Layout | None, k: Any) -> tuple[Array, Array, Any]:
        """After `tokens` [1, N], the log-probabilities and ids of the `k` likeliest tokens [N, k], and the state."""


class Settings(NamedTuple):
    """Numbers, or a graph's inputs."""

    beam: Any
    n: Any
    """Outputs for each source."""
    margin: Any
    """A hypothesis whose log-probability is this far behind its source's best is dropped."""
    length_penalty: Any

    @classmethod
    def choose(cls, beam: int, n: int, length_penalty: float) -> Settings:
        """A search for one output keeps only hypotheses that are at least 1 / `beam` as likely as the best."""
        margin = math.log(max(beam, 2)) if n == 1 else -RULED_OUT / 2
        return cls(beam, n, margin, float(length_penalty))


class Sources(NamedTuple):
    tokens: Array  # [S, B]
    lengths: Array  # [B]
    limits: Array  # [B], the most tokens of an output
    ceilings: Array  # [B]: only outputs that rank lower are wanted


class Found(NamedTuple):
    outputs: Array  # [B, n, T]: each output, its end token unless it was stopped, then padding
    sizes: Array  # [B, n], the number of tokens before the padding
    log_probabilities: Array  # [B, n]
    ranks: Array  # [B, n]: log P / length ** penalty. Far lower for a stopped output, and -inf where there is none


class _Beams(NamedTuple):
    tokens: Array  # [1, N], the last of each live hypothesis
    state: Any
    places: Array
    rows: Array  # None for a lone source
    scores: Array  # log-probabilities: [B, K], -inf where a slot is not live; [1, N] for a lone source
    finished: Array  # [B, n], the best ranks so far


class _Trail(NamedTuple):
    """What a step put in each slot, [B, K]; stacked, [T, B, K]."""

    tokens: Array
    parents: Array  # their slots at the step before
    scores: Array


def beam_search(
    do: Operations, network: Network, sources: Sources, settings: Settings, *, lone: bool = False, greedy: bool = False
) -> Found:
    """The keywords are promises that leave out work, and change no result.

    `lone`: there is one source, and the beam is no wider than the network's choices. `greedy`: the beam is 1.
    """
    beam, n, margin, length_penalty = settings
    state, memory = network.start(sources.tokens, sources.lengths)
    k = network.choices(beam + 1, memory)  # one more, since the end token cannot come first
    limits, ceilings, longest = sources.limits.unsqueeze(1), sources.ceilings.unsqueeze(1), sources.limits.max()
    indices, slots = do.arange(limits.size(0)), do.arange(beam)
    all_places = indices.unsqueeze(1) * beam + slots  # [B, K]
    first, last = slots[:1], slots[:1] + n - 1

    # All that depends on the step alone is worked out here.
    lengths = do.arange(longest + 1) + 1
    divisors = lengths.float() ** length_penalty
    next_divisors = divisors[1:]
    forbidden = lengths.eq(1).long() * (END + 1) - 1  # an output is never empty
    at_limit = lengths.unsqueeze(1).unsqueeze(2) >= limits  # [T, B, 1]
    margins = ((~at_limit).float() * margin).masked_fill(at_limit, -1.0)  # a margin below zero drops all

    def rank_if_ended(ended: Array, scores: Array, divisor: Array) -> Array:
        ranks = scores / divisor
        return ranks.where(ended & (ranks < ceilings), -math.inf)

    def step(t: Array, beams: _Beams) -> tuple[Array, _Beams, _Trail]:
        layout = None if lone else Layout(beams.places, beams.rows, beam)
        log_probs, ids, state = network.best(beams.tokens, beams.state, memory, layout, k)
        log_probs, ids = (part.unsqueeze(0) if lone else part[beams.rows] for part in (log_probs, ids))  # [B, K, k]
        candidates = log_probs.masked_fill(ids.eq(forbidden[t]), -math.inf) + beams.scores.unsqueeze(2)
        scores, chosen = candidates.flatten(1).topk(beam)  # [B, K]
        tokens, parents = ids.flatten(1).gather(1, chosen), chosen // k

        ended, finished = tokens.eq(END), beams.finished
        if greedy:
            is_live = ~(ended | at_limit[t])
        else:
            finished, _ = do.cat([finished, rank_if_ended(ended, scores, divisors[t])], 1).topk(n)
            # A hypothesis lives if it is near the best, and would be among the n best outputs if it ended now.
            near_the_best, among_the_best = scores[:, first] - margins[t], finished[:, last] * next_divisors[t]
            is_live = ~ended & (scores > near_the_best.maximum(among_the_best))
        places = do.true_places(is_live.flatten())
        if lone:
            parent_rows, parents = parents, beams.places[parents]
            rows, live_scores = None, scores[:, places]
        else:
            parent_rows = beams.rows.gather(1, parents)
            rows, live_scores = (is_live.flatten().cumsum(0) - 1)[all_places], scores.where(is_live, -math.inf)
        state = select_state(state, parent_rows.flatten()[places])
        after = _Beams(tokens.flatten()[places].unsqueeze(0), state, places, rows, live_scores, finished)
        return places.numel() > 0, after, _Trail(tokens, parents, scores)

    zeros = (all_places * 0).float()
    start = _Beams(
        tokens=indices.unsqueeze(0) * 0 + START,
        state=state,
        places=indices * beam,
        rows=None if lone else all_places // beam,
        scores=zeros[:, :1] if lone else zeros.masked_fill(slots > 0, -math.inf),
        finished=(limits * do.arange(n)).float() - math.inf,
    )
    trail = do.loop(longest, step, start)
    divisors_so_far = divisors[do.arange(trail.tokens.size(0))].unsqueeze(1).unsqueeze(2)
    ranks = rank_if_ended(trail.tokens.eq(END), trail.scores, divisors_so_far)
    return _follow_back(do, trail, ranks, limits, all_places, settings)


def _follow_back(
    do: Operations, trail: _Trail, ranks: Array, limits: Array, all_places: Array, settings: Settings
) -> Found:
    """Choose each source's best of all its slots at all steps, and follow their parents back to the start."""
    steps, stride, beam = trail.tokens.size(0), all_places.numel(), settings.beam
    times = do.arange(steps)
    starts = (times * stride).unsqueeze(1).unsqueeze(2)  # [T, 1, 1], of each step among all steps' slots
    cells = (starts + all_places).permute(1, 0, 2).flatten(1)  # [B, T * K]
    tokens, scores = trail.tokens.flatten(), trail.scores.flatten()
    # The best hypothesis at the limit is the output where none has ended.
    is_stopped = do.arange(steps * beam).eq((limits - 1) * beam) & ~tokens[cells].eq(END)
    ranks, chosen = (scores[cells] + RULED_OUT).where(is_stopped, ranks.flatten()[cells]).topk(settings.n)
    ends, last = cells.gather(1, chosen), chosen // beam  # [B, n]

    earlier = (trail.parents + all_places[:, :1] + starts - stride).clamp(0).flatten()
    backwards = do.loop(steps, lambda _, cell: (True, earlier[cell], tokens[cell]), ends)  # [T, B, n]
    from_end = last.unsqueeze(2) - times  # [B, n, T]
    outputs = backwards.permute(1, 2, 0).gather(2, from_end.clamp(0)).masked_fill(from_end < 0, PAD)
    return Found(outputs, last + 1, scores[ends], ranks)
