"""Beam search."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from pairwright.config import END, START
from pairwright.search.engine import RULED_OUT, Engine, Hypothesis, pad


class _Finished:
    """One source's finished hypotheses, and when to stop looking for more.

    The best is settled once no live hypothesis would beat it by ending now. A search for `n` goes on from there for
    the runners-up alone, so the first of an n-best list is the answer that a search for one gives.
    """

    def __init__(self, n: int, length_penalty: float, spell: Callable[[list[int]], Hashable]) -> None:
        self.n, self.length_penalty, self.spell = n, length_penalty, spell
        self.found: dict[Hashable, tuple[float, Hypothesis]] = {}
        self.best = self.bar = -np.inf
        self.settled = False

    def add(self, hypothesis: Hypothesis) -> None:
        score = hypothesis.score(self.length_penalty)
        if score <= self.bar or (self.settled and score > self.best):
            return
        key = self.spell(hypothesis.tokens) if self.n > 1 else None
        if key not in self.found or score > self.found[key][0]:
            self.found[key] = score, hypothesis
        self.best = max(self.best, score)
        if len(self.found) >= self.n:
            self.bar = sorted(score for score, _ in self.found.values())[-self.n]

    def is_complete(self, live_score: float) -> bool:
        self.settled = self.settled or live_score <= self.best
        return live_score <= self.bar

    def ranked(self) -> list[Hypothesis]:
        return [hypothesis for _, hypothesis in sorted(self.found.values(), key=lambda entry: -entry[0])[: self.n]]


def beam_search(
    engine: Engine,
    sources: Sequence[Sequence[int]],
    limits: Sequence[int],
    beam: int,
    *,
    n: int = 1,
    length_penalty: float = 0,
    spellers: Sequence[Callable[[list[int]], Hashable]] | None = None,
) -> list[list[Hypothesis]]:
    """For each source, up to `n` outputs that its speller tells apart, ranked by log P / length ** `length_penalty`.

    An output has at least one token, and at most its source's entry in `limits`.
    """
    state, memory = engine.start(*pad(sources))
    results = [_Finished(n, length_penalty, spell) for spell in spellers or [tuple] * len(sources)]
    active = list(zip(results, limits, strict=True))
    rows = np.arange(len(sources))[:, None]
    tokens = np.full((len(sources), 1), START)  # [B, K]
    scores = np.zeros((len(sources), 1), np.float32)  # [B, K]
    paths = np.zeros((len(sources), 1, max(limits)), np.int32)  # [B, K, length]
    for length in range(1, max(limits) + 1):
        log_probs, ids, state = engine.best(tokens.T, state, memory, beam + (length == 1))  # [K, B, k]
        if length == 1:
            log_probs = np.where(ids == END, -np.inf, log_probs)
        candidates = (log_probs.transpose(1, 0, 2) + scores[..., None]).reshape(len(active), -1)  # [B, K * k]
        chosen = (-candidates).argsort(kind="stable")[:, :beam]
        parents, ranks = np.divmod(chosen, ids.shape[2])
        scores, tokens, paths = candidates[rows, chosen], ids[parents, rows, ranks], paths[rows, parents]
        paths[..., length - 1] = tokens

        for row, slot in zip(*(tokens == END).nonzero(), strict=True):
            if scores[row, slot] > RULED_OUT / 2:
                active[row][0].add(Hypothesis(paths[row, slot, : length - 1].tolist(), float(scores[row, slot])))
            scores[row, slot] = -np.inf  # the slot is filled again at the next step
        going_on = []
        for row, ((finished, limit), live) in enumerate(zip(active, scores.max(1).tolist(), strict=True)):
            if live < RULED_OUT / 2 or finished.is_complete(live / (length + 1) ** length_penalty):
                continue
            if length < limit:
                going_on.append(row)
            elif not finished.found:
                finished.add(Hypothesis(paths[row, scores[row].argmax(), :length].tolist(), live, ended=False))
        if not going_on:
            break
        columns = rows
        if len(going_on) < len(active):
            kept = np.array(going_on)
            active, memory = [active[row] for row in going_on], [part[kept] for part in memory]
            scores, tokens, paths, parents = scores[kept], tokens[kept], paths[kept], parents[kept]
            columns, rows = kept[:, None], rows[: len(kept)]
        state = [part[parents.T, columns.T] for part in state]
    return [finished.ranked() for finished in results]
