"""Beam search."""

from collections.abc import Sequence

import numpy as np

from pairwright.config import END, START
from pairwright.decoding.search.engine import RULED_OUT, Engine, Hypothesis, pad


class _Finished:
    """Each source's finished hypotheses, and when to stop looking for more.

    The best is settled once no live hypothesis would beat it by ending now. A search for `n` goes on from there for
    the runners-up alone, so the first of an n-best list is the answer that a search for one gives.
    """

    def __init__(self, count: int, n: int, length_penalty: float) -> None:
        self.n, self.length_penalty = n, length_penalty
        self.found: list[dict[tuple[int, ...] | None, tuple[float, Hypothesis]]] = [{} for _ in range(count)]
        self.best = np.full(count, -np.inf)
        self.bar = self.best.copy() if n > 1 else self.best  # the score of the nth
        self.settled = np.zeros(count, bool)

    def add(self, source: int, hypothesis: Hypothesis) -> None:
        score, found = hypothesis.score(self.length_penalty), self.found[source]
        if score <= self.bar[source] or (score > self.best[source] and self.settled[source]):
            return
        key = tuple(hypothesis.tokens) if self.n > 1 else None
        if key not in found or score > found[key][0]:
            found[key] = score, hypothesis
        self.best[source] = max(self.best[source], score)
        if len(found) >= self.n > 1:
            self.bar[source] = sorted(score for score, _ in found.values())[-self.n]

    def may_improve(self, sources: np.ndarray, live_scores: np.ndarray) -> np.ndarray:
        if self.n > 1:
            self.settled[sources] |= live_scores <= self.best[sources]
        return live_scores > self.bar[sources]

    def ranked(self) -> list[list[Hypothesis]]:
        in_order = (sorted(found.values(), key=lambda entry: -entry[0]) for found in self.found)
        return [[hypothesis for _, hypothesis in entries[: self.n]] for entries in in_order]


def beam_search(
    engine: Engine,
    sources: Sequence[Sequence[int]],
    limits: Sequence[int],
    beam: int,
    *,
    n: int = 1,
    length_penalty: float = 0,
) -> list[list[Hypothesis]]:
    """For each source, up to `n` outputs, ranked by log P / length ** `length_penalty`.

    An output has at least one token, and at most its source's entry in `limits`. The beams stay where the engine
    computes; only their scores and the finished hypotheses are fetched.
    """
    put, fetch = engine.put, engine.fetch
    state, memory = engine.start(*pad(sources))
    finished = _Finished(len(sources), n, length_penalty)
    active, last_steps = np.arange(len(sources)), np.array(limits)
    may_stop_from = min(limits)
    rows = put(active[:, None])
    tokens = put(np.full((len(sources), 1), START))  # [B, K]
    scores = put(np.zeros((len(sources), 1), np.float32))  # [B, K]
    paths = put(np.zeros((len(sources), 1, max(limits)), np.int32))  # [B, K, length]
    for length in range(1, max(limits) + 1):
        log_probs, ids, state = engine.best(tokens.T, state, memory, beam + (length == 1))  # [K, B, k]
        if length == 1:
            log_probs[ids == END] = -np.inf
        candidates = (log_probs.swapaxes(0, 1) + scores[..., None]).reshape(len(active), -1)  # [B, K * k]
        chosen = (-candidates).argsort(stable=True)[:, :beam]
        parents, ranks = chosen // ids.shape[2], chosen % ids.shape[2]
        scores, tokens, paths = candidates[rows, chosen], ids[parents, rows, ranks], paths[rows, parents]
        paths[..., length - 1] = tokens

        ended, columns = tokens == END, rows
        if length >= may_stop_from or ended.any():
            may_stop_from = 0
            totals, ends = fetch(scores).astype(float), fetch(ended)
            least = np.maximum(finished.bar[active, None] * length**length_penalty, RULED_OUT / 2)
            row, slot = (ends & (totals > least)).nonzero()
            if len(row):
                outputs = fetch(paths[put(row), put(slot), : length - 1]).tolist()
                for source, output, total in zip(
                    active[row].tolist(), outputs, totals[row, slot].tolist(), strict=True
                ):
                    finished.add(source, Hypothesis(output, total))
            scores[ended] = totals[ends] = -np.inf  # the slots are filled again at the next step

            live = totals.max(1)
            going_on = finished.may_improve(active, live / (length + 1) ** length_penalty) & (live > RULED_OUT / 2)
            for cut in (going_on & (last_steps == length)).nonzero()[0].tolist():
                going_on[cut] = False
                if not finished.found[active[cut]]:
                    output = paths[cut, int(totals[cut].argmax()), :length].tolist()
                    finished.add(active[cut], Hypothesis(output, float(live[cut]), ended=False))
            (remaining,) = going_on.nonzero()
            if not len(remaining):
                break
            if len(remaining) < len(active):
                active, last_steps, kept = active[remaining], last_steps[remaining], put(remaining)
                scores, tokens, paths, parents, *memory = (
                    part[kept] for part in (scores, tokens, paths, parents, *memory)
                )
                columns, rows = kept[:, None], rows[: len(kept)]
        state = [part[parents.T, columns.T] for part in state]
    return finished.ranked()
