"""Text in, answers out: read, look up, search, put back what was protected, and join the parts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple, cast

import numpy as np

from pairwright.answers import Answer
from pairwright.config import DEFAULT_BEAM, MAX_SCORED_TOKENS, Decoding
from pairwright.decoding.alignment import Forced, attend, text_columns, with_attention
from pairwright.decoding.batching import Runner
from pairwright.decoding.choices import best_choices, distinct, drawn_choices, join
from pairwright.decoding.collector import collector_paused
from pairwright.decoding.confidence import LOW, Calibration, confidence
from pairwright.decoding.inputs import Candidate, Input, Item, Part, Reader, Refusal
from pairwright.decoding.search.engine import Hypothesis
from pairwright.errors import PairwrightError
from pairwright.text.protection import Source
from pairwright.text.transform import MOST_CHARACTERS_A_TOKEN

WIDE_BEAM = 10
_MOST_TOKENS_AT_ONCE = 150_000
"""Of sources times answers. What is searched together is held in memory together."""
_CHARACTERS_A_SUBWORD = 4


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
            for inputs, sizes in self._groups(chunk, options.n):
                with collector_paused():
                    results = self.runner.in_blocks(partial(self._answer_block, inputs, done, options), sizes)
                answers = list(takewhile(lambda result: isinstance(result, list), results))
                if answers:
                    yield cast(list[list[Answer]], answers)
                if len(answers) < len(results):
                    raise cast(PairwrightError, results[len(answers)])
                done += len(answers)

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

    def _groups(self, chunk: Sequence[Input], n: int) -> Iterator[tuple[Sequence[Input], list[int]]]:
        """As many inputs as can be answered together, and about how many tokens each has."""
        per_token = _CHARACTERS_A_SUBWORD if self.reader.transform.vocabulary.source.kind in ("subword", "word") else 1
        sizes = [len(str(given)) // per_token + 1 for given in chunk]
        start = tokens = 0
        for end, size in enumerate(sizes, 1):
            tokens += size
            if tokens * n > _MOST_TOKENS_AT_ONCE or end == len(sizes):
                yield chunk[start:end], sizes[start:end]
                start, tokens = end, 0

    def _answer_block(
        self, inputs: Sequence[Input], done: int, options: Decoding, runner: Runner, block: list[int]
    ) -> list[list[Answer] | PairwrightError]:
        """For each input that `block` names, its answers, or why it is refused."""
        items: dict[int, Item] = {}
        errors: dict[int, PairwrightError] = {}
        for number in (done + index for index in block):
            try:
                items[number] = self.reader.read(inputs[number - done], number + 1, options.n)
            except PairwrightError as error:
                if options.strict or not isinstance(error, Refusal):
                    errors[number] = error
                else:
                    refused = Candidate("", "network", confidence=0.0, doubts=(error.doubt,))
                    items[number] = Item([Part("", "", [refused])])
        pipeline = self if runner is self.runner else replace(self, runner=runner)
        answers = iter(pipeline._answer(list(items.values()), list(items), options))
        return [errors.get(done + index) or next(answers) for index in block]

    def _answer(self, items: list[Item], numbers: list[int], options: Decoding) -> list[list[Answer]]:
        transform = self.reader.transform
        questions = [
            Question(part.text, part.source, transform.vocabulary.frame(part.source.ids, item.tags), (number, place))
            for number, item in zip(numbers, items, strict=True)
            for place, part in enumerate(item.parts)
            if part.source
        ]
        hypotheses = self._sample(questions, options) if options.sampling else self._search(questions, options)
        written = iter(self._restore(questions, hypotheses))
        choose, choices = drawn_choices if options.sampling else best_choices, []
        for item in items:
            by_part = [[*part.known, *next(written)] if part.source else part.known for part in item.parts]
            choices.append(choose(by_part, options.n))
        answers = [
            [join(item, choice, transform) for choice in group] for item, group in zip(items, choices, strict=True)
        ]
        if options.attention and self.has_attention:
            answers = with_attention(self.runner, transform, items, choices, answers)
        return answers if options.sampling or options.n == 1 else list(map(distinct, answers))

    def _sample(self, questions: list[Question], options: Decoding) -> list[list[Hypothesis]]:
        assert options.sampling
        temperature, top_p, seed = options.sampling.temperature, options.sampling.top_p, options.sampling.seed
        repeated = [question for question in questions for _ in range(options.n)]
        seeds = [[seed, number, draw, place] for *_, (number, place) in questions for draw in range(options.n)]
        drawn = self.runner.sample(*self._sources_and_limits(repeated), seeds, temperature, top_p, options.batch_size)
        return [drawn[start : start + options.n] for start in range(0, len(drawn), options.n)]

    def _search(self, questions: list[Question], options: Decoding) -> list[list[Hypothesis]]:
        """Where the best output loses or repeats a placeholder, a wider search looks for one that does not."""
        transform = self.reader.transform

        def search(questions: list[Question], beam: int, n: int) -> list[list[Hypothesis]]:
            if not questions:
                return []
            sources, limits = self._sources_and_limits(questions)
            return self.runner.search(sources, limits, beam, n, self.length_penalty, options.batch_size)

        beam, wanted = max(options.beam or DEFAULT_BEAM, options.n), options.n
        if wanted > 1 and transform.vocabulary.target.kind == "subword":  # two token sequences may spell one text
            wanted = min(beam, 2 * wanted)
        found = search(questions, beam, wanted)
        if beam == 1:
            return found
        flawed = [
            index
            for index, (question, hypotheses) in enumerate(zip(questions, found, strict=True))
            if not transform.is_faithful(question.source, hypotheses[0].tokens)
        ]
        wide = max(beam, WIDE_BEAM)
        for index, hypotheses in zip(flawed, search([questions[index] for index in flawed], wide, wide), strict=True):
            source = questions[index].source
            found[index] = sorted(hypotheses, key=lambda each: not transform.is_faithful(source, each.tokens))[:wanted]
        return found

    def _sources_and_limits(self, questions: list[Question]) -> tuple[list[list[int]], list[int]]:
        limit = self.reader.transform.task.output_limit
        return [question.framed for question in questions], [limit(len(question.framed)) for question in questions]

    def _restore(self, questions: list[Question], found: list[list[Hypothesis]]) -> list[list[Candidate]]:
        """Spans that an output has no placeholder for are placed by the network's attention."""
        transform = self.reader.transform
        unplaced = {
            id(hypothesis): Forced(question.source, question.framed, hypothesis.tokens)
            for question, hypotheses in zip(questions, found, strict=True)
            if question.source.spans and self.has_attention
            for hypothesis in hypotheses
            if transform.needs_attention(question.source, hypothesis.tokens)
        }
        weights = dict(zip(unplaced, attend(self.runner, transform, list(unplaced.values())), strict=True))
        return [
            [self._candidate(question, hypothesis, weights.get(id(hypothesis))) for hypothesis in hypotheses]
            for question, hypotheses in zip(questions, found, strict=True)
        ]

    def _candidate(self, question: Question, hypothesis: Hypothesis, weights: np.ndarray | None) -> Candidate:
        transform, source, kind = self.reader.transform, question.source, self.reader.transform.task.kind
        text = transform.decode(source, hypothesis.tokens, None if weights is None else text_columns(weights, source))
        if kind == "sentences" and not (text and text == text.strip()):  # too few words to put a line break between
            return Candidate(question.text, "network", hypothesis.log_probability, 0.0, ("no answer: left as it was",))
        sure = confidence(hypothesis, kind, self.calibration)
        doubts = self.reader.unknown_pieces(source) if source.unknown else ()
        if not hypothesis.ended:
            doubts += ("length limit: the answer was cut off",)
        if not transform.is_faithful(source, hypothesis.tokens):
            doubts += ("a placeholder or name may be misplaced",)
        if unlike := transform.patterns.doubt(question.text, text):
            doubts, sure = (*doubts, unlike), min(sure, LOW[kind])
        elif sure < LOW[kind]:
            doubts += ("low confidence",)
        return Candidate(text, "network", hypothesis.log_probability, sure, doubts, hypothesis.tokens)
