"""Text in, answers out: read, look up, search, put back what was protected, and join the parts."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar, get_args

import numpy as np

from pairwright.answers import Answer, Origin
from pairwright.config import DEFAULT_BEAM, MAX_SCORED_TOKENS, Decoding
from pairwright.decoding.alignment import Attended, align, text_columns
from pairwright.decoding.batching import Runner
from pairwright.decoding.collector import collector_paused
from pairwright.decoding.confidence import LOW, Calibration, confidence
from pairwright.decoding.inputs import Candidate, Input, Item, Part, Reader, Refusal
from pairwright.decoding.search.engine import Hypothesis
from pairwright.errors import PairwrightError
from pairwright.text.protection import Source
from pairwright.text.restoration import is_faithful, spell
from pairwright.text.segments import Segment
from pairwright.text.transform import MOST_CHARACTERS_A_TOKEN

_WIDE_BEAM = 10
_MOST_TOKENS_AT_ONCE = 150_000
"""Of sources times answers. What is searched together is held in memory together."""
_ORIGINS = get_args(Origin)
Written = TypeVar("Written", Answer, Candidate)


class Question(NamedTuple):
    """A part that goes to the network."""

    text: str
    source: Source
    framed: list[int]
    place: tuple[int, int]
    """Its input's number, and its own within that input."""


