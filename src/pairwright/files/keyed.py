"""Tables whose columns are the keys of their rows: JSON, JSON Lines and Parquet."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError, needing
from pairwright.files import json_items
from pairwright.files.columns import Row
from pairwright.files.gaps import Answerer, Wishes
from pairwright.files.json_items import Item, Number
from pairwright.files.lines import File
from pairwright.files.pairs import Reader, show
from pairwright.files.sequences import is_unicode
from pairwright.files.table_gaps import find_gaps
from pairwright.files.tables import HEAD_ROWS, Table, read_table, typed_text

MAX_COLUMNS = 1000
KeyPath = tuple[str | int, ...]
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


def _flatten(value: Any, path: KeyPath, cells: dict[KeyPath, str]) -> dict[KeyPath, str]:
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(inner, dict | list):
            _flatten(inner, (*path, key), cells)
        elif isinstance(inner, str):
            cells[*path, key] = inner
        else:
            cells[*path, key] = json.dumps(inner) if isinstance(inner, bool) else typed_text(inner)
    return cells


def _name(path: KeyPath) -> str:
    return ".".join(step.strip() if isinstance(step, str) else str(step + 1) for step in path)


class _Keyed:
    """Any row may bring a new key, as a target does after a long run of gaps, so the keys take a pass of their own."""

    def __init__(self, file: File, kind: str, unit: str, items: Callable[[], Iterator[Item]]) -> None:
        self.file, self.unit, self.items = file, unit, items
        paths: dict[KeyPath, str] = {}
        for item in items():
            cells = self._cells(item)
            if not is_unicode("".join(cells.values())):
                raise self._error(item, f"a string holds half of a surrogate pair. Mend or remove the {unit}.")
            paths |= cells
            if len(paths) > MAX_COLUMNS:
                raise self._error(item, f"there are over {MAX_COLUMNS:,} different keys. {json_items.SHAPE}")
        self.paths = list(paths)
        self.has_keys = any(isinstance(path[0], str) for path in paths)
        self.table = Table(file.name, kind, self._rows, list(map(_name, paths)) if self.has_keys else None, unit)

    def _error(self, item: Item, message: str) -> PairwrightError:
        return PairwrightError(f"{self.file.name}, {self.unit} {item.number}: {message}")

    def _cells(self, item: Item) -> dict[KeyPath, str]:
        value, is_nested = item.value, isinstance(item.value, dict | list)
        if not item.number:
            return {}
        if item.key is not None and not is_nested:
            return _flatten({"source": item.key, "target": value}, (), {})
        if not is_nested or (isinstance(value, list) and any(isinstance(inner, dict | list) for inner in value)):
            raise self._error(item, f"{show([item.text])} is not one pair. {json_items.SHAPE}")
        try:
            return _flatten(value, (), {})
        except RecursionError:
            raise self._error(item, "it is nested too deeply.") from None

    def row(self, item: Item) -> list[str]:
        cells = self._cells(item)
        return [cells.get(path, "") for path in self.paths]

    def _rows(self) -> Iterator[Row]:
        return ((item.number, self.row(item)) for item in self.items())


def _open_json(file: File) -> _Keyed:
    if json_items.is_document(file):
        return _Keyed(file, "JSON", "item", partial(json_items.document_items, file, json_items.find_wrapper(file)))
    file.require_text()
    return _Keyed(file, "JSON Lines", "line", partial(json_items.line_items, file))


def read_json(file: File, options: ReadOptions) -> Reader:
    return read_table(_open_json(file).table, options)


def fill_json(file: File, options: ReadOptions, answerer: Answerer, output: BinaryIO, wishes: Wishes) -> None:
    keyed = _open_json(file)
    if not (gaps := find_gaps(keyed.table, options, wishes)):
        return file.copy_to(output)
    target, first = gaps.layout.target, list(islice(keyed.items(), HEAD_ROWS))
    paths: dict[int, KeyPath] = {index: (name if keyed.has_keys else index,) for index, name in gaps.names.items()}
    paths |= dict(enumerate(keyed.paths))
    done = [cell for item in first for cell in keyed.row(item)[target : target + 1] if cell]
    as_numbers = bool(done) and all(isinstance(cell, Number) for cell in done)
    sample = "".join(item.text for item in first)
    escaping = file.encoding is not None or (sample.isascii() and "\\u" in sample)

    write = file.writer(output)
    rows = ((item.number, keyed.row(item), item) for item in keyed.items())
    for item, edits in gaps.edits(rows, answerer):
        text = item.text
        for index, new in edits.items() if any(edits.values()) else ():
            is_number = index == target and as_numbers and _NUMBER.fullmatch(new)
            value = new if is_number else json.dumps(new, ensure_ascii=escaping)
            if isinstance(item.value, dict | list):
                text = json_items.with_member(text, paths[index], value)
            elif index == target:  # an object from sources to targets has no place for doubts
                text = value
        write(item.before + text)


def read_parquet(file: File, options: ReadOptions) -> Reader:
    with needing(f"{file.name}: Parquet"):
        import pyarrow.parquet

    def items() -> Iterator[Item]:
        try:
            with file.path.open("rb") as stream, pyarrow.parquet.ParquetFile(stream) as parquet:
                names = [name for name in parquet.schema_arrow.names if not name.startswith("__index_level_")]
                batches = parquet.iter_batches(4096, columns=names, use_threads=False)
                for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                    yield Item(number, "", "", row)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise PairwrightError(f"{file.name} is not a readable Parquet file ({error}). Write it again.") from None

    return read_table(_Keyed(file, "Parquet", "row", items).table, options)
