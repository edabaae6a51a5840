"""pairwright evaluate"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import pairwright
from pairwright.config import LoadOptions, LookupOptions, ReadOptions
from pairwright.errors import PairwrightError
from pairwright.evaluation.metrics import Tokenize
from pairwright.reports import evaluation_report
from pairwright.reports.render import check_output


def evaluate(
    model: Path,
    data: Path,
    target: Path | None = None,
    /,
    *,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    report: Path | None = None,
    against: Path | None = None,
    references: tuple[Path, ...] = (),
    by_row: bool = False,
    tokenize: Tokenize | None = None,
    lowercase: bool = False,
    beam: int | None = None,
    reading: Annotated[ReadOptions, Parameter(name="*")] = ReadOptions(),
    lookup: Annotated[LookupOptions, Parameter(name="*")] = LookupOptions(),
    loading: Annotated[LoadOptions, Parameter(name="*")] = LoadOptions(),
) -> None:
    """Score a model on pairs it has not seen: BLEU, chrF, exact match and error rate.

    Parameters
    ----------
    model
        A model folder.
    data
        A file of pairs, or the sources of two parallel files.
    target
        The targets of two parallel files.
    as_json
        Print one JSON object.
    report
        Write an HTML page: worst errors, commonest confusions, score by length and by confidence.
    against
        A second model, or a file with one output a line. Says whether the difference is significant.
    references
        A file of further references, one for each row. May be given several times.
    by_row
        Score every row by itself. By default the targets of one source are its references.
    tokenize
        BLEU's tokeniser; none suits text that is already tokenised. Default: chosen from the references.
    lowercase
        Ignore case in every score.
    beam
        Beam width; 1 is greedy. Default: 5.
    """
    if report:
        check_output(report, [".html"], inputs=[data, target, against, lookup.glossary, *references])
    if against and not against.exists():
        raise PairwrightError(f"--against {against} does not exist. Give a model folder or a file of outputs.")
    options = asdict(loading) | asdict(lookup)
    first = pairwright.load(model, **options)
    other = pairwright.load(against, **options) if against and against.is_dir() else against
    result = first.evaluate(
        data,
        target,
        beam=beam,
        by_row=by_row,
        references=references,
        tokenize=tokenize,
        lowercase=lowercase,
        **asdict(reading),
    )
    contrast = result.against(other, beam=beam, encoding=reading.encoding) if other else None
    if as_json:
        figures = result.as_dict()
        if contrast:
            figures["against"] = contrast.as_dict()
            figures["against_from_memory"] = contrast.second.from_memory
        print(json.dumps(figures, indent=2))
    else:
        print(result)
        if contrast:
            print(f"\nAgainst {against}\n{contrast.table(str(model), str(against))}")
    if report:
        evaluation_report(contrast or result, report, name=str(model), other_name=str(against))
