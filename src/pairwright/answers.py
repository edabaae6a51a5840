"""What a model returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

Origin = Literal["unchanged", "glossary", "memory", "network"]
"""Where an answer comes from, the surest first."""


class _BuiltWhenRead:
    """A field that may be given as a function. A paragraph's map has a million weights, which few callers read."""

    def __get__(self, owner: object, kind: type | None = None) -> Any:
        if owner is None:
            raise AttributeError("the field has no default")
        if callable(weights := vars(owner)["_weights"]):
            weights = vars(owner)["_weights"] = weights()
        return weights

    def __set__(self, owner: object, weights: Any) -> None:
        vars(owner)["_weights"] = weights


@dataclass(frozen=True)
class AttentionMap:
    """Where the decoder looked: `weights[j][i]` is the share of `source[i]` in writing `target[j]`."""

    source: list[str]
    target: list[str]
    weights: list[list[float]] = _BuiltWhenRead()  # type: ignore[assignment]


@dataclass(frozen=True)
class Answer:
    """One output for one input."""

    text: str
    log_probability: float
    """Natural logarithm of the probability of the whole output."""
    confidence: float
    """From 0 to 1: for words and labels the chance of being exactly right, for sentences the expected chrF."""
    alignment: list[tuple[int, int]] | None = None
    """(source, target) positions from 0: words in sentences, characters or symbols in words."""
    attention: AttentionMap | None = field(default=None, repr=False)
    """Like `alignment`, None for a model without attention."""
    origin: Origin = "network"
    """Of an answer in several parts, that of the least sure."""
    doubts: tuple[str, ...] = ()
    """Short reasons to check this answer. Empty for most."""
