"""What the name of a column says about it."""

import re
from collections.abc import Sequence

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.languages import language_code, language_tag

CHECK = "check"
"""The name of the column in which `fill` writes its doubts."""

_ROLES = {
    "source": "source src input original word grapheme graphemes lemma question prompt text",
    "target": "target tgt trg output translation reference pronunciation phonemes ipa form answer completion response"
    " label",
    "tags": "features feats tags tag msd morphology pos upos xpos",
    "counts": "count counts frequency freq occurrences attestations weight",
    "other": "id key index # note notes remark remarks comment comments attribution lang language",
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
_QUALIFIER = re.compile(r"[ _.-]?(text|sentence|segment|string|phrase|term|word)s?$|^(text|sentence)[ _.-]")
# Only these say which way the pairs go: a file headed `form, lemma` is meant in that order.
_RESULT = re.compile("target|tgt|trg|output|completion|response|answer")
TIDY_WORDS = "clean cleaned corrected fixed formatted normalised normalized standardised standardized tidy"
UNTIDY_WORDS = "dirty entered messy original raw typed"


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
        return language_tag(re.split(r"[ _.(-]+", name, maxsplit=1)[-1].rstrip(")")) if len(name) > 2 else None
    return language_tag(_bare(name)) if len(name) <= 50 else None


def are_backwards(first: str, second: str) -> bool:
    if _RESULT.match(_bare(first)) and role(second) == "source":
        return True
    return bool(set(words_of(first)) & set(TIDY_WORDS.split()) and set(words_of(second)) & set(UNTIDY_WORDS.split()))


def words_of(name: str) -> list[str]:
    """`raw`, `phone` for Raw phone, raw_phone and rawPhone."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def requested(options: ReadOptions) -> tuple[list[str], list[str]]:
    """The names or numbers in --columns, and in --features."""
    columns = [] if options.columns is None else [name.strip() for name in str(options.columns).split(",")]
    if options.columns is not None and (len(columns) != 2 or not all(columns)):
        raise PairwrightError(
            f"--columns takes the source and the target, as in 2,1 or en,fr; got {options.columns!r}. "
            "A column of tags goes in --features."
        )
    return columns, [] if options.features is None else [str(options.features).strip()]


def requested_names(options: ReadOptions) -> list[str]:
    return [name for group in requested(options) for name in group if not is_number(name)]


def find_named(name: str, names: Sequence[str]) -> list[int]:
    """The columns of this name, or else of this language: `fr` finds French, and failing that fr-CA."""
    exact = [index for index, cell in enumerate(names) if cell.casefold() == name.casefold()]
    if exact or not (wanted := language_tag(name)):
        return exact
    tags = [language(cell) or "" for cell in names]
    same = [index for index, tag in enumerate(tags) if tag == wanted]
    return same or [index for index, tag in enumerate(tags) if tag.partition("-")[0] == language_code(name)]


def is_number(name: str) -> bool:
    return re.fullmatch(r"[0-9]{1,9}", name) is not None
