"""Pronunciation lexicons: CMUdict's, Kaldi's and the Montreal Forced Aligner's."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import mean
from typing import BinaryIO, NamedTuple

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.columns import share
from pairwright.files.gaps import Answerer, Gap, Wishes, all_answers_in_batches
from pairwright.files.headers import find_header
from pairwright.files.layout import choose
from pairwright.files.lines import File, quote, unquote
from pairwright.files.pairs import Pair, Reader, Style, Tally, show
from pairwright.files.sequences import refuse_features
from pairwright.files.tables import HEAD_ROWS

_NUMBER = r"(?:[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]e-[0-9]+|[01])"
# A probability, and in an aligner's dictionary three more numbers on the silence around the word.
_NUMBERS = re.compile(rf"([ \t]+)({_NUMBER})((?:[ \t]+{_NUMBER}){{3}}[ \t]+|[ \t]+)(?=\S)")
_VARIANT = re.compile(r"(?<=.)\(([0-9]{1,9})\)$")
_ARPABET = re.compile(r"[A-Z]{1,2}[0-2]?")
_SEPARATOR_INSIDE = re.compile(r"\w[,;][^\W\d]")
_COMMENTS = (";;;", "# ")
_STYLE_LINES = 20_000
_PLAIN: Style = {"gap": "\t", "probability": None, "after_probability": "", "first_variant": None}


class _Entry(NamedTuple):
    """The parts of a line, in their order."""

    word: str
    gap: str = ""
    probability: str | None = None
    after_probability: str = ""
    symbols: str = ""


def _content(line: str) -> str:
    return "" if line.lstrip().startswith(_COMMENTS) else line.partition(" #")[0].strip()


def _split(text: str, gap: str) -> _Entry:
    """`gap` is what parts the words from their symbols in this file: where it is wide, a word may hold spaces."""
    text = text.replace("\xa0", " ")  # as when it is copied from a web page
    first_gap = re.search("\t" if "\t" in text else "  " if gap == "  " and "  " in text else "[ ]", text)
    if first_gap is None:
        return _Entry(text)
    word = text[: first_gap.start()].rstrip()
    # Kaldi's own files have a space before the probability, and a tab after it.
    for end in (word.rfind(" "), len(word)):
        if end > 0 and (numbers := _NUMBERS.match(text, end)) and _is_probability(numbers[2], end < len(word)):
            return _Entry(text[:end], numbers[1], numbers[2], numbers[3], " ".join(text[numbers.end() :].split()))
    symbols = text[len(word) :].lstrip()
    return _Entry(word, text[len(word) : len(text) - len(symbols)], symbols=" ".join(symbols.split()))


def _is_probability(number: str, could_be_in_word: bool) -> bool:
    return float(number) <= 1 and not (could_be_in_word and number.isdigit())


def _are_symbols(text: str) -> bool:
    return max(map(len, text.split()), default=9) <= 5


class Lexicon:
    """How a file's lines are to be split, from the first of them that hold more than a word."""

    def __init__(self, file: File) -> None:
        self.file = file
        start = list(islice(filter(None, map(_content, file.lines())), HEAD_ROWS))
        self.is_quoted = any("\t" in text for text in start) and all(text[0] == text[-1] == '"' for text in start)
        texts = filter(None, map(self.content, file.lines()))
        self._first = list(islice(texts, HEAD_ROWS))
        spaced = [text for text in self._first if len(text.split()) > 1]
        spaced += islice((text for text in texts if len(text.split()) > 1), HEAD_ROWS - len(spaced))
        self.gap = next((gap for gap in ("\t", "  ") if share(spaced, re.compile(gap).search) >= 0.5), " ")
        self.sample = [_split(text, self.gap) for text in spaced]
        self._symbols = {symbol for entry in self.sample if entry.gap != " " for symbol in entry.symbols.split()}
        self.has_numbers = any("." in (entry.probability or "") for entry in self.sample)
        self._refuse_csv()

    def _refuse_csv(self) -> None:
        """`chat,ʃ a` would pass for the word `chat,ʃ` with the symbol `a`."""
        words, symbols = [entry.word for entry in self.sample], [entry.symbols for entry in self.sample]
        if self.gap == " " and share(words, _SEPARATOR_INSIDE.search) > 0.8 and share(symbols, _are_symbols) > 0.8:
            raise PairwrightError(
                f"{self.file.name} has commas or semicolons between its columns; it starts {show(self._first[:1])}. "
                "Give it a name that ends in .csv."
            )

    def content(self, line: str) -> str:
        return _content("\t".join(unquote(line.strip().split("\t"))) if self.is_quoted else line)

    def is_evident(self) -> bool:
        """Whether the lines can only be those of a lexicon, whatever the file is called."""
        symbols = [entry.symbols for entry in self.sample]
        if len(symbols) < min(5, len(self._first) / 2) or share(symbols, _are_symbols) <= 0.8:
            return False
        lengths = [len(symbol) for text in symbols for symbol in text.split()]
        if len(lengths) < 1.5 * len(symbols):
            return False
        if self.has_numbers:
            return mean(lengths) <= 3.5
        if self.gap == "\t":  # which is read rightly as a table
            return False
        words = [entry.word for entry in self.sample]
        if share(words, _ARPABET.fullmatch) > 0.5:  # symbols alone: one of two parallel files
            return False
        if self.gap == "  " or share(" ".join(symbols).split(), _ARPABET.fullmatch) > 0.8:
            return True
        return mean(lengths) <= 2.2 and mean(map(len, words)) >= 1.5 * mean(lengths)

    def is_tabbed(self, with_empty_cells: bool) -> bool:
        """Whether it has just words and symbols with tabs between, as a table with two columns may too."""
        symbols = [entry.symbols for entry in self.sample if "\t" in entry.gap]
        if self.gap != "\t" or share(symbols, _are_symbols) <= 0.8 or share(symbols, re.compile(" ").search) <= 0.5:
            return False
        rests = (line.replace('\t""', "\t").split("\t")[1:] for line in self.file.lines() if line.strip())
        return all(len(rest) < 2 and (with_empty_cells or rest != [""]) for rest in rests)

    def split(self, line: str) -> _Entry:
        text = self.content(line)
        if self.gap == "\t" and line.startswith("\t") and "\t" not in text:
            return _Entry("", symbols=text)
        entry = _split(text, self.gap)
        if entry.probability is not None and not self.has_numbers and entry.probability.isdigit():
            return _Entry(entry.word, entry.gap, symbols=" ".join(text[len(entry.word) :].split()))  # a tone
        if entry.gap == " " != self.gap and not entry.probability and not self._symbols >= set(entry.symbols.split()):
            return _Entry(text)  # several words, alone on their line
        return entry

    def style(self) -> Style:
        """The commonest way in which its lines are written. It must be plain JSON."""
        entries = [entry for entry in map(self.split, islice(self.file.lines(), _STYLE_LINES)) if entry.symbols]
        shapes = Counter((entry.gap, entry.probability, entry.after_probability) for entry in entries or self.sample)
        if not shapes:
            return {}
        numbered = [shape for shape in shapes if shape[1] is not None]
        if sum(shapes[shape] for shape in numbered) > shapes.total() / 2:
            shapes = Counter({shape: shapes[shape] for shape in numbered})
        variants = [int(found[1]) for entry in entries if (found := _VARIANT.search(entry.word))]
        return dict(zip(_PLAIN, (*shapes.most_common(1)[0][0], min(variants, default=None)), strict=True))


