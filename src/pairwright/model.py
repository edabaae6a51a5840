"""The object that users hold: a thin handle over a stored model and its decoding pipeline."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pairwright.answers import Answer
from pairwright.config import DEFAULT_TOP_P, Decoding, LoadOptions, ReadOptions, Sampling
from pairwright.decoding.inputs import Input, Reader
from pairwright.decoding.notices import Notices
from pairwright.decoding.opening import open_pipeline, open_reader
from pairwright.errors import PairwrightError, needing
from pairwright.storage.folder import FORMAT, SHORTLIST, StoredModel, claim, write_model

if TYPE_CHECKING:
    from pairwright.evaluation.results import Evaluation
    from pairwright.files import Data, Pair


class Model:
    """A trained model. It keeps no state between calls, so threads may share it, and it can be pickled."""

    def __init__(
        self,
        stored: StoredModel,
        options: LoadOptions,
        network: Callable[..., Any] | None = None,
        memory: bool = True,
        glossary: "Sequence[Pair]" = (),
    ) -> None:
        self.stored, self._opening = stored, (options, network, memory, glossary)
        self._pipeline, self._precision = open_pipeline(stored, options, network, open_reader(stored, memory, glossary))
        self.chunk = 16_384 if self._pipeline.runner.engine.gpu_bytes else 8192
        """Inputs that are sorted by length together. Memory does not grow beyond them."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.stored, *self._opening)

    @property
    def has_attention(self) -> bool:
        return self._pipeline.has_attention

    def predict(self, texts: Iterable[Input], *, beam: int | None = None, batch_size: int | None = None) -> list[str]:
        """The best output for each input, in order. Doubts go to the log."""
        outputs, notices = [], Notices()
        for (answer,) in self._answers(texts, Decoding(beam=beam, batch_size=batch_size)):
            outputs.append(answer.text)
            if answer.doubts:
                notices.add(len(outputs), answer.doubts)
        notices.report()
        return outputs

    def nbest(
        self,
        texts: Iterable[Input],
        n: int = 3,
        *,
        beam: int | None = None,
        batch_size: int | None = None,
        attention: bool = True,
        strict: bool = True,
    ) -> list[list[Answer]]:
        """Up to `n` different answers for each input, best first.

        `attention=False` skips the alignments. With `strict=False`, an input that would be refused gets an empty
        answer, with the reason as its doubt.
        """
        options = Decoding(n=n, beam=beam, batch_size=batch_size, attention=attention, strict=strict)
        return list(self._answers(texts, options))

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
        """`n` answers for each input, drawn at random. They depend on the seed and on the input's position."""
        options = Decoding(n=n, batch_size=batch_size, attention=attention, sampling=Sampling(temperature, top_p, seed))
        return list(self._answers(texts, options))

    def stream(self, chunks: Iterable[Sequence[Input]], options: Decoding) -> Iterator[list[list[Answer]]]:
        """The answers to chunks of inputs, as those arrive."""
        pipeline = self._pipeline
        if options.sampling:
            pipeline = replace(pipeline, reader=Reader(self.stored.transform))
        return pipeline.stream(chunks, options)

    def _answers(self, texts: Iterable[Input], options: Decoding) -> Iterator[list[Answer]]:
        return (answers for chunk in self.stream(_chunks(texts, self.chunk), options) for answers in chunk)

    @needing("Reading these pairs")
    def score(self, pairs: "Data", target: str | os.PathLike | None = None, **reading: Any) -> list[float]:
        """The log-probability of each target, given its source. Takes all that `train` takes as data."""
        return [total for _, total, _ in self.score_rows(pairs, target, **reading)]

    def score_rows(
        self, pairs: "Data", target: str | os.PathLike | None = None, **reading: Any
    ) -> Iterator[tuple["Pair", float, int]]:
        """Each row, its log-probability, and the number of tokens that this is summed over."""
        from pairwright.files import open_corpus

        notices = Notices()
        for rows in _chunks(open_corpus(pairs, target, ReadOptions(**reading)).rows(), self.chunk):
            for row, (total, tokens, doubts) in zip(rows, self._pipeline.score([row[:4] for row in rows]), strict=True):
                notices.add(row.line, doubts)
                yield row, total, tokens
        notices.report()

    def evaluate(self, data: "Data", target: str | os.PathLike | None = None, **options: Any) -> "Evaluation":
        """Score the model's outputs. The options are the flags of `pairwright evaluate` that concern scoring."""
        with needing("Evaluation"):
            from pairwright.evaluation.evaluate import evaluate

        return evaluate(self, data, target, **options)

    @needing("Saving")
    def save(self, folder: str | os.PathLike, overwrite: bool = False) -> None:
        with claim(Path(folder), replace=overwrite):
            self.write_into(Path(folder))

    def write_into(self, folder: Path) -> None:
        from pairwright.reports.card import model_files

        write_model(self.stored, folder, model_files(self.info(), self.history))

    def export(
        self, path: str | os.PathLike | None = None, overwrite: bool = False, *, web: str | os.PathLike | None = None
    ) -> None:
        """Write `path`, one ONNX file that searches from token ids to token ids, with its text rules beside it.

        Or write `web`, a folder with a page and a JavaScript module that go from text to text.
        """
        from pairwright.decoding.export import export
        from pairwright.decoding.web import export_web

        *_, memory, glossary = self._opening
        if path is not None and web is None:
            export(self.stored, Path(path), overwrite)
        elif path is not None or web is None:
            raise PairwrightError("Export either to a file, with -o model.onnx, or to a folder, with --web FOLDER.")
        elif glossary:
            raise PairwrightError("An export cannot hold a glossary. Load the model without one.")
        else:
            export_web(self.stored, Path(web), overwrite, memory)

    def info(self) -> dict[str, Any]:
        stored, shape = self.stored, self.stored.architecture
        task, vocabulary = stored.transform.task, stored.transform.vocabulary
        sides = zip(("source", "target"), (vocabulary.source, vocabulary.target), task.languages, strict=True)
        return {
            "format": FORMAT,
            "task": asdict(task) | {"metric": task.metric, "rewritten": list(stored.transform.protection.rewritten)},
            "arch": shape.arch,
            "preset": "classic" if shape.classic else None,
            "parameters": stored.parameters,
            "members": shape.members,
            "precision": self._precision,
            "shortlist": self._precision == "int8" and SHORTLIST in stored.files,
            "length_penalty": stored.length_penalty,
            "network": asdict(shape),
            **{name: {"tokens": side.kind, "size": side.size, "language": language} for name, side, language in sides},
            "features": list(vocabulary.tags.names),
            "memory": len(open_reader(stored, memory=True).memory or ()),
            **{name: dict(figures) for name, figures in stored.about.items()},
        }

    @property
    def history(self) -> list[dict[str, Any]]:
        """The learning curve."""
        return [dict(point) for point in self.stored.history]

    def __repr__(self) -> str:
        return f"<pairwright.Model {self.stored.architecture.arch}, {self.stored.parameters:,} parameters>"


def _chunks[Result](items: Iterable[Result], size: int) -> Iterator[list[Result]]:
    if isinstance(items, str | bytes):
        raise PairwrightError("Expected a list of texts, not one string. Put it in brackets.")
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])
