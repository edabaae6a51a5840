"""Which row of a table is its header, and which columns hold the source, the target and the features."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.languages import language_code
from pairwright.files.pairs import log, show

Row = tuple[int, list[str]]  # line number and cells

_ROLES = {
    "source": "source src input original word grapheme graphemes lemma question prompt text",
    "target": "target tgt trg output translation reference pronunciation phonemes ipa form answer completion response"
    " label",
    "features": "features feats tags msd",
    "other": "id key index # note notes comment comments attribution lang language",
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
_QUALIFIER = re.compile(r"[ _.-]?(text|sentence|segment|string|phrase|term|word)s?$|^(text|sentence)[ _.-]")
_TAG = r"[A-Z0-9][A-Z0-9.+/:(),_{}-]*"
_FEATURE = r"[A-Z][\w\[\]]*=[\w,]+"
_TAGS = re.compile(rf"(?=.*[A-Z]){_TAG}(;{_TAG})*|{_FEATURE}([|;]{_FEATURE})*")
# Only these say which way the pairs go: a file headed `form, lemma` is meant in that order.
_BACKWARDS = re.compile("target|tgt|trg|output|completion|response|answer")
_MAX_TITLE_ROWS = 20


def _bare(name: str) -> str:
    name = name.lower().strip("#:* ") or name
    return _QUALIFIER.sub("", name) or name


def role(name: str) -> str | None:
    """What a column of this name holds: Source, source_text and `Source (English)` all hold the source."""
    if len(name) > 50:
        return None
    bare = _bare(name)
    parts = re.fullmatch(r"(\w+?)(?: ?\(.*\)|[ _.-](.+))", bare)
    return _ROLE_OF.get(parts[1] if parts and (parts[2] is None or language_code(parts[2])) else bare)


def language(name: str) -> str | None:
    if role(name):
        return language_code(re.split(r"[ _.(-]+", name, maxsplit=1)[-1].rstrip(")")) if len(name) > 2 else None
    return language_code(_bare(name)) if len(name) <= 50 else None


def _requested(options: ReadOptions) -> tuple[list[str], list[str]]:
    columns = [] if options.columns is None else [name.strip() for name in str(options.columns).split(",")]
    if options.columns is not None and (len(columns) != 2 or not all(columns)):
        raise PairwrightError(
            f"--columns takes the source and the target, as in 2,1 or en,fr; got {options.columns!r}. "
            "A column of tags goes in --features."
        )
    return columns, [] if options.features is None else [str(options.features).strip()]


def _named(name: str, names: Sequence[str]) -> list[int]:
    exact = [index for index, cell in enumerate(names) if cell.casefold() == name.casefold()]
    code = language_code(name)
    return exact or [index for index, cell in enumerate(names) if code and language(cell) == code]


def _is_number(name: str) -> bool:
    return re.fullmatch(r"[0-9]{1,9}", name) is not None


def choose(file: str, options: ReadOptions, names: Sequence[str], width: int) -> tuple[list[int], list[int]]:
    """The indices that --columns and --features ask for; empty where the option is absent."""

    def index(name: str) -> int:
        found = [int(name) - 1] if _is_number(name) else _named(name, names)
        if len(found) == 1 and 0 <= found[0] < width:
            return found[0]
        known = f", or one of {show(filter(None, names), ', ')}" if any(names) else ""
        count = "more than one" if len(found) > 1 else "no"
        raise PairwrightError(
            f"{file} has {count} column {name!r}. For --columns and --features, use a number from 1 to {width}{known}."
        )

    columns, features = ([index(name) for name in group] for group in _requested(options))
    if len(set(columns + features)) < len(columns + features):
        raise PairwrightError(f"{file}: --columns and --features name the same column twice. Give different columns.")
    return columns, features


def _names_sides(cells: list[str]) -> bool:
    return {"source", "target"} <= set(map(role, cells))


def _names_languages(cells: list[str]) -> bool:
    # `French<TAB>français` is an entry of a dictionary; en-US and en-GB are two columns.
    named = {cell.lower() if re.search(r"[-_(]", cell) else code for cell in cells if (code := language(cell))}
    return len(named) + any(role(cell) in ("source", "target") for cell in cells) > 1


def find_header(head: Sequence[Row], options: ReadOptions) -> Row | None:
    """The first row that names its columns, if what lies above it can be a title."""
    wanted = [name for group in _requested(options) for name in group if not _is_number(name)]
    widest_above = previous = 0
    for line, cells in head[:_MAX_TITLE_ROWS]:
        filled = sum(map(bool, cells))
        under_title, under_gap = filled > widest_above, line > previous + 1
        plain = (under_gap or line <= 4) and _is_plain_header(cells)  # even under a title of several cells
        if filled > 1 and wanted and all(_named(name, cells) for name in wanted):
            return line, cells
        if plain or under_title or (under_gap and _are_sentences(head)):
            # A code that comes again in its column is a value, as in a column of language tags.
            others = [row for row in head if row[1] != cells]
            unique = [cell for index, cell in enumerate(cells) if cell and cell not in _column(others, index)]
            if _names_sides(cells) or _names_languages(unique):
                return line, cells
        widest_above, previous = max(widest_above, filled), line
    return None


def _is_plain_header(cells: list[str]) -> bool:
    return any(cell.lower().startswith(("source", "src")) for cell in cells) and _names_sides(cells)


def _are_sentences(rows: Sequence[Row]) -> bool:
    return sum(all(len(cell) > 12 or " " in cell for cell in cells if cell) for _, cells in rows) > len(rows) / 2


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return [cells[index] for _, cells in rows if index < len(cells) and cells[index]]


def holds_tags(rows: Sequence[Row], index: int) -> bool:
    cells = _column(rows, index)
    tags = [cell for cell in cells if _TAGS.fullmatch(cell)]
    return len(tags) >= 0.9 * len(cells) and len(tags) > len(rows) / 2 and any(";" in t or "=" in t for t in tags)


def _holds_attribution(rows: Sequence[Row], index: int) -> bool:
    cells = _column(rows, index)
    return sum(cell.startswith(("CC-BY", "CC0")) or "tatoeba.org #" in cell for cell in cells) > len(cells) / 2


@dataclass(frozen=True)
class Layout:
    source: int
    target: int
    features: int | None
    used: frozenset[int]  # the columns known to hold something, read or not
    header: Row | None

    def name(self, index: int) -> str:
        return self.header[1][index] if self.header and index < len(self.header[1]) else ""

    def describe(self, unit: str) -> str:
        parts = [
            f"{label} in column {index + 1}" + (f" ({show([self.name(index)])})" if self.name(index) else "")
            for label, index in (("source", self.source), ("target", self.target), ("features", self.features))
            if index is not None
        ]
        return ", ".join(parts + ([f"header in {unit} {self.header[0]}"] if self.header and self.header[0] else []))


def extra_columns(file: str, unit: str, row: Row, example: str = "1,2") -> PairwrightError:
    return PairwrightError(
        f"{file}, {unit} {row[0]}: there are more columns than a source and a target: {show(row[1])}. "
        f"Choose two, as in --columns {example}, and any column of tags with --features. "
        f"If the {unit} only has a stray separator, remove that."
    )


def find_layout(file: str, unit: str, head: Sequence[Row], header: Row | None, options: ReadOptions) -> Layout:
    """Settle the columns from the first rows, and say what was assumed."""
    names = header[1] if header else []
    body = [row for row in head if not header or row[0] > header[0]]
    rows = [header, *body] if header else body
    width = max(len(cells) for _, cells in rows)
    used = [index for index in range(width) if _column(rows, index)]
    columns, features = choose(file, options, names, width)
    roles = [role(name) for name in names] + [None] * (width - len(names))
    if columns:
        # What a few rows have past the usual width may come from a stray separator, so the pass reports them.
        usual = len(names) or Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
        used = [index for index in used if index < usual]
        for index in used:
            if index not in columns and not features and holds_tags(body, index):
                log.warning(f"{file}: column {index + 1} holds tags, which are ignored. Add --features {index + 1}.")
    else:
        columns = [index for index in used if index not in features]
        if len(columns) < 2:  # a side that is empty so far; the pass will count those rows
            columns = sorted([*columns, *(i for i in range(width + 2) if i not in columns + features)][:2])
        if len(columns) == 3 and not features:
            third = next((index for index in columns if roles[index] == "features"), columns[2])
            if roles[third] == "features" or holds_tags(body, third):
                log.info(f"{file}: column {third + 1} holds tags, used as features; predict reads source<TAB>tags.")
                features = [third]
                columns.remove(third)
        if len(columns) == 3 and _holds_attribution(body, columns[2]):
            log.info(f"{file}: column {columns.pop() + 1} holds Tatoeba attribution, which is ignored.")
        if len(columns) > 2:
            line, cells = next((row for row in rows if any(row[1][columns[2] :])), rows[0])
            sides = [str(roles.index(side) + 1) for side in ("source", "target") if side in roles]
            first = (line or (body[0][0] if body else 1), cells)
            raise extra_columns(file, unit, first, ",".join(sides) if len(sides) == 2 else "1,2")
        if columns[1] < len(names) and _BACKWARDS.match(_bare(names[columns[0]])) and roles[columns[1]] == "source":
            columns.reverse()
    if header and header[0]:
        _announce_header(file, unit, header, head, body, options)
    return Layout(columns[0], columns[1], features[0] if features else None, frozenset(used + columns), header)


def _announce_header(
    file: str, unit: str, header: Row, head: Sequence[Row], body: Sequence[Row], options: ReadOptions
) -> None:
    line, names = header
    if above := [row for row in head if row[0] < line]:
        could_be_pairs = any(sum(map(bool, cells)) > 1 for _, cells in above)
        (log.warning if could_be_pairs else log.info)(
            f"{file}: all above the header in {unit} {line} is taken as a title: {show(filter(None, above[0][1]))}."
        )
    asked_for = not all(_is_number(name) for group in _requested(options) for name in group)
    if not (asked_for or _is_plain_header(names)):
        # Above single words, `no<TAB>it` may well be a pair.
        (log.info if _are_sentences(body) else log.warning)(
            f"{file}, {unit} {line}: {show(names)} is taken as a header. "
            "If it is a pair, put a header above it, with the names source and target."
        )
