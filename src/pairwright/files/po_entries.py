"""The entries of a gettext catalogue, each with its text as it stands, so that it can be written back the same.

polib is no help: it misreads octal and hex escapes, refuses two strings on a line, and rewraps what it writes.
"""

import codecs
import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pairwright.errors import PairwrightError
from pairwright.files.lines import File
from pairwright.files.pairs import show

_TOKEN = re.compile(
    r"\s+|(?P<comment>#[^\r\n]*)"
    r"|(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(\s*\[\s*\d{1,3}\s*\])?)"
    r'|"(?P<string>(?:[^"\\\n]++|\\.)*+)"'
)
_ESCAPE = re.compile(r'\\(?:([abfnrtv"\\])|([0-7]{1,3})|x([0-9a-fA-F]+))')
_ESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPES = str.maketrans({character: f"\\{letter}" for letter, character in _ESCAPED.items()})
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


@dataclass
class Entry:
    """A message with the comments and blank lines above it. Obsolete messages are comments, and have no strings."""

    raw: str = ""
    line: int = 0
    strings: dict[str, str] = field(default_factory=dict)
    """By keyword, unescaped."""
    spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Where in `raw` each keyword stands with its strings."""
    comments: list[tuple[int, str]] = field(default_factory=list)
    """With their places in `raw`."""

    def text(self, keyword: str) -> str:
        return self.strings.get(keyword, "")

    @property
    def flags(self) -> list[str]:
        return [flag for _, text in self.comments if text.startswith("#,") for flag in re.findall(r"[^#,\s]+", text)]

    @property
    def is_header(self) -> bool:
        return self.strings.get("msgid") == "" and "msgctxt" not in self.strings


def _unescape(escape: re.Match[str]) -> str:
    if escape[1]:
        return _ESCAPED[escape[1]]
    byte = (int(escape[2], 8) if escape[2] else int(escape[3], 16)) % 256
    return bytes([byte]).decode("ascii", "surrogateescape")  # a character may take several bytes


def _tokens(file: File) -> Iterator[tuple[int, re.Match[str]]]:
    for number, line in enumerate(file.lines(keep_ends=True), 1):
        position = 0
        while position < len(line):
            token = _TOKEN.match(line, position)
            if not token:
                raise _misplaced(file, number, line)
            position = token.end()
            yield number, token


def _misplaced(file: File, number: int, line: str) -> PairwrightError:
    return file.error(number, f'{show([line.strip()])} does not belong here. An entry is msgid "..." msgstr "...".')


def _finished(file: File, entry: Entry, pieces: list[str], strings: dict[str, list[str]]) -> Entry:
    entry.raw, entry.strings = "".join(pieces), {keyword: "".join(parts) for keyword, parts in strings.items()}
    translation = "msgstr[0]" if "msgid_plural" in strings else "msgstr"
    if strings and not (strings.get("msgid") and strings.get(translation)):
        raise file.error(entry.line, f'the entry is cut short. It needs msgid "..." and {translation} "...".')
    charset = file.encoding or "UTF-8"
    for keyword, text in entry.strings.items():
        if _STRAY_BYTE.search(text):
            try:
                entry.strings[keyword] = text.encode(charset, "surrogateescape").decode(charset)
            except UnicodeError:
                raise file.error(entry.line, f"the escapes are not valid {charset}. Write the characters.") from None
    return entry


def read_entries(file: File) -> Iterator[Entry]:
    """Their `raw` texts make up the whole file."""
    entry, keyword, size, is_obsolete = Entry(), "", 0, False
    pieces: list[str] = []
    strings: dict[str, list[str]] = {}
    for number, token in _tokens(file):
        text, kind = token[0], token.lastgroup
        opens_entry = kind == "comment" or text in ("msgctxt", "msgid")
        if opens_entry and (keyword.startswith("msgstr") or is_obsolete):
            yield _finished(file, entry, pieces, strings)
            entry, keyword, size, is_obsolete, pieces, strings = Entry(), "", 0, False, [], {}
        if kind == "comment":
            entry.comments.append((size, text))
            is_obsolete = text.startswith("#~") and not keyword
        elif kind == "keyword":
            keyword = "".join(text.split())
            if keyword in strings:
                raise _misplaced(file, number, token.string)
            strings[keyword], entry.spans[keyword] = [], (size, size + len(text))
            if keyword == "msgid" or not entry.line:
                entry.line = number
        elif kind == "string":
            if not keyword:
                raise _misplaced(file, number, token.string)
            strings[keyword].append(_ESCAPE.sub(_unescape, token["string"]))
            entry.spans[keyword] = entry.spans[keyword][0], size + len(text)
        pieces.append(text)
        size += len(text)
    yield _finished(file, entry, pieces, strings)


def read_header(file: File) -> str:
    first = next((entry for entry in read_entries(file) if entry.strings), Entry())
    return first.text("msgstr") if first.is_header else ""


def header_field(header: str, name: str) -> str:
    found = re.search(rf"^{name}:(.*)", header, re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found else ""


def declared_charset(header: str) -> str | None:
    """None for a template's CHARSET, and for ASCII: UTF-8 does for both."""
    found = re.search(r"charset=([\w.:-]+)", header_field(header, "Content-Type"))
    return found[1] if found and found[1].upper() not in ("CHARSET", "ASCII", "US-ASCII") else None


def in_its_charset(file: File) -> File:
    """The file, to be read in the encoding that its header names. --encoding and a byte-order mark come first."""
    if file.encoding or next(file.blocks(), b"").startswith(_BYTE_ORDER_MARKS):
        return file
    decoded = copy.copy(file)
    decoded.encoding = "latin-1"  # any bytes will do until the charset is known
    decoded.encoding = declared_charset(read_header(decoded))
    try:
        "".encode(decoded.encoding or "utf-8")
    except LookupError, UnicodeError:
        raise PairwrightError(
            f"{file.name} has the unknown charset={decoded.encoding} in its header. Mend that, or give --encoding."
        ) from None
    return decoded


def write_string(keyword: str, text: str, newline: str) -> str:
    """As gettext's tools do, a text of several lines starts below its keyword."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    if len(lines) != 1:
        lines.insert(0, "")
    return f"{keyword} " + newline.join(f'"{line.translate(_ESCAPES)}"' for line in lines)
