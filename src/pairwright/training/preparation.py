"""From a surveyed corpus to the vocabulary and the token ids that training needs."""

import logging
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from pairwright.config import UNKNOWN, TaskKind, TrainOptions
from pairwright.errors import PairwrightError
from pairwright.files import Corpus, Pair
from pairwright.storage.folder import MEMORY, StoredModel
from pairwright.text.learn import Side, choose_token_kinds, grow_transform, learn_transform
from pairwright.text.task import SLACK_TOKENS, Task, infer_kind
from pairwright.text.tokenizer import Tokenizer
from pairwright.text.transform import Transform
from pairwright.text.vocabulary import Vocabulary
from pairwright.training.dataset import Dataset, encode_pairs
from pairwright.training.remembering import remember
from pairwright.training.rules import subword_merges
from pairwright.training.survey import MAX_DEVELOPMENT_PAIRS, Survey, source_key
from pairwright.training.synthetic import synthesise

log = logging.getLogger("pairwright")
_LONGEST_WHOLE_INPUT = 1000
_MOST_BALANCED_PAIRS = 2_000_000
_PARADIGM_FORMS = 8
_NAME_OR_NUMBER = re.compile(r"\d+|[^\W\d_]{3,}")
_OFTEN = 0.05
_FEW_PAIRS = 10_000
_LABELLED_FOR_EACH_OWN = 3  # with more, the corpus is repeated


@dataclass(frozen=True)
class TrainingData:
    transform: Transform
    dataset: Dataset
    """The real pairs, then the synthetic ones, then the held-out ones."""
    real_pairs: int
    """Those of every epoch, model-labelled ones included."""
    synthetic_pairs: int
    held_out_pairs: int
    """None, unless the pairs are so few that these are worth training on in the end."""
    weights: np.ndarray | None
    """Where many pairs are repeated, the chance of drawing each."""
    distinct_share: float
    copies_often: bool
    """Many sentences have a name or a number that their target repeats."""
    paradigms: bool
    """Each word comes with many sets of tags, so its forms can be learnt by heart."""
    development: list[Pair]
    development_dataset: Dataset
    memory: bytes
    about: dict[str, Any]

    @property
    def task(self) -> Task:
        return self.transform.task

    @property
    def vocabulary(self) -> Vocabulary:
        return self.transform.vocabulary

    @property
    def distinct_pairs(self) -> float:
        return self.real_pairs * self.distinct_share

    @cached_property
    def epoch_tokens(self) -> int:
        """The longer side of each real pair, which is what a step's time follows."""
        return int((self.dataset.lengths[: self.real_pairs] - np.arange(2, dtype=np.int32)).max(1).sum())


def choose_transform(found: Survey, options: TrainOptions, base: Transform | None) -> Transform:
    """Learn a transform, or grow that of the model being fine-tuned."""
    if base and options.task not in (None, base.task.kind):
        raise PairwrightError("--task comes from the model given with --from; leave it out.")
    kind = base.task.kind if base else options.task or found.corpus.task
    found = _without_long_pairs(found, kind or infer_kind(found.side(0).sample, found.side(1).sample), options)
    source, target = found.side(0), found.side(1)

    def count_subwords(side: Side) -> int:
        return len(side.alphabet) + subword_merges(sum(map(len, side.sample)), options.seconds)

    if base:
        transform = grow_transform(base, source, target)
    else:
        kind = kind or infer_kind(source.sample, target.sample)
        transform = learn_transform(kind, source, target, options, count_subwords)
    task, vocabulary = transform.task, transform.vocabulary
    if any(found.corpus.languages):
        task = replace(task, languages=found.corpus.languages)
    return replace(transform, task=task, vocabulary=replace(vocabulary, tags=vocabulary.tags.extended(found.tag_cells)))


def _without_long_pairs(found: Survey, kind: TaskKind, options: TrainOptions) -> Survey:
    """A paragraph that strayed into a lexicon is not trained on, so its spaces and capitals must not count either."""
    if found.longest <= options.max_length or kind == "sentences":
        return found
    kinds = choose_token_kinds(kind, found.side(0), found.side(1), options)
    # Subwords are not learnt yet, but a word is at least one.
    source, target = (Tokenizer("symbol" if each in ("subword", "word") else each) for each in kinds)
    kept = found.only(
        lambda pair: max(len(source.split(pair.source)), len(target.split(pair.target))) <= options.max_length
    )
    return kept if kept.sample else found


def read_development(corpus: Corpus) -> list[Pair]:
    pairs = list(corpus)
    for line in corpus.summary():
        log.info(line)
    if len(pairs) > MAX_DEVELOPMENT_PAIRS * 1.1:
        log.info(f"  a sample of {MAX_DEVELOPMENT_PAIRS:,} is used for development")
        return random.Random(0).sample(pairs, MAX_DEVELOPMENT_PAIRS)
    return pairs


