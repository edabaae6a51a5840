"""A model's answers to a test set."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from pairwright.answers import Answer
from pairwright.errors import PairwrightError
from pairwright.evaluation.cases import Case, Cases


@runtime_checkable
class Answerer(Protocol):
    """What evaluation needs of a `Model`."""

    def info(self) -> dict[str, Any]: ...

    def nbest(self, texts: list[Any], n: int, *, beam: int | None, attention: bool) -> list[list[Answer]]: ...


def best_answers(model: Answerer, cases: Sequence[Case], beam: int | None) -> list[Answer]:
    """An input that the model cannot take gets an empty answer, which counts as wrong."""
    reads_tags = bool(model.info()["features"])
    inputs = [(case.source, case.tags) if reads_tags else case.source for case in cases]
    return [answers[0] for answers in model.nbest(inputs, 1, beam=beam, attention=False)]


def answer_test_set(model: Answerer, cases: Cases, beam: int | None) -> list[Answer]:
    """Refuses a test set that a model of tags cannot answer for want of them."""
    answers = best_answers(model, cases.items, beam)
    known = model.info()["features"]
    has_known_tag = (tag.lower() in case.tags.lower() for case in cases.items for tag in known)
    if known and not any(answer.text for answer in answers) and not any(has_known_tag):
        raise PairwrightError(
            f"{cases.name} has no tags that the model knows, such as {', '.join(known[:3])}, and it needs them. "
            "Put them in a column after the target, or name their column with --features."
        )
    return answers
