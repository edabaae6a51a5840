"""A learner for CUDA. The networks are so small that launching kernels is the cost, so steps are replayed as graphs."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pairwright.config import PAD
from pairwright.decoding.collector import collector_paused
from pairwright.nn import Seq2Seq, noise
from pairwright.training.batches import Shard, bucket, drop_tokens
from pairwright.training.cluster import Cluster
from pairwright.training.dataset import Dataset
from pairwright.training.learner import Learner
from pairwright.training.objective import Batch, loss_and_gradients
from pairwright.training.optimiser import MAX_GRADIENT_NORM
from pairwright.training.recipe import Recipe
from pairwright.training.workers import Workers


class DeviceDataset:
    """A `Dataset` in the GPU's memory. Row -1 fills up a batch: it has one source token and no target."""

    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        self.tokens = torch.tensor(dataset.tokens, device=device).int()
        self.starts = F.pad(torch.tensor(dataset.starts, device=device), (0, 0, 0, 1))
        self.lengths = torch.tensor(np.concatenate([dataset.lengths, [[1, 0]]]), device=device)

    def tensors(self, rows: Tensor, source_length: int, target_length: int) -> tuple[Tensor, Tensor, Tensor]:
        """As `Shard.arrays`."""
        starts, lengths = self.starts[rows], self.lengths[rows]  # [B, 2]
        positions = torch.arange(max(source_length, target_length), device=rows.device)[:, None, None]
        tokens = self.tokens[(starts + positions).clamp_max(len(self.tokens) - 1)]
        source, target = torch.where(positions < lengths, tokens, PAD).long().unbind(2)
        return source[:source_length], target[:target_length], lengths[:, 0]


class GpuLearner(Learner):
    """Queues its steps on a stream of its own, so that the members of an ensemble share the GPU.

    Graphs read and write fixed addresses, so every number that changes between steps is a tensor. Without `replay`
    there are no graphs: a user's own network may do what cannot be captured.
    """

    def __init__(
        self,
        network: Seq2Seq,
        recipe: Recipe,
        dtype: torch.dtype,
        cluster: Cluster,
        member: int,
        dataset: DeviceDataset,
        *,
        replay: bool = True,
    ) -> None:
        super().__init__(network, recipe, dtype, cluster, member)
        device = cluster.device
        self._dataset, self._replay = dataset, replay
        self._stream, self._generator = torch.cuda.Stream(device), torch.Generator(device)
        self._pool = torch.cuda.graph_pool_handle()  # the graphs run one after another, so they share their memory
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph | None] = {}
        self._rows: dict[int, Tensor] = {}
        self._numbers = torch.zeros(4, device=device)
        self._loss, self._reported = torch.zeros((), device=device), torch.zeros((), device=device)
        self._earlier: tuple[Tensor, torch.cuda.Event] | None = None

    def take_step(self, shards: Sequence[Shard], step: int, learning_rate: float, workers: Workers) -> float:
        """Returns the loss of the step before, so that the GPU always has this one to work on."""
        tokens = sum(shard.target_tokens for shard in shards)
        numbers = [tokens, step + 1, learning_rate, self.recipe.averaging_rate_at(step + 1)]
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._generator.manual_seed(hash((self.recipe.seed, self.member, self.cluster.rank, step)))
            self._numbers.copy_(torch.tensor(numbers, pin_memory=True), non_blocking=True)
            if mine := shards[self.cluster.rank :: self.cluster.size]:
                self._queue_gradient(Shard(mine[0].dataset, np.concatenate([shard.rows for shard in mine])))
            else:
                self.optimiser.gradient.zero_()
                self._loss.zero_()
            self.cluster.add_up(self.optimiser.gradient)
            self._run("update", self._update_all)
            latest = self._reported.to("cpu", non_blocking=True), self._stream.record_event()
        (loss, arrived), self._earlier = self._earlier or latest, latest
        arrived.synchronize()
        return loss.item()

    def wait(self) -> None:
        self._stream.synchronize()

    def _queue_gradient(self, shard: Shard) -> None:
        source, target = shard.dataset.lengths[shard.rows].max(0).tolist()
        source, target, size = bucket(np.array([source, target - 1, len(shard.rows)])).tolist()
        rows = torch.full((size,), -1, pin_memory=True)
        rows.numpy()[: len(shard.rows)] = shard.rows
        if size not in self._rows:
            self._rows[size] = torch.empty_like(rows, device=self.cluster.device)
        self._rows[size].copy_(rows, non_blocking=True)
        self._run((source, target, size), partial(self._set_gradient, self._rows[size], source, target + 1))

    def _set_gradient(self, rows: Tensor, source_length: int, target_length: int) -> None:
        source, target, lengths = self._dataset.tensors(rows, source_length, target_length)
        draw = partial(torch.rand, device=rows.device, generator=self._generator)
        source, fed = drop_tokens((source, target), self.recipe.hidden_shares, draw)
        batch, tokens = Batch(source, fed, lengths, target[1:]), self._numbers[0]
        with noise.drawn_from(self._generator):
            loss, gradients = loss_and_gradients(self.network, self.optimiser.parameters, batch, self.recipe, tokens)
        self.optimiser.gradient.copy_(torch.cat([gradient.flatten() for gradient in gradients]))
        self._loss.copy_(loss)

    def _update_all(self) -> None:
        _, step, learning_rate, averaging_rate = self._numbers
        norm = torch.linalg.vector_norm(self.optimiser.gradient)
        skip = ~norm.isfinite()
        shrink = (norm / MAX_GRADIENT_NORM).clamp_min(1)
        self.optimiser.adamw(slice(None), step, learning_rate, shrink, skip.float())
        if self.recipe.averaging:
            self.optimiser.average.lerp_(self.optimiser.weights, averaging_rate)
        self._reported.copy_(self._loss.masked_fill(skip, torch.nan))

    def _run(self, shape: Hashable, work: Callable[[], None]) -> None:
        """A shape's first step runs as written, which lets the libraries set themselves up. Its second is captured."""
        if shape not in self._graphs or not self._replay:
            self._graphs[shape] = None
            return work()
        graph = self._graphs[shape] = self._graphs[shape] or self._capture(work)
        graph.replay()

    def _capture(self, work: Callable[[], None]) -> torch.cuda.CUDAGraph:
        # torch.cuda.graph would also wait for the device and empty its caches, for every shape.
        if torch.cuda.mem_get_info()[0] < torch.cuda.memory_reserved():
            torch.cuda.empty_cache()  # which the allocator cannot do for itself during a capture
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self._generator)
        # Collecting an earlier run's graph would end the capture.
        with collector_paused(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The CUDA Graph is empty")  # said when memory has run out
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()
        return graph