def prepare(
    found: Survey,
    given: list[Pair] | None,
    transform: Transform,
    options: TrainOptions,
    scratch: Path | None = None,
    base: StoredModel | None = None,
    labelled: Sequence[Pair] = (),
) -> TrainingData:
    """Tokenise, and report what was read.

    `given` is the user's own development set, `base` is being fine-tuned, and `labelled` have a side from a model.
    """
    corpus, max_length = found.corpus, options.max_length
    memory = (
        remember(found, transform, base.files.get(MEMORY, b"") if base else b"")
        if options.memory and not options.preset
        else b""
    )
    development_keys = Counter(source_key(pair.source) for pair in given or ())
    overlap: set[str] = set()

    def watched() -> Iterator[Pair]:
        for pair in found.training_pairs():
            if development_keys and (key := source_key(pair.source)) in development_keys:
                overlap.add(key)
            yield pair

    repeats = max(0, round(len(labelled) / found.count / _LABELLED_FOR_EACH_OWN) - 1)
    answered = encode_pairs(labelled, transform, max_length).without(UNKNOWN)
    repeated = [encode_pairs(found.sample, transform, max_length)] * repeats if repeats else []
    made_up = encode_pairs(synthesise(found.sample, transform, options.seed, options.seconds), transform, max_length)
    few = given is None and found.count <= _FEW_PAIRS
    held_out = encode_pairs(found.held_out if few else (), transform, max_length).without(UNKNOWN)
    after = [answered, *repeated, made_up, held_out]
    dataset = encode_pairs(watched(), transform, max_length, corpus.leave_out, scratch, after)
    own, real = len(dataset) - sum(map(len, after)), len(dataset) - len(made_up) - len(held_out)
    corpus.check()
    for line in corpus.summary():
        log.info(line)
    if overlap:
        count = sum(development_keys[key] for key in overlap)
        log.warning(f"  {count:,} of {len(given or ()):,} development pairs have a source that is trained on too")
    elif given is None or found.held_out:
        log.info(f"  {len(found.held_out):,} held out for development, with no source in common with the others")

    transform = replace(transform, task=_with_lengths(transform.task, dataset.lengths[:own], base))
    too_long: set[int] = set()
    numbered = [pair._replace(line=number) for number, pair in enumerate(given or found.held_out)]
    development_dataset = encode_pairs(numbered, transform, max_length, lambda _, number: too_long.add(number))
    development = [pair for number, pair in enumerate(given or found.held_out) if number not in too_long]
    weights, distinct_share = (None, 1.0) if options.preset else _balance(dataset, real, found.sample)
    return TrainingData(
        transform=transform,
        dataset=dataset,
        real_pairs=real,
        synthetic_pairs=len(made_up),
        held_out_pairs=len(held_out),
        weights=weights,
        distinct_share=distinct_share,
        copies_often=fmean(map(_repeats_a_name, found.sample[:5000])) >= _OFTEN,
        paradigms=transform.task.kind == "words" and _forms_per_source(found.sample) >= _PARADIGM_FORMS,
        development=development,
        development_dataset=development_dataset,
        memory=memory,
        about={
            "name": " and ".join(Path(name).name for name in corpus.name.split(" and ")),
            "pairs": own + len(found.held_out),
            "trained": own,
            "model_labelled": len(answered),
            "development": len(development),
            "style": corpus.style,
        },
    )


def _with_lengths(task: Task, lengths: np.ndarray, base: StoredModel | None) -> Task:
    """How long an input and an output may be, from the `lengths` [pairs, 2] that the network is trained on."""
    sources, targets = lengths.T
    longest = max(int(sources.max() * 1.25), 16)
    ratio = max(1.5, 1.2 * float(np.quantile((targets - SLACK_TOKENS) / sources, 0.999, method="higher")))
    tells = len(lengths) >= 30 and sources.std() > 1
    unrelated = tells and np.cov(sources, targets)[0, 1] <= 0.2 * sources.std() * targets.std()
    if task.kind == "labels" or (task.kind == "words" and unrelated):
        task, longest = replace(task, joins_parts=False, splits_at=""), max(longest, _LONGEST_WHOLE_INPUT)
    if base:
        earlier = base.transform.task
        longest, ratio = max(longest, earlier.longest_source), max(ratio, earlier.length_ratio)
    return replace(task, longest_source=longest, length_ratio=ratio)


def _repeats_a_name(pair: Pair) -> bool:
    shared = set(_NAME_OR_NUMBER.findall(pair.source)) & set(_NAME_OR_NUMBER.findall(pair.target))
    return any(not word.islower() for word in shared)


def _forms_per_source(sample: list[Pair]) -> float:
    return len({(pair.source, pair.tags) for pair in sample}) / len({pair.source for pair in sample})


def _balance(dataset: Dataset, real: int, sample: list[Pair]) -> tuple[np.ndarray | None, float]:
    """Draw a pair in proportion to the square root of its count, or the commonest words would take all the time."""
    if real > _MOST_BALANCED_PAIRS or len({pair[:3] for pair in sample}) > 0.8 * len(sample):
        return None, 1.0
    spans = zip(dataset.starts[:real, 0].tolist(), dataset.lengths[:real].sum(1).tolist(), strict=True)
    keys = [dataset.tokens[start : start + length].tobytes() for start, length in spans]
    counts = Counter(keys)
    weights = np.array([counts[key] for key in keys]) ** -0.5
    return weights / weights.sum(), len(counts) / real
