"""What a comparison of the architectures found."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

from pairwright.evaluation.contrast import Contrast
from pairwright.evaluation.results import Evaluation
from pairwright.evaluation.tables import text_table


@dataclass(frozen=True)
class Entry:
    """One trained model: where it is kept, its `info()` and `history`, and how it did."""

    folder: Path
    info: dict[str, Any] = field(repr=False)
    history: list[dict[str, Any]] = field(repr=False)
    evaluation: Evaluation
    answers_per_second: float


@dataclass(frozen=True)
class Comparison:
    entries: dict[str, Entry]
    """By architecture."""
    notes: list[str]
    """What was equal for the models, and which pairs the scores are on."""
    report: Path

    @cached_property
    def contrasts(self) -> dict[tuple[str, str], Contrast]:
        """Each architecture against each earlier one."""
        return {
            (later, earlier): self.entries[later].evaluation.against(self.entries[earlier].evaluation)
            for earlier, later in combinations(self.entries, 2)
        }

    def costs(self) -> dict[str, dict[str, str]]:
        """Size and speed of each model, formatted."""
        return {
            arch: {
                "Parameters": f"{entry.info['parameters']:,}",
                "Networks": f"{entry.info['members']}",
                "Seconds": f"{entry.info['training']['seconds']:,.0f}",
                "Epochs": f"{entry.info['training']['epochs']:,.1f}",
                "Pairs/s": f"{entry.info['training']['pairs_per_second']:,.0f}",
                "Answers/s": f"{entry.answers_per_second:,.0f}",
            }
            for arch, entry in self.entries.items()
        }

    def __str__(self) -> str:
        columns: dict[str, dict[str, str]] = self.costs()
        for arch, entry in self.entries.items():
            scores = entry.evaluation.scores
            for key, label in entry.evaluation.labels.items():
                low, high = scores.intervals[key]
                columns[arch][label] = f"{scores.values[key]:.1f} ({low:.1f} to {high:.1f})"
        labels = next(iter(columns.values()))
        rows = [["", *columns], *([label, *(column[label] for column in columns.values())] for label in labels)]
        table = text_table(rows, "<" + ">" * len(columns))
        verdicts = []
        for names, contrast in self.contrasts.items():
            metric = contrast.first.main_metric
            chance = f"p = {contrast.p_values[metric]:.4f}"
            verdicts.append([" against ".join(names), chance, contrast.verdict(metric, *names)])
        table += "\n\n" + text_table(verdicts, "<<<")
        return "\n".join([table, "", *self.notes, "Ranges are 95% confidence intervals.", f"Report: {self.report}"])
