"""From a hypothesis's log-probability to how good it is likely to be.

Training smooths the labels, so a token that the network is sure of has a probability of about 0.9. What tells is how
far the mean token falls below that. A curve that suits most tasks turns this into a confidence, and two numbers fitted
on the development set correct the curve. They are held near what such a task usually needs, so a small set does
no harm.
"""

import math
from collections.abc import Sequence

import numpy as np

from pairwright.config import TaskKind
from pairwright.decoding.search.engine import Hypothesis
from pairwright.text.task import Task

Calibration = tuple[float, ...]
"""The shift and the scale of the usual curve's log-odds."""
LOW = {"words": 0.5, "labels": 0.5, "sentences": 0.35}
"""Below this, an answer gets a doubt."""

# The log-odds for ten tokens of probability 0.9, and their change with the logarithms of the loss and of the length.
USUAL = {"words": (2.0, -3.0, -0.3), "labels": (2.5, -2.5, 0.0), "sentences": (1.5, -0.7, 0.0)}
_FIRMNESS = np.array([1.5, 8.0])


def confidence(hypothesis: Hypothesis, kind: TaskKind, calibration: Calibration) -> float:
    base, by_loss, by_length = USUAL[kind]
    tokens = len(hypothesis.tokens) + 1
    loss = max(-hypothesis.log_probability / tokens, 0.01)
    log_odds = base + by_loss * math.log(loss / 0.1) + by_length * math.log(tokens / 10)
    shift, scale = calibration or (0, 1)
    return 0.5 + 0.5 * math.tanh((shift + scale * log_odds) / 2)


def expected_correction(task: Task) -> Calibration:
    if task.kind != "words" or task.records:
        return 0.0, 1.0
    # A copied stem is sure and seldom wrong, and hides a doubtful ending in the mean.
    return (-1.2, 1.0) if task.copies else (-0.4, 0.8)


def calibrate(confidences: Sequence[float], outcomes: Sequence[float], expected: Calibration = (0, 1)) -> Calibration:
    """A logistic regression on uncorrected confidences. Each outcome is whether the answer was right, or its chrF."""
    log_odds = 2 * np.arctanh((2 * np.array(confidences, float) - 1).clip(-1 + 1e-9, 1 - 1e-9))
    evidence = np.stack([np.ones_like(log_odds), log_odds], 1)
    # With this bound on the curvature (Böhning's) no step overshoots, as Newton's own can.
    curvature, weights = evidence.T @ evidence / 4 + np.diag(_FIRMNESS), np.array(expected, float)
    for _ in range(300):
        errors = np.array(outcomes, float) - (0.5 + 0.5 * np.tanh(evidence @ weights / 2))
        weights = weights + np.linalg.solve(curvature, evidence.T @ errors - _FIRMNESS * (weights - expected))
    return round(float(weights[0]), 4), round(max(0.1, float(weights[1])), 4)
