"""Whether a translation has the directives that `msgfmt -c` demands of it. Where in doubt, this is the stricter."""

import re
from collections import Counter

# Each pattern also matches the bare sign, so that a stray one counts as a directive that the source lacks.
_PRINTF = r"%\{\w*\}|%(?:\([^()]*\)|<(?!PRI)\w*>)?[-+ #.'_=:\d*$hlLqjztIVv]*(?:<\w*>|.?)"
_BRACES = r"\{[^{}]*(?:\{[^{}]*\}[^{}]*)*\}|[{}]"
_PATTERNS = {
    **dict.fromkeys(("python-brace", "csharp", "c++", "rust"), r"\{\{|\}\}|" + _BRACES),
    "perl-brace": r"\{\w+\}",
    "java": r"''|'|" + _BRACES,
    "sh": r"\$(?:\{[^{}]*\}?|\w+|.?)",
    **dict.fromkeys(("lisp", "scheme"), r"~[-+\d,#vV:@]*(?:'.[\d,]*[:@]*)*.?"),
    **dict.fromkeys(("qt", "qt-plural", "kde", "kde-kuit"), r"%L?(?:\d+|n)"),
    **dict.fromkeys(("ycp", "smalltalk"), r"%.?"),
    "boost": r"%\d+%|%\|[^|]*\|?|" + _PRINTF,
}
_LITERALS = ("%%", "{{", "}}", "''", "~~")
_NAMES_ITS_ARGUMENT = re.compile(r"%(\d+\$|[({]|<(?!PRI)\w+>|L?\d+%?$)|\{\w|\$")
_MAY_NUMBER_ARGUMENTS = ("c", "objc", "perl", "php")
_MAY_OMIT_ARGUMENTS = ("c", "objc", "perl", "php", "sh", "python-brace", "perl-brace", "javascript", "kde")


def formats_of(flags: list[str]) -> list[str]:
    """`c` for c-format and possible-c-format, and nothing for no-c-format."""
    named = [flag.removesuffix("-format") for flag in flags if flag.endswith("-format")]
    return [name.removeprefix("possible-") for name in named if not name.startswith(("no-", "impossible-"))]


def _arguments(text: str, name: str) -> set[tuple[int | None, str]]:
    """Each directive, with its place in the order unless it names its argument."""
    found = [item for item in re.findall(_PATTERNS.get(name, _PRINTF), text, re.DOTALL) if item not in _LITERALS]
    # %m takes no argument, and a width of * takes a further one.
    if name in _MAY_NUMBER_ARGUMENTS and not any("*" in item or item.endswith("m") for item in found):
        numbered = [parts for item in found if (parts := re.fullmatch(r"%([1-9]\d?)\$(.*)", item))]
        if len(numbered) == len(found):
            return {(int(parts[1]), f"%{parts[2]}") for parts in numbered}
    if all(map(_NAMES_ITS_ARGUMENT.match, found)):
        return {(None, item) for item in found}
    return set(enumerate(found, 1))


def same_directives(source: str, translation: str, formats: list[str]) -> bool:
    if "kde-kuit" in formats and _markup(source) != _markup(translation):
        return False
    return all(_arguments(source, name) == _arguments(translation, name) for name in formats)


def _markup(text: str) -> Counter[str]:
    return Counter(re.findall(r"<[^<>]*>|&\w+;|[<>]", text))


def may_stand_for(singular: str, plural: str, formats: list[str]) -> bool:
    """A form that few numbers take may leave out the last argument, as `one file` does for `%d files`."""
    for name in formats:
        kept, wanted = _arguments(singular, name), _arguments(plural, name)
        if kept == wanted:
            continue
        if not kept < wanted or len(wanted - kept) > 1:
            return False
        ((place, _),) = wanted - kept
        may_omit = place is None if name == "python" else name in _MAY_OMIT_ARGUMENTS
        if not may_omit or place not in (None, len(wanted)):
            return False
    return True
