"""Files of pairs, read as they are: nothing shifts or vanishes without a word."""

import os
from collections.abc import Iterable, Iterator

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.formats import names_a_format, read_file
from pairwright.files.lines import File, PathLike, read_lines
from pairwright.files.pairs import Pair, Reader, Tally, log, show
from pairwright.files.sequences import read_items, read_parallel

__all__ = ["Corpus", "Data", "Pair", "open_alike", "open_corpus", "read_lines"]

Data = PathLike | Iterable[tuple[str, str] | tuple[str, str, str]]

_GIVEN = "the given pairs"


class Corpus:
    """Pairs that can be streamed any number of times. Each pass counts anew what it leaves out."""

    def __init__(self, name: str, reader: Reader, parallel: bool = False, gaps_expected: bool = False) -> None:
        self.name, self.parallel, self._reader = name, parallel, reader
        self.has_tags, self.languages = reader.has_tags, reader.languages
        self.task, self.style, self._gaps_expected = reader.task, reader.style, gaps_expected
        self.columns = reader.columns
        self._start()

    def _start(self) -> Iterator[Pair]:
        self._remarks, self._unusable = Tally(self._reader.unit), Tally(self._reader.unit)
        self._count = self._unchanged = 0
        self._sample: Pair | None = None
        return self._reader.pairs(self._remarks)

    def __iter__(self) -> Iterator[Pair]:
        """The usable pairs. Raises at the end if there are none, or if most rows are unusable."""
        for pair in self._start():
            source, target, _, line, _ = pair
            if source and target:
                self._count += 1
                if source == target:
                    self._unchanged += 1
                if self._sample is None:
                    self._sample = pair
                yield pair
            elif source and self._gaps_expected:
                self._remarks.add("to be filled", line)
            elif source or target:
                self._count += 1
                self.leave_out("empty target" if source else "empty source", line)
            else:
                self._remarks.add("left out: both sides empty", line)
        self.check()

    def rows(self) -> Iterator[Pair]:
        """Every pair, even with an empty side; for parallel files, every line."""
        for pair in self._start():
            self._count += 1
            self._sample = self._sample or pair
            yield pair
        if not self._count:
            self.check()
        for remark in self._remarks.describe():
            log.warning(f"{self.name}: {remark}")

    def leave_out(self, reason: str, line: int) -> None:
        """Count a pair of this pass that the caller does not use."""
        self._unusable.add(f"left out: {reason}", line)

    def check(self) -> None:
        """Refuse a corpus with too little left. A caller that leaves pairs out after the pass asks again."""
        unusable = self._unusable.counts.total()
        if not self._count or unusable > self._count / 2:
            verdict = "most rows are unusable" if unusable < self._count else "there is no usable pair"
            causes = "; ".join(self._unusable.describe() + self._remarks.describe()) or "it has no rows of data"
            raise PairwrightError(
                f"{self.name}: {verdict}: {causes}. Read as {self._reader.description}. "
                "Mend or remove those rows, or choose other columns with --columns."
            )

    def summary(self) -> list[str]:
        """What the last pass read, for people."""
        usable = self._count - self._unusable.counts.total()
        lines = [f"Read {usable:,} pair{'s' * (usable != 1)} from {self.name}: {self._reader.description}"]
        if pair := self._sample:
            tags = f" with {show([pair.tags])}" if pair.tags else ""
            lines.append(f"  {self._reader.unit} {pair.line}: {show([pair.source])}{tags} -> {show([pair.target])}")
        if self._unchanged and self._unchanged == self._count:
            lines.append("  every target is the same as its source: check the files and --columns")
        return lines + [f"  {entry}" for entry in self._unusable.describe() + self._remarks.describe()]


def open_corpus(
    data: Data | Corpus,
    target: PathLike | None = None,
    options: ReadOptions = ReadOptions(),
    *,
    gaps_expected: bool = False,
) -> Corpus:
    """Open a file of pairs, two parallel files, or an iterable of (source, target[, tags]).

    With `gaps_expected`, as for a file that is to be filled, rows without a target are no fault, however many.
    """
    if isinstance(data, Corpus):
        return data
    paths = [path for path in (data, target) if isinstance(path, str | os.PathLike)]
    if target is not None and len(paths) < 2:
        raise PairwrightError("A target goes with a source file: give two file names, or zip(sources, targets) alone.")
    if not isinstance(data, str | os.PathLike):
        return Corpus(_GIVEN, read_items(data, options), gaps_expected=gaps_expected)
    files = [File(path, options.encoding) for path in paths]
    if target is None:
        return Corpus(files[0].name, read_file(files[0], options), gaps_expected=gaps_expected)
    name = " and ".join(file.name for file in files)
    if all(map(names_a_format, files)):
        log.warning(f"{name} are read as parallel text, a side a file. A development set goes in --dev.")
    for file in files:
        file.require_text()
    return Corpus(name, read_parallel(files, options), parallel=True, gaps_expected=gaps_expected)


def open_alike(data: Data | Corpus, target: PathLike | None, corpus: Corpus, options: ReadOptions) -> Corpus:
    """Open a development or test set for `corpus`. Its choice of columns holds only for data of the same kind."""
    alike = (target is not None) == corpus.parallel and isinstance(data, str | os.PathLike) == (corpus.name != _GIVEN)
    other = open_corpus(data, target, options if alike else ReadOptions(encoding=options.encoding))
    if other.has_tags != corpus.has_tags:
        raise PairwrightError(f"Only one of {corpus.name} and {other.name} has tags. Give both the same columns.")
    return other
