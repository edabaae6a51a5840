"""What is settled on the development set once the weights are: the length penalty, the precision and the confidence."""

import random
import time
from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from typing import Any

from pairwright.answers import Answer
from pairwright.config import Decoding, LoadOptions
from pairwright.decoding.confidence import calibrate, expected_correction
from pairwright.decoding.inputs import Reader
from pairwright.decoding.opening import open_pipeline
from pairwright.decoding.pipeline import Pipeline
from pairwright.evaluation.cases import Case, make_cases
from pairwright.evaluation.metrics import canonical, item_chrf, quality
from pairwright.files import Pair
from pairwright.storage.folder import SHORT_STEP, SHORTLIST, STEP_INT8, StoredModel

_LENGTH_PENALTIES = (1.3, 0.9, 1.7)  # the first is kept unless another does better
_ENOUGH_TO_CHOOSE = 200
_LEAST_CHARACTERS = 2500  # of sources: answered in a moment, and fewer would say nothing
_MOST_LOST = {"bleu": 0.2, "accuracy": 0.3}


def tune(
    stored: StoredModel, development: list[Pair], threads: int, network: Callable[..., Any] | None, deadline: float
) -> tuple[StoredModel, dict[str, Any]]:
    """Returns the model, less its shortlist and 8-bit graph if they cost too much, and its score on `development`.

    Beyond its first few items, only as much of `development` is used as can be answered by `deadline`.
    """
    task = stored.transform.task
    sentences = task.kind == "sentences"
    cases = make_cases("", development, grouping=True).items
    random.Random(0).shuffle(cases)

    def load(model: StoredModel, full_precision: bool = False) -> Pipeline:
        options = LoadOptions(threads=threads, full_precision=full_precision)
        return open_pipeline(model, options, network, Reader(model.transform))[0]

    def score(answers: list[Answer]) -> float:
        return quality([answer.text for answer in answers], [case.references for case in cases], sentences)

    penalty, *other_penalties = _LENGTH_PENALTIES if sentences else (stored.length_penalty,)
    stored = replace(stored, length_penalty=penalty)
    pipeline = load(stored)
    passes = 3 + len(other_penalties)  # that in full precision takes as long as two
    least = 1 + bisect(list(accumulate(len(case.source) for case in cases)), _LEAST_CHARACTERS)
    answers, began = _answer(pipeline, cases[:least]), time.monotonic()  # opening the graphs is not timed
    while len(answers) < len(cases) and began + passes * (time.monotonic() - began) <= deadline:
        answers += _answer(pipeline, cases[len(answers) : len(answers) + min(250, len(answers))])
    del cases[len(answers) :]

    for other in other_penalties if len(cases) >= _ENOUGH_TO_CHOOSE else ():
        other_answers = _answer(replace(pipeline, length_penalty=other), cases)
        if score(other_answers) > score(answers):
            stored, answers = replace(stored, length_penalty=other), other_answers
    del pipeline
    if STEP_INT8 in stored.files:
        exact = _answer(load(stored, full_precision=True), cases)
        for parts in ((SHORT_STEP, SHORTLIST), (STEP_INT8,)):
            if parts[0] in stored.files and score(exact) - score(answers) > _MOST_LOST[task.metric]:
                stored = replace(stored, files={name: file for name, file in stored.files.items() if name not in parts})
                answers = _answer(load(stored), cases) if STEP_INT8 in stored.files else exact
    figures = {"metric": task.metric, "score": round(score(answers), 2), "items": len(cases)}
    return _calibrated(stored, answers, cases), figures


def _answer(pipeline: Pipeline, cases: list[Case]) -> list[Answer]:
    chunks = pipeline.stream([[(case.source, case.tags) for case in cases]], Decoding(strict=False))
    return [best for chunk in chunks for best, *_ in chunk]


def _calibrated(stored: StoredModel, answers: list[Answer], cases: list[Case]) -> StoredModel:
    """The answers' confidences are the usual ones, as the model has no calibration yet."""
    both = [(answer, case) for answer, case in zip(answers, cases, strict=True) if answer.log_probability < 0]
    outputs, references = [answer.text for answer, _ in both], [case.references for _, case in both]
    if stored.transform.task.kind == "sentences":
        outcomes = item_chrf(outputs, references)
    else:
        outcomes = [
            canonical(output) in map(canonical, group) for output, group in zip(outputs, references, strict=True)
        ]
    confidences, expected = [answer.confidence for answer, _ in both], expected_correction(stored.transform.task)
    return replace(stored, calibration=calibrate(confidences, outcomes, expected))
