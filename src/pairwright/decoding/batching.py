"""Running search over many sources: in batches of like length, a batch a thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pairwright.config import DEFAULT_BEAM, check_number
from pairwright.decoding.search.engine import Engine, Hypothesis, best_outputs
from pairwright.decoding.search.single import attention_weights, force, sample
from pairwright.errors import naming_full_memory

Tokens = Sequence[list[int]]
_BATCH_ROWS = 80  # sources times beams: their logits should stay in the processor's cache
_BATCH_TOKENS = 650  # and so should the memory, which is read at every step
_PRUNED_BATCH = 256  # a search for one output keeps only a row or two of each source's beam
_LEAST_BATCH, _MOST_TOKENS = 8, 8192  # for long sources
_LEAST_SOURCES_A_THREAD = 4
_LEAST_BLOCK, _LARGEST_BLOCK = 500, 4000
_GPU_ROWS = 41_000
# About eight times what they take, so that a batch leaves room for other programs.
_GPU_BYTES_A_LOGIT, _GPU_BYTES_A_TOKEN = 2**7, 2**17


@dataclass(frozen=True)
class Runner:
    """Each method returns one result for each source, in order. `limits` are the most tokens of each output."""

    engine: Engine
    threads: int

    def search(
        self, sources: Tokens, limits: Sequence[int], beam: int, n: int, length_penalty: float, batch_size: int | None
    ) -> list[list[Hypothesis]]:
        """Up to `n` different token sequences, best first. The first does not depend on `n`."""
        work = partial(best_outputs, self.engine, beam=beam, n=n, length_penalty=length_penalty)
        return self._in_batches(work, sources, limits, beam=beam, pruned=n == 1, batch_size=batch_size)

    def sample(
        self,
        sources: Tokens,
        limits: Sequence[int],
        seeds: Sequence[list[int]],
        temperature: float,
        top_p: float,
        batch_size: int | None,
    ) -> list[Hypothesis]:
        # Tokens are drawn on the CPU, from all the logits, so a GPU's usual batches would fill its memory.
        if batch_size is None and self.engine.gpu_bytes:
            batch_size = _BATCH_ROWS
        work = partial(sample, self.engine, temperature=temperature, top_p=top_p)
        return self._in_batches(work, sources, limits, seeds, batch_size=batch_size)

    def force(self, sources: Tokens, targets: Tokens) -> list[float]:
        """The log-probability of each target, with its end token."""
        return self._in_batches(partial(force, self.engine), sources, targets)

    def attention_weights(self, sources: Tokens, targets: Tokens) -> list[np.ndarray]:
        """Each [target tokens and end token, source tokens]; with no rows for a network that reports none."""
        return self._in_batches(partial(attention_weights, self.engine), sources, targets)

    def in_blocks[Result](
        self, work: Callable[[Runner, list[int]], list[Result]], sizes: Sequence[int]
    ) -> list[Result]:
        """Call `work` with a runner and the indices of a block of inputs. `sizes` are about their tokens.

        Work on text holds the interpreter's lock and search does not, so one block is read while another is searched.
        """
        if self.threads == 1 or self.engine.gpu_bytes or sum(sizes) < 2 * _BATCH_TOKENS:
            return work(self, list(range(len(sizes))))
        blocks, room, left = list[list[int]](), 0, sum(sizes)
        for index in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
            if room <= 0:
                blocks.append([])
                room = min(_LARGEST_BLOCK, max(_LEAST_BLOCK, left // self.threads))  # so that the threads end together
            blocks[-1].append(index)
            room, left = room - sizes[index], left - sizes[index]
        runner = replace(self, threads=-(-self.threads // len(blocks)))
        return _side_by_side(partial(work, runner), blocks, self.threads)

    def _in_batches[Result](
        self,
        work: Callable[..., list[Result]],
        sources: Tokens,
        *others: Sequence,
        beam: int = 1,
        pruned: bool = False,
        batch_size: int | None = None,
    ) -> list[Result]:
        """Call `work` with each batch's share of `sources` and of `others`."""

        def run(batch: list[int]) -> list[Result]:
            return work(*([column[index] for index in batch] for column in (sources, *others)))

        batches = self._batches(sources, beam, pruned, batch_size)
        with naming_full_memory("Prediction", "Lower --batch-size or --beam."):
            return _side_by_side(run, batches, 1 if self.engine.gpu_bytes else self.threads)

    def _batches(self, sources: Tokens, beam: int, pruned: bool, batch_size: int | None) -> list[list[int]]:
        """The indices of each batch's sources, longest first."""
        check_number("batch_size", batch_size, 1, 100_000)
        if len(sources) == 1:
            return [[0]]
        if room := self.engine.gpu_bytes:
            rows = min(_GPU_ROWS, room // _GPU_BYTES_A_LOGIT // self.engine.target_size)
            most, tokens = batch_size or -(-rows // beam), room // _GPU_BYTES_A_TOKEN
        else:
            usual = _PRUNED_BATCH if pruned and beam <= DEFAULT_BEAM else -(-_BATCH_ROWS // beam)
            share = max(_LEAST_SOURCES_A_THREAD, -(-len(sources) // self.threads))
            most, tokens = batch_size or min(usual, share), _MOST_TOKENS
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        batches, start = [], 0
        while start < len(order):
            length, left = len(sources[order[start]]), len(order) - start
            size = max(1, min(most, tokens // length))
            if not (room or batch_size):
                size = min(size, max(_LEAST_BATCH, _BATCH_TOKENS // length))
                size = -(-left // max(1, round(left / size)))  # so that no small batch is left over
            batches.append(order[start : start + size])
            start += size
        return batches


def _side_by_side[Result](
    work: Callable[[list[int]], list[Result]], groups: list[list[int]], threads: int
) -> list[Result]:
    """`work` gives a result for each index of a group. Returns all results, in the order of their indices."""
    if len(groups) > 1 and threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            done = list(pool.map(work, groups))
    else:
        done = [work(group) for group in groups]
    results: dict[int, Result] = {}
    for group, own in zip(groups, done, strict=True):
        results.update(zip(group, own, strict=True))
    return [results[index] for index in range(len(results))]
