"""pairwright predict"""

import json
import shlex
import sys
import threading
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import pairwright
from pairwright.answers import Answer
from pairwright.config import MAX_LINE_BYTES, Decoding, LoadOptions, LookupOptions, Sampling
from pairwright.decoding.notices import Notices
from pairwright.errors import PairwrightError
from pairwright.files import read_lines
from pairwright.files.formats import is_fillable
from pairwright.files.lines import suffixes_of
from pairwright.text.restoration import LINE_BREAKS


def predict(
    model: Path,
    file: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    beam: int | None = None,
    nbest: int = 1,
    format: Literal["text", "jsonl", "moses"] = "text",
    alignments: bool = False,
    sample: bool = False,
    temperature: float | None = None,
    top_p: float | None = None,
    seed: int | None = None,
    batch_size: int | None = None,
    encoding: str | None = None,
    lookup: Annotated[LookupOptions, Parameter(name="*")] = LookupOptions(),
    loading: Annotated[LoadOptions, Parameter(name="*")] = LoadOptions(),
) -> None:
    """Answer each line of a file or of standard input.

    Parameters
    ----------
    model
        A model folder.
    file
        One input a line; for a model with tags, source<TAB>tags. Default: standard input.
    beam
        Beam width; 1 is greedy. Default: 5.
    nbest
        Answers for each input.
    format
        text gives a line for each input, with tabs between answers. jsonl adds confidence, origin and doubts.
    alignments
        Add alignments in Pharaoh format, such as 0-0 2-1.
    sample
        Draw answers at random in place of searching.
    temperature
        For sampling: below 1 is more cautious. Default: 1.
    top_p
        For sampling: draw from the likeliest tokens that together have this probability. Default: 0.85.
    seed
        For sampling. Default: 1.
    batch_size
        Inputs searched together. It changes the speed, not the answers.
    encoding
        Text encoding of the input. Default: UTF-8.
    """
    sampling = None
    sample = sample or temperature is not None or top_p is not None
    if seed is not None and not sample:
        raise PairwrightError("--seed has no effect on a search. Add --sample, or leave it out.")
    if sample:
        if beam is not None or lookup.glossary:
            raise PairwrightError("Sampling draws from the network alone. Leave out --beam and --glossary.")
        given = {"temperature": temperature, "top_p": top_p, "seed": seed}
        sampling = Sampling(**{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
    options = Decoding(n=nbest, beam=beam, batch_size=batch_size, attention=alignments, sampling=sampling)
    if file and file.is_file() and is_fillable(file):
        raise _meant_for_fill(file, model, "has a format of its own")
    loaded = pairwright.load(model, **asdict(loading), **asdict(lookup))
    if file and file.is_file() and _has_columns(file, encoding) and not loaded.info()["features"]:
        raise _meant_for_fill(file, model, "has several columns")
    if alignments and not loaded.has_attention:
        raise PairwrightError(f"{model} has no attention, so it has no alignments. Train with --arch attention.")
    lines = read_lines(None if str(file) == "-" else file, encoding)
    show = {"text": _text_line, "jsonl": _json_line, "moses": _moses_lines}[format]
    notices, done = Notices(), 0
    for chunk in loaded.stream(_as_available(lines, loaded.chunk), options):
        sys.stdout.write("".join(f"{show(number, answers)}\n" for number, answers in enumerate(chunk, done)))
        sys.stdout.flush()
        for answers in chunk:
            done += 1
            if answers[0].doubts:
                notices.add(done, answers[0].doubts)
    if format != "jsonl":
        notices.report()


def _has_columns(file: Path, encoding: str | None) -> bool:
    return suffixes_of(file)[-1:] == ["tsv"] and "\t" in next(read_lines(file, encoding), "").strip()


def _meant_for_fill(file: Path, model: Path, reason: str) -> PairwrightError:
    output = f"filled{''.join(file.suffixes[-2:] if file.suffix == '.gz' else [file.suffix])}"
    command = shlex.join(["pairwright", "fill", str(file), "-o", output, "--model", str(model)])
    return PairwrightError(f"predict reads plain lines, and {file} {reason}. Use: {command}")


def _one_line(text: str) -> str:
    return text if text.isprintable() else LINE_BREAKS.sub(" ", text)


def _pharaoh(answer: Answer) -> list[str]:
    return [] if answer.alignment is None else [" ".join(f"{i}-{j}" for i, j in answer.alignment)]


def _text_line(number: int, answers: list[Answer]) -> str:
    cells = (cell for answer in answers for cell in (_one_line(answer.text).replace("\t", " "), *_pharaoh(answer)))
    return "\t".join(cells) if any(answer.text for answer in answers) else ""


def _json_line(number: int, answers: list[Answer]) -> str:
    def entry(answer: Answer) -> dict[str, object]:
        figures = {name: round(getattr(answer, name), 5) for name in ("log_probability", "confidence")}
        fields = {"text": answer.text, **figures, "origin": answer.origin, "doubts": answer.doubts}
        return fields if answer.alignment is None else fields | {"alignment": _pharaoh(answer)[0]}

    return json.dumps({"id": number, "answers": list(map(entry, answers))}, ensure_ascii=False)


def _moses_lines(number: int, answers: list[Answer]) -> str:
    def line(answer: Answer) -> str:
        scores = f"LogProb= {answer.log_probability:.5f} Confidence= {answer.confidence:.5f}"
        text = _one_line(answer.text).replace("|||", "&#124;" * 3)  # as Moses escapes its separator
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
