"""Translation memories in TMX."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pairwright.config import MAX_LINE_BYTES, ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.languages import language_tag, written_form
from pairwright.files.lines import File
from pairwright.files.pairs import Pair, Reader, Tally, show
from pairwright.files.sequences import refuse_features
from pairwright.files.xml_parsing import make_parser, parse_blocks

# These hold the markup of the original document. <hi> holds text, and is kept.
_INLINE_CODES = {"bpt", "ept", "it", "ph", "ut"}
# While a segment is read, characters that XML cannot hold stand for its codes.
_ALONE, _OPENS, _CLOSES = "\1", "\2", "\3"
_WITHIN_WORDS = ("&", "_", "&amp;", "&shy;", "\\-", "<wbr>", "<wbr/>")  # a menu's hot key, or a place to hyphenate
_SPACED_LETTER = r"[^\W\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff]"  # not from Thai to Burmese, Khmer or Chinese
_CODES_BETWEEN_WORDS = re.compile(rf"(?:(?<={_SPACED_LETTER})|(?<=[.,:;!?]))[\1-\3]++(?={_SPACED_LETTER})")


class Unit(NamedTuple):
    line: int
    source_language: str
    variants: list[tuple[str, str]]  # language and text


def _normal(code: str) -> str:
    return code.strip().lower().replace("_", "-")


def _tag(code: str) -> str:
    return language_tag(code, declared=True) or code


def _base(code: str) -> str:
    return _tag(code).partition("-")[0]


def _without_codes(text: str) -> str:
    """A line break or an image parts two words, as does `</td><td>`. Bold type may begin or end inside a word."""

    def space(codes: re.Match[str]) -> str:
        return " " if _ALONE in codes[0] or _CLOSES + _OPENS in codes[0] else ""

    return re.sub(r"[\1-\3]", "", _CODES_BETWEEN_WORDS.sub(space, text)).strip()


class _Parser:
    """One streamed pass."""

    def __init__(self, file: File) -> None:
        self.file, self.source_language = file, ""
        self.expat = make_parser(file, "utf-8" if file.encoding else None)
        self.expat.StartElementHandler, self.expat.EndElementHandler = self.start, self.end
        self.expat.CharacterDataHandler = self.add_text
        self.finished: list[Unit] = []
        self.unit = Unit(0, "", [])
        self.text: list[str] | None = None
        self.language, self.code, self.code_depth, self.size = "", "", 0, 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "header":
            self.source_language = attributes.get("srclang", "")
        elif tag == "tu":
            self.unit = Unit(self.expat.CurrentLineNumber, _normal(attributes.get("srclang", self.source_language)), [])
        elif tag == "tuv":
            self.language = _normal(attributes.get("xml:lang") or attributes.get("lang", ""))
        elif tag == "seg":
            self.text, self.size = [], 0
        elif tag in _INLINE_CODES:
            self.code, self.code_depth = "", self.code_depth + 1

    def end(self, tag: str) -> None:
        if tag == "seg" and self.text is not None:
            self.unit.variants.append((self.language, _without_codes("".join(self.text))))
            self.text = None
        elif tag == "tu":
            self.finished.append(self.unit)
        elif tag in _INLINE_CODES:
            self.code_depth -= 1
            if tag != "it" and self.code not in _WITHIN_WORDS:
                self.add_text({"bpt": _OPENS, "ept": _CLOSES}.get(tag, _ALONE))

    def add_text(self, text: str) -> None:
        if self.code_depth:
            self.code = text
        elif self.text is not None:
            self.text.append(text)
            self.size += len(text)
            if self.size > MAX_LINE_BYTES:
                raise self.file.error(self.unit.line, f"a segment is over {MAX_LINE_BYTES:,} characters. Split it.")

    def units(self) -> Iterator[Unit]:
        # XML declares its own encoding, which --encoding overrides.
        file = self.file
        blocks = (line + "\n" for line in file.lines()) if file.encoding else file.blocks()
        return parse_blocks(file, self.expat, blocks, self.finished)


def _survey(file: File) -> tuple[list[str], list[str]]:
    """The file's language codes, the source of most units first; and the columns that they make."""
    sources: Counter[str] = Counter()
    mixes: dict[tuple[str, ...], None] = {}
    for unit in _Parser(file).units():
        sources[unit.source_language] += 1
        mixes.setdefault(tuple(dict.fromkeys(code for code, _ in unit.variants if code)))
    source = next((code for code, _ in sources.most_common() if code not in ("", "*all*")), "")
    found = list(dict.fromkeys(code for mix in mixes for code in mix))
    found.sort(key=lambda code: (code != source, _base(code) != _base(source)))
    if len(found) < 2:
        raise PairwrightError(f"{file.name} holds no translation units in two languages. Check that it is a TMX file.")
    # en-us and en-gb are one column, unless a unit sets them side by side. zh-cn and zh-tw differ in script.
    bases = list(dict.fromkeys(map(_base, found)))
    side_by_side = any(len(set(map(_base, mix))) < len(mix) for mix in mixes)
    if len(bases) == len({written_form(_tag(code)) for code in found}) == 2 and not side_by_side:
        return found, bases
    return found, found


def _choose(file: File, columns: str | None) -> list[list[str]]:
    """The codes that make up each side: `en` stands for en-us and en-gb too, unless the other side is one of them."""
    found, wanted = _survey(file)
    if columns is not None:
        numbered = {str(number): code for number, code in enumerate(wanted, 1)}
        wanted = [numbered.get(name, name) for name in map(_normal, str(columns).split(","))]

    def belongs(code: str, name: str) -> bool:
        return code == name or (code not in wanted and "-" not in name and _base(code) == _base(name))

    sides = [[code for code in found if belongs(code, name)] for name in wanted[:3]]
    if len(sides) != 2 or not all(sides) or set(sides[0]) & set(sides[1]):
        raise PairwrightError(
            f"{file.name} holds the languages {show(found, ', ')}. "
            f"Choose two different ones as source and target, as in --columns {found[0]},{found[1]}."
        )
    return sides


def _language_of(codes: list[str]) -> str | None:
    """The tag that all the codes of a side share."""
    tags = [_tag(code).split("-") for code in codes]
    return language_tag("-".join(part for part in tags[0] if all(part in tag for tag in tags)), declared=True)


def read_tmx(file: File, options: ReadOptions) -> Reader:
    refuse_features(file.name, options)
    source_codes, target_codes = _choose(file, options.columns)

    def pairs(tally: Tally) -> Iterator[Pair]:
        for line, _, variants in _Parser(file).units():
            sources = [text for code, text in variants if code in source_codes]
            targets = [text for code, text in variants if code in target_codes]
            if not (sources and targets):
                tally.add(f"left out: no text in {'/'.join(target_codes if sources else source_codes)}", line)
            else:  # each further variant of a side is paired with the other side's first
                both = [(sources[0], text) for text in targets] + [(text, targets[0]) for text in sources[1:]]
                yield from (Pair(source, target, "", line) for source, target in dict.fromkeys(both))

    description = f"TMX, source in {'/'.join(source_codes)}, target in {'/'.join(target_codes)}"
    return Reader(description, pairs, languages=(_language_of(source_codes), _language_of(target_codes)))
