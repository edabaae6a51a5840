"""BLEU, chrF, exact match and edit error rate, with their intervals and a paired test.

Each metric is a function of counts summed over the items, so an item is counted once
and every subset or resample after that is a sum.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from rapidfuzz.distance import Levenshtein

from pairwright.config import TaskKind, TokenKind
from pairwright.errors import PairwrightError
from pairwright.text.characters import normalize

# sacreBLEU's other tokenisers need extra packages or download a model.
Tokenize = Literal["13a", "zh", "char", "intl", "none"]
METRICS = ("bleu", "chrf", "accuracy", "error_rate")
RESAMPLES = 1000
SHUFFLES = 2000

_HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")
# Thai, Lao, Myanmar, Khmer and kana: written without spaces, and not split by the zh tokeniser.
_OTHER_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa]")
# The columns of an item's counts.
_BLEU, _CHRF, _RIGHT, _EDITS, _LENGTH, _ITEMS = slice(0, 10), slice(10, 28), 28, 29, 30, 31


def choose_tokenizer(references: Sequence[Sequence[str]]) -> Tokenize:
    """The BLEU tokeniser that suits the script of the references."""
    text = canonical("".join(group[0] for group in references))
    han, other = _HAN.subn("", text)[1], _OTHER_UNSPACED.subn("", text)[1]
    if han + other <= 0.2 * sum(map(str.isalpha, text)):
        return "13a"
    return "char" if other > 0.1 * han else "zh"


def check_tokenizer(tokenize: str | None) -> None:
    if tokenize not in (None, *get_args(Tokenize)):
        raise PairwrightError(f"Unknown --tokenize {tokenize!r}. Use one of {', '.join(get_args(Tokenize))}.")


def canonical(text: str, lowercase: bool = False) -> str:
    """One spelling for all that Unicode holds to be the same text."""
    return normalize("NFC", text.lower() if lowercase else text).strip()


def quality(outputs: Sequence[str], references: Sequence[Sequence[str]], sentences: bool) -> float:
    """BLEU for sentences, else exact match; from 0 to 100. `references[i]` are those of item i."""
    items = list(zip(outputs, references, strict=True))
    if not items:
        return 0.0
    if not sentences:
        return 100 * sum(canonical(output) in map(canonical, group) for output, group in items) / len(items)
    from sacrebleu.metrics import BLEU

    bleu = BLEU(tokenize=choose_tokenizer(references))
    return min(100.0, bleu._aggregate_and_compute([_ngram_counts(bleu, *item) for item in items]).score)


def item_chrf(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> list[float]:
    """The chrF of each output against its best reference, from 0 to 1."""
    from sacrebleu.metrics import CHRF

    chrf = CHRF()
    return [_item_chrf(chrf, _ngram_counts(chrf, *item)) for item in zip(outputs, references, strict=True)]


def _item_chrf(chrf: Any, counts: Sequence[float]) -> float:
    return chrf._compute_score_from_stats(counts).score / 100


def _ngram_counts(metric: Any, output: str, references: Sequence[str]) -> list[int]:
    # Item by item, as sacreBLEU's own significance tests count: no padding, and no corpus of n-grams in memory.
    return metric._extract_corpus_statistics([canonical(output)], [[canonical(text)] for text in references])[0]


def _error_unit(task: TaskKind, target_tokens: TokenKind, spaced: bool) -> str:
    if task == "labels":
        return "label"
    if target_tokens == "symbol":
        return "symbol"
    return "word" if task == "sentences" and spaced else "character"


class Scorer:
    """The rules by which outputs are held against one set of references."""

    def __init__(
        self,
        references: Sequence[Sequence[str]],
        task: TaskKind,
        target_tokens: TokenKind,
        *,
        tokenize: str | None = None,
        lowercase: bool = False,
    ) -> None:
        from sacrebleu.metrics import BLEU, CHRF

        check_tokenizer(tokenize)
        self.references, self.task, self.lowercase = references, task, lowercase
        suited = choose_tokenizer(references)
        self.unit = _error_unit(task, target_tokens, spaced=suited == "13a")
        self.bleu, self.chrf = BLEU(tokenize=tokenize or suited, lowercase=lowercase), CHRF(lowercase=lowercase)
        sizes = {len(group) for group in references}
        self.bleu.num_refs = self.chrf.num_refs = sizes.pop() if len(sizes) == 1 else -1  # sacreBLEU's "var"
        self.signatures = {"bleu": str(self.bleu.get_signature()), "chrf": str(self.chrf.get_signature())}

    @property
    def labels(self) -> dict[str, str]:
        """The metrics that suit the task, the main one first, with their names for people."""
        error_rate = f"{self.unit.capitalize()} error rate"
        return {
            "sentences": {"bleu": "BLEU", "chrf": "chrF", "accuracy": "Exact match", "error_rate": error_rate},
            "words": {"accuracy": "Exact match", "error_rate": error_rate, "chrf": "chrF"},
            "labels": {"accuracy": "Accuracy"},
        }[self.task]

    @property
    def promised(self) -> str:
        """The metric that confidence predicts."""
        return "chrf" if self.task == "sentences" else "accuracy"

    def units(self, text: str) -> Sequence[str]:
        """What the error rate counts."""
        text = canonical(text, self.lowercase)
        if self.unit == "label":
            return [text] if text else []
        return text if self.unit == "character" else text.split()

    def closest(self, output: str, references: Sequence[str]) -> tuple[int, str]:
        """The fewest edits from the output to a reference, and that reference."""
        units = self.units(output)
        distances = [Levenshtein.distance(units, self.units(text)) for text in references]
        edits = min(distances)
        return edits, references[distances.index(edits)]

    def score(self, outputs: Sequence[str]) -> Scores:
        counts = np.empty((len(outputs), _ITEMS + 1))
        for row, output, group in zip(counts, outputs, self.references, strict=True):
            edits, reference = self.closest(output, group)
            row[_BLEU], row[_CHRF] = _ngram_counts(self.bleu, output, group), _ngram_counts(self.chrf, output, group)
            row[_RIGHT:] = edits == 0, edits, len(self.units(reference)), 1
        return Scores(self, list(outputs), counts)

    def values(self, totals: np.ndarray) -> dict[str, float]:
        """Every metric, from counts summed over items."""
        counts = totals.tolist()
        return {
            "bleu": min(100.0, self.bleu._compute_score_from_stats(counts[_BLEU]).score),  # exp(log(100)) > 100
            "chrf": self.chrf._compute_score_from_stats(counts[_CHRF]).score,
            "accuracy": 100 * counts[_RIGHT] / counts[_ITEMS],
            "error_rate": 100 * counts[_EDITS] / max(counts[_LENGTH], 1),
        }


@dataclass(frozen=True, eq=False)
class Scores:
    """One system's outputs, and a row of counts for each."""

    scorer: Scorer
    outputs: list[str]
    counts: np.ndarray

    @property
    def right(self) -> np.ndarray:
        return self.counts[:, _RIGHT] > 0

    @property
    def edits(self) -> np.ndarray:
        return self.counts[:, _EDITS]

    @cached_property
    def outcomes(self) -> np.ndarray:
        """What confidence predicts for each item, from 0 to 1: its chrF for sentences, else whether it is right."""
        if self.scorer.task != "sentences":
            return self.counts[:, _RIGHT]
        return np.array([_item_chrf(self.scorer.chrf, counts) for counts in self.counts[:, _CHRF].tolist()])

    @cached_property
    def values(self) -> dict[str, float]:
        return self.scorer.values(self.counts.sum(0))

    def subset(self, items: np.ndarray) -> Scores:
        return Scores(self.scorer, [self.outputs[item] for item in items], self.counts[items])

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals: percentile bootstrap over items (Koehn 2004), and Wilson's for exact match."""
        random, size = np.random.default_rng(0), len(self.counts)
        draws = (np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
        low, high = np.percentile([self._vector(draw @ self.counts) for draw in draws], [2.5, 97.5], axis=0).tolist()
        intervals = dict(zip(METRICS, zip(low, high, strict=True), strict=True))
        # A bootstrap of all right or all wrong answers would claim certainty.
        return intervals | {"accuracy": wilson_interval(int(self.right.sum()), size)}

    def p_values(self, other: Scores) -> dict[str, float]:
        """Two-sided paired approximate randomisation (Riezler and Maxwell 2005)."""
        ours, theirs = self.counts.sum(0), other.counts.sum(0)
        observed = np.abs(self._vector(ours) - self._vector(theirs))
        gaps = [np.abs(self._vector(ours + moved) - self._vector(theirs - moved)) for moved in self._swaps(other)]
        # A tie counts as extreme, or two identical systems would differ with p near 0.
        extreme = (np.array(gaps) >= observed - 1e-9).sum(0)
        return dict(zip(METRICS, ((extreme + 1) / (SHUFFLES + 1)).tolist(), strict=True))

    def _swaps(self, other: Scores) -> Iterator[np.ndarray]:
        random, change = np.random.default_rng(0), other.counts - self.counts
        change = change[change.any(1)]
        return ((random.random(len(change)) < 0.5) @ change for _ in range(SHUFFLES))

    def _vector(self, totals: np.ndarray) -> np.ndarray:
        return np.array(list(self.scorer.values(totals).values()))


def wilson_interval(right: int, size: int, z: float = 1.959964) -> tuple[float, float]:
    """The 95% interval, in percent, of an accuracy of `right` in `size`."""
    middle = (right + z * z / 2) / (size + z * z)
    half = z * (right * (size - right) / size + z * z / 4) ** 0.5 / (size + z * z)
    return max(0.0, 100 * (middle - half)), min(100.0, 100 * (middle + half))
