"""The planner's table: what differs between tasks. planning.py has the rules that read it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pairwright.training.preparation import TrainingData


class Size(NamedTuple):
    width: int
    encoder_layers: int
    decoder_layers: int
    feed_forward: bool = False
    muon: bool = False
    least_epochs: int = 0
    """With fewer, the next size down does better in the same time."""


@dataclass(frozen=True, kw_only=True)
class TaskRules:
    sizes: tuple[Size, ...]
    """From the largest down."""
    capacity: tuple[float, float]
    """(k, p): N distinct pairs can train about k * N**p weights, the embeddings aside."""
    useful_epochs: int
    """On 1,000 pairs, one network gains little after so many."""
    default_members: int
    """The most networks in a run that was given no budget."""
    batch_tokens: int
    long_run_tokens: float
    """Batches grow in a run that trains on more tokens than this."""
    learning_rate: float
    """At a width of 256."""
    in_order: bool
    """A target follows its source from left to right."""
    subwords: bool
    """Targets have thousands of kinds of token. That calls for other dropout, and for fewer made-up pairs."""
    judged_by_loss: bool
    """Or else by token accuracy, which on short targets still rises long after the loss has begun to."""
    assessment_noise: float
    """By what share that measure varies between equally good weights, times the root of the development pairs."""
    ctc_weight: float = 0


WORDS = TaskRules(
    sizes=(
        Size(384, 1, 2, feed_forward=True, muon=True, least_epochs=40),
        Size(256, 1, 2, feed_forward=True, muon=True, least_epochs=8),
        Size(192, 1, 2, feed_forward=True, muon=True, least_epochs=12),
        Size(128, 1, 2, muon=True, least_epochs=1),
        Size(128, 1, 1),
    ),
    capacity=(3000, 2 / 3),
    useful_epochs=45,
    default_members=2,
    batch_tokens=800,
    long_run_tokens=2e6,
    learning_rate=3.5e-3,
    in_order=True,
    subwords=False,
    judged_by_loss=False,
    assessment_noise=3,
)
SENTENCES = TaskRules(
    sizes=(
        Size(512, 2, 2, feed_forward=True, muon=True, least_epochs=2),
        Size(384, 2, 2, feed_forward=True, muon=True, least_epochs=8),
        Size(256, 2, 2, feed_forward=True, muon=True, least_epochs=20),
        Size(256, 1, 2, least_epochs=15),
        Size(256, 1, 1),
        Size(128, 1, 1),
    ),
    capacity=(105_000, 1 / 3),
    useful_epochs=40,
    default_members=1,  # one network answers soonest
    batch_tokens=1100,
    long_run_tokens=8e6,
    learning_rate=3e-3,
    in_order=False,
    subwords=True,
    judged_by_loss=True,
    assessment_noise=0.3,
)
# CTC finds the alignment that a second decoder layer is otherwise needed for, so the time goes to more epochs.
SMALL_LEXICONS = replace(WORDS, sizes=(Size(128, 1, 1, muon=True),), useful_epochs=65, ctc_weight=0.3)
RECORDS = replace(WORDS, useful_epochs=25)  # a few layouts are soon learnt
LABELS = replace(WORDS, in_order=False)  # a label may hang on any part of its source

_RULES = {"words": WORDS, "sentences": SENTENCES, "labels": LABELS}


def rules_for(data: TrainingData) -> TaskRules:
    return RECORDS if data.task.records else _RULES[data.task.kind]


def subword_merges(characters: int, seconds: float | None) -> int:
    """How many subwords to learn beyond the alphabet, from the `characters` in the sample and the time budget.

    They grow with the root of the text, so that each is seen often enough to be learnt. A long run on much text sees
    each more often, and can afford a larger output layer.
    """
    room = min((seconds or 0) / 240, characters / 400_000)
    factor = min(4, 2.2 * max(1, room) ** 0.5)
    return min(8000, int(factor * characters**0.5))
