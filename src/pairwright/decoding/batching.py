"""Running search over many sources: in batches of like length, a batch a thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from pairwright.config import check_number
from pairwright.decoding.search.engine import Engine, Hypothesis, best_outputs
from pairwright.decoding.search.single import attention_weights, force, sample
from pairwright.errors import naming_full_memory

Result = TypeVar("Result")
Tokens = Sequence[list[int]]
_BATCH_ROWS = 80  # sources times beams: their logits should stay in the processor's cache
_BATCH_TOKENS = 8192
_LEAST_ROWS_A_THREAD = 16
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
        return self._in_batches(work, sources, limits, beam=beam, batch_size=batch_size)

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

    def _in_batches(
        self,
        work: Callable[..., list[Result]],
        sources: Tokens,
        *others: Sequence,
        beam: int = 1,
        batch_size: int | None = None,
    ) -> list[Result]:
        """Call `work` with each batch's share of `sources` and of `others`."""

        def run(batch: list[int]) -> list[Result]:
            return work(*([column[index] for index in batch] for column in (sources, *others)))

        batches = self._batches(sources, beam, batch_size)
        with naming_full_memory("Prediction", "Lower --batch-size or --beam."):
            if len(batches) > 1 and self.threads > 1 and not self.engine.gpu_bytes:
                with ThreadPoolExecutor(self.threads) as pool:
                    done = list(pool.map(run, batches))
            else:
                done = [run(batch) for batch in batches]
        results: dict[int, Result] = {}
        for batch, batch_results in zip(batches, done, strict=True):
            results.update(zip(batch, batch_results, strict=True))
        return [results[index] for index in range(len(sources))]

    def _batches(self, sources: Tokens, beam: int, batch_size: int | None) -> list[list[int]]:
        """The indices of each batch's sources, longest first."""
        check_number("batch_size", batch_size, 1, 100_000)
        if room := self.engine.gpu_bytes:
            rows = min(_GPU_ROWS, room // _GPU_BYTES_A_LOGIT // self.engine.target_size)
            tokens = room // _GPU_BYTES_A_TOKEN
        else:
            rows_a_thread = -(-len(sources) * beam // self.threads)
            rows = min(_BATCH_ROWS, max(_LEAST_ROWS_A_THREAD, rows_a_thread))
            tokens = _BATCH_TOKENS
        size = batch_size or -(-rows // beam)
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        batches, start = [], 0
        while start < len(order):
            end = start + max(1, min(size, tokens // len(sources[order[start]])))
            batches.append(order[start:end])
            start = end
        return batches
