"""What a run leaves beside its weights: a model card, and the learning curve as data and as a picture."""

import csv
import io
import re
from typing import Any

from pairwright.evaluation.metrics import wilson_interval
from pairwright.reports.chart import curve, line_chart
from pairwright.reports.render import CURVE, render

HISTORY_COLUMNS = ("step", "epoch", "seconds", "train_loss", "dev_loss", "dev_accuracy")


def model_files(info: dict[str, Any], history: list[dict[str, Any]]) -> dict[str, bytes]:
    """README.md, curve.svg and history.csv, from a model's `info()` and `history`."""
    table = io.StringIO()
    writer = csv.DictWriter(table, HISTORY_COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(history)
    losses = [curve("training", history, "epoch", "train_loss"), curve("development", history, "epoch", "dev_loss")]
    files = {
        "README.md": render("card.md", code=_code, score=_development_score(info["development"]), **info),
        CURVE: line_chart(losses, "Epoch", "Loss"),
        "history.csv": table.getvalue(),
    }
    return {name: text.encode() for name, text in files.items()}


def _development_score(figures: dict[str, Any]) -> str | None:
    score, items = figures.get("score"), figures.get("items")
    if score is None or not items:
        return None
    if figures["metric"] == "bleu":
        return f"{score:.2f} BLEU on {items:,} items"
    low, high = wilson_interval(round(score * items / 100), items)
    return f"{score:.2f}% exactly right on {items:,} items (95% interval: {low:.1f} to {high:.1f})"


def _code(text: str) -> str:
    """A Markdown code span that no text can break out of."""
    text = " ".join(text.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
