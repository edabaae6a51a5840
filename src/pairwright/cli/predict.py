"""pairwright predict"""

import json
import sys
import threading
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import pairwright
from pairwright.answers import Answer
from pairwright.config import DEFAULT_TOP_P, MAX_LINE_BYTES, LoadOptions
from pairwright.errors import PairwrightError
from pairwright.files import read_lines


def predict(
    model: Path,
    file: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    beam: int | None = None,
    nbest: int | None = None,
    format: Literal["text", "jsonl", "moses"] | None = None,
    alignments: bool = False,
    sample: bool = False,
    temperature: float | None = None,
    top_p: float | None = None,
    seed: int = 1,
    batch_size: int | None = None,
    encoding: str | None = None,
    loading: Annotated[LoadOptions, Parameter(name="*")] = LoadOptions(),
) -> None:
    """Answer each line of a file or of standard input.

    Parameters
    ----------
    model
        A model folder.
    file
        One input a line; for a model with features, source<TAB>tags. Default: standard input.
    beam
        Beam width; 1 is greedy. Default: 5.
    nbest
        Answers for each input.
    format
        text gives a line for each input, with tabs between answers. jsonl and moses add log-probabilities.
    alignments
        Add alignments in Pharaoh format, such as 0-0 2-1.
    sample
        Draw answers at random in place of searching.
    temperature
        For sampling: below 1 is more cautious. Default: 1.
    top_p
        For sampling: draw from the likeliest tokens that together have this probability. Default: 0.85.
    seed
        For sampling.
    batch_size
        Inputs searched together. It changes the speed, not the answers.
    encoding
        Text encoding of the input. Default: UTF-8.
    """
    loaded = pairwright.load(model, **asdict(loading))
    if alignments and not loaded.has_attention:
        raise PairwrightError(f"{model} has no attention, so it has no alignments. Train with --arch attention.")
    chunks = _as_available(read_lines(None if str(file) == "-" else file, encoding), loaded.chunk)
    sample = sample or temperature is not None or top_p is not None
    if sample and beam is not None:
        raise PairwrightError("Give --beam or the sampling options, not both.")
    n = 1 if nbest is None else nbest
    if sample:
        temperature, top_p = 1.0 if temperature is None else temperature, DEFAULT_TOP_P if top_p is None else top_p
        answers = loaded.stream_samples(chunks, n, temperature, top_p, seed, batch_size, alignments)
    elif n != 1 or alignments or format not in (None, "text"):
        answers = loaded.stream_nbest(chunks, n, beam=beam, batch_size=batch_size, attention=alignments)
    else:
        for texts in loaded.stream(chunks, beam=beam, batch_size=batch_size):
            _write(texts)
        return
    show = {"jsonl": _json_line, "moses": _moses_lines}.get(format or "", _text_line)
    done = 0
    for chunk in answers:
        _write(show(number, group) for number, group in enumerate(chunk, done))
        done += len(chunk)


def _write(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(f"{line}\n" for line in lines))
    sys.stdout.flush()


def _pharaoh(answer: Answer) -> list[str]:
    return [] if answer.alignment is None else [" ".join(f"{i}-{j}" for i, j in answer.alignment)]


def _text_line(number: int, answers: list[Answer]) -> str:
    cells = (cell for answer in answers for cell in (answer.text.replace("\t", " "), *_pharaoh(answer)))
    return "\t".join(cells) if any(answer.text for answer in answers) else ""


def _json_line(number: int, answers: list[Answer]) -> str:
    def entry(answer: Answer) -> dict[str, object]:
        figures = {name: round(getattr(answer, name), 5) for name in ("log_probability", "confidence")}
        return {"text": answer.text, **figures, **dict(zip(["alignment"], _pharaoh(answer), strict=False))}

    return json.dumps({"id": number, "answers": list(map(entry, answers))}, ensure_ascii=False)


def _moses_lines(number: int, answers: list[Answer]) -> str:
    def line(answer: Answer) -> str:
        scores = f"LogProb= {answer.log_probability:.5f} Confidence= {answer.confidence:.5f}"
        text = answer.text.replace("|||", "&#124;" * 3)  # as Moses escapes its separator
        return " ||| ".join([str(number), text, scores, f"{answer.log_probability:.5f}", *_pharaoh(answer)])

    return "\n".join(map(line, answers))


def _as_available(lines: Iterator[str], most: int) -> Iterator[list[str]]:
    """Chunks of the lines that have arrived: large from a file, and one at a time from someone typing."""
    arrived: list[str] = []
    size = 0
    end: list[BaseException | None] = []
    changed = threading.Condition()

    def read() -> None:
        nonlocal size
        outcome = None
        try:
            for line in lines:
                with changed:
                    while len(arrived) >= most or size >= MAX_LINE_BYTES:
                        changed.wait()
                    arrived.append(line)
                    size += len(line)
                    changed.notify()
        except BaseException as error:
            outcome = error
        with changed:
            end.append(outcome)
            changed.notify()

    threading.Thread(target=read, daemon=True).start()
    while True:
        with changed:
            changed.wait_for(lambda: arrived or end)
            chunk, size = arrived[:], 0
            arrived.clear()
            changed.notify()
        if chunk:
            yield chunk
        elif end[0]:
            raise end[0]
        else:
            return
