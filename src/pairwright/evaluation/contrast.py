"""Two systems on the same items, and whether their difference is real."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pairwright.evaluation.metrics import METRICS
from pairwright.evaluation.tables import text_table

if TYPE_CHECKING:
    from pairwright.evaluation.results import Evaluation

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Contrast:
    """A p-value is the chance of so large a gap between equally good systems."""

    first: Evaluation
    second: Evaluation
    p_values: dict[str, float]

    def difference(self, metric: str) -> float:
        """The first system's score less the second's."""
        return self.first.scores.values[metric] - self.second.scores.values[metric]

    def significant(self, metric: str) -> bool:
        return self.p_values[metric] < SIGNIFICANCE

    def verdict(self, metric: str, name: str, other_name: str) -> str:
        if not self.significant(metric):
            return "no significant difference"
        lead = -self.difference(metric) if metric == "error_rate" else self.difference(metric)
        return f"{name if lead > 0 else other_name} is significantly better"

    def as_dict(self) -> dict[str, Any]:
        return {
            metric: {
                "score": self.second.scores.values[metric],
                "difference": self.difference(metric),
                "p_value": self.p_values[metric],
                "significant": self.significant(metric),
            }
            for metric in METRICS
        }

    def table(self, name: str, other_name: str) -> str:
        rows = [("", "This", "Other", "Difference", "p", "")]
        for metric, label in self.first.labels.items():
            ours, theirs = (f"{side.scores.values[metric]:.2f}" for side in (self.first, self.second))
            gap, chance = f"{self.difference(metric):+.2f}", f"{self.p_values[metric]:.4f}"
            rows.append((label, ours, theirs, gap, chance, self.verdict(metric, name, other_name)))
        table = text_table(rows, "<>>>><")
        if self.second.from_memory:
            table += f"\n{other_name} answered {self.second.from_memory:,} of the items from memory."
        return table

    def __str__(self) -> str:
        return self.table("this", "the other")
