"""A file with gaps goes in, and the same file comes out filled."""

import gzip
import os
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pairwright
from pairwright.answers import Answer
from pairwright.config import MAX_BEAM, LoadOptions, LookupOptions, ReadOptions, check_number, take_options
from pairwright.errors import PairwrightError
from pairwright.files import Corpus, open_corpus
from pairwright.files.formats import can_hold, find_filler, format_of, read_file
from pairwright.files.gaps import Answerer, Gap
from pairwright.files.languages import english_name, written_form
from pairwright.files.lines import File, PathLike
from pairwright.files.pairs import Tally, log
from pairwright.files.writing import check_writable, replacing
from pairwright.model import Model
from pairwright.storage.folder import holds_model

FEWEST_PAIRS = 10
"""With fewer to learn from, every answer would be a guess."""
_OPTIONS_OF_LOAD = {option.name for options in (LoadOptions, LookupOptions) for option in fields(options)} | {"network"}
_MOST_KINDS_OF_DOUBT = 8


@dataclass
class Filled:
    """How many gaps got an answer of each origin, and how many got none."""

    memory: int = 0
    glossary: int = 0
    network: int = 0
    unchanged: int = 0
    empty: int = 0
    doubtful: int = 0
    """Of all the above."""
    _doubts: Tally = field(default_factory=lambda: Tally("line"), repr=False, compare=False)

    def add(self, answer: Answer, line: int) -> None:
        count = answer.origin if answer.text else "empty"
        setattr(self, count, getattr(self, count) + 1)
        if answer.doubts:
            self.doubtful += 1
        for doubt in answer.doubts:
            is_listed = doubt in self._doubts.counts or len(self._doubts.counts) < _MOST_KINDS_OF_DOUBT
            self._doubts.add(doubt if is_listed else "other doubts", line)

    def summary(self) -> list[str]:
        """For people. The last line has the counts."""
        total = self.memory + self.glossary + self.network + self.unchanged
        if not total + self.empty:
            return ["There were no gaps to fill."]
        counts = [f"{self.memory:,} from memory", f"{self.network:,} from the network"]
        counts += [f"{self.glossary:,} from the glossary"] if self.glossary else []
        counts += [f"{self.unchanged:,} unchanged"] if self.unchanged else []
        left = f" Left empty: {self.empty:,}." if self.empty else ""
        doubts = [f"  {entry}" for entry in self._doubts.describe()]
        return [*doubts, f"Filled {total:,}: {', '.join(counts)}.{left} Doubtful: {self.doubtful:,}."]


def fill(
    file: PathLike,
    output: PathLike,
    model: Model | PathLike | None = None,
    *,
    nbest: int = 1,
    overwrite: bool = False,
    started: float | None = None,
    **options: Any,
) -> Filled:
    """Write `file` again as `output`, with its missing targets filled in and all else as it was.

    `model` is a folder or a loaded model. Without one, a model is first trained on the rows that have a target, and
    the options of `train` apply. Every flag of `pairwright fill` is a keyword. Ctrl-C writes nothing.
    """
    check_number("nbest", nbest, 1, MAX_BEAM)
    reading = take_options(ReadOptions, options)
    opened, path = File(file, reading.encoding), Path(output)
    find_filler(opened)
    _check_output(path, opened, list(options.values()), overwrite)
    ready = _train(opened, reading, options, started) if model is None else _load(model, options)
    with replacing(path.resolve() if path.is_symlink() else path) as stream, _packing(path, stream) as packed:
        if ready:
            filled = fill_stream(opened, packed, ready.info(), partial(ask, ready, n=nbest), reading, nbest)
        else:
            filled = Filled()
            opened.copy_to(packed)
    for line in filled.summary():
        log.info(line)
    return filled


def fill_stream(
    file: File,
    output: BinaryIO,
    info: dict[str, Any],
    answer: Answerer,
    reading: ReadOptions = ReadOptions(),
    nbest: int = 1,
) -> Filled:
    """Write `file` to `output`, filled by `answer`. `info` describes the model behind that."""
    languages = info["source"]["language"], info["target"]["language"]
    filler = find_filler(file, style=info.get("data", {}).get("style"), language=languages[1])
    if format_of(file).is_catalogue:
        _check_languages(file, languages)
    filled = Filled()

    def answer_and_count(gaps: Sequence[Gap]) -> list[list[Answer]]:
        groups = answer(gaps if info["features"] else [gap._replace(tags="") if gap.tags else gap for gap in gaps])
        for index, gap in enumerate(gaps):
            if gap.review:
                groups[index] = [gap.review(each) if each.text.strip() else _nothing(each) for each in groups[index]]
            filled.add(groups[index][0], gap.line)
        return groups

    filler(file, reading, answer_and_count, output)
    return filled


