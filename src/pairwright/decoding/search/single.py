"""Following one path a source: a drawn one, or a given one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pairwright.config import END, START
from pairwright.decoding.search.engine import Engine, Hypothesis, pad
from pairwright.storage.graphs.trees import select_memory, select_state

_LOG_PROBABILITY_FLOOR = -30.0

Choose = Callable[[np.ndarray, Any, Any, list[int], int], tuple[list[int], list[float], Any]]
"""(last tokens, state, memory, which sources are still in the batch, step) -> (tokens, log-probabilities, state)"""


def _follow(
    engine: Engine, sources: Sequence[Sequence[int]], limits: Sequence[int], choose: Choose
) -> list[Hypothesis]:
    state, memory = engine.start(*pad(sources))
    paths: list[list[int]] = [[] for _ in sources]
    totals = [0.0] * len(sources)
    active, tokens = list(range(len(sources))), [START] * len(sources)
    going_on = active  # columns of the batch
    for step in range(max(limits)):
        tokens, log_probs, state = choose(np.array([tokens]), state, memory, active, step)
        for column in going_on:
            paths[active[column]].append(tokens[column])
            totals[active[column]] += log_probs[column]
        going_on = [column for column in going_on if tokens[column] != END and step + 1 < limits[active[column]]]
        if not going_on:
            break
        if len(going_on) <= 0.6 * len(active):  # copying the memory costs as much as a step, so it is done seldom
            kept = engine.put(np.array(going_on))
            state, memory = select_state(state, kept), select_memory(memory, kept)
            active, tokens = [active[column] for column in going_on], [tokens[column] for column in going_on]
            going_on = list(range(len(active)))
    return [Hypothesis.of(path, total) for path, total in zip(paths, totals, strict=True)]


def sample(
    engine: Engine,
    sources: Sequence[Sequence[int]],
    limits: Sequence[int],
    seeds: Sequence[list[int]],
    temperature: float,
    top_p: float,
) -> list[Hypothesis]:
    """Draw from the likeliest tokens that together reach `top_p`. Each source has a seed of its own."""
    generators = [np.random.default_rng(seed) for seed in seeds]

    def choose(
        tokens: np.ndarray, state: Any, memory: Any, active: list[int], step: int
    ) -> tuple[list[int], list[float], Any]:
        log_probs, state = engine.step(tokens, state, memory)
        (log_probs,) = engine.fetch(log_probs)  # [B, V]
        logits = np.where(log_probs > -1e3, log_probs / temperature, -np.inf)
        if not step:
            logits[:, END] = -np.inf
        weights = np.exp(logits - logits.max(1, keepdims=True))
        if top_p < 1:
            ranked = np.sort(weights)[:, ::-1]
            mass = ranked.cumsum(1)
            last = (mass < top_p * mass[:, -1:]).sum(1, keepdims=True)
            weights[weights < np.take_along_axis(ranked, last, 1)] = 0
        mass = weights.cumsum(1, dtype=np.float64)
        draws = np.array([[generators[source].random()] for source in active])
        ids = (mass <= draws * mass[:, -1:]).sum(1)
        return ids.tolist(), log_probs[np.arange(len(ids)), ids].tolist(), state

    return _follow(engine, sources, limits, choose)


def force(engine: Engine, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> list[float]:
    """The log-probability of given targets. A token that the model cannot write costs a large, finite amount."""
    expected, lengths = pad([[*target, END] for target in targets])

    def choose(
        tokens: np.ndarray, state: Any, memory: Any, active: list[int], step: int
    ) -> tuple[list[int], list[float], Any]:
        log_probs, state = engine.step(tokens, state, memory)
        ids = expected[step, active]
        chosen = engine.fetch(log_probs[0, engine.put(np.arange(len(ids))), engine.put(ids)])
        return ids.tolist(), chosen.clip(_LOG_PROBABILITY_FLOOR).tolist(), state

    return [hypothesis.log_probability for hypothesis in _follow(engine, sources, lengths.tolist(), choose)]


def attention_weights(
    engine: Engine, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]
) -> list[np.ndarray]:
    """The attention while given targets are written, as a mean over heads. Each [target tokens and end token, S]

    Empty for a network that reports none.
    """
    expected, lengths = pad([[*target, END] for target in targets])
    grids = np.zeros((len(sources), len(expected), max(map(len, sources))), np.float32)

    def choose(
        tokens: np.ndarray, state: Any, memory: Any, active: list[int], step: int
    ) -> tuple[list[int], list[float], Any]:
        weights, state = engine.attend(tokens, state, memory)
        if weights is not None:
            grids[active, step] = engine.fetch(weights.mean(1))[:, 0]
        return expected[step, active].tolist(), [0] * len(active), state

    _follow(engine, sources, lengths.tolist(), choose)
    if not grids.any():
        lengths[:] = 0
    return [grid[:length, : len(source)].copy() for grid, length, source in zip(grids, lengths, sources, strict=True)]
