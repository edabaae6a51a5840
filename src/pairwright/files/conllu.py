"""CoNLL-U treebanks: a word's form and part of speech go in, and its lemma comes out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO, NamedTuple

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.files.gaps import Answerer, Gap, Wishes, answer_in_batches
from pairwright.files.layout import choose
from pairwright.files.lines import File
from pairwright.files.pairs import Pair, Reader, Tally, show

_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_ID, _FORM, _LEMMA, _UPOS, _DEPREL = 0, 1, 2, 3, 7
_BLANK = "_"


class _Layout(NamedTuple):
    source: int
    target: int
    tags: int


class _Line(NamedTuple):
    raw: str
    word: Pair | None
    """Its target is empty where the file has `_`."""


def _layout(file: File, options: ReadOptions) -> _Layout:
    file.require_text()
    columns, tags = choose(file.name, options, _COLUMNS, len(_COLUMNS))
    source, target = columns or (_FORM, _LEMMA)
    return _Layout(source, target, tags[0] if tags else _UPOS)


def _lines(file: File, layout: _Layout) -> Iterator[_Line]:
    for number, raw in enumerate(file.lines(keep_ends=True), 1):
        line = raw.strip()
        if not line or line.startswith("#"):
            yield _Line(raw, None)
            continue
        cells = [cell.strip() for cell in raw.rstrip("\r\n").split("\t")]
        if len(cells) < len(_COLUMNS) or any(cells[len(_COLUMNS) :]) or not line[0].isdigit():
            raise file.error(
                number, f"{show([line])} is not CoNLL-U, which has a number and nine more fields, with tabs between."
            )
        source, target, tags = ("" if cells[column] == _BLANK else cells[column] for column in layout)
        # A range such as 1-2 spells the words below it, and the rest of a wrongly split word has no lemma.
        # A form of `_` is left out of the file, or is an underscore and its own lemma.
        is_word = source and "-" not in cells[_ID] and (target or cells[_DEPREL] != "goeswith")
        tags = "" if layout.tags in layout[:2] else tags.replace("|", ";")
        yield _Line(raw, Pair(source, target, tags, number) if is_word else None)


def read_conllu(file: File, options: ReadOptions) -> Reader:
    layout = _layout(file, options)
    has_tags = any(line.word.tags for line in _lines(file, layout) if line.word and line.word.target)

    def pairs(tally: Tally) -> Iterator[Pair]:
        for _, word in _lines(file, layout):
            if word and word.target:
                yield word
            elif word:
                tally.add(f"left out: no {_COLUMNS[layout.target]}", word.line)

    description = f"CoNLL-U, source in {_COLUMNS[layout.source]}, target in {_COLUMNS[layout.target]}"
    description += f", tags in {_COLUMNS[layout.tags]}" if has_tags else ""
    return Reader(description, pairs, has_tags, task="words" if layout.target in (_FORM, _LEMMA) else None)


def _on_one_line(answer: Answer) -> Answer:
    return replace(answer, text=" ".join(answer.text.split()))


def fill_conllu(file: File, options: ReadOptions, answer: Answerer, output: BinaryIO, wishes: Wishes) -> None:
    layout = _layout(file, options)

    def gaps_of(line: _Line) -> list[Gap]:
        word = line.word
        return [Gap(word.source, word.tags, word.line, _on_one_line)] if word and not word.target else []

    def filled(raw: str, text: str) -> str:
        line = raw.rstrip("\r\n")
        cells = line.split("\t")
        cells[layout.target] = text
        return "\t".join(cells) + raw[len(line) :]

    write = file.writer(output)
    for (raw, _), answers in answer_in_batches(_lines(file, layout), gaps_of, answer):
        write(filled(raw, answers[0].text) if answers and answers[0].text else raw)
