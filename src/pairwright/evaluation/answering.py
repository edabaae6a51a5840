"""A model's answers to a test set."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from pairwright.answers import Answer
from pairwright.decoding.notices import Notices
from pairwright.errors import PairwrightError
from pairwright.evaluation.cases import Case, Cases


@runtime_checkable
class Answerer(Protocol):
    """What evaluation needs of a `Model`."""

    def info(self) -> dict[str, Any]: ...

    def nbest(
        self, texts: list[Any], n: int, *, beam: int | None, attention: bool, strict: bool
    ) -> list[list[Answer]]: ...


def best_answers(model: Answerer, cases: Sequence[Case], beam: int | None) -> list[Answer]:
    """An input that the model cannot take gets an empty answer, which counts as wrong."""
    reads_tags = bool(model.info()["features"])
    inputs = [(case.source, case.tags) if reads_tags else case.source for case in cases]
    return [answers[0] for answers in model.nbest(inputs, 1, beam=beam, attention=False, strict=False)]


def answer_test_set(model: Answerer, cases: Cases, beam: int | None) -> list[Answer]:
    """Logs the doubts by line, and refuses a test set that the model cannot answer for want of tags."""
    answers = best_answers(model, cases.items, beam)
    known = model.info()["features"]
    answered = any(answer.text and answer.origin != "unchanged" for answer in answers)
    if not answered and known and not any(tag in case.tags for case in cases.items for tag in known):
        raise PairwrightError(
            f"{cases.name} has no tags that the model knows, such as {', '.join(known[:3])}, and it needs them. "
            "Put them in a column after the target, or name their column with --features."
        )
    notices = Notices()
    for case, answer in zip(cases.items, answers, strict=True):
        notices.add(case.line, answer.doubts)
    notices.report()
    return answers
