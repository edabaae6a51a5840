"""Every option, with its default and its help text."""

from dataclasses import dataclass

MAX_LINE_BYTES = 1_000_000
MAX_BEAM = 1000


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file of pairs."""

    columns: str | None = None
    """Source and target columns, by number from 1 or by name, such as 2,1 or en,fr."""
    features: str | None = None
    """The column of tags, such as V;PST;PL, by number or name."""
    encoding: str | None = None
    """Text encoding, such as utf-16 or cp1252. Default: UTF-8."""
