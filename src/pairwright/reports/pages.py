"""The evaluation report and the comparison report: one HTML file each, with no script and no outside asset."""

import os
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

import numpy as np

from pairwright.evaluation.contrast import Contrast
from pairwright.evaluation.results import Evaluation
from pairwright.files.writing import write_atomically
from pairwright.reports import analysis
from pairwright.reports.attention import label
from pairwright.reports.chart import Series, curve, line_chart
from pairwright.reports.comparison import Comparison
from pairwright.reports.render import check_output, render

EXAMPLES = 30
LONGEST_NAME = 24
# Narrow at the ends, since the longest inputs are where models part.
LENGTH_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.97)
CONFIDENCE_SHARES = (0.2, 0.4, 0.6, 0.8)


def evaluation_report(
    result: Evaluation | Contrast, path: str | os.PathLike, *, name: str = "model", other_name: str = "other"
) -> None:
    """Write the page for `model.evaluate(...)`, or for `model.evaluate(...).against(other)`."""
    if isinstance(result, Contrast):
        first, contrast = result.first, result
        names = _short_names([name, other_name if other_name != name else f"{name} (other)"])
        systems = dict(zip(names, (first, contrast.second), strict=True))
        gaps = np.abs(first.scores.edits - contrast.second.scores.edits)
        disagreements = [item for item in np.argsort(-gaps, kind="stable")[:EXAMPLES] if gaps[item]]
    else:
        first, contrast, disagreements = result, None, []
        systems = {_short_names([name])[0]: first}
    path = check_output(path, [".html"], inputs=[file for system in systems.values() for file in system.files])
    page = render(
        "evaluation.html",
        name=name,
        other_name=other_name,
        first=first,
        systems=systems,
        scores={name: it.scores for name, it in systems.items()},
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
    write_atomically(path, page.encode())


def _short_names(names: list[str]) -> list[str]:
    """Names that fit a legend and still differ: each is cut to the place where they part."""
    longest = max(map(len, names))
    if longest <= LONGEST_NAME:
        return names
    shared = os.path.commonprefix(names)  # noqa: RUF071 (names may part within a folder's name)
    last_folder_end = shared.rfind(os.sep) + 1
    start = max(last_folder_end, min(len(shared) - LONGEST_NAME * 2 // 3, longest - LONGEST_NAME))
    short = []
    for name in names:
        kept = name[start:]
        if len(kept) > LONGEST_NAME:
            kept = kept[:LONGEST_NAME] + "…"
        short.append("…" + kept if start > last_folder_end or not kept else kept)
    return short


def comparison_page(comparison: Comparison) -> str:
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
        scores={arch: it.scores for arch, it in systems.items()},
        diagrams={arch: (diagrams / f"{arch}.svg").read_text("utf-8") for arch in entries},
        curves=[
            line_chart([curve(arch, entry.history, x, loss) for arch, entry in entries.items()], x_label, loss_label)
            for x, x_label in (("seconds", "Seconds"), ("epoch", "Epoch"))
        ],
        by_length=_by_length(systems),
        examples=_examples(systems, shown.tolist()),
    )


def _by_length(systems: Mapping[str, Evaluation]) -> dict[str, Any]:
    first = next(iter(systems.values()))
    lengths, unit = analysis.source_lengths(first.cases.items)
    bands = analysis.bands(lengths, LENGTH_SHARES, "d")
    values = {name: [it.scores.subset(band.items).values for band in bands] for name, it in systems.items()}
    metric = first.main_metric
    # BLEU is 0 for a band of outputs under four words, however right they are.
    if metric == "bleu" and not all(band["bleu"] for system in values.values() for band in system):
        metric = "chrf"
    scores = {name: [band[metric] for band in system] for name, system in values.items()}
    return _breakdown(f"Source length in {unit}", first.labels[metric], bands, scores)


def _by_confidence(evaluation: Evaluation) -> dict[str, Any] | None:
    if not evaluation.answers:
        return None
    confidences, outcomes = evaluation.confidences, evaluation.scores.outcomes
    bands = analysis.bands(confidences, CONFIDENCE_SHARES, ".2f")
    scores = {
        "Expected": [100 * confidences[band.items].mean() for band in bands],
        "Measured": [100 * outcomes[band.items].mean() for band in bands],
    }
    return _breakdown("Confidence", evaluation.labels[evaluation.scores.scorer.promised], bands, scores)


def _breakdown(title: str, metric: str, bands: list[analysis.Band], scores: dict[str, list[float]]) -> dict[str, Any]:
    """Scores in each band, as numbers and as a chart."""
    series = [Series(name, enumerate(points)) for name, points in scores.items()]
    chart = line_chart(series, title, metric, [band.label for band in bands])
    return {"title": title, "metric": metric, "bands": bands, "scores": scores, "chart": chart}


def _examples(systems: Mapping[str, Evaluation], items: Sequence[int]) -> list[dict[str, Any]]:
    first = next(iter(systems.values()))
    return [
        {
            "case": first.cases.items[item],
            "answer": first.answers[item] if first.answers else None,
            "differences": {
                name: analysis.difference(it.scores.scorer, it.outputs[item], it.cases.items[item].references)
                for name, it in systems.items()
            },
        }
        for item in items
    ]
