"""The cores of one machine, each working through tasks of its own."""

import ctypes
import platform
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from pairwright.training.forks import Fork, can_fork


class _Thread:
    """Stands in for a `Fork` where there can be none. Threads gain less, as they share the interpreter's lock."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(1, initializer=partial(_set_up_worker, threads))

    def start(self, call: Callable[[], Any]) -> Callable[[], Any]:
        return self._pool.submit(call).result

    def close(self) -> None:
        self._pool.shutdown()


@dataclass(frozen=True)
class Workers:
    """The calling thread and its `helpers`. A task leaves its mark only by its result, and in `shared` vectors.

    The operations in a small network are too short to split between cores, and torch's own threads wait for each
    other by spinning, which collapses when another program takes a core.
    """

    helpers: Sequence[Fork | _Thread] = ()

    @property
    def count(self) -> int:
        return len(self.helpers) + 1

    def map[Item, Result](self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Each worker takes a run of the items. Given as many as there are workers, each takes one."""
        size = max(1, -(-len(items) // self.count))
        starts = zip(self.helpers, range(size, len(items), size), strict=False)
        waits = [helper.start(partial(_apply, task, items[start : start + size])) for helper, start in starts]
        return _apply(task, items[:size]) + [result for wait in waits for result in wait()]


def _apply[Item, Result](task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return [task(item) for item in items]


@contextmanager
def start_workers(count: int, threads: int, inherited: Sequence[object]) -> Iterator[Workers]:
    """The workers share `threads` between them. `inherited` are the large objects that tasks refer to."""
    forking = count > 1 and can_fork()
    threads_each = 1 if forking else max(1, threads // count)  # OpenMP's threads do not survive a fork
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(torch.set_flush_denormal, False)
        stack.enter_context(_reusing_memory())
        _set_up_worker(threads_each)
        make = partial(Fork, inherited) if forking else partial(_Thread, threads_each)
        yield Workers([stack.enter_context(closing(make())) for _ in range(count - 1)])


def _set_up_worker(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # the moments of rare tokens' embeddings decay into that slow range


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
