"""Run a model on a test set and score its answers."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, Protocol

from pairwright.answers import Answer
from pairwright.config import UNKNOWN, ReadOptions
from pairwright.errors import PairwrightError
from pairwright.evaluation.cases import Case, PathLike, read_cases
from pairwright.evaluation.metrics import check_tokenizer
from pairwright.evaluation.results import Evaluation, Predicts, score_answers
from pairwright.files import Corpus, Data, open_corpus


class Answers(Predicts, Protocol):
    stored: Any

    def nbest(self, texts: list[str], n: int, *, beam: int | None, attention: bool) -> list[list[Answer]]: ...


def evaluate(
    model: Answers,
    data: Data,
    target: PathLike | None = None,
    *,
    beam: int | None = None,
    columns: str | None = None,
    features: str | None = None,
    encoding: str | None = None,
    by_row: bool = False,
    references: Sequence[PathLike] = (),
    tokenize: str | None = None,
    lowercase: bool = False,
) -> Evaluation:
    check_tokenizer(tokenize)
    info = model.info()
    corpus = open_corpus(data, target, ReadOptions(columns=columns, features=features, encoding=encoding))
    cases = read_cases(corpus, by_row=by_row, references=references, encoding=encoding)
    check_fit(corpus, cases.items, model)
    found = model.nbest(cases.inputs(tagged=bool(info["features"])), 1, beam=beam, attention=False)
    answers = (best for best, *_ in found)
    return score_answers(cases, answers, target_tokens=info["target"]["tokens"], tokenize=tokenize, lowercase=lowercase)


def check_fit(corpus: Corpus, cases: Sequence[Case], model: Answers) -> None:
    """Refuse test pairs that run the wrong way for a model, or lack the tags that it needs."""
    info, vocabulary = model.info(), model.stored.vocabulary

    def unknown_share(texts: Iterable[str]) -> float:
        ids = [token for text in islice(texts, 100) for token in vocabulary.source.encode(text[:200])]
        return ids.count(UNKNOWN) / max(1, len(ids))

    sources, targets = (case.source for case in cases), (case.references[0] for case in cases)
    languages = (info["source"]["language"], info["target"]["language"])
    swapped = all(corpus.languages) and corpus.languages[::-1] == languages != corpus.languages
    if swapped or (unknown_share(sources) > 0.5 and unknown_share(targets) < 0.05):
        mend = "Swap the two files" if corpus.parallel else "Choose the columns as in training, such as --columns 2,1"
        raise PairwrightError(f"The pairs of {corpus.name} run the other way from the model's. {mend}.")
    for case in cases if vocabulary.features_required else ():
        if case.source and not vocabulary.encode_features(case.features)[0]:
            raise PairwrightError(
                f"Line {case.line} has no known tags, and this model needs them, such as "
                f"{';'.join(info['features'][:3])}. They follow the target, or are in the column that --features names."
            )
