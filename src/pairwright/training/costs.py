"""How long a run will take. Only a time budget has the machine measured, so any other run always gets the same plan."""

from dataclasses import dataclass, replace

from pairwright.config import Architecture
from pairwright.training.clock import Estimates
from pairwright.training.preparation import TrainingData
from pairwright.training.recipe import Recipe
from pairwright.training.rules import rules_for

_MOST_THREAD_WORKERS = 4  # more would only wait for the interpreter's lock


@dataclass(frozen=True)
class Machine:
    threads: int
    processes: int
    bfloat16: bool
    gpu: bool = False
    forks: bool = True
    """Its workers can be processes."""
    slowness: float = 1
    """How many times longer its steps take than this model says."""
    start_up: float = 0
    """The seconds of the budget that are gone already."""

    @property
    def workers(self) -> int:
        if self.gpu:
            return 1
        return self.threads if self.forks else min(self.threads, _MOST_THREAD_WORKERS)


def stepping_seconds(budget: float, machine: Machine) -> float:
    """What is left of a time budget after starting and finishing."""
    return 0.95 * budget - max(machine.start_up, 7 if machine.gpu else 3)


def epoch_seconds(data: TrainingData, shape: Architecture, synthetic: float, machine: Machine) -> float:
    tokens = data.epoch_tokens * (1 + synthetic) / machine.processes
    if machine.gpu:
        # A step is a long chain of small kernels, however few its tokens. The members' chains overlap.
        chains = max(0.05, tokens * 0.7e-6) * shape.members**0.5
        return chains + tokens * shape.members * _products(shape) * (1e-13 if machine.bfloat16 else 1e-12)
    overhead = 10e-6 * (shape.encoder_layers + shape.decoder_layers)
    token_seconds = overhead + _products(shape) * (20e-12 if machine.bfloat16 else 60e-12)
    return tokens * shape.members * token_seconds * machine.slowness / machine.threads**0.8


def estimate(data: TrainingData, shape: Architecture, recipe: Recipe, machine: Machine) -> Estimates:
    """For the machine that the model describes. Tracing the graphs, tuning them and saving are all on one CPU."""
    machine = replace(machine, slowness=1)
    passes, cpu = 5 if rules_for(data).subwords else 3, replace(machine, gpu=False, processes=1)
    tuning = passes * epoch_seconds(data, shape, 0, cpu) * len(data.development) / data.real_pairs
    shortlist = min(2, data.epoch_tokens / 1e6) if wants_shortlist(data, shape) else 0
    # Each graph holds the embeddings, and tuning loads the graphs twice.
    graphs = shape.members * (_products(shape) / 3e6 + max(0, shape.target_size * shape.embedding - 2e6) / 1.2e6)
    if recipe.release < 1:  # one model is scored, and another is kept
        graphs *= 2
    leaving = 2 if machine.gpu else 0.6  # CUDA is slow to shut down
    return Estimates(
        epoch=epoch_seconds(data, shape, recipe.synthetic, machine),
        finishing=leaving + graphs + shortlist,
        saving=leaving + graphs / 3,
        tuning=tuning,
    )


def wants_shortlist(data: TrainingData, shape: Architecture) -> bool:
    """A small vocabulary needs none, and a long source would list most of it."""
    return shape.target_size >= 2000 and data.epoch_tokens <= 60 * data.real_pairs


def inner_weights(shape: Architecture) -> int:
    """Roughly, the weights of one network that are not in a table with a row for each token."""
    emb, hid = shape.embedding, shape.hidden
    recurrent = 3 * hid * (emb + hid) * (shape.encoder_layers + shape.decoder_layers)
    if shape.classic:
        return 2 * recurrent if shape.arch == "attention" else recurrent
    readout = 2 * hid * emb
    if shape.feed_forward:
        readout += 4 * emb**2
    return recurrent + readout * shape.decoder_layers


def _products(shape: Architecture) -> int:
    """Roughly, the multiplications that one source and one target token take."""
    output_width = shape.embedding + 2 * shape.hidden if shape.classic else shape.embedding
    return inner_weights(shape) + output_width * shape.target_size
