"""Between a format's filler and a model: asking, checking and counting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.decoding.notices import Notices
from pairwright.errors import PairwrightError
from pairwright.files.formats import find_filler, format_of, read_file
from pairwright.files.gaps import Gap, Wishes
from pairwright.files.languages import english_name, written_form
from pairwright.files.lines import File

Ask = Callable[[list[tuple[str, str]]], list[list[Answer]]]
"""From sources with their tags to each one's answers. One that cannot be answered gets an empty one, with a doubt."""


@dataclass
class Filled:
    """How many gaps got an answer of each origin, and how many got none."""

    memory: int = 0
    glossary: int = 0
    network: int = 0
    unchanged: int = 0
    empty: int = 0
    doubtful: int = 0
    """Of all the above."""
    notices: Notices = field(default_factory=Notices, repr=False, compare=False)

    def add(self, answer: Answer, line: int) -> None:
        count = answer.origin if answer.text else "empty"
        setattr(self, count, getattr(self, count) + 1)
        if answer.doubts:
            self.doubtful += 1
            self.notices.add(line, answer.doubts)

    def __str__(self) -> str:
        total = self.memory + self.glossary + self.network + self.unchanged
        if not total + self.empty:
            return "There were no gaps to fill."
        counts = [f"{self.memory:,} from memory", f"{self.network:,} from the network"]
        counts += [f"{self.glossary:,} from the glossary"] if self.glossary else []
        counts += [f"{self.unchanged:,} unchanged"] if self.unchanged else []
        left = f" Left empty: {self.empty:,}." if self.empty else ""
        return f"Filled {total:,}: {', '.join(counts)}.{left} Doubtful: {self.doubtful:,}."


def fill_stream(
    file: File,
    output: BinaryIO,
    info: dict[str, Any],
    ask: Ask,
    reading: ReadOptions = ReadOptions(),
    nbest: int = 1,
) -> Filled:
    """Write `file` to `output`, filled by `ask`. `info` describes the model behind that."""
    languages = info["source"]["language"], info["target"]["language"]
    style, tagged = info.get("data", {}).get("style"), bool(info["features"])
    filler = find_filler(file, Wishes(tagged, nbest, style, languages[1]))
    if format_of(file).is_catalogue:
        _check_languages(file, languages)
    if format_of(file).is_catalogue or (file.suffix == "conllu" and reading.columns is None):
        _check_writes_text(file, info)
    filled = Filled()

    def answer_and_count(gaps: Sequence[Gap]) -> list[list[Answer]]:
        inputs = [(gap.source, gap.tags if tagged else "") for gap in gaps]
        distinct = list(dict.fromkeys(inputs))
        answers = dict(zip(distinct, ask(distinct), strict=True))
        groups = [[_reviewed(gap, each) for each in answers[item]] for gap, item in zip(gaps, inputs, strict=True)]
        for gap, group in zip(gaps, groups, strict=True):
            filled.add(group[0], gap.line)
        return groups

    filler(file, reading, answer_and_count, output)
    return filled


def _reviewed(gap: Gap, answer: Answer) -> Answer:
    if not answer.text.strip():
        return replace(answer, text="", doubts=answer.doubts or ("left empty: the model has no answer",))
    return gap.review(answer) if gap.review else answer


def _check_writes_text(file: File, info: dict[str, Any]) -> None:
    task = info.get("task", {})
    if task.get("records") and format_of(file).is_catalogue:
        writes = "records, such as dates or phone numbers"
    elif info["target"].get("tokens") == "symbol":
        writes = "symbols, such as phonemes"
    else:
        return
    raise PairwrightError(f"This model writes {writes}, which do not suit {file.name}. Use another model.")


def _check_languages(file: File, languages: tuple[str | None, str | None]) -> None:
    wanted = read_file(file, ReadOptions(encoding=file.encoding)).languages
    for side, ours, theirs in zip(("from", "into"), languages, wanted, strict=True):
        if not (ours and theirs):
            continue
        # A model of plain zh or sr may have been trained on either script.
        compared = 2 if "-" in ours else 1
        if written_form(ours)[:compared] != written_form(theirs)[:compared]:
            is_assumed = side == "from" and file.suffix in ("po", "pot")
            advice = "name the msgids' language as X-Source-Language in" if is_assumed else "correct the language in"
            raise PairwrightError(
                f"{file.name} is to be translated {side} {english_name(theirs)}, but the model translates {side} "
                f"{english_name(ours)}. Use another model, or {advice} the file's header."
            )
