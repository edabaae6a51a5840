"""Python's regular expressions, rewritten to match the same text in JavaScript with its `u` flag."""

import re
from itertools import count

SPACES = "".join(char for char in map(chr, range(0x3001)) if char.isspace())
_CATEGORIES = {"d": r"\p{Nd}", "w": r"\p{L}\p{N}_", "s": "".join(f"\\u{ord(char):04x}" for char in SPACES)}
_ESCAPE = r"\\(?:U[0-9a-fA-F]{8}|u[0-9a-fA-F]{4}|.)"
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]])+\]|\(\?P=\w+\)|\(\?P<|\(\?>|\{{\d+,?\d*\}}|.", re.DOTALL)
_DIFFERENT = {".": r"[^\n]", "$": r"(?=\n?$)", "{": r"\{", "}": r"\}", "]": r"\]"}


def to_javascript(pattern: str) -> str:
    """Covers what the text rules use. An escape that it does not know is an error."""
    written, closings, numbers = list[str](), list[str](), count()
    for token in _TOKEN.findall(pattern):
        if token.startswith("(?P="):
            written.append(f"\\k<{token[4:-1]}>")
        elif token == "(?>":  # a look-ahead never gives back what it matched
            name = f"_atomic{next(numbers)}"
            written.append(f"(?:(?=(?<{name}>")
            closings.append(f"))\\k<{name}>)")
        elif token[0] == "(":
            written.append(token.replace("P", ""))
            closings.append(")")
        elif token == ")":
            written.append(closings.pop())
        elif token[0] == "[":
            written.append(_character_class(token[1:-1]))
        elif token[0] == "\\":
            written.append(_character_class(token) if token[1].lower() in _CATEGORIES else _character(token))
        else:
            written.append(_DIFFERENT.get(token, token))
    return "".join(written)


def _character_class(inside: str) -> str:
    """JavaScript cannot put the opposite of a category, such as \\W, inside brackets."""
    members, opposites = "", []
    for token in re.findall(f"{_ESCAPE}|.", inside.removeprefix("^"), re.DOTALL):
        if token in (r"\D", r"\W", r"\S"):
            opposites.append(_CATEGORIES[token[1].lower()])
        else:
            members += _CATEGORIES.get(token[1:]) or _character(token)
    if not opposites:
        return f"[{'^' if inside.startswith('^') else ''}{members}]"
    (opposite,) = opposites
    return f"(?:(?![{members}])[{opposite}])" if inside.startswith("^") else f"(?:[{members}]|[^{opposite}])"


def _character(token: str) -> str:
    if len(token) == 1 or token[1] in "nrtfv":
        return token
    if len(token) > 2:
        return f"\\u{{{token[2:]}}}"
    if token[1].isalnum():
        raise ValueError(f"{token} has no translation")
    return f"\\u{{{ord(token[1]):x}}}"
