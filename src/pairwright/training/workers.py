"""The cores of one machine, each working through a task of its own."""

import ctypes
import platform
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """Threads that each work through a task of their own.

    The operations in a small network are too short to split between cores, and torch's own threads wait for each
    other by spinning, which collapses when another program takes a core.
    """

    count: int = 1
    pool: ThreadPoolExecutor | None = None

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if self.pool is None or len(items) < 2:
            return [task(item) for item in items]
        size = -(-len(items) // self.count)
        shares = [items[start : start + size] for start in range(0, len(items), size)]
        others = [self.pool.submit(Workers().map, task, share) for share in shares[1:]]
        return Workers().map(task, shares[0]) + [result for other in others for result in other.result()]


@contextmanager
def _reusing_memory() -> Iterator[None]:
    """Stop glibc from returning each step's tensors to the system, and taking them back a page fault at a time."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # from malloc.h
    libc.mallopt(mmap_threshold, 32 << 20)
    libc.mallopt(trim_threshold, 1 << 30)
    libc.mallopt(top_pad, 64 << 20)
    try:
        yield
    finally:
        # The thresholds stay where glibc itself raises them to in a program with large arrays.
        libc.mallopt(trim_threshold, 64 << 20)
        libc.mallopt(top_pad, 128 << 10)
        libc.malloc_trim(0)


@contextmanager
def start_workers(count: int, threads: int) -> Iterator[Workers]:
    def set_up_thread() -> None:
        torch.set_num_threads(max(1, threads // count))
        torch.set_flush_denormal(True)  # the moments of rare tokens' embeddings decay into that slow range

    before = torch.get_num_threads()
    set_up_thread()
    try:
        with _reusing_memory(), ThreadPoolExecutor(max(1, count - 1), initializer=set_up_thread) as pool:
            yield Workers(count, pool if count > 1 else None)
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)
