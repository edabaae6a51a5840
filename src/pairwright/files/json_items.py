"""A JSON file as a stream of items, with the text between them, so that it can be written again as it was."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from pairwright.config import MAX_LINE_BYTES
from pairwright.errors import PairwrightError
from pairwright.files.headers import names_sides
from pairwright.files.lines import File
from pairwright.files.pairs import show


class Number(str):
    """A number in its own spelling: 1.50 stays 1.50."""


# A bare NaN is how Python writes a missing value.
DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False)
SHAPE = 'JSON holds an array of objects such as {"source": "cat", "target": "chat"}, and JSON Lines one a line.'
_STRING = r'"(?:[^"\\]|\\.)*+"'
_KEY = re.compile(rf"({_STRING})\s*:\s*", re.DOTALL)
_SPACE = re.compile(r"\s*")
_COMMA = re.compile(r"\s*,\s*")
_TABLE = re.compile(r"\[\s*[\[{]")


class Item(NamedTuple):
    number: int  # 0 for the text after the last item
    before: str
    text: str
    value: Any
    key: str | None = None
    """Where the file is one object from sources to targets, the source."""


def _invalid(error: Exception) -> str:
    return f"is not valid JSON ({getattr(error, 'msg', 'nested too deeply')}). {SHAPE}"


def is_document(file: File) -> bool:
    """Whether the file is one value around all its items, and not one item a line."""
    start = "".join(islice(file.pieces(), 16)).strip()
    if start[:1] not in ("[", "{"):
        return False
    try:
        first, end = DECODER.raw_decode(start)
    except json.JSONDecodeError, RecursionError:  # too long for a line, or broken
        return file.suffix == "json" or bool(_TABLE.match(start))
    if "\n" in start[:end] or end < len(start):
        return "\n" in start[:end]
    inner = list(first.values() if isinstance(first, dict) else [first])
    holds_rows = any(isinstance(rows, list) and rows and isinstance(rows[0], dict | list) for rows in inner)
    is_mapping = file.suffix == "json" and isinstance(first, dict) and not names_sides(list(first))
    return holds_rows or (is_mapping and not any(isinstance(value, dict | list) for value in inner))


def line_items(file: File) -> Iterator[Item]:
    before = ""
    for number, line in enumerate(file.lines(keep_ends=True), 1):
        if text := line.strip():
            try:
                value = DECODER.decode(text)
            except (json.JSONDecodeError, RecursionError) as error:
                raise file.error(number, f"{show([text])} {_invalid(error)}") from None
            indent, _, line = line.partition(text)
            yield Item(number, before + indent, text, value)
            before = ""
        before += line
    yield Item(0, before, "", None)


class _Scanner:
    """Moves through a file's text, of which it holds little more than the longest item allowed."""

    def __init__(self, file: File) -> None:
        self.file, self._pieces = file, file.pieces()
        self.text, self.position, self._taken, self._line = "", 0, 0, 1

    def _refill(self) -> None:
        if len(self.text) - self.position < MAX_LINE_BYTES and (more := "".join(islice(self._pieces, 32))):
            self._line += self.text.count("\n", 0, self._taken)
            self.text, self.position = self.text[self._taken :] + more, self.position - self._taken
            self._taken = 0

    def sees(self, pattern: re.Pattern[str] | str) -> re.Match[str] | None:
        self._refill()
        return re.compile(pattern).match(self.text, self.position)

    def skip(self, pattern: re.Pattern[str] | str) -> re.Match[str] | None:
        if found := self.sees(pattern):
            self.position = found.end()
        return found

    def expect(self, pattern: re.Pattern[str] | str, what: str) -> re.Match[str]:
        if found := self.skip(pattern):
            return found
        self.skip(_SPACE)
        raise self.error(self.position, f"is not valid JSON (expected {what}). {SHAPE}")

    def value(self) -> Any:
        self._refill()
        try:
            value, self.position = DECODER.raw_decode(self.text, self.position)
        except (json.JSONDecodeError, RecursionError) as error:
            position = getattr(error, "pos", self.position)
            reached = len(self.text) if "Unterminated" in str(error) else position
            if reached - self.position >= MAX_LINE_BYTES:
                raise self.error(self.position, f"is over an item's limit of {MAX_LINE_BYTES:,} characters.") from None
            raise self.error(position, _invalid(error)) from None
        return value

    def take(self) -> str:
        """The text passed since the last time."""
        text, self._taken = self.text[self._taken : self.position], self.position
        return text

    def error(self, position: int, fault: str) -> PairwrightError:
        line = self._line + self.text.count("\n", 0, position)
        return self.file.error(line, f"{show([self.text[position : position + 61]])} {fault}")


