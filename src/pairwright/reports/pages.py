"""The evaluation report and the comparison report: one HTML file each, with no script and no outside asset."""

import os
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import TYPE_CHECKING, Any

import numpy as np

from pairwright.evaluation.results import Contrast, Evaluation
from pairwright.reports import analysis
from pairwright.reports.attention import label
from pairwright.reports.chart import Series, curve, line_chart
from pairwright.reports.render import check_output, render, write

if TYPE_CHECKING:
    from pairwright.reports.results import Comparison

EXAMPLES = 30
# Narrow at the ends, since the longest inputs are where models part.
LENGTH_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.97)
CONFIDENCE_SHARES = (0.2, 0.4, 0.6, 0.8)


def evaluation_report(
    result: Evaluation | Contrast, path: str | os.PathLike, *, name: str = "model", other_name: str = "other"
) -> None:
    """Write the page for `model.evaluate(...)`, or for `model.evaluate(...).against(other)`."""
    path = check_output(path, ".html")
    first, contrast = (result.first, result) if isinstance(result, Contrast) else (result, None)
    systems, disagreements = {name: first}, []
    if contrast:
        systems[other_name if other_name != name else f"{name} (other)"] = contrast.second
        gaps = np.abs(first.scores.edits - contrast.second.scores.edits)
        disagreements = [item for item in np.argsort(-gaps, kind="stable")[:EXAMPLES] if gaps[item]]
    page = render(
        "evaluation.html",
        first=first,
        systems=systems,
        contrast=contrast,
        by_length=_by_length(systems),
        by_confidence=_by_confidence(first),
        confusions=[
            (wanted and label(wanted), given and label(given), count)
            for (wanted, given), count in analysis.confusions(first).most_common(20)
        ],
        worst=_examples({name: first}, analysis.worst(first, EXAMPLES)),
        disagreements=_examples(systems, disagreements),
    )
    write(path, page)


def comparison_page(comparison: "Comparison") -> str:
    entries = comparison.entries
    systems = {arch: entry.evaluation for arch, entry in entries.items()}
    first = next(iter(systems.values()))
    # Evenly through the lengths, so that the examples are not chosen for how any model did on them.
    order = np.argsort(analysis.source_lengths(first.cases.items)[0], kind="stable")
    shown = order[np.linspace(0, len(order) - 1, min(EXAMPLES, len(order))).round().astype(int)]
    loss, loss_label = ("dev_loss", "Development loss")
    if not any(row["dev_loss"] is not None for entry in entries.values() for row in entry.history):
        loss, loss_label = ("train_loss", "Training loss")
    diagrams = resources.files("pairwright.reports") / "diagrams"
    return render(
        "comparison.html",
        comparison=comparison,
        first=first,
        systems=systems,
        diagrams={arch: (diagrams / f"{arch}.svg").read_text("utf-8") for arch in entries},
        curves=[
            line_chart([curve(arch, entry.history, x, loss) for arch, entry in entries.items()], x_label, loss_label)
            for x, x_label in (("seconds", "Seconds"), ("epoch", "Epoch"))
        ],
        by_length=_by_length(systems),
        examples=_examples(systems, shown.tolist()),
    )


def _by_length(systems: Mapping[str, Evaluation]) -> dict[str, Any]:
    lengths, unit = analysis.source_lengths(next(iter(systems.values())).cases.items)
    return _breakdown(systems, analysis.bands(lengths, LENGTH_SHARES, "d"), f"Source length in {unit}")


def _by_confidence(evaluation: Evaluation) -> dict[str, Any] | None:
    if evaluation.confidences is None:
        return None
    bands = analysis.bands(np.array(evaluation.confidences), CONFIDENCE_SHARES, ".2f")
    return _breakdown({"": evaluation}, bands, "Confidence")


def _breakdown(systems: Mapping[str, Evaluation], bands: Sequence[analysis.Band], title: str) -> dict[str, Any]:
    """Each system's main score in each band, as numbers and as a chart."""
    first = next(iter(systems.values()))
    values = {name: [it.scores.subset(band.items).values for band in bands] for name, it in systems.items()}
    metric = first.main_metric
    # BLEU is 0 for a band of outputs under four words, however right they are.
    if metric == "bleu" and not all(band["bleu"] for system in values.values() for band in system):
        metric = "chrf"
    scores = {name: [band[metric] for band in system] for name, system in values.items()}
    series = [Series(name, enumerate(points)) for name, points in scores.items()]
    chart = line_chart(series, title, first.labels[metric], [band.label for band in bands])
    return {"title": title, "metric": first.labels[metric], "bands": bands, "scores": scores, "chart": chart}


def _examples(systems: Mapping[str, Evaluation], items: Sequence[int]) -> list[dict[str, Any]]:
    first = next(iter(systems.values()))
    return [
        {
            "case": first.cases.items[item],
            "confidence": first.confidences and first.confidences[item],
            "answers": {
                name: analysis.difference(it.scores.scorer, it.outputs[item], it.cases.items[item].references)
                for name, it in systems.items()
            },
        }
        for item in items
    ]