@dataclass(frozen=True)
class Pipeline:
    reader: Reader
    runner: Runner
    has_attention: bool
    length_penalty: float
    calibration: Calibration

    def stream(self, chunks: Iterable[Sequence[Input]], options: Decoding) -> Iterator[list[list[Answer]]]:
        """Each input's answers, best first, in order. The inputs before a bad one are still answered."""
        done = 0
        for chunk in chunks:
            rest = iter(chunk)
            while True:
                items, error = self._read(rest, done, options)
                if items:
                    yield self._answer(items, done, options)
                    done += len(items)
                if error:
                    raise error
                if not items:
                    break

    def score(self, rows: Sequence[tuple[str, str, str, int]]) -> list[tuple[float, int, tuple[str, ...]]]:
        """For each source, target, tags and line: the target's log-probability, its tokens, and the doubts."""
        sources, targets, doubts = [], [], []
        transform = self.reader.transform
        for text, target, cell, line in rows:
            self.reader.text_and_tags((text, cell), line)
            tags, about_tags = self.reader.read_tags(cell, line) if text else ([], ())
            most_characters = MOST_CHARACTERS_A_TOKEN * MAX_SCORED_TOKENS
            source, ids = transform.encode_pair(text[:most_characters], target)
            if max(len(source.ids), len(ids)) > MAX_SCORED_TOKENS or len(text) > most_characters:
                raise PairwrightError(f"Line {line} has over {MAX_SCORED_TOKENS:,} tokens to score. Split it.")
            sources.append(transform.vocabulary.frame(source.ids, tags))
            targets.append(ids)
            doubts.append(about_tags + self.reader.unknown_pieces(source))
        return list(zip(self.runner.force(sources, targets), (len(ids) + 1 for ids in targets), doubts, strict=True))

    @collector_paused()
    def _read(self, inputs: Iterator[Input], done: int, options: Decoding) -> tuple[list[Item], PairwrightError | None]:
        """As many as can be answered together, and the error that ended them, if one did."""
        items: list[Item] = []
        tokens = 0
        for line, given in enumerate(inputs, done + 1):
            try:
                items.append(self.reader.read(given, line, options.n))
            except PairwrightError as error:
                if options.strict or not isinstance(error, Refusal):
                    return items, error
                refused = Candidate("", "network", confidence=0.0, doubts=(error.doubt,))
                items.append(Item([Part("", "", [refused])]))
            for part in items[-1].parts:
                tokens += len(part.source.ids) if part.source else 0
            if tokens * options.n > _MOST_TOKENS_AT_ONCE:
                break
        return items, None

    @collector_paused()
    def _answer(self, items: list[Item], done: int, options: Decoding) -> list[list[Answer]]:
        frame = self.reader.transform.vocabulary.frame
        questions = [
            Question(part.text, part.source, frame(part.source.ids, item.tags), (number, place))
            for number, item in enumerate(items, done)
            for place, part in enumerate(item.parts)
            if part.source
        ]
        hypotheses = self._sample(questions, options) if options.sampling else self._search(questions, options)
        written = iter(self._restore(questions, hypotheses))
        choices = []
        for item in items:
            by_part = [[*part.known, *next(written)] if part.source else part.known for part in item.parts]
            choices.append(_in_parallel(by_part, options.n) if options.sampling else _best_choices(by_part, options.n))
        answers = [[self._join(item, choice) for choice in group] for item, group in zip(items, choices, strict=True)]
        if options.attention and self.has_attention:
            answers = self._with_attention(items, choices, answers)
        return answers if options.sampling or options.n == 1 else list(map(_distinct, answers))

    def _sample(self, questions: list[Question], options: Decoding) -> list[list[Hypothesis]]:
        assert options.sampling
        temperature, top_p, seed = options.sampling.temperature, options.sampling.top_p, options.sampling.seed
        repeated = [question for question in questions for _ in range(options.n)]
        seeds = [[seed, number, draw, place] for *_, (number, place) in questions for draw in range(options.n)]
        drawn = self.runner.sample(*self._sources_and_limits(repeated), seeds, temperature, top_p, options.batch_size)
        return [drawn[start : start + options.n] for start in range(0, len(drawn), options.n)]

    def _search(self, questions: list[Question], options: Decoding) -> list[list[Hypothesis]]:
        """Where the best output loses or repeats a placeholder, a wider search looks for one that does not."""
        target = self.reader.transform.vocabulary.target

        def search(questions: list[Question], beam: int, n: int) -> list[list[Hypothesis]]:
            if not questions:
                return []
            return self.runner.search(
                *self._sources_and_limits(questions), beam, n, self.length_penalty, options.batch_size
            )

        def is_flawed(question: Question, hypothesis: Hypothesis) -> bool:
            return not is_faithful(question.source, spell(hypothesis.tokens, target))

        beam = max(options.beam or DEFAULT_BEAM, options.n)
        # Two token sequences may spell one text, so a list needs some to spare.
        found = search(
            questions, beam, options.n if options.n == 1 or target.kind != "subword" else min(beam, 2 * options.n)
        )
        if beam > 1 and self.reader.transform.task.kind == "sentences":
            again = [
                i for i, question in enumerate(questions) if question.source.spans and is_flawed(question, found[i][0])
            ]
            wide = max(beam, _WIDE_BEAM)
            for index, hypotheses in zip(again, search([questions[i] for i in again], wide, wide), strict=True):
                found[index] = sorted(hypotheses, key=lambda hypothesis: is_flawed(questions[index], hypothesis))
        return found

    def _sources_and_limits(self, questions: list[Question]) -> tuple[list[list[int]], list[int]]:
        limit = self.reader.transform.task.output_limit
        return [question.framed for question in questions], [limit(len(question.framed)) for question in questions]

    def _restore(self, questions: list[Question], found: list[list[Hypothesis]]) -> list[list[Candidate]]:
        transform = self.reader.transform
        unplaced = [
            (question, hypothesis)
            for question, hypotheses in zip(questions, found, strict=True)
            if question.source.spans and self.has_attention
            for hypothesis in hypotheses
            if transform.needs_attention(question.source, hypothesis.tokens)
        ]
        all_weights = self._attend(
            [question.framed for question, _ in unplaced],
            [found.tokens for _, found in unplaced],
            [question.source for question, _ in unplaced],
        )
        weights = {id(hypothesis): each for (_, hypothesis), each in zip(unplaced, all_weights, strict=True)}
        return [
            [self._candidate(question, hypothesis, weights.get(id(hypothesis))) for hypothesis in hypotheses]
            for question, hypotheses in zip(questions, found, strict=True)
        ]

    def _candidate(self, question: Question, hypothesis: Hypothesis, weights: np.ndarray | None) -> Candidate:
        transform, source, kind = self.reader.transform, question.source, self.reader.transform.task.kind
        text = transform.decode(source, hypothesis.tokens, None if weights is None else text_columns(weights, source))
        sure = confidence(hypothesis, kind, self.calibration)
        doubts = self.reader.unknown_pieces(source) if source.unknown else ()
        if kind == "sentences" and not (text and text == text.strip()):  # too few words to put a line break between
            return Candidate(question.text, "network", hypothesis.log_probability, 0.0, ("no answer: left as it was",))
        if not hypothesis.ended:
            doubts += ("length limit: the answer was cut off",)
        if (
            source.spans
            and kind == "sentences"
            and not is_faithful(source, spell(hypothesis.tokens, transform.vocabulary.target))
        ):
            doubts += ("a placeholder or name may be misplaced",)
        if unlike := transform.patterns.doubt(question.text, text):
            doubts, sure = (*doubts, unlike), min(sure, LOW[kind])
        elif sure < LOW[kind]:
            doubts += ("low confidence",)
        return Candidate(text, "network", hypothesis.log_probability, sure, doubts, hypothesis.tokens)

    def _attend(
        self, framed: list[list[int]], targets: list[list[int]], sources: list[Source]
    ) -> list[np.ndarray | None]:
        """With the source's tokens in the order of the text. None from a network of a user's that reports none."""
        results: list[np.ndarray | None] = []
        for weights, source in zip(
            self.runner.attention_weights(framed, targets) if framed else (), sources, strict=True
        ):
            if self.reader.transform.vocabulary.reverse_source:
                columns = slice(-1 - len(source.ids), -1)
                weights[:, columns] = weights[:, columns][:, ::-1].copy()
            results.append(weights if len(weights) else None)
        return results

    def _join(self, item: Item, choice: Sequence[Candidate]) -> Answer:
        before, after = item.margins
        if len(choice) == 1:
            text, origin, log_probability, sure, doubts, _ = choice[0]
            return Answer(before + text + after, log_probability, sure, None, None, origin, item.doubts + doubts)
        transform = self.reader.transform
        text = transform.join(
            [Segment(part.separator, each.text) for part, each in zip(item.parts, choice, strict=True)]
        )
        if choice and transform.task.kind == "sentences":
            sure = float(
                np.average([each.confidence for each in choice], weights=[len(part.text) for part in item.parts])
            )
        else:
            sure = math.prod(each.confidence for each in choice)
        return Answer(
            before + text + after,
            math.fsum(each.log_probability for each in choice),
            float(sure),
            origin=max((each.origin for each in choice), key=_ORIGINS.index, default="unchanged"),
            doubts=tuple(dict.fromkeys([*item.doubts, *(doubt for each in choice for doubt in each.doubts)]))[:20],
        )

    def _with_attention(
        self, items: list[Item], choices: list[list[Sequence[Candidate]]], answers: list[list[Answer]]
    ) -> list[list[Answer]]:
        """The network is led along each answer, whatever its origin."""
        transform = self.reader.transform
        distinct: dict[tuple[int, int], tuple[Item, Part, Candidate, Source, list[int]]] = {}
        for item, group in zip(items, choices, strict=True):
            for part, each in (both for choice in group for both in zip(item.parts, choice, strict=True)):
                if part.source and each.tokens is not None:
                    source, tokens = part.source, each.tokens
                else:
                    source, tokens = transform.encode_pair(part.text[:MAX_SCORED_TOKENS], each.text[:MAX_SCORED_TOKENS])
                distinct[id(part), id(each)] = item, part, each, source, tokens
        rows = distinct.values()
        framed = [transform.vocabulary.frame(source.ids, item.tags) for item, _, _, source, _ in rows]
        all_weights = self._attend(framed, [row[4] for row in rows], [row[3] for row in rows])
        if any(weights is None for weights in all_weights):
            return answers
        attended = {
            key: Attended(part.text, each.text, source, tokens, weights)  # type: ignore[arg-type]
            for (key, (_, part, each, source, tokens)), weights in zip(distinct.items(), all_weights, strict=True)
        }

        def aligned(item: Item, choice: Sequence[Candidate], answer: Answer) -> Answer:
            parts = [attended[id(part), id(each)] for part, each in zip(item.parts, choice, strict=True)]
            alignment, attention = align(parts, item.tags, transform.vocabulary)
            return replace(answer, alignment=alignment, attention=attention)

        return [
            [aligned(item, choice, answer) for choice, answer in zip(group, own, strict=True)]
            for item, group, own in zip(items, choices, answers, strict=True)
        ]


def _best_choices(by_part: list[Sequence[Candidate]], n: int) -> list[Sequence[Candidate]]:
    """The best candidate for every part, then the choices that differ from that in one part, up to `n` in all."""
    best = [candidates[0] for candidates in by_part]
    if n == 1:
        return [best]
    by_part = [_distinct(candidates) for candidates in by_part]
    changes = []
    for index, candidates in enumerate(by_part):
        loss = 0.0
        for rank, other in enumerate(candidates[1:], 1):
            loss = max(loss, candidates[0].confidence - other.confidence)  # a part's own order stands
            changes.append((other.origin == "network", loss, index, rank))
    others = (
        [*best[:index], by_part[index][rank], *best[index + 1 :]] for *_, index, rank in heapq.nsmallest(n - 1, changes)
    )
    return [best, *others]


def _in_parallel(by_part: list[Sequence[Candidate]], n: int) -> list[Sequence[Candidate]]:
    """Each draw of every part. A part that needs no network has one candidate."""
    return [[candidates[draw % len(candidates)] for candidates in by_part] for draw in range(n)]


def _distinct(answers: Sequence[Written]) -> list[Written]:
    first: dict[str, Written] = {}
    for answer in answers:
        first.setdefault(answer.text, answer)
    return list(first.values())
