"""Following one path a source: the likeliest token, a drawn one, or a given one."""

from collections.abc import Callable, Sequence

import numpy as np

from pairwright.config import END, START
from pairwright.decoding.search.engine import Arrays, Engine, Hypothesis, pad

_LOG_PROBABILITY_FLOOR = -30.0

Choose = Callable[[np.ndarray, Arrays, Arrays, list[int], int], tuple[list[int], list[float], Arrays]]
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
            state, memory = [part[:, kept] for part in state], [part[kept] for part in memory]
            active, tokens = [active[column] for column in going_on], [tokens[column] for column in going_on]
            going_on = list(range(len(active)))
    return [
        Hypothesis(path[:-1], total) if path[-1] == END else Hypothesis(path, total, ended=False)
        for path, total in zip(paths, totals, strict=True)
    ]


def greedy_search(engine: Engine, sources: Sequence[Sequence[int]], limits: Sequence[int]) -> list[Hypothesis]:
    def choose(
        tokens: np.ndarray, state: Arrays, memory: Arrays, active: list[int], step: int
    ) -> tuple[list[int], list[float], Arrays]:
        log_probs, ids, state = engine.best(tokens, state, memory, 1 if step else 2)
        log_probs, ids = engine.fetch(log_probs), engine.fetch(ids)
        if not step:  # an output is never empty
            empty = ids[..., :1] == END
            log_probs, ids = (np.where(empty, part[..., 1:], part[..., :1]) for part in (log_probs, ids))
        return ids.ravel().tolist(), log_probs.ravel().tolist(), state

    return _follow(engine, sources, limits, choose)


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
        tokens: np.ndarray, state: Arrays, memory: Arrays, active: list[int], step: int
    ) -> tuple[list[int], list[float], Arrays]:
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
        tokens: np.ndarray, state: Arrays, memory: Arrays, active: list[int], step: int
    ) -> tuple[list[int], list[float], Arrays]:
        log_probs, state = engine.step(tokens, state, memory)
        ids = expected[step, active]
        chosen = engine.fetch(log_probs[0, engine.put(np.arange(len(ids))), engine.put(ids)])
        return ids.tolist(), chosen.clip(_LOG_PROBABILITY_FLOOR).tolist(), state

    return [hypothesis.log_probability for hypothesis in _follow(engine, sources, lengths.tolist(), choose)]


def attention_weights(
    engine: Engine, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]
) -> list[np.ndarray]:
    """The attention while given targets are written, as a mean over heads. Each [target tokens and end mark, S]

    Empty for a network that reports none.
    """
    expected, lengths = pad([[*target, END] for target in targets])
    looks = np.zeros((len(sources), len(expected), max(map(len, sources))), np.float32)

    def choose(
        tokens: np.ndarray, state: Arrays, memory: Arrays, active: list[int], step: int
    ) -> tuple[list[int], list[float], Arrays]:
        weights, state = engine.attend(tokens, state, memory)
        if weights is not None:
            looks[active, step] = engine.fetch(weights.mean(1))[:, 0]
        return expected[step, active].tolist(), [0] * len(active), state

    _follow(engine, sources, lengths.tolist(), choose)
    lengths *= looks.any()
    return [look[:length, : len(source)].copy() for look, length, source in zip(looks, lengths, sources, strict=True)]