def _entries(scanner: _Scanner) -> Iterator[str | None]:
    """Stops at each value of the array or object that starts here, and gives its key."""
    is_object = scanner.expect(r"([\[{])\s*", "[ or {")[1] == "{"
    closing = re.compile(r"\s*\}" if is_object else r"\s*\]")
    more = not scanner.skip(closing)
    while more:
        key = scanner.expect(_KEY, "a key in double quotes")[1] if is_object else None
        with suppress(json.JSONDecodeError):
            key = key and DECODER.decode(key)
        yield key
        if not (more := bool(scanner.skip(_COMMA))):
            scanner.expect(closing, "a comma, or the end of the list")


def document_items(file: File, wrapper: str | None) -> Iterator[Item]:
    """Those of the outer array or object, or of the array under its key `wrapper`."""
    scanner = _Scanner(file)

    def items() -> Iterator[Item]:
        for number, key in enumerate(_entries(scanner), 1):
            before, value = scanner.take(), scanner.value()
            yield Item(number, before, scanner.take(), value, key)

    scanner.skip(_SPACE)
    if wrapper is None:
        yield from items()
    else:
        for key in _entries(scanner):
            if key == wrapper:
                yield from items()
            else:
                scanner.value()
    scanner.expect(r"\s*\Z", "the end of the file")
    yield Item(0, scanner.take(), "", None)


def find_wrapper(file: File) -> str | None:
    """The key under which an outer object has its rows, as in {"data": [...]}."""
    scanner = _Scanner(file)
    scanner.skip(_SPACE)
    for key in islice(_entries(scanner), 100) if scanner.sees(r"\{") else ():
        if scanner.sees(_TABLE):
            return key
        scanner.value()
    return None


def with_member(text: str, path: tuple[str | int, ...], value: str) -> str:
    """An item's text with the JSON `value` at `path`. A new member is spaced as the others are."""
    if not path:
        return value
    step, is_object = path[0], isinstance(path[0], str)
    if text[:1] != ("{" if is_object else "["):
        text = "{}" if is_object else "[]"
    position = end = _SPACE.match(text, 1).end()  # type: ignore[union-attr]
    comma, colon, place, span = "," + (text[1:position] or " "), ": ", 0, None
    while text[position] not in "]}":
        key: str | int = place
        if is_object and (found := _KEY.match(text, position)):
            key, colon, position = DECODER.decode(found[1]), text[found.end(1) : found.end()], found.end()
        end = DECODER.raw_decode(text, position)[1]
        span = (position, end) if key == step else span
        place += 1
        if not (found := _COMMA.match(text, end)):
            break
        comma, position = found[0], found.end()
    if span:
        return text[: span[0]] + with_member(text[span[0] : span[1]], path[1:], value) + text[span[1] :]
    if place == 1 and colon == ":":
        comma = ","
    inner = with_member("", path[1:], value)
    new = [json.dumps(step, ensure_ascii=False) + colon + inner] if isinstance(step, str) else []
    new = new or ["null"] * (int(step) - place) + [inner]
    return text[:end] + comma.join(["", *new] if place else new) + text[end:]
