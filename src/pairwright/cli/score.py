"""pairwright score"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import pairwright
from pairwright.config import LoadOptions, ReadOptions


def score(
    model: Path,
    data: Path,
    target: Path | None = None,
    /,
    *,
    per_token: bool = False,
    pairs: bool = False,
    reading: Annotated[ReadOptions, Parameter(name="*")] = ReadOptions(),
    loading: Annotated[LoadOptions, Parameter(name="*")] = LoadOptions(),
) -> None:
    """Give the log-probability of each pair, one a line, to filter a corpus.

    Parameters
    ----------
    model
        A model folder.
    data
        A file of pairs, or the sources of two parallel files.
    target
        The targets of two parallel files.
    per_token
        Divide by the length of the target, so that long and short pairs can be compared.
    pairs
        Print each pair after its score, with tabs between.
    """
    for row, total, tokens in pairwright.load(model, **asdict(loading)).score_rows(data, target, **asdict(reading)):
        cells = [" ".join(cell.split()) for cell in (row.source, row.target, *filter(None, [row.tags])) if pairs]
        print(f"{total / tokens if per_token else total:.4f}", *cells, sep="\t")
