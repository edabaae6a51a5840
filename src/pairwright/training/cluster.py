"""What a run computes with: its arithmetic, and the processes that torchrun may have started."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed

from pairwright.errors import PairwrightError
from pairwright.training.launch import ADVICE, Launch, number_in

log = logging.getLogger("pairwright")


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
        (length,) = self.combine([len(content) if self.rank == 0 else 0])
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
def join_cluster(device: torch.device, launch: Launch) -> Iterator[Cluster]:
    if launch.size == 1:
        yield Cluster(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", launch.local_rank)
        torch.cuda.set_device(device)
    ours = not distributed.is_initialized()
    if ours:
        _meet(launch, "nccl" if device.type == "cuda" else "gloo")
    try:
        yield Cluster(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        if ours:
            distributed.destroy_process_group()


def _meet(launch: Launch, backend: str) -> None:
    if not os.environ.get("MASTER_ADDR"):
        raise PairwrightError(f"WORLD_SIZE asks for {launch.size} processes, but MASTER_ADDR is not set. {ADVICE}")
    place = f"{os.environ['MASTER_ADDR']}:{number_in('MASTER_PORT', 0, 65535)}"
    log.info(f"Waiting for {launch.size} processes to meet at {place}, as WORLD_SIZE and MASTER_ADDR ask")
    try:
        distributed.init_process_group(backend)
    except (RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise PairwrightError(f"The processes could not meet at {place}: {cause}. {ADVICE}") from error
