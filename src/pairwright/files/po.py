"""Gettext catalogues. Parsed here, line by line, so that they stream and decode as the other text formats do."""

import gettext
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from pairwright.config import ReadOptions
from pairwright.files.languages import language_code
from pairwright.files.layout import choose
from pairwright.files.lines import File
from pairwright.files.pairs import Pair, Reader, Tally, show
from pairwright.files.sequences import refuse_features

_SIDES = ("msgid", "msgstr")
_LINE = re.compile(r'(msgctxt|msgid|msgid_plural|msgstr|msgstr\[\d+\])?\s*"((?:[^"\\]++|\\.)*+)"')
_ESCAPE = re.compile(r'\\([abfnrtv"\\])')
_ESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))


@dataclass
class _Entry:
    line: int = 0
    fuzzy: bool = False
    strings: dict[str, list[str]] = field(default_factory=dict)

    def text(self, keyword: str) -> str:
        return _ESCAPE.sub(lambda match: _ESCAPED[match[1]], "".join(self.strings.get(keyword, ()))).strip()


def _entries(file: File) -> Iterator[_Entry]:
    entry, keyword = _Entry(), ""
    for number, line in enumerate(map(str.strip, file.lines()), 1):
        if keyword.startswith("msgstr") and line.startswith(("#", "msgctxt", "msgid")):
            yield entry
            entry, keyword = _Entry(), ""
        if line.startswith("#,"):
            entry.fuzzy = entry.fuzzy or "fuzzy" in map(str.strip, line[2:].split(","))
        elif line.startswith("#~"):  # an obsolete entry takes its flags with it
            entry.fuzzy = False
        elif line and not line.startswith("#"):
            match = _LINE.fullmatch(line)
            if not match or not (match[1] or keyword) or match[1] in entry.strings:
                raise file.error(number, f'{show([line])} does not belong here. An entry is msgid "..." msgstr "...".')
            keyword = match[1] or keyword
            entry.strings.setdefault(keyword, []).append(match[2])
            if match[1] == "msgid":
                entry.line = number
    if keyword:
        yield entry


def _plural_forms(header: str) -> tuple[int, int]:
    """Which translations go with the singular and the plural: those for 1 and for 5, as 2 may have a dual."""
    if formula := re.search(r"\bplural\s*=([^;\n]+)", header):
        with suppress(ValueError, ArithmeticError, SyntaxError):
            form = gettext.c2py(formula[1].strip())
            return int(form(1)), int(form(5))
    return 0, 1


def read_po(file: File, options: ReadOptions) -> Reader:
    refuse_features(file.name, options)
    first = next(_entries(file), _Entry())
    header = "" if first.text("msgid") else first.text("msgstr")
    singular, plural = _plural_forms(header)
    codes = [re.search(rf"^{name}: *([\w-]+)", header, re.MULTILINE) for name in ("X-Source-Language", "Language")]
    languages = [language_code(code[1]) if code else None for code in codes]
    columns, _ = choose(file.name, options, _SIDES, 2)
    source, target = columns or (0, 1)

    def pairs(tally: Tally) -> Iterator[Pair]:
        for entry in _entries(file):
            forms = {"msgid": "msgstr"}
            if "msgid_plural" in entry.strings:
                forms = {"msgid": f"msgstr[{singular}]", "msgid_plural": f"msgstr[{plural}]"}
            for original, translation in forms.items():
                sides = entry.text(original), entry.text(translation)
                if sides[0] and (entry.fuzzy or not sides[1]):
                    tally.add("left out: fuzzy" if sides[1] else "left out: untranslated", entry.line)
                elif sides[0]:
                    yield Pair(sides[source], sides[target], "", entry.line)

    description = f"gettext PO, source in {_SIDES[source]}, target in {_SIDES[target]}"
    return Reader(description, pairs, languages=(languages[source], languages[target]))
