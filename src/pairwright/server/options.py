"""The server's options, with their defaults and help texts."""

import re
from dataclasses import asdict, dataclass

from pairwright.config import MAX_BEAM
from pairwright.errors import PairwrightError


@dataclass(frozen=True, kw_only=True)
class ServeOptions:
    """Who may ask, and for how much."""

    languages: tuple[str, ...] = ()
    """For LibreTranslate clients: de:en, or NAME=de:en for each of several models. Replaces the model's own."""
    allow_origin: tuple[str, ...] = ()
    """A site whose pages may call the server, such as https://example.org, or * for all."""
    allow_host: tuple[str, ...] = ()
    """A name besides localhost that the server may be reached by, as through a proxy, or * for all."""
    max_body: int = 1_000_000
    """Most bytes in a request."""
    max_items: int = 10_000
    """Most texts in a request."""
    max_length: int = 10_000
    """Most characters in a text."""
    max_beam: int = 100
    """Widest beam."""
    max_nbest: int = 50
    """Most answers for a text."""
    max_work: int = 5_000_000
    """Most work in a request: its characters, plus 10 for each text, times the beam."""
    max_upload: int = 20_000_000
    """Most bytes in a file to fill."""
    max_gaps: int = 100_000
    """Most gaps in a file to fill."""
    max_queue: int = 1000
    """Most requests being answered or waiting; further ones get status 503."""

    def __post_init__(self) -> None:
        for name, value in self.limits().items():
            if value < 1:
                raise PairwrightError(f"--{name.replace('_', '-')} must be 1 or more, not {value}.")
        if max(self.max_beam, self.max_nbest) > MAX_BEAM:
            raise PairwrightError(f"--max-beam and --max-nbest can be at most {MAX_BEAM}.")
        for name in ("languages", "allow_origin", "allow_host"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, (value,))
        for origin in self.allow_origin:
            if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^/\sA-Z*]+", origin):
                raise PairwrightError(
                    f"--allow-origin {origin} is not an origin. Write it as browsers do, in lower case and with no "
                    "path or final slash: https://example.org or http://localhost:8080."
                )
        for host in self.allow_host:
            if not re.fullmatch(r"\*|[\w.-]+", host):
                raise PairwrightError(f"--allow-host {host} is not a host name. Give the name alone: mt.example.org.")

    def limits(self) -> dict[str, int]:
        return {name: value for name, value in asdict(self).items() if name.startswith("max_")}
