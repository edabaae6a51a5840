"""Notice a test set whose sources and targets are swapped, by asking the model for a sample in both directions."""

import logging
import math
import random
from collections.abc import Sequence

from rapidfuzz.distance import Indel

from pairwright.errors import PairwrightError
from pairwright.evaluation.answering import Answerer, best_answers
from pairwright.evaluation.cases import Case
from pairwright.evaluation.metrics import canonical
from pairwright.files import Corpus
from pairwright.files.languages import written_form

log = logging.getLogger("pairwright")
_SAMPLE, _LONGEST_TEXT = 100, 500
_LEAST_GAIN = 0.3  # weak models gain this much on many items the right way round, and on 1 in 100 the wrong way
_CERTAIN = 1e-4


def check_direction(model: Answerer, corpus: Corpus, cases: Sequence[Case], columns: str | None) -> None:
    """Refuse pairs that surely run the other way from the model's, and warn where they are too few to be sure."""
    info = model.info()
    advice = _advice(corpus, columns)
    refusal = PairwrightError(f"The pairs of {corpus.name} run the other way from the model's. {advice}.")
    if _reversed(corpus.languages, (info["source"]["language"], info["target"]["language"])):
        raise refusal

    usable = [case for case in cases if all(0 < len(text) <= _LONGEST_TEXT for text in (case.source, *case.references))]
    sample = random.Random(0).sample(usable, min(_SAMPLE, len(usable)))
    swapped = [case._replace(source=case.references[0], references=[case.source]) for case in sample]
    forward, backward = _solved(model, sample), _solved(model, swapped)
    only_forward, only_backward = len(forward - backward), len(backward - forward)
    if len(backward) > 4 * len(forward) and _sign_test(only_backward, only_forward) < _CERTAIN:
        raise refusal
    if not forward and len(backward) > len(sample) / 2:
        log.warning(f"The pairs of {corpus.name} seem to run the other way from the model's. {advice}, if they do.")


def _reversed(of_file: Sequence[str | None], of_model: Sequence[str | None]) -> bool:
    """Whether two pairs of languages are all known, and are the same in opposite order."""
    ours, theirs = ([written_form(tag) for tag in tags if tag] for tags in (of_file, of_model))
    return len(set(ours)) == 2 and ours[::-1] == theirs


def _solved(model: Answerer, cases: Sequence[Case]) -> set[int]:
    """The cases whose answer covers much of the way from the source to the reference. A copy covers none of it."""
    solved = set()
    for number, (case, answer) in enumerate(zip(cases, best_answers(model, cases, beam=1), strict=True)):
        source, output, reference = map(canonical, (case.source, answer.text, case.references[0]))
        before, after = (Indel.normalized_distance(text, reference) for text in (source, output))
        if after < (1 - _LEAST_GAIN) * before:
            solved.add(number)
    return solved


def _sign_test(wins: int, losses: int) -> float:
    """The chance of so few losses from a fair coin."""
    tosses = wins + losses
    return sum(math.comb(tosses, count) for count in range(losses + 1)) / 2**tosses


def _advice(corpus: Corpus, columns: str | None) -> str:
    if corpus.parallel:
        return "Swap the two files"
    source, target, *tags = corpus.columns or (columns or "1,2").split(",")
    flags = f"--columns {target},{source}"
    if tags:
        flags += f" --features {tags[0]}"
    return f"Put the model's source first, or read them with {flags}"
