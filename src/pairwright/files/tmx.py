"""Translation memories in TMX."""

from collections.abc import Iterator
from xml.parsers import expat

from pairwright.config import MAX_LINE_BYTES, ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.languages import language_code
from pairwright.files.lines import File
from pairwright.files.pairs import Pair, Reader, Tally, show
from pairwright.files.sequences import refuse_features

# These hold the markup of the original document. <hi> holds text, and is kept.
_INLINE_CODES = {"bpt", "ept", "it", "ph", "ut"}
Unit = tuple[int, list[tuple[str, str]]]  # line number, and each variant's language and text


def _normal(code: str) -> str:
    return code.strip().lower().replace("_", "-")


def _base(code: str) -> str:
    return language_code(code) or code.partition("-")[0]


class _Parser:
    """One streamed pass. Expat fetches no DTD or external entity, and bounds the growth of internal ones."""

    def __init__(self, file: File) -> None:
        self.file, self.source_language = file, ""
        self.expat = expat.ParserCreate("utf-8" if file.encoding else None)
        self.expat.buffer_text = True
        self.expat.StartElementHandler, self.expat.EndElementHandler = self.start, self.end
        self.expat.CharacterDataHandler = self.add_text
        self.expat.SkippedEntityHandler = self.unknown_entity
        self.expat.ExternalEntityRefHandler = lambda *_: 0  # an error, where the default is to drop the text
        self.finished: list[Unit] = []
        self.unit: Unit = (0, [])
        self.text: list[str] | None = None
        self.language, self.code_depth, self.size = "", 0, 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "header":
            self.source_language = _normal(attributes.get("srclang", ""))
        elif tag == "tu":
            self.unit = (self.expat.CurrentLineNumber, [])
        elif tag == "tuv":
            self.language = _normal(attributes.get("xml:lang") or attributes.get("lang", ""))
        elif tag == "seg":
            self.text, self.size = [], 0
        self.code_depth += tag in _INLINE_CODES

    def end(self, tag: str) -> None:
        if tag == "seg" and self.text is not None:
            self.unit[1].append((self.language, "".join(self.text).strip()))
            self.text = None
        elif tag == "tu":
            self.finished.append(self.unit)
        self.code_depth -= tag in _INLINE_CODES

    def add_text(self, text: str) -> None:
        if self.text is not None and not self.code_depth:
            self.text.append(text)
            self.size += len(text)
            if self.size > MAX_LINE_BYTES:
                raise self.file.error(self.unit[0], f"a segment is over {MAX_LINE_BYTES:,} characters. Split it.")

    def unknown_entity(self, name: str, is_parameter: bool) -> None:
        # Expat would drop it in silence from a file that names a DTD, as most TMX files do.
        raise self.file.error(self.expat.CurrentLineNumber, f"XML has no &{name};. Write the character itself.")

    def units(self) -> Iterator[Unit]:
        # XML declares its own encoding, which --encoding overrides.
        file = self.file
        try:
            for block in (line + "\n" for line in file.lines()) if file.encoding else file.blocks():
                self.expat.Parse(block, False)
                yield from self.finished
                self.finished.clear()
            self.expat.Parse(b"", True)
            yield from self.finished
        except (expat.ExpatError, ValueError, LookupError) as error:
            cause = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
            raise file.error(
                self.expat.CurrentLineNumber,
                f"this is not well-formed XML ({cause}). Export the file again, or name its encoding with --encoding.",
            ) from None


def _survey(file: File) -> tuple[list[str], list[str]]:
    """The file's language codes, the declared source first; and the columns that they make."""
    parser = _Parser(file)
    mixes = dict.fromkeys(tuple(dict.fromkeys(code for code, _ in variants if code)) for _, variants in parser.units())
    source = parser.source_language
    found = list(dict.fromkeys(code for mix in mixes for code in mix))
    found.sort(key=lambda code: (code != source, _base(code) != _base(source)))
    if len(found) < 2:
        raise PairwrightError(f"{file.name} holds no translation units in two languages. Check that it is a TMX file.")
    # en-us and en-gb are one column, unless a unit sets them side by side.
    bases = list(dict.fromkeys(map(_base, found)))
    return found, bases if len(bases) == 2 and all(len(set(map(_base, mix))) == len(mix) for mix in mixes) else found


def _choose(file: File, columns: str | None) -> list[list[str]]:
    """The codes that make up each side: `en` stands for en-us and en-gb too, unless the other side is one of them."""
    found, wanted = _survey(file)
    if columns is not None:
        numbered = {str(number): code for number, code in enumerate(wanted, 1)}
        wanted = [numbered.get(name, name) for name in map(_normal, str(columns).split(","))]

    def belongs(code: str, name: str) -> bool:
        return code == name or (code not in wanted and "-" not in name and _base(code) == _base(name))

    sides = [[code for code in found if belongs(code, name)] for name in wanted[:3]]
    if len(sides) != 2 or not all(sides) or set(sides[0]) & set(sides[1]):
        raise PairwrightError(
            f"{file.name} holds the languages {show(found, ', ')}. "
            f"Choose two different ones as source and target, as in --columns {found[0]},{found[1]}."
        )
    return sides


def read_tmx(file: File, options: ReadOptions) -> Reader:
    refuse_features(file.name, options)
    source_codes, target_codes = _choose(file, options.columns)

    def pairs(tally: Tally) -> Iterator[Pair]:
        for line, variants in _Parser(file).units():
            sources = [text for code, text in variants if code in source_codes]
            targets = [text for code, text in variants if code in target_codes]
            if not (sources and targets):
                tally.add(f"left out: no text in {'/'.join(target_codes if sources else source_codes)}", line)
            else:  # each further variant of a side is paired with the other side's first
                both = [(sources[0], text) for text in targets] + [(text, targets[0]) for text in sources[1:]]
                yield from (Pair(source, target, "", line) for source, target in dict.fromkeys(both))

    description = f"TMX, source in {'/'.join(source_codes)}, target in {'/'.join(target_codes)}"
    return Reader(description, pairs, languages=(_base(source_codes[0]), _base(target_codes[0])))
