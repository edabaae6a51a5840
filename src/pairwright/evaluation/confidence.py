"""How far a model's confidence can be trusted."""

import numpy as np

CALIBRATION_BINS = 10


def auroc(confidences: np.ndarray, right: np.ndarray) -> float | None:
    """The chance that a right answer is more confident than a wrong one, ties halved; None without both kinds."""
    good, bad = confidences[right], np.sort(confidences[~right])
    if not (len(good) and len(bad)):
        return None
    below, below_or_tied = np.searchsorted(bad, good, "left"), np.searchsorted(bad, good, "right")
    return float((below + below_or_tied).mean() / (2 * len(bad)))


def calibration_error(confidences: np.ndarray, outcomes: np.ndarray) -> float:
    """Expected calibration error: the gap between confidence and outcome, averaged over bins of equal count."""
    # Equal confidences share their outcomes, or the order of the file would decide which bin got the wrong answers.
    values, groups, sizes = np.unique(confidences, return_inverse=True, return_counts=True)
    gaps = np.repeat(values - np.bincount(groups, outcomes) / sizes, sizes)
    return float(sum(abs(part.sum()) for part in np.array_split(gaps, CALIBRATION_BINS)) / len(gaps))
