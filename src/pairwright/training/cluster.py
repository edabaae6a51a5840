"""What a run computes with: its arithmetic, its threads, and the processes that torchrun may have started."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, distributed

from pairwright.errors import PairwrightError

Item = TypeVar("Item")
Result = TypeVar("Result")


def pick_precision(choice: str, device: torch.device) -> torch.dtype:
    if choice != "auto":
        return getattr(torch, choice)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # Without these instructions bfloat16 is emulated, and slower than float32.
        has = torch.cpu.get_capabilities()
        allowed = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
        native = allowed and bool(has.get("avx512_bf16") or has.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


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


@dataclass(frozen=True)
class Cluster:
    device: torch.device
    rank: int = 0
    size: int = 1

    def add_up(self, tensor: Tensor) -> None:
        if self.size > 1:
            distributed.all_reduce(tensor)

    def combine(self, values: list[float], how: str = "SUM") -> list[float]:
        if self.size == 1:
            return values
        tensor = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(tensor, getattr(distributed.ReduceOp, how))
        return tensor.tolist()

    def share(self, content: bytes) -> bytes:
        """The first process's `content`."""
        if self.size == 1:
            return content
        (length,) = self.combine([len(content) * (self.rank == 0)])
        if not length:
            return b""
        buffer = bytearray(content if self.rank == 0 else int(length))
        tensor = torch.frombuffer(buffer, dtype=torch.uint8).to(self.device)
        distributed.broadcast(tensor, 0)
        return tensor.cpu().numpy().tobytes()

    def require_same(self, content: bytes) -> None:
        if self.combine([self.share(content) != content]) != [0]:
            raise PairwrightError("The processes of this run differ in their data or options. Give each the same.")


@contextmanager
def join_cluster(device: torch.device) -> Iterator[Cluster]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        yield Cluster(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    ours = not distributed.is_initialized()
    if ours:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Cluster(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        if ours:
            distributed.destroy_process_group()
