"""Score a system on a test set, and hold it against another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from pairwright.answers import Answer
from pairwright.errors import PairwrightError
from pairwright.evaluation.cases import Cases, PathLike
from pairwright.evaluation.metrics import METRICS, SIGNIFICANCE, Scorer, Scores, auroc


@runtime_checkable
class Predicts(Protocol):
    def predict(self, texts: list[str], *, beam: int | None) -> list[str]: ...

    def info(self) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One system's outputs on a test set, and their scores."""

    cases: Cases = field(repr=False)
    outputs: list[str] = field(repr=False)
    confidences: list[float] | None = field(repr=False)
    scores: Scores = field(repr=False)

    @property
    def bleu(self) -> float:
        return self.scores.values["bleu"]

    @property
    def chrf(self) -> float:
        return self.scores.values["chrf"]

    @property
    def accuracy(self) -> float:
        """Percentage of outputs that equal one of their references."""
        return self.scores.values["accuracy"]

    @property
    def error_rate(self) -> float:
        """Edits to the closest reference, for each 100 of its words, characters or symbols."""
        return self.scores.values["error_rate"]

    @property
    def items(self) -> int:
        return len(self.outputs)

    @property
    def grouped(self) -> int:
        """Rows that became further references of an earlier row's input."""
        return self.cases.rows - self.items

    @property
    def confidence_auroc(self) -> float | None:
        """How well confidence ranks right answers above wrong ones: 0.5 is chance, 1 is perfect."""
        return None if self.confidences is None else auroc(self.confidences, self.scores.right)

    @property
    def main_metric(self) -> str:
        return "bleu" if self.scores.scorer.sentences else "accuracy"

    @property
    def labels(self) -> dict[str, str]:
        """The metrics worth showing, by their names for people. BLEU of single words is always 0."""
        scorer = self.scores.scorer
        labels = METRICS | {"error_rate": f"{scorer.unit.capitalize()} error rate"}
        return labels if scorer.sentences else {key: labels[key] for key in ("accuracy", "error_rate", "chrf")}

    def against(
        self,
        other: "Evaluation | Predicts | PathLike | Sequence[str]",
        *,
        beam: int | None = None,
        encoding: str | None = None,
    ) -> "Contrast":
        """Test the difference from a model, another evaluation of these items, or a file or list of outputs."""
        if isinstance(other, Evaluation):
            if other.cases.inputs(tagged=True) != self.cases.inputs(tagged=True):
                raise PairwrightError("The two evaluations have different inputs. Evaluate both on the same data.")
            outputs = other.outputs
        elif isinstance(other, Predicts):
            outputs = other.predict(self.cases.inputs(tagged=bool(other.info()["features"])), beam=beam)
        else:
            outputs = self.cases.read_outputs(other, encoding)
        # Scored afresh, so that both sides have the same references and rules.
        theirs = Evaluation(self.cases, outputs, None, self.scores.scorer.score(outputs))
        return Contrast(self, theirs, self.scores.p_values(theirs.scores))

    def as_dict(self) -> dict[str, Any]:
        return self.scores.values | {
            "error_unit": self.scores.scorer.unit,
            "items": self.items,
            "grouped": self.grouped,
            "confidence_auroc": self.confidence_auroc,
            "signatures": self.scores.scorer.signatures,
        }

    def __repr__(self) -> str:
        values = ", ".join(f"{key}={value:.2f}" for key, value in self.scores.values.items())
        return f"Evaluation({values}, items={self.items})"

    def __str__(self) -> str:
        signatures = self.scores.scorer.signatures
        rows = [(label, f"{self.scores.values[k]:.2f}", signatures.get(k, "")) for k, label in self.labels.items()]
        if (ranking := self.confidence_auroc) is not None:
            rows.append(("Confidence AUROC", f"{ranking:.3f}", "right above wrong; 0.5 is chance"))
        grouping = f"{self.grouped:,} of {self.cases.rows:,} rows grouped as further references (see --by-row)"
        rows.append(("Items", f"{self.items:,}", grouping if self.grouped else ""))
        return text_table(rows, "<><")


@dataclass(frozen=True)
class Contrast:
    """Two systems on the same items. A p-value is the chance of so large a gap between equally good systems."""

    first: Evaluation
    second: Evaluation
    p_values: dict[str, float]

    def difference(self, metric: str) -> float:
        """The first system's score less the second's."""
        return self.first.scores.values[metric] - self.second.scores.values[metric]

    def significant(self, metric: str) -> bool:
        return self.p_values[metric] < SIGNIFICANCE

    def verdict(self, metric: str) -> str:
        """What can be said of the first system."""
        if not self.significant(metric):
            return "no significant difference"
        return f"significantly {'better' if (self.difference(metric) > 0) != (metric == 'error_rate') else 'worse'}"

    def as_dict(self) -> dict[str, Any]:
        return {
            key: {
                "score": self.second.scores.values[key],
                "difference": self.difference(key),
                "p_value": self.p_values[key],
                "significant": self.significant(key),
            }
            for key in METRICS
        }

    def __str__(self) -> str:
        rows = [("", "This", "Other", "Difference", "p", "")]
        for key, label in self.first.labels.items():
            ours, theirs = (f"{side.scores.values[key]:.2f}" for side in (self.first, self.second))
            gap, chance = f"{self.difference(key):+.2f}", f"{self.p_values[key]:.4f}"
            rows.append((label, ours, theirs, gap, chance, self.verdict(key)))
        return text_table(rows, "<>>>><")


def text_table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """Plain columns, each aligned by its `<` or `>`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{alignment}{width}" for alignment, width in zip(alignments, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in rows)


def score_answers(
    cases: Cases, answers: Iterable[Answer], *, target_tokens: str, tokenize: str | None = None, lowercase: bool = False
) -> Evaluation:
    """`answers` has one for each case."""
    references = [case.references for case in cases.items]
    scorer = Scorer(references, target_tokens=target_tokens, tokenize=tokenize, lowercase=lowercase)
    outputs, confidences = zip(*((answer.text, answer.confidence) for answer in answers), strict=True)
    return Evaluation(cases, list(outputs), list(confidences), scorer.score(outputs))
