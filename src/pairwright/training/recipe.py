"""How a network is trained."""

from dataclasses import dataclass
from typing import Literal

_AVERAGE_EVERY = 4
_LEAST_WARM_UP_STEPS = 20


@dataclass(frozen=True, kw_only=True)
class Recipe:
    seed: int
    seconds: float | None
    epochs: int | None
    """One of `seconds` and `epochs` is the budget."""
    batch_tokens: int = 0
    batch_pairs: int | None = None
    shards: int = 1
    """The parts of a step, over all processes."""
    bucketed: bool = False
    """Batches are cut to a few shapes, for a GPU."""
    optimiser: Literal["adamw", "muon"] = "adamw"
    """With Muon, AdamW still has the embeddings and the biases."""
    learning_rate: float
    warm_up: float = 0
    decay: float = 0
    """The shares of the run over which the learning rate rises from zero, and falls to zero."""
    second_beta: float = 0.999
    weight_decay: float = 0
    dropout: float
    context_dropout: float = 0
    """Of the encoder's outputs."""
    token_dropout: float = 0
    source_dropout: float = 0
    target_dropout: float = 0
    """The share of tokens that is hidden on both sides, and the further share on each."""
    ctc_weight: float = 0
    """Of a second loss, on the encoder alone."""
    synthetic: float = 0
    """Synthetic pairs in an epoch, for each real one."""
    smoothing: float = 0
    teacher_forcing: float = 1
    averaging: float = 0
    """The weights that are kept are a mean over about this share of the steps so far."""
    release: float = 1
    """From this share of the run on, the held-out pairs are trained on too."""

    @property
    def hidden_shares(self) -> tuple[float, float]:
        """Of the source's tokens, and of those that the decoder is fed."""
        return self.token_dropout + self.source_dropout, self.token_dropout + self.target_dropout

    def learning_rate_at(self, share: float, step: int) -> float:
        factor = 1.0
        if self.warm_up:
            factor = min(factor, max(share, 1e-3) / self.warm_up, (step + 1) / _LEAST_WARM_UP_STEPS)
        if self.decay:
            factor = min(factor, (1 - share) / self.decay)
        return self.learning_rate * factor

    def averaging_rate_at(self, step: int) -> float:
        """How far the mean moves towards the weights after `step` steps. It is seldom updated, to save time."""
        span = self.averaging * step
        if not span:
            return 0
        if span < _AVERAGE_EVERY:
            return 1
        return _AVERAGE_EVERY / span if step % _AVERAGE_EVERY == 0 else 0
