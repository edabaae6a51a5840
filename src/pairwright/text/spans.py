"""The kinds of text that a translation must leave as they are, and how each is found."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from pairwright.text.characters import LETTER, UNSPACED, compiled

Role = Literal["word", "number", "point", "markup"]
"""The network reads a placeholder for a word or a number. A point, such as an emoji, and markup are no part of the
sentence: they are left out, and put back beside the words that they stood by."""


class Kind(NamedTuple):
    role: Role
    pattern: str
    exact: bool = True
    """The output has these exactly as often as the input. The network may also write the others by itself."""


_ATTRIBUTES = r"""(?:\s+[\w:.-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+))*\s*"""
_HTML = "a|abbr|b|big|cite|del|div|em|font|g|h[1-6]|i|ins|li|mark|mrk|ol|p|pc|q|s|small|span|strong|sub|sup|u|ul"
_NAME = r"[A-Za-z0-9][\w:.-]*"
_PICTURE = (
    "[\u203c\u2049\u231a-\u23ff\u25aa-\u27bf\u2b05-\u2b55\U0001f000-\U0001faff]|[©®™\u2139\u2194-\u21aa\u2934\u2935]\ufe0f"
    "|[0-9#*]\ufe0f?\u20e3"
)
_PRINTF = r"%(?:\([^()\s]+\))?[-+#0]*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hljztLq])?"

# Where two match at one place, the first wins.
KINDS = {
    "reserved": Kind("word", "[\ufdd0-\ufdd3\uffff\U000f0000-\U0010ffff]"),
    "reserved_number": Kind("number", "[\ufdd4-\ufdd7]"),
    "code": Kind("word", rf"<(?P<_code>code|kbd|samp|tt|ph){_ATTRIBUTES}>.{{0,500}}?</(?P=_code)>|`[^`\n]{{1,200}}`"),
    # XLIFF's halves of a pair that need not nest.
    "boundary": Kind(
        "markup", rf"<(?P<_half>bpt|ept|it){_ATTRIBUTES}>[^<]*</(?P=_half)>|<(?:bx|ex|sc|ec|sm|em){_ATTRIBUTES}/>"
    ),
    "line_break": Kind("point", r"<(?:br|hr|BR) ?/?>|(?:\r?\n|\\[nt](?![a-z]))[ \t]*"),
    "element": Kind("word", rf"<(?:{_NAME}{_ATTRIBUTES}/|(?:img|input){_ATTRIBUTES})>"),
    "closing": Kind("markup", rf"</{_NAME}\s*>"),
    # <file> is a tag only if it is closed or has attributes.
    "opening": Kind(
        "markup",
        rf"<(?:{_HTML}|{_NAME}(?=\s+[\w:.-]+\s*=)|(?P<_tag>{_NAME})(?=>[\s\S]{{0,2000}}?</(?P=_tag)>)){_ATTRIBUTES}>",
    ),
    "argument": Kind("word", r"<[^\W\d][\w.-]*>"),
    "entity": Kind("word", r"&(?:[A-Za-z]{2,8}|#\d+|#x[0-9A-Fa-f]+);"),
    "address": Kind(
        "word",
        r"(?:(?:https?|ftp)://|www\.)[!#-&(-;=?-~]*[A-Za-z0-9/}]"  # up to a space, a quote or an angle bracket
        r"|(?<![A-Za-z0-9_.+%-])[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
    ),
    "variable": Kind(
        "word",
        r"[$#%]?\{(?:[^{}\n]|\{[^{}\n]{0,200}\}){0,200}\}|\$[A-Za-z_][A-Za-z0-9_]*\$?|%[A-Z_]{2,}%|\[X\d+X\]",
    ),
    "printf_number": Kind("number", rf"(?!(?<=\d)%[a-z]{{2}})%(?:\d+\$)?{_PRINTF[1:]}(?:[diufgxX]|<PRI\w+>)"),
    "printf": Kind("word", rf"%%|(?!(?<=\d)%[a-z]{{2}})%(?:\d+\$)?{_PRINTF[1:]}(?!L\d)[A-Za-z@]|%\([^()\s]+\)"),
    "numbered": Kind("word", r"%L?\d{1,2}(?![\d])"),
    "flag": Kind("word", r"(?<![\w-])--(?:\[no-\])?[A-Za-z](?:[A-Za-z0-9-]*[A-Za-z0-9])?"),
    "letter_flag": Kind("word", r"(?<![^\s(\['\"/|])-[A-Za-z](?![\w'’-])", exact=False),
    "emoji": Kind("point", f"(?:(?:{_PICTURE})[\ufe0f\u200d\U000e0020-\U000e007f]*)+"),
    "identifier": Kind("word", r"(?<![A-Za-z0-9_])[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+", exact=False),
    # XK-4821-B
    "serial": Kind(
        "word",
        rf"(?<![A-Za-z0-9-])(?=[A-Z-]*[0-9])(?=[0-9-]*[A-Z])(?>[A-Z0-9]+(?:-[A-Z0-9]+)*)(?!{LETTER})",
        exact=False,
    ),
    "amount": Kind("number", r"[$€£¥]\d+(?:[.,]\d+)*", exact=False),
    "date": Kind("number", r"(?<!\d)\d+(?P<_separator>[-./])\d\d?(?P=_separator)\d+", exact=False),
    "decimal": Kind("number", r"(?:(?<!\S)[-+−])?(?<!\d)\d+(?:[.,]\d+)+", exact=False),
    # Where the pairs rewrite dates or decimals, the network sets the punctuation and the digits still come through.
    "digit_group": Kind("number", r"(?<!\d)\d+(?=[.,/]\d|-\d\d?-\d)|(?<=\d[-.,/])\d+", exact=False),
    "integer": Kind("number", r"(?:(?<!\S)[-+−])?\d+", exact=False),
}
NUMBERS = ("amount", "date", "decimal", "digit_group", "integer")
_ALWAYS = ("reserved", "reserved_number", "line_break")
# It starts with one set of characters, which `re` scans for five times as fast as for alternatives.
SIGN_OF_A_SPAN = re.compile(r"[-.\d%{$<`@&_\[\\\n/\u203c-\u2b55\ufdd0-\U0010ffff](?<![A-Za-z]-)(?:(?<!\.)|(?<=www\.))")
_LEAST_EXAMPLES, _LEAST_KEPT, _CARELESS = 5, 0.6, 0.02
SIGNS = re.compile(r"[%{}$<>`@&\[\\]|-{2,}|(?<=www)\.|:(?=//)")
EMOJI_PARTS = f"{KINDS['emoji'].pattern}|[\ufe0f\u200d\u20e3]"
UNNUMBERED_PRINTF = rf"(?!%\(){_PRINTF}(?:[A-Za-z@]|<PRI\w+>)"


def find_spans(text: str, rewritten: tuple[str, ...] = ()) -> Iterator[re.Match[str]]:
    """The `lastgroup` of each match is its kind."""
    return span_pattern(rewritten).finditer(text) if SIGN_OF_A_SPAN.search(text) else iter(())


@cache
def span_pattern(rewritten: tuple[str, ...]) -> re.Pattern[str]:
    kinds = "|".join(f"(?P<{name}>{kind.pattern})" for name, kind in KINDS.items() if name not in rewritten)
    # Trying every kind at every letter would take ten times as long.
    return re.compile(rf"(?!(?<=[a-z])[a-z ]| )(?:{kinds})")


def exact_spans(text: str, rewritten: tuple[str, ...]) -> list[str]:
    """In sorted order."""
    matches = find_spans(text, rewritten)
    return sorted([match[0].strip(" \t") for match in matches if KINDS[str(match.lastgroup)].exact])


def without_signs(text: str) -> str:
    """Without any character that could make a span, alone or with its neighbours."""
    text = compiled(EMOJI_PARTS).sub("", text)
    while (plainer := SIGNS.sub("", text)) != text:
        text = plainer
    return text


def must_keep_order(text: str) -> bool:
    """Whether this is a printf directive that takes the next argument, having neither a number nor a name."""
    return text.startswith("%") and compiled(UNNUMBERED_PRINTF).fullmatch(text) is not None


def learn_rewritten(
    pairs: Sequence[tuple[str, str]], familiar: Collection[str], rewritten: tuple[str, ...]
) -> tuple[str, ...]:
    """Add to `rewritten` the kinds that these pairs change, such as 1,234.56 to 1.234,56."""
    telling = [pair for pair in pairs if SIGN_OF_A_SPAN.search(pair[0]) or SIGN_OF_A_SPAN.search(pair[1])]
    # Leaving one kind to the network uncovers the kinds inside it, which are then judged in their turn.
    while changed := _changed_kinds(telling, rewritten, familiar, len(pairs)):
        rewritten += changed
    return rewritten


def _changed_kinds(
    pairs: Sequence[tuple[str, str]], rewritten: tuple[str, ...], familiar: Collection[str], corpus_size: int
) -> tuple[str, ...]:
    kept, changed, on_one_side = Counter[str](), Counter[str](), Counter[str]()
    for source, target in pairs:
        in_source = list(find_spans(source, rewritten))
        kinds = [{str(match.lastgroup) for match in side} for side in (in_source, find_spans(target, rewritten))]
        on_one_side.update(name for name in kinds[0] ^ kinds[1] if KINDS[name].exact)
        for match in in_source:
            name = str(match.lastgroup)
            if name == "integer" and match[0] in familiar:
                continue
            if occurs(match[0], target):
                kept[name] += 1
            elif name in kinds[1] or not KINDS[name].exact:
                changed[name] += 1
    # The task may be to add or remove tags or emoji. A few pairs that do are only careless.
    changed.update({name: count for name, count in on_one_side.items() if count > _CARELESS * corpus_size})
    judged = (name for name in KINDS if name not in _ALWAYS and changed[name] >= _LEAST_EXAMPLES)
    return tuple(name for name in judged if kept[name] < _LEAST_KEPT * (kept[name] + changed[name]))


def occurs(span: str, text: str) -> bool:
    return next(places(span, text), None) is not None


def places(span: str, text: str) -> Iterator[int]:
    """Where `span` starts in `text`, other than inside a longer word or number."""
    start = text.find(span)
    while start >= 0:
        end = start + len(span)
        if _runs_on(text[start - 1 : start], span[0]) or (span[0] != "%" and _runs_on(span[-1], text[end : end + 1])):
            end = start + 1
        else:
            yield start
        start = text.find(span, end)


def _runs_on(first: str, second: str) -> bool:
    both = first + second
    if len(both) < 2:
        return False
    return both.isdecimal() or (both.isalpha() and not compiled(f"[{UNSPACED}]").search(both))
