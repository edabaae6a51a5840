"""Filling TSV and CSV. A cell that does not change is written as it was read."""

import re
from dataclasses import replace
from typing import BinaryIO

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.files import delimited
from pairwright.files.gaps import Answerer, Wishes
from pairwright.files.lexicon import Lexicon, fill_entries
from pairwright.files.lines import File, is_quoted, quote, unquote
from pairwright.files.table_gaps import Gaps, find_gaps
from pairwright.files.tables import HEAD_ROWS

_BREAK = re.compile(r"[\t\r\n]+")
_NUMBER_OR_PHONE = re.compile(r"[-+]\(?[0-9][0-9 ().,/-]*%?|.")
_CALL = re.compile(r"[(|!]")


def fill_tsv(file: File, options: ReadOptions, answerer: Answerer, output: BinaryIO, wishes: Wishes) -> None:
    """Also the filler of files whose extension says nothing. It tells tables from lexicons and lists of words."""
    lexicon, is_tsv = Lexicon(file), file.suffix == "tsv"
    may_be_words = options == ReadOptions(encoding=options.encoding) and not wishes.tagged
    if lexicon.is_evident() and not delimited.asks_for_a_table(options):
        fill_entries(lexicon, answerer, output, wishes)
    elif may_be_words and not delimited.has_tabs(file) and (not is_tsv or wishes.nbest > 1):
        fill_entries(lexicon, answerer, output, wishes, is_list=True)
    elif may_be_words and lexicon.is_tabbed(with_empty_cells=wishes.nbest > 1):
        fill_entries(lexicon, answerer, output, wishes)
    elif gaps := find_gaps(delimited.tsv_table(file), options, wishes):
        quoted = any('"' in line for line in file.lines()) and delimited.is_quoted_tsv(file)
        _fill(file, gaps, "\t", quoted, answerer, output)
    else:
        file.copy_to(output)


def fill_csv(file: File, options: ReadOptions, answerer: Answerer, output: BinaryIO, wishes: Wishes) -> None:
    separator = delimited.csv_separator(file, options) or ","
    if gaps := find_gaps(delimited.csv_table(file, separator), options, wishes):
        _fill(file, gaps, separator, True, answerer, output)
    else:
        file.copy_to(output)


def _on_one_line(answer: Answer) -> Answer:
    if not _BREAK.search(answer.text):
        return answer
    doubts = (*answer.doubts, "a tab or line break is written as a space")
    return replace(answer, text=_BREAK.sub(" ", answer.text), doubts=doubts)


def _as_text(text: str, usual_signs: set[str]) -> str:
    """An apostrophe keeps a spreadsheet from running a cell. Other programs read it too, so it is not added lightly."""
    bare = text.lstrip()
    if not bare.startswith(("=", "+", "-", "@")) or _NUMBER_OR_PHONE.fullmatch(bare):
        return text
    return text if bare[0] in usual_signs and not _CALL.search(bare) else "'" + text


def _quotes_all_text(file: File, gaps: Gaps, separator: str) -> bool:
    source, header_line = gaps.layout.source, gaps.layout.header_line
    first = zip(range(HEAD_ROWS), delimited.records(file, separator), strict=False)
    sources = [cell for _, (line, cells, _) in first if line >= header_line for cell in cells[source : source + 1]]
    texts = [cell for cell in sources if cell.strip() and not cell.isdigit()]
    needlessly = any(not set(cell.strip()[1:-1]) & {separator, '"', "\n"} for cell in texts)
    return needlessly and all(map(is_quoted, texts))


def _fill(file: File, gaps: Gaps, separator: str, quoted: bool, answerer: Answerer, output: BinaryIO) -> None:
    quote_all = quoted and _quotes_all_text(file, gaps, separator)
    needs_quotes = re.compile(rf'["\r\n{re.escape(separator)}]')
    usual_signs = {cells[gaps.layout.target][0] for _, cells in gaps.done()} - {"="}
    skipped = delimited.declaration_line(file)

    def written(text: str) -> str:
        text = _as_text(text, usual_signs)
        if not quoted:
            return _BREAK.sub(" ", text)
        return quote(text) if quote_all or needs_quotes.search(text) else text

    rows = (
        (line, [] if line <= skipped else unquote(cells) if quoted else cells, (cells, line_end))
        for line, cells, line_end in delimited.records(file, separator, quoted)
    )
    write, nothing = file.writer(output), written("")
    for (cells, line_end), edits in gaps.edits(rows, answerer, review=None if quoted else _on_one_line):
        for index, text in edits.items():
            cells.extend([nothing] * (index + 1 - len(cells)))
            if text or index == gaps.layout.check:
                cells[index] = written(text)
        write(separator.join(cells) + line_end)
