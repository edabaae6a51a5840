"""Where a system goes wrong: by length, by confidence, and edit by edit."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from pairwright.evaluation.cases import Case
from pairwright.evaluation.metrics import Scorer, choose_tokenizer
from pairwright.evaluation.results import Evaluation

SMALLEST_BAND = 10


class Band(NamedTuple):
    label: str
    items: np.ndarray


class Piece(NamedTuple):
    text: str
    """Empty where the output leaves something out."""
    differs: bool


class Difference(NamedTuple):
    """An output and its closest reference, cut into the pieces that agree and those that do not."""

    reference: list[Piece]
    output: list[Piece]
    separator: str
    edits: int


def source_lengths(cases: Sequence[Case]) -> tuple[np.ndarray, str]:
    """Each source's length and its unit: words in spaced sentences, else characters."""
    words = np.array([len(case.source.split()) for case in cases])
    if words.mean() >= 3 and choose_tokenizer([[case.source] for case in cases]) == "13a":
        return words, "words"
    return np.array([len(case.source) for case in cases]), "characters"


def bands(values: np.ndarray, shares: Sequence[float], form: str) -> list[Band]:
    """Items grouped at these quantiles of their values. Equal values stay together; thin bands join a neighbour."""
    order = np.argsort(values, kind="stable")
    ranked, cuts = values[order], [0]
    for cut in np.searchsorted(ranked, np.quantile(ranked, shares), "right"):
        if min(cut - cuts[-1], len(ranked) - cut) >= SMALLEST_BAND:
            cuts.append(cut)
    found = []
    for start, end in pairwise([*cuts, len(ranked)]):
        low, high = format(ranked[start], form), format(ranked[end - 1], form)
        found.append(Band(low if low == high else f"{low}–{high}", order[start:end]))
    return found


def difference(scorer: Scorer, output: str, references: Sequence[str]) -> Difference:
    edits, reference = scorer.closest(output, references)
    wanted, given = scorer.units(reference), scorer.units(output)
    separator = "" if scorer.unit == "character" else " "
    reference_pieces, output_pieces = [], []
    for step in Levenshtein.opcodes(wanted, given):
        differs = step.tag != "equal"
        if step.tag != "insert":
            reference_pieces.append(Piece(separator.join(wanted[step.src_start : step.src_end]), differs))
        output_pieces.append(Piece(separator.join(given[step.dest_start : step.dest_end]), differs))
    return Difference(reference_pieces, output_pieces, separator, edits)


def worst(evaluation: Evaluation, count: int) -> list[int]:
    """The wrong answers that need the most edits, the worst first."""
    edits = evaluation.scores.edits
    return [int(item) for item in np.argsort(-edits, kind="stable")[:count] if edits[item]]


def confusions(evaluation: Evaluation) -> Counter[tuple[str, str]]:
    """Counts of (wanted, given) over all edits; an empty string marks a unit left out or added."""
    scorer = evaluation.scores.scorer
    counts: Counter[tuple[str, str]] = Counter()
    for case, output in zip(evaluation.cases.items, evaluation.outputs, strict=True):
        wanted, given = scorer.units(scorer.closest(output, case.references)[1]), scorer.units(output)
        for edit in Levenshtein.editops(wanted, given):
            missed = "" if edit.tag == "insert" else wanted[edit.src_pos]
            written = "" if edit.tag == "delete" else given[edit.dest_pos]
            counts[missed, written] += 1
    return counts
