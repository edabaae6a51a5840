"""From a surveyed corpus to the vocabulary and the token ids that training needs."""

import logging
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from pairwright.config import TrainOptions
from pairwright.files import Corpus, Pair
from pairwright.text.learn import grow, learn_vocabulary
from pairwright.text.tags import learn_followers
from pairwright.text.vocabulary import SLACK_TOKENS, Vocabulary
from pairwright.training.dataset import Dataset, encode_pairs
from pairwright.training.survey import MAX_DEVELOPMENT_PAIRS, Survey, source_key
from pairwright.training.synthetic import most_pairs, synthesise, taught_marks

log = logging.getLogger("pairwright")
_LONGEST_WHOLE_INPUT = 1000
_MOST_BALANCED_PAIRS = 2_000_000
_PARADIGM_FORMS = 8


@dataclass(frozen=True)
class TrainingData:
    vocabulary: Vocabulary
    dataset: Dataset
    """The real pairs, then the synthetic ones."""
    real_pairs: int
    weights: np.ndarray | None
    """Where many pairs are repeated, the chance of drawing each."""
    distinct_share: float
    copies_often: bool
    paradigms: bool
    """Each word comes with many sets of tags, so its forms can be learnt by heart."""
    development: list[Pair]
    development_dataset: Dataset
    about: dict[str, object]

    @property
    def distinct_pairs(self) -> float:
        return self.real_pairs * self.distinct_share

    @cached_property
    def epoch_tokens(self) -> int:
        """The longer side of each real pair, which is what a step's time follows."""
        return int((self.dataset.lengths[: self.real_pairs] - np.arange(2, dtype=np.int32)).max(1).sum())


def choose_vocabulary(found: Survey, options: TrainOptions, base: Vocabulary | None) -> Vocabulary:
    """Learn a vocabulary, or grow that of the model being fine-tuned."""
    sides = found.side(0), found.side(1)
    vocabulary = grow(base, *sides) if base else learn_vocabulary(*sides, options)
    tags, known = tuple(dict.fromkeys([*vocabulary.features, *found.tags])), vocabulary.feature_followers
    return replace(
        vocabulary,
        features=tags,
        # New pairs alone cannot say which orders the first model has seen.
        feature_followers=learn_followers(tags, found.features, known) if known or not vocabulary.features else (),
        features_required="" not in found.features and (base is None or base.features_required),
        languages=found.corpus.languages if any(found.corpus.languages) else vocabulary.languages,
    )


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
    vocabulary: Vocabulary,
    options: TrainOptions,
    scratch: Path | None,
    *,
    fine_tuning: bool,
) -> TrainingData:
    """Tokenise, and report what was read. `given` is the user's own development set."""
    corpus = found.corpus
    development_keys = Counter(source_key(pair.source) for pair in given or ())
    overlap: set[str] = set()

    def watched() -> Iterator[Pair]:
        for pair in found.training_pairs():
            if development_keys and (key := source_key(pair.source)) in development_keys:
                overlap.add(key)
            yield pair

    made_up = [] if options.preset else synthesise(found.sample, vocabulary, options.seed)
    if not vocabulary.copies and (taught := taught_marks(made_up, vocabulary.marks)) != vocabulary.marks:
        vocabulary = replace(vocabulary, marks=taught)
        made_up = made_up and synthesise(found.sample, vocabulary, options.seed)  # as a resumed run will make them
    made_up = [pair for pair in made_up if _fits(pair, vocabulary, options.max_length)]
    dataset = encode_pairs(chain(watched(), made_up), vocabulary, options.max_length, corpus.leave_out, scratch)
    real = len(dataset) - len(made_up)
    corpus.check()
    for line in corpus.summary():
        log.info(line)
    if overlap:
        count = sum(development_keys[key] for key in overlap)
        log.warning(f"  {count:,} of {len(given or ()):,} development pairs have a source that is trained on too")
    elif given is None:
        log.info(f"  {len(found.held_out):,} held out for development, with none of their sources trained on")

    sources, targets = dataset.lengths[:real].T
    longest = max(int(sources.max() * 1.25), 16)
    ratio = max(1.5, 1.2 * float(np.quantile((targets - SLACK_TOKENS) / sources, 0.999, method="higher")))
    # Targets that do not grow with their sources, such as labels, cannot be put together from parts.
    if (
        not vocabulary.sentences
        and real >= 30
        and sources.std() > 1
        and np.cov(sources, targets)[0, 1] <= 0.2 * sources.std() * targets.std()
    ):
        vocabulary, longest = replace(vocabulary, whole_inputs=True), max(longest, _LONGEST_WHOLE_INPUT)
    if fine_tuning:
        longest, ratio = max(longest, vocabulary.longest_source), max(ratio, vocabulary.length_ratio)
    copies = vocabulary.copies or bool(made_up)
    vocabulary = replace(vocabulary, copies=copies, longest_source=longest, length_ratio=ratio)
    development = [pair for pair in given or found.held_out if _fits(pair, vocabulary, options.max_length)]
    weights, distinct_share = (None, 1.0) if options.preset else _balance(dataset, real, found.sample)
    return TrainingData(
        vocabulary=vocabulary,
        dataset=dataset,
        real_pairs=real,
        weights=weights,
        distinct_share=distinct_share,
        copies_often=len(made_up) >= 0.9 * min(real, most_pairs(found.sample)),
        paradigms=not vocabulary.sentences and _forms_per_source(found.sample) >= _PARADIGM_FORMS,
        development=development,
        development_dataset=encode_pairs(development, vocabulary, options.max_length),
        about={
            "name": " and ".join(Path(name).name for name in corpus.name.split(" and ")),
            "pairs": real + len(found.held_out),
            "trained": real,
            "development": len(development),
        },
    )


def _fits(pair: Pair, vocabulary: Vocabulary, max_length: int) -> bool:
    if len(pair.source + pair.target + pair.tags) * 4 <= max_length:  # NFD makes at most 4 of a character
        return True
    source = len(vocabulary.source.encode(pair.source)) + len(vocabulary.encode_features(pair.tags)[0])
    return max(source, len(vocabulary.target.encode(pair.target))) <= max_length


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
