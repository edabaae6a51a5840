"""Run a model on a test set and score its answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pairwright.config import ReadOptions, refuse_unknown, take_options
from pairwright.evaluation.answering import Answerer, answer_test_set
from pairwright.evaluation.cases import Cases, PathLike, read_cases
from pairwright.evaluation.direction import check_direction
from pairwright.evaluation.metrics import Scorer, check_tokenizer
from pairwright.evaluation.results import Evaluation
from pairwright.files import Data, open_corpus


def evaluate(
    model: Answerer,
    data: Data,
    target: PathLike | None = None,
    *,
    beam: int | None = None,
    by_row: bool = False,
    references: PathLike | Sequence[PathLike] = (),
    tokenize: str | None = None,
    lowercase: bool = False,
    **options: Any,
) -> Evaluation:
    """The keywords are the flags of `pairwright evaluate`; `options` are those that say how to read `data`."""
    reading = take_options(ReadOptions, options)
    refuse_unknown(options)
    check_tokenizer(tokenize)
    if isinstance(references, PathLike):
        references = [references]
    corpus = open_corpus(data, target, reading)
    cases = read_cases(corpus, by_row=by_row, references=references, encoding=reading.encoding)
    check_direction(model, corpus, cases.items, reading.columns)
    answers = answer_test_set(model, cases, beam)
    scores = make_scorer(model.info(), cases, tokenize, lowercase).score([answer.text for answer in answers])
    files = [Path(path) for path in (data, target, *references) if isinstance(path, PathLike)]
    return Evaluation(cases, scores, answers, files)


def make_scorer(info: dict[str, Any], cases: Cases, tokenize: str | None, lowercase: bool) -> Scorer:
    """The rules of scoring for the model that `info` describes."""
    references = [case.references for case in cases.items]
    return Scorer(references, info["task"]["kind"], info["target"]["tokens"], tokenize=tokenize, lowercase=lowercase)
