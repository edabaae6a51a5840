"""Running search over the parts of many inputs: in batches of like length, a batch a thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from pairwright.config import check_number
from pairwright.decoding.inputs import Part
from pairwright.decoding.outputs import spell
from pairwright.decoding.search.beam import beam_search
from pairwright.decoding.search.engine import Engine, Hypothesis
from pairwright.decoding.search.single import force, greedy_search, sample, watch
from pairwright.errors import naming_full_memory
from pairwright.text.vocabulary import Vocabulary

Result = TypeVar("Result")
_BATCH_ROWS = 80  # sources times beams: their logits should stay in the processor's cache
_BATCH_TOKENS = 8192
_LEAST_ROWS_A_THREAD = 16
_GPU_ROWS = 41_000
# About eight times what they take, so that a batch leaves room for other programs.
_GPU_BYTES_A_LOGIT, _GPU_BYTES_A_TOKEN = 2**7, 2**17


@dataclass(frozen=True)
class Runner:
    """Each method returns one result for each part, in order."""

    engine: Engine
    vocabulary: Vocabulary
    threads: int

    def search(
        self, parts: Sequence[Part], beam: int, n: int, length_penalty: float, batch_size: int | None
    ) -> list[list[Hypothesis]]:
        def work(indices: list[int]) -> list[list[Hypothesis]]:
            sources, limits = self._sources_and_limits(parts, indices)
            if beam == 1:
                return [[hypothesis] for hypothesis in greedy_search(self.engine, sources, limits)]
            spellers = [partial(spell, self.vocabulary, parts[index]) for index in indices] if n > 1 else None
            return beam_search(
                self.engine, sources, limits, beam, n=n, length_penalty=length_penalty, spellers=spellers
            )

        return self._in_batches(parts, work, beam, batch_size)

    def sample(
        self,
        parts: Sequence[Part],
        seeds: Sequence[list[int]],
        temperature: float,
        top_p: float,
        batch_size: int | None,
    ) -> list[Hypothesis]:
        def work(indices: list[int]) -> list[Hypothesis]:
            generators = [np.random.default_rng(seeds[index]) for index in indices]
            return sample(self.engine, *self._sources_and_limits(parts, indices), generators, temperature, top_p)

        # Tokens are drawn on the CPU, from all the logits, so a GPU's usual batches would fill its memory.
        size = _BATCH_ROWS if batch_size is None and self.engine.gpu_bytes else batch_size
        return self._in_batches(parts, work, batch_size=size)

    def force(self, parts: Sequence[Part], targets: Sequence[list[int]]) -> list[float]:
        return self._along(force, parts, targets)

    def watch(self, parts: Sequence[Part], targets: Sequence[list[int]]) -> list[np.ndarray]:
        return self._along(watch, parts, targets)

    def _along(
        self, follow: Callable[..., list[Result]], parts: Sequence[Part], targets: Sequence[list[int]]
    ) -> list[Result]:
        def work(indices: list[int]) -> list[Result]:
            return follow(
                self.engine, [parts[index].framed for index in indices], [targets[index] for index in indices]
            )

        return self._in_batches(parts, work)

    def _sources_and_limits(self, parts: Sequence[Part], indices: list[int]) -> tuple[list[list[int]], list[int]]:
        sources = [parts[index].framed for index in indices]
        return sources, [self.vocabulary.output_limit(len(source)) for source in sources]

    def _in_batches(
        self,
        parts: Sequence[Part],
        work: Callable[[list[int]], list[Result]],
        beam: int = 1,
        batch_size: int | None = None,
    ) -> list[Result]:
        check_number("batch_size", batch_size, 1, 100_000)
        rows = min(_BATCH_ROWS, max(_LEAST_ROWS_A_THREAD, -(-len(parts) * beam // self.threads)))
        tokens, threads = _BATCH_TOKENS, self.threads
        if room := self.engine.gpu_bytes:
            rows = max(1, min(_GPU_ROWS, room // _GPU_BYTES_A_LOGIT // self.vocabulary.target_size))
            tokens, threads = room // _GPU_BYTES_A_TOKEN, 1
        size = batch_size or -(-rows // beam)
        order = sorted(range(len(parts)), key=lambda index: -len(parts[index].framed))
        batches, start = [], 0
        while start < len(order):
            end = start + max(1, min(size, tokens // len(parts[order[start]].framed)))
            batches.append(order[start:end])
            start = end
        with naming_full_memory("Prediction", "Lower --batch-size or --beam."):
            if len(batches) > 1 and threads > 1:
                with ThreadPoolExecutor(threads) as pool:
                    done = list(pool.map(work, batches))
            else:
                done = [work(batch) for batch in batches]
        results = dict(zip(order, (result for batch in done for result in batch), strict=True))
        return [results[index] for index in range(len(parts))]