def ask(model: Model, gaps: Sequence[Gap], n: int = 1) -> list[list[Answer]]:
    """Up to `n` answers for each gap. One that cannot be answered stops nothing: its answer is empty, with a doubt."""
    inputs = [(gap.source, gap.tags) for gap in gaps]
    distinct = list(dict.fromkeys(inputs))
    answers = dict(zip(distinct, model.nbest(distinct, n, attention=False), strict=True))
    return [answers[item] for item in inputs]


def _load(model: Model | PathLike, options: dict[str, Any]) -> Model:
    if idle := [name for name in options if name not in _OPTIONS_OF_LOAD]:
        flag = idle[0].removesuffix("_model").replace("_", "-")
        raise PairwrightError(f"--{flag} has no effect with --model, since nothing is trained. Drop one of them.")
    if not isinstance(model, Model):
        return pairwright.load(model, **options)
    if options:
        raise PairwrightError(f"This model is loaded already. Give {next(iter(options))}= to pairwright.load.")
    return model


def _train(file: File, reading: ReadOptions, options: dict[str, Any], started: float | None) -> Model | None:
    """A model of the rows that are done; None if no others are left."""
    if idle := [name for name in ("full_precision", "engine") if name in options]:
        raise PairwrightError(f"--{idle[0].replace('_', '-')} needs --model.")
    if glossary := options.pop("glossary", None):
        list(open_corpus(glossary))  # a fault in it should not cost the training
    if not _has_gaps(file, reading):
        return None
    from pairwright.training import train

    model = train(_rows_done(file, reading), started=started, **options, **vars(reading))
    if not model.info()["training"]["finished"]:
        raise KeyboardInterrupt
    if not glossary:
        return model
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        return pairwright.load(folder, glossary=glossary, threads=options.get("threads"))


def _has_gaps(file: File, reading: ReadOptions) -> bool:
    class GapFound(Exception):
        pass

    def stop(gaps: Sequence[Gap]) -> list[list[Answer]]:
        if gaps:
            raise GapFound
        return []

    try:
        with Path(os.devnull).open("wb") as nowhere:
            find_filler(file)(file, reading, stop, nowhere)
    except GapFound:
        return True
    return False


def _rows_done(file: File, reading: ReadOptions) -> Corpus:
    advice = f"Without --model, fill learns from the rows that have a target, and needs {FEWEST_PAIRS} or more"
    try:
        corpus = Corpus(file.name, read_file(file, reading), gaps_expected=True)
        done = len(list(islice(corpus, FEWEST_PAIRS)))
    except PairwrightError as error:
        raise PairwrightError(f"{error} {advice}.") from None
    if done < FEWEST_PAIRS:
        raise PairwrightError(f"{advice}, but {file.name} has {done}. Do more by hand (a few hundred are best).")
    return corpus


def _nothing(answer: Answer) -> Answer:
    return replace(answer, text="", doubts=answer.doubts or ("left empty: the model has no answer",))


def _check_languages(file: File, languages: tuple[str | None, str | None]) -> None:
    wanted = read_file(file, ReadOptions(encoding=file.encoding)).languages
    for side, ours, theirs in zip(("from", "into"), languages, wanted, strict=True):
        if not (ours and theirs):
            continue
        # A model of plain zh or sr may have been trained on either script.
        compared = 2 if "-" in ours else 1
        if written_form(ours)[:compared] != written_form(theirs)[:compared]:
            is_assumed = side == "from" and file.suffix in ("po", "pot")
            advice = "name the msgids' language as X-Source-Language in" if is_assumed else "correct the language in"
            raise PairwrightError(
                f"{file.name} is to be translated {side} {english_name(theirs)}, but the model translates {side} "
                f"{english_name(ours)}. Use another model, or {advice} the file's header."
            )


def _check_output(output: Path, file: File, options: list[Any], overwrite: bool) -> None:
    """All that can go wrong with the output is found before any training. `options` may name other inputs."""
    if output.is_dir():
        raise PairwrightError(f"{output} is a folder. Give -o the name of a file.")
    paths = [Path(path) for path in (file.path, *options) if isinstance(path, str | os.PathLike)]
    if output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise PairwrightError(f"{output} is a file that fill reads, and is never written over. Give -o another name.")
    if output.exists() and holds_model(output.resolve().parent):
        raise PairwrightError(f"{output} lies in a model's folder, and is never written over. Give -o another name.")
    if output.exists() and not output.is_file():
        raise PairwrightError(f"{output} is a device or a pipe. Give -o the name of a file.")
    if os.path.lexists(output) and not overwrite:
        raise PairwrightError(f"{output} exists. Give -o another name, or --overwrite to replace it.")
    if not can_hold(output, file):
        raise PairwrightError(
            f"fill keeps a file's format, so give -o a name that ends like {file.name}, not {output}."
        )
    check_writable(output.parent)


def _packing(path: Path, stream: BinaryIO) -> AbstractContextManager[Any]:
    return gzip.GzipFile(path.stem, "wb", fileobj=stream) if path.suffix.lower() == ".gz" else nullcontext(stream)
