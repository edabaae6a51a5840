"""The mark before a label's shortcut key, as in `E&xit` or `Save _As`. It may stand inside a word, so it is no span."""

from collections.abc import Iterator

from pairwright.text.characters import UNSPACED, compiled
from pairwright.text.spans import find_spans

_MOST_WORDS = 8
# Not R&D or && or &amp;, nor snake_case or a _name in mid-sentence.
_MARK = r"(?<!&)&(?![A-Za-z]+;)(?:(?<![^\W_]&)|(?=[a-z]))(?=[^\W\d_])|^_(?=[^\W\d_])|(?<= )_(?=[A-Z])"
_IN_BRACKETS = r" ?\([&_][A-Za-z]\)"
_LAST_SIGNS = r"(?:\.\.\.|[…:：?？\s])*$"


def take_accelerator(text: str) -> tuple[str, str]:
    """A short label without its mark, and the mark with its letter. Any other text comes back as it is, with ''."""
    if ("&" not in text and "_" not in text) or len(text.split(None, _MOST_WORDS)) > _MOST_WORDS:
        return text, ""
    marks = [match.start() for match in compiled(_MARK).finditer(text)]
    if len(marks) != 1 or (text[marks[0]] == "_" and text.count("_") > 1):
        return text, ""
    (at,) = marks
    label = text[:at] + text[at + 1 :]
    if not label[0].isupper() or at + 1 not in _free_letters(text):
        return text, ""
    return label, text[at : at + 2]


def without_accelerator(target: str, accelerator: str) -> str:
    """The translation of a label that has `accelerator`, less its own."""
    mark = accelerator[0]
    found = compiled(rf"{_IN_BRACKETS}|(?<!{mark}){mark}(?![A-Za-z]+;)(?=[^\W\d_])").search(target)
    return target[: found.start()] + target[found.end() :] if found else target


def with_accelerator(output: str, accelerator: str) -> str:
    """Before the same letter, at the start of a word if it can be, or else before the first."""
    mark, key = accelerator[0], accelerator[1]
    letters = list(_free_letters(output))
    if not letters or compiled(f"[{UNSPACED}가-힣]").search(output):  # these cannot be typed with one key
        end = compiled(_LAST_SIGNS).search(output).start()  # type: ignore[union-attr]
        return f"{output[:end]}({mark}{key.upper()}){output[end:]}"
    at = min(
        letters, key=lambda at: (0, output[at - 1 : at].isalpha()) if output[at].lower() == key.lower() else (1, 0)
    )
    return output[:at] + mark + output[at:]


def _free_letters(text: str) -> Iterator[int]:
    """The places of those outside any placeholder, tag or address."""
    taken = {at for match in find_spans(text) for at in range(*match.span())}
    return (at for at, char in enumerate(text) if char.isalpha() and at not in taken)
