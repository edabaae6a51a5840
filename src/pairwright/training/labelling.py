"""The stages that come before a run with unpaired text or a teacher. In each, a model gives texts their other side.

Unpaired targets get sources from a model trained the other way round (back-translation, Sennrich et al. 2016). Unpaired
sources get targets from the teacher (Kim and Rush 2016), or else from a first model of the pairs (self-training).
"""

import logging
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from pairwright.config import Decoding
from pairwright.files import Pair, open_corpus
from pairwright.model import Model
from pairwright.training.invention import invent_sources
from pairwright.training.job import Job
from pairwright.training.survey import take_survey
from pairwright.training.unpaired import Item, known_keys, most_items

log = logging.getLogger("pairwright")
# Shares of a time budget. Two stages get less each, so that half of it is left for the model that is kept.
_HELPER_SHARE, _LABELLING_SHARE, _MOST_IN_ALL = 0.25, 0.15, 0.5
_CHUNK = 1000
_SENTENCE_BEAM = 3  # on words, greedy search nearly always finds the same answer


@dataclass(frozen=True)
class Stage:
    items: Iterable[Item]
    backwards: bool = False
    """The items are targets."""
    teacher: Model | None = None
    """Without one, a helper is trained."""
    scale: float = 1
    """Of the shares of the budget."""

    def helper_job(self, job: Job, spent: float) -> Job:
        """`spent` are the seconds since the run began."""
        way = (
            "the other way round, to give the unpaired targets sources"
            if self.backwards
            else "to label the unpaired sources"
        )
        log.info(f"First, a model {way}.")
        options = replace(job.options, memory=False, tensorboard=None)
        if options.time:
            options = replace(options, time=f"{spent + self._seconds(job, _HELPER_SHARE):.2f}s")
        # The development set stays unseen here too, or the labels would pass it on.
        helper = replace(
            job, options=options, given_development=job.given_development or job.found.held_out, is_helper=True
        )
        if not self.backwards:
            return helper
        corpus = open_corpus([pair[:3] for pair in _swapped(job.found.sample)])
        return replace(
            helper,
            found=take_survey(corpus, options.seed, hold_out=False),
            given_development=_swapped(helper.given_development or ()),
            options=replace(
                options, source_tokens=options.target_tokens, target_tokens=options.source_tokens, ensemble=1
            ),
            base=None,
            factory=None,
        )

    def label(self, model: Model, job: Job) -> list[Pair]:
        """As many of the items as there is time for."""
        deadline, pairs = time.monotonic() + self._seconds(job, _LABELLING_SHARE), list[Pair]()
        decoding = Decoding(beam=_SENTENCE_BEAM if model.stored.transform.task.kind == "sentences" else 1, strict=False)
        items, size = iter(self.items), _CHUNK // 8
        while (not pairs or time.monotonic() < deadline) and (chunk := list(islice(items, size))):
            (answers,) = model.stream([chunk], decoding)
            pairs += (
                Pair(text, best.text, tags)
                for (text, tags), (best, *_) in zip(chunk, answers, strict=True)
                if best.text.strip()
            )
            size = min(_CHUNK, 2 * size)
        log.info(f"{'The teacher' if self.teacher else 'That model'} labelled {len(pairs):,} texts.")
        return _swapped(pairs) if self.backwards else pairs

    def _seconds(self, job: Job, share: float) -> float:
        return (job.options.seconds or math.inf) * share * self.scale


def stages_of(job: Job) -> list[Stage]:
    sources, targets, teacher = job.unpaired
    stages = [Stage(targets, backwards=True)] if targets else []
    if sources or teacher:
        stages.append(Stage(sources or _made_up(job), teacher=teacher))
    wanted = sum(_LABELLING_SHARE + (0 if stage.teacher else _HELPER_SHARE) for stage in stages)
    return [replace(stage, scale=min(1, _MOST_IN_ALL / wanted)) for stage in stages]


def _made_up(job: Job) -> Iterator[Item]:
    known = known_keys(job.found, job.given_development, 0)
    yield from invent_sources(job.found.sample, known, most_items(job.found) // 2, job.options.seed)


def _swapped(pairs: Iterable[Pair]) -> list[Pair]:
    return [Pair(pair.target, pair.source, pair.tags) for pair in pairs]