def read_lexicon(file: File, options: ReadOptions) -> Reader:
    return read_entries(Lexicon(file), options)


def read_entries(lexicon: Lexicon, options: ReadOptions) -> Reader:
    file, header, backwards = lexicon.file, _header(lexicon, options), _is_backwards(lexicon, options)

    def pairs(tally: Tally) -> Iterator[Pair]:
        numbered = enumerate(map(lexicon.split, file.lines()), 1)
        entries = ((number, entry) for number, entry in numbered if entry.word or entry.symbols)
        for number, entry in islice(entries, bool(header), None):
            sides = _VARIANT.sub("", entry.word), entry.symbols
            # So that a word's likeliest pronunciation is its commonest.
            weight = max(1, round(100 * float(entry.probability or 1))) if lexicon.has_numbers else 1
            yield Pair(sides[backwards], sides[not backwards], "", number, weight)

    description = "lexicon with probabilities" if lexicon.has_numbers else "lexicon"
    if backwards:
        return Reader(f"{description}, from pronunciations to words", pairs, task="words")
    return Reader(description, pairs, task="words", style=lexicon.style())


def _is_backwards(lexicon: Lexicon, options: ReadOptions) -> bool:
    refuse_features(lexicon.file.name, options)
    names = _header(lexicon, options) or ["word", "pronunciation"]
    return choose(lexicon.file.name, options, names, 2)[0] == [1, 0]


