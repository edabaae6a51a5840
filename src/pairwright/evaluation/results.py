"""One system's outputs on a test set, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pairwright.answers import Answer
from pairwright.errors import PairwrightError
from pairwright.evaluation.answering import Answerer, answer_test_set
from pairwright.evaluation.cases import Cases, PathLike
from pairwright.evaluation.confidence import auroc, calibration_error
from pairwright.evaluation.contrast import Contrast
from pairwright.evaluation.metrics import Scores
from pairwright.evaluation.tables import text_table

_LOOKED_UP = ("memory", "glossary")


@dataclass(frozen=True, eq=False)
class Evaluation:
    cases: Cases
    scores: Scores
    answers: list[Answer] = field(default_factory=list)
    """Empty where the outputs came from a file or a list, and not from a model."""
    files: list[Path] = field(default_factory=list)
    """Those that were read, which no report may replace."""

    @property
    def outputs(self) -> list[str]:
        return self.scores.outputs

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
    def labels(self) -> dict[str, str]:
        """The metrics that suit the task, the main one first, with their names for people."""
        return self.scores.scorer.labels

    @property
    def main_metric(self) -> str:
        return next(iter(self.labels))

    @property
    def items(self) -> int:
        return len(self.outputs)

    @property
    def grouped(self) -> int:
        """Rows that became further references of an earlier row's input."""
        return self.cases.rows - self.items

    @property
    def from_memory(self) -> int:
        return sum(answer.origin == "memory" for answer in self.answers)

    @property
    def from_glossary(self) -> int:
        return sum(answer.origin == "glossary" for answer in self.answers)

    @cached_property
    def others(self) -> Scores | None:
        """The scores of the items that neither memory nor the glossary answered; None if there are no such items."""
        looked_up = [number for number, answer in enumerate(self.answers) if answer.origin in _LOOKED_UP]
        items = np.delete(np.arange(self.items), looked_up)
        return self.scores.subset(items) if len(items) else None

    @property
    def doubtful(self) -> int:
        """Answers with at least one doubt."""
        return sum(bool(answer.doubts) for answer in self.answers)

    @property
    def confidences(self) -> np.ndarray:
        return np.array([answer.confidence for answer in self.answers])

    @property
    def confidence_auroc(self) -> float | None:
        """How well confidence ranks right answers above wrong ones: 0.5 is chance, 1 is perfect."""
        return auroc(self.confidences, self.scores.right) if self.answers else None

    @property
    def calibration_error(self) -> float | None:
        """How far confidence is from what it promises, on average: 0 is perfect."""
        return calibration_error(self.confidences, self.scores.outcomes) if self.answers else None

    def against(
        self,
        other: Evaluation | Answerer | PathLike | Sequence[str],
        *,
        beam: int | None = None,
        encoding: str | None = None,
    ) -> Contrast:
        """Test the difference from a model, another evaluation of these items, or a file or list of outputs."""
        if isinstance(other, Evaluation):
            if other._inputs() != self._inputs():
                raise PairwrightError("The two evaluations have different inputs. Evaluate both on the same data.")
            outputs, answers, files = other.outputs, other.answers, other.files
        elif isinstance(other, Answerer):
            answers, files = answer_test_set(other, self.cases, beam), []
            outputs = [answer.text for answer in answers]
        else:
            outputs, answers = self.cases.read_outputs(other, encoding), []
            files = [Path(other)] if isinstance(other, PathLike) else []
        # Scored afresh, so that both sides have the same references and rules.
        theirs = Evaluation(self.cases, self.scores.scorer.score(outputs), answers, files)
        return Contrast(self, theirs, self.scores.p_values(theirs.scores))

    def _inputs(self) -> list[tuple[str, str]]:
        return [(case.source, case.tags) for case in self.cases.items]

    def as_dict(self) -> dict[str, Any]:
        return self.scores.values | {
            "error_unit": self.scores.scorer.unit,
            "items": self.items,
            "grouped": self.grouped,
            "from_memory": self.from_memory,
            "from_glossary": self.from_glossary,
            "others": self.others and self.others.values | {"items": len(self.others.outputs)},
            "doubtful": self.doubtful,
            "confidence_auroc": self.confidence_auroc,
            "calibration_error": self.calibration_error,
            "signatures": self.scores.scorer.signatures,
        }

    def __repr__(self) -> str:
        values = ", ".join(f"{metric}={value:.2f}" for metric, value in self.scores.values.items())
        return f"Evaluation({values}, items={self.items})"

    def __str__(self) -> str:
        rows = self._score_rows(self.scores, self.scores.scorer.signatures)
        grouping = f"{self.grouped:,} of {self.cases.rows:,} rows grouped as further references (see --by-row)"
        rows.append(("Items", f"{self.items:,}", grouping if self.grouped else ""))
        if self.answers:
            rows += self._answer_rows()
        if self.others and (self.from_memory or self.from_glossary):
            rows += [("", "", ""), ("The other items", f"{len(self.others.outputs):,}", "not looked up")]
            rows += self._score_rows(self.others, {})
        return text_table(rows, "<><")

    def _score_rows(self, scores: Scores, notes: dict[str, str]) -> list[tuple[str, str, str]]:
        return [(label, f"{scores.values[key]:.2f}", notes.get(key, "")) for key, label in self.labels.items()]

    def _answer_rows(self) -> list[tuple[str, str, str]]:
        hint = "sources that the training files held (see --no-memory)" if self.from_memory else ""
        rows = [("From memory", f"{self.from_memory:,}", hint)]
        if self.from_glossary:
            rows.append(("From the glossary", f"{self.from_glossary:,}", ""))
        rows.append(("With doubts", f"{self.doubtful:,}", ""))
        if (ranking := self.confidence_auroc) is not None:
            rows.append(("Confidence AUROC", f"{ranking:.3f}", "right above wrong; 0.5 is chance"))
        meaning = "gap between confidence and outcome; 0 is perfect"
        rows.append(("Calibration error", f"{self.calibration_error:.3f}", meaning))
        return rows
