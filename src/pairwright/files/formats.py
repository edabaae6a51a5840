"""From a file's extension to its reader and its filler. A format's module is imported when a file needs it."""

from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.gaps import Filler, Wishes
from pairwright.files.lines import File, PathLike, suffixes_of
from pairwright.files.pairs import Reader


class Format(NamedTuple):
    """The reader and the filler are named as `module.function`."""

    reader: str
    filler: str | None = None
    is_text: bool = True
    """Whether it is lines in the encoding that --encoding names. The others decode for themselves."""
    is_plain: bool = False
    """Whether such a file may be no more than lines of input. Only these have room for several answers."""
    is_catalogue: bool = False
    """Whether it declares its languages."""


_TSV = Format("delimited.read_tsv", "delimited_filling.fill_tsv", is_plain=True)
_FORMATS = {
    extension: found
    for extensions, found in {
        "tsv": _TSV,
        "dict dic lex": Format("lexicon.read_lexicon", "lexicon.fill_lexicon", is_plain=True),
        "csv": Format("delimited.read_csv", "delimited_filling.fill_csv"),
        "json jsonl ndjson": Format("keyed.read_json", "keyed.fill_json", is_text=False),
        "parquet": Format("keyed.read_parquet", is_text=False),
        "xlsx xlsm": Format("workbook.read_workbook", "workbook_filling.fill_workbook", is_text=False),
        "xls ods": Format("workbook.read_workbook", is_text=False),
        "po pot": Format("po.read_po", "po.fill_po", is_text=False, is_catalogue=True),
        "xlf xliff": Format("xliff.read_xliff", "xliff.fill_xliff", is_text=False, is_catalogue=True),
        "conllu": Format("conllu.read_conllu", "conllu.fill_conllu", is_text=False),
        "tmx": Format("tmx.read_tmx", is_text=False),
    }.items()
    for extension in extensions.split()
}


def _load(function: str) -> Any:
    module, name = function.split(".")
    return getattr(import_module(f"pairwright.files.{module}"), name)


def format_of(file: File) -> Format:
    found = _FORMATS.get(file.suffix, _TSV)
    if found.is_text:
        file.require_text()
    return found


def names_a_format(file: File) -> bool:
    return file.suffix in _FORMATS


def read_file(file: File, options: ReadOptions) -> Reader:
    return _load(format_of(file).reader)(file, options)


def find_filler(file: File, wishes: Wishes) -> Filler:
    found = format_of(file)
    if found.filler is None:
        raise PairwrightError(
            f"{file.name}: fill cannot write .{file.suffix} files. Save it as xlsx, CSV, TSV or JSON, "
            "or as PO or XLIFF if it holds translations, and fill that."
        )
    if not found.is_plain:
        wishes.refuse_nbest(file.name)
    return partial(_load(found.filler), wishes=wishes)


def is_fillable(path: PathLike) -> bool:
    """Whether the extension says that this is a file for `fill`, and not plain lines of input."""
    found = _FORMATS.get("".join(suffixes_of(path)[-1:]))
    return found is not None and not found.is_plain


def can_hold(path: PathLike, file: File) -> bool:
    """False where the extension names another format than the file's. Lexicons, lists and TSV share theirs."""
    named, own = _FORMATS.get("".join(suffixes_of(path)[-1:])), format_of(file)
    return named is None or named == own or (named.is_plain and own.is_plain)
