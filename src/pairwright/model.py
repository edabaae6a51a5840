"""The object that users hold: text in, text out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from pairwright.answers import Answer
from pairwright.config import (
    DEFAULT_BEAM,
    DEFAULT_TOP_P,
    MAX_BEAM,
    MAX_SCORED_TOKENS,
    LoadOptions,
    ReadOptions,
    check_number,
)
from pairwright.cores import thread_count
from pairwright.decoding.batching import Runner
from pairwright.decoding.collector import collector_paused
from pairwright.decoding.engines import open_engine
from pairwright.decoding.inputs import Input, Inputs, Part
from pairwright.decoding.outputs import combine, join_parts, make_answer
from pairwright.decoding.search.engine import Hypothesis
from pairwright.errors import PairwrightError, needing
from pairwright.storage.folder import FORMAT, SHORTLIST, StoredModel, claim, naming_damage, write_model

if TYPE_CHECKING:
    from pairwright.evaluation.results import Evaluation
    from pairwright.files import Data, Pair

Result = TypeVar("Result")


class Model:
    """A trained model. It keeps no state between calls, so threads may share it."""

    def __init__(
        self,
        stored: StoredModel,
        options: LoadOptions,
        network: Callable[..., Any] | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        self.stored, self._vocabulary = stored, stored.vocabulary
        self._quiet = quiet
        with naming_damage("The model"):
            engine, self._precision = open_engine(stored, options, network)
        self._runner = Runner(engine, thread_count(options.threads))
        self.chunk = 16_384 if engine.gpu_bytes else 2048
        """Inputs that are sorted by length together. Memory does not grow beyond them."""

    @property
    def has_attention(self) -> bool:
        return self.stored.architecture.arch == "attention"

    def predict(self, texts: Iterable[Input], *, beam: int | None = None, batch_size: int | None = None) -> list[str]:
        """The best output for each input, in order."""
        return [
            text
            for chunk in self.stream(_chunks(texts, self.chunk), beam=beam, batch_size=batch_size)
            for text in chunk
        ]

    def nbest(
        self,
        texts: Iterable[Input],
        n: int = 3,
        *,
        beam: int | None = None,
        batch_size: int | None = None,
        attention: bool = True,
    ) -> list[list[Answer]]:
        """Up to `n` different outputs for each input, best first. `attention=False` skips the alignments."""
        chunks = self.stream_nbest(_chunks(texts, self.chunk), n, beam=beam, batch_size=batch_size, attention=attention)
        return [answers for chunk in chunks for answers in chunk]

    def sample(
        self,
        texts: Iterable[Input],
        n: int = 1,
        *,
        temperature: float = 1.0,
        top_p: float = DEFAULT_TOP_P,
        seed: int = 1,
        batch_size: int | None = None,
        attention: bool = False,
    ) -> list[list[Answer]]:
        """`n` outputs for each input, drawn at random. They depend on the seed and on the input's position."""
        chunks = self.stream_samples(_chunks(texts, self.chunk), n, temperature, top_p, seed, batch_size, attention)
        return [answers for chunk in chunks for answers in chunk]

    def score(self, pairs: "Data", target: str | os.PathLike | None = None, **reading: Any) -> list[float]:
        """The log-probability of each target, given its source. Takes all that `train` takes as data."""
        return [total for _, total, _ in self.stream_scores(pairs, target, **reading)]

    def evaluate(self, data: "Data", target: str | os.PathLike | None = None, **options: Any) -> "Evaluation":
        """Score the model's outputs. The options are the flags of `pairwright evaluate` that concern scoring."""
        with needing("Evaluation"):
            from pairwright.evaluation.evaluate import evaluate

        return evaluate(self, data, target, **options)

    def save(self, folder: str | os.PathLike, overwrite: bool = False) -> None:
        with claim(Path(folder), replace=overwrite):
            self.write_into(Path(folder))

    def write_into(self, folder: Path) -> None:
        from pairwright.reports.card import model_files

        write_model(self.stored, folder, model_files(self.info(), self.history))

    def export(self, path: str | os.PathLike, overwrite: bool = False) -> None:
        """Write one ONNX file that searches from token ids to token ids, and its text rules beside it."""
        with needing("Export"):
            from pairwright.decoding.export import export

        export(self.stored, Path(path), overwrite)

    def info(self) -> dict[str, Any]:
        stored, vocabulary, shape = self.stored, self._vocabulary, self.stored.architecture
        sides = zip(("source", "target"), (vocabulary.source, vocabulary.target), vocabulary.languages, strict=True)
        return {
            "format": FORMAT,
            "task": {"kind": "sentences" if vocabulary.sentences else "words"},
            "arch": shape.arch,
            "preset": "classic" if shape.classic else None,
            "parameters": stored.parameters,
            "members": shape.members,
            "precision": self._precision,
            "shortlist": self._precision == "int8" and SHORTLIST in stored.files,
            "length_penalty": stored.length_penalty,
            "network": asdict(shape),
            **{name: {"tokens": side.kind, "size": side.size, "language": language} for name, side, language in sides},
            "features": list(vocabulary.features),
            **{name: dict(figures) for name, figures in stored.about.items()},
        }

    @property
    def history(self) -> list[dict[str, Any]]:
        """The learning curve."""
        return [dict(point) for point in self.stored.history]

    def __repr__(self) -> str:
        return f"<pairwright.Model {self.stored.architecture.arch}, {self.stored.parameters:,} parameters>"

    def stream(
        self, chunks: Iterable[Sequence[Input]], *, beam: int | None = None, batch_size: int | None = None
    ) -> Iterator[list[str]]:
        """`predict` for each chunk of inputs as it arrives."""
        for inputs, items in self._read(chunks):
            choices = self._search(inputs, items, 1, beam, batch_size)
            yield [join_parts(self._vocabulary, parts, best) for parts, (best,) in zip(items, choices, strict=True)]

    def stream_nbest(
        self, chunks: Iterable[Sequence[Input]], n: int, *, beam: int | None, batch_size: int | None, attention: bool
    ) -> Iterator[list[list[Answer]]]:
        check_number("nbest", n, 1, MAX_BEAM)
        for inputs, items in self._read(chunks):
            answers = self._answers(items, self._search(inputs, items, n, beam, batch_size), attention)
            yield [_distinct(group) for group in answers]

    def stream_samples(
        self,
        chunks: Iterable[Sequence[Input]],
        n: int,
        temperature: float,
        top_p: float,
        seed: int,
        batch_size: int | None,
        attention: bool,
    ) -> Iterator[list[list[Answer]]]:
        check_number("sample", n, 1, MAX_BEAM)
        check_number("temperature", temperature, 0.001, 100, whole=False)
        check_number("top_p", top_p, 0.001, 1, whole=False)
        check_number("seed", seed, 0, 2**32 - 1)
        for inputs, items in self._read(chunks):
            draws = [
                (part, [seed, line, draw, place])
                for line, parts in enumerate(items, inputs.count - len(items))
                for draw in range(n)
                for place, part in enumerate(parts)
            ]
            repeated, seeds = [part for part, _ in draws], [part_seed for _, part_seed in draws]
            drawn = iter(
                self._runner.sample(*self._sources_and_limits(repeated), seeds, temperature, top_p, batch_size)
            )
            choices = [[list(islice(drawn, len(parts))) for _ in range(n)] for parts in items]
            yield self._answers(items, choices, attention)

    def stream_scores(
        self, pairs: "Data", target: str | os.PathLike | None = None, **reading: Any
    ) -> Iterator[tuple["Pair", float, int]]:
        """Each row, its log-probability, and the number of tokens that this is summed over."""
        from pairwright.files import open_corpus

        inputs = Inputs(self._vocabulary)
        for rows in _chunks(open_corpus(pairs, target, ReadOptions(**reading)).rows(), self.chunk):
            parts = [inputs.read((row.source, row.tags), whole=True, line=row.line)[0] for row in rows]
            targets = [
                self._vocabulary.encode_target(row.target, part.source) for row, part in zip(rows, parts, strict=True)
            ]
            for row, part, ids in zip(rows, parts, targets, strict=True):
                if max(len(part.framed), len(ids)) > MAX_SCORED_TOKENS:
                    raise PairwrightError(f"Line {row.line} has over {MAX_SCORED_TOKENS:,} tokens to score. Split it.")
            for row, total, ids in zip(
                rows, self._runner.force([part.framed for part in parts], targets), targets, strict=True
            ):
                yield row, total, len(ids) + 1
        inputs.report()

    def _sources_and_limits(self, parts: Sequence[Part]) -> tuple[list[list[int]], list[int]]:
        return [part.framed for part in parts], [self._vocabulary.output_limit(len(part.framed)) for part in parts]

    def _read(self, chunks: Iterable[Sequence[Input]]) -> Iterator[tuple[Inputs, list[list[Part]]]]:
        inputs = Inputs(self._vocabulary)
        for chunk in chunks:
            items: list[list[Part]] = []
            try:
                with collector_paused():
                    items.extend(map(inputs.read, chunk))
            except PairwrightError:
                inputs.count -= 1
                yield inputs, items  # the lines before a bad one are still answered
                raise
            yield inputs, items
        if not self._quiet:
            inputs.report()

    @collector_paused()
    def _search(
        self, inputs: Inputs, items: list[list[Part]], n: int, beam: int | None, batch_size: int | None
    ) -> list[list[list[Hypothesis]]]:
        """For each input, up to `n` choices of a hypothesis for each of its parts."""
        check_number("beam", beam, 1, MAX_BEAM)
        width, penalty = max(beam or DEFAULT_BEAM, n), self.stored.length_penalty
        parts = [part for item in items for part in item]
        found = self._runner.search(*self._sources_and_limits(parts), width, n, penalty, batch_size)
        inputs.stopped += sum(not hypotheses[0].ended for hypotheses in found)
        in_order = iter(found)
        if n == 1:
            return [[[next(in_order)[0] for _ in item]] for item in items]
        return [combine(list(islice(in_order, len(item))), n, penalty) for item in items]

    @collector_paused()
    def _answers(
        self, items: list[list[Part]], choices: list[list[list[Hypothesis]]], attention: bool
    ) -> list[list[Answer]]:
        wanted = [(parts, choice) for parts, group in zip(items, choices, strict=True) for choice in group]
        looks: Iterator[np.ndarray] | None = None
        if attention and self.has_attention:
            targets = [hypothesis.tokens for _, choice in wanted for hypothesis in choice]
            watched = self._runner.attention_weights([part.framed for parts, _ in wanted for part in parts], targets)
            looks = iter(watched) if all(map(len, watched)) else None
        answers = (
            make_answer(self._vocabulary, parts, choice, None if looks is None else list(islice(looks, len(parts))))
            for parts, choice in wanted
        )
        return [list(islice(answers, len(group))) for group in choices]


def _chunks(items: Iterable[Result], size: int) -> Iterator[list[Result]]:
    if isinstance(items, str | bytes):
        raise PairwrightError("Expected a list of texts, not one string. Put it in brackets.")
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def _distinct(answers: list[Answer]) -> list[Answer]:
    first: dict[str, Answer] = {}
    for answer in answers:
        first.setdefault(answer.text, answer)
    return list(first.values())