def _header(lexicon: Lexicon, options: ReadOptions) -> list[str]:
    rows = [(line, [entry.word, entry.symbols]) for line, entry in enumerate(lexicon.sample, 1)]
    is_header = rows and lexicon.sample[0].gap == "\t" and find_header(rows, options) == rows[0]
    return rows[0][1] if is_header else []


def _lines_for(word: str, answers: Sequence[Answer], style: Style) -> Iterator[str]:
    scores: dict[str, float] = {}
    for answer in answers:
        if symbols := " ".join(answer.text.split()):
            scores.setdefault(symbols, answer.log_probability)
    gap = "\t" if " " in word and style["gap"] == " " and not style["probability"] else style["gap"]
    for rank, (symbols, score) in enumerate(scores.items()):
        variant = f"({style['first_variant'] + rank - 1})" if rank and style["first_variant"] is not None else ""
        numbers = ""
        if best := style["probability"]:
            # Both Kaldi and the aligner scale a word's probabilities so that the likeliest always has the same.
            odds = math.exp(min(0.0, score - answers[0].log_probability))
            numbers = (str(max(0.01, round(float(best) * odds, 2))) if rank else best) + style["after_probability"]
        yield f"{word}{variant}{gap}{numbers}{symbols}"


def fill_lexicon(file: File, options: ReadOptions, answerer: Answerer, output: BinaryIO, wishes: Wishes) -> None:
    lexicon = Lexicon(file)
    if _is_backwards(lexicon, options):
        raise PairwrightError(f"{file.name}: only a lexicon's pronunciations can be filled in. Leave out --columns.")
    fill_entries(lexicon, answerer, output, wishes)


def fill_entries(lexicon: Lexicon, answerer: Answerer, output: BinaryIO, wishes: Wishes, is_list: bool = False) -> None:
    """Give each word that is alone on its line a line for each answer. In a list, every line is such a word."""
    file = lexicon.file
    style = _PLAIN | ((not is_list and lexicon.style()) or wishes.style or {})
    line_end = "\r\n" if next(file.lines(keep_ends=True), "").endswith("\r\n") else "\n"

    def gaps_of(numbered: tuple[int, str]) -> list[Gap]:
        number, line = numbered
        entry = _Entry(_content(line)) if is_list else lexicon.split(line)
        return [Gap(_VARIANT.sub("", entry.word), "", number)] if entry.word and not entry.symbols else []

    write = file.writer(output)
    for (_, line), groups in all_answers_in_batches(enumerate(file.lines(keep_ends=True), 1), gaps_of, answerer):
        if groups and (lines := list(_lines_for(word := lexicon.content(line), groups[0], style))):
            bare = line.rstrip("\r\n")
            if lexicon.is_quoted:
                lines = ["\t".join(map(quote, new.split("\t"))) for new in lines]
            else:
                lines[0] += bare.partition(word)[2].rstrip()  # its comment
            line = line_end.join(lines) + line[len(bare) :]
        write(line)
