"""XML, parsed a block at a time. Expat fetches no DTD or external entity, and bounds the growth of internal ones."""

from collections.abc import Iterable, Iterator
from xml.parsers import expat

from pairwright.files.lines import File


def make_parser(file: File, encoding: str | None) -> expat.XMLParserType:
    """`encoding` overrides the one that the file declares."""
    parser = expat.ParserCreate(encoding)

    def refuse_entity(name: str, is_parameter: bool) -> None:
        # Expat would drop it in silence from a file that names a DTD, as most TMX files do.
        raise file.error(parser.CurrentLineNumber, f"XML has no &{name};. Write the character itself.")

    parser.buffer_text = True
    parser.SkippedEntityHandler = refuse_entity
    parser.ExternalEntityRefHandler = lambda *_: 0  # an error, where the default is to drop the text
    return parser


def parse_blocks[Item](
    file: File, parser: expat.XMLParserType, blocks: Iterable[str | bytes], finished: list[Item]
) -> Iterator[Item]:
    """What the parser's handlers add to `finished`, as it comes."""
    try:
        for block in blocks:
            parser.Parse(block, False)
            yield from finished
            finished.clear()
        parser.Parse(b"", True)
        yield from finished
    except (expat.ExpatError, ValueError, LookupError) as error:
        cause = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
        raise file.error(
            parser.CurrentLineNumber,
            f"this is not well-formed XML ({cause}). Export the file again, or name its encoding with --encoding.",
        ) from None
