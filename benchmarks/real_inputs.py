"""What users type, and test sets lack: known sources, placeholders, tags, capitals, names and a glossary's terms.

Each change is applied to held-back sentences of Multi30k, Tatoeba's French and Git's German catalogue.
"""

import json
import random
import re
import time
import zlib
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import cycle, product
from pathlib import Path
from statistics import median
from typing import NamedTuple

from common import Row, parallel, parser, read_lines, report, train, write_lines
from sacrebleu import corpus_bleu

import pairwright
from pairwright.files import open_corpus

SENTENCES = 400
NAMES = """Berlin Okonkwo Priyanka Bartholomew Zhang Kowalski Ingrid Fatima Sven Nakamura Guadalupe Thorsten Aisha
Wojciech Oluwaseun Siobhan Rajesh Dmitri Xavier Yolanda Quentin Henrietta Mohammed Kjellberg Nguyen Ezekiel Beatrix
Lorenzo Anneliese Tadeusz Ulrich Vladimir Gwendolyn Isabella Jamal Svetlana Hiroshi Eduardo Chiara Farouk Ljubljana
Timbuktu Reykjavik Ouagadougou Bangalore Tallinn Carpenter Fletcher Goldberg McAllister"""
AROUND_NAMES = {
    "en": """{} is my friend.|I met {} yesterday.|Where is {}?|She gave the book to {}.|He lives in {}.|\
Do you know {}?|My name is {}.|We are going to {} tomorrow.|I told {} that it was too late.|\
{} doesn't want to go home.""",
    "de": """Ein Mann aus {} trinkt Kaffee.|{} sitzt auf einer Bank.|Eine Frau spricht mit {}.|\
Zwei Kinder spielen in {}.|Ein Hund rennt auf {} zu.|{} und ein Junge lesen ein Buch.|Ein Mädchen gibt {} einen Ball.|\
Drei Männer fahren nach {}.|Ein Mann namens {} spielt Gitarre.|Eine Gruppe wartet vor dem Haus von {}.""",
}
PLACEHOLDERS = (
    "%s %d %1$d %(n)s %1 {0} {name} {{user.name}} ${x} --flag `code` https://example.org/a?b=1 ann@example.org"
)
EMOJI = ["👍", "🎉", "❤️", "👩‍👩‍👧", "🇫🇷"]
MARGINS = [("", "\n"), ("  ", ""), ("\t", " "), ("\n", "\n\n")]
TERMS = ["Zorblat", "quindle", "flux capacitor", "Überwidget"]
Pairs = list[tuple[str, str]]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def percent(flags: Iterable[bool]) -> float:
    counts = Counter(map(bool, flags))
    return 100 * counts[True] / counts.total()


class Linked(NamedTuple):
    """A sentence, one of its words, that word's translation, and the model's answer, which has it."""

    source: str
    word: str
    translation: str
    output: str

    def with_word(self, new: str) -> str:
        return re.sub(rf"(?i)\b{self.word}\b", lambda old: new.replace("\0", old[0]), self.source)

    def is_in_its_place(self, stand_in: str, output: str) -> bool:
        """On one side at least, it has the neighbour that the translation has in the usual answer."""

        def neighbours(text: str, middle: str) -> list[list[str]]:
            before, found, after = re.split(rf"(?i)((?<!\w){re.escape(middle)}(?!\w))|$", text, maxsplit=1)
            return [words(before)[-1:], words(after)[:1]] if found else []

        usual, now = neighbours(self.output, self.translation), neighbours(output, stand_in)
        return any(first == second for first, second in zip(usual, now, strict=False))


class Corpus:
    def __init__(self, args: Namespace, name: str, language: str, read: Callable[[], tuple[Pairs, Pairs]]) -> None:
        self.args, self.folder, self.language, self.read = args, args.work / "real-inputs" / name, language, read

    @cached_property
    def pairs(self) -> tuple[Pairs, Pairs]:
        """To train on, and to score."""
        return self.read()

    @cached_property
    def model(self) -> pairwright.Model:
        if not (self.args.reuse and self.folder.exists()):
            rows = (json.dumps({"source": source, "target": target}) for source, target in self.pairs[0])
            train(self.folder, write_lines(self.folder.with_suffix(".jsonl"), rows), *self.args.budget.split())
        return pairwright.load(self.folder)

    @cached_property
    def held_back(self) -> Pairs:
        return random.Random(0).sample(list(dict(self.pairs[1]).items()), len(dict(self.pairs[1])))

    def answers(self, texts: Iterable[str], model: pairwright.Model | None = None) -> list[pairwright.Answer]:
        return [best for best, *_ in (model or self.model).nbest(texts, 1, attention=False)]

    def predict(self, texts: Iterable[str], model: pairwright.Model | None = None) -> list[str]:
        return [answer.text for answer in self.answers(texts, model)]

    @cached_property
    def linked(self) -> list[Linked]:
        """By Dice's coefficient over the training pairs."""
        sources, targets, both = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
        for pair in self.pairs[0][-30_000:]:
            first, second = ({word for word in words(text) if len(word) > 3 and word.isalpha()} for text in pair)
            sources.update(first)
            targets.update(second)
            both.update(product(first, second))
        found = []
        texts = [source for source, _ in self.held_back]
        for source, output in zip(texts, self.predict(texts), strict=True):
            plain = (re.findall(r"(?<!\S)\w+(?=[\s.,?!]|$)", text.lower()) for text in (source, output))
            links = [
                (2 * both[word, other] / (sources[word] + targets[other]), word, other)
                for word, other in product(*plain)
                if both[word, other] >= 5 and words(source).count(word) == words(output).count(other) == 1
            ]
            if links and max(links)[0] >= 0.5:
                found.append(Linked(source, *max(links)[1:], output))
        return found[:SENTENCES]


def memory(corpus: Corpus) -> Row:
    known = defaultdict(set)
    for source, target in corpus.pairs[0]:
        known[source.strip()].add(target.strip())
    answers = zip(known.values(), corpus.answers(known), strict=True)
    row = {"Sources": len(known), "As given %": percent(a.origin == "memory" and a.text in own for own, a in answers)}
    loading, answering = defaultdict(list), defaultdict(list)
    for remembers in [True, False] * 7:
        start = time.perf_counter()
        model = pairwright.load(corpus.folder, memory=remembers)
        model.predict([corpus.held_back[0][0]])
        loaded = time.perf_counter()
        for source, _ in corpus.held_back[:200]:
            corpus.answers([source], model)
        loading[remembers].append(loaded - start)
        answering[remembers].append(time.perf_counter() - loaded)
    for name, seconds in (("Loading, % longer", loading), ("One at a time, % longer", answering)):
        row[name] = 100 * (median(seconds[True]) / median(seconds[False]) - 1)
    return row


def capitals(corpus: Corpus) -> Row:
    """Sentences with placeholders are left out, as `%S` is not `%s`."""
    sources, references = zip(*(pair for pair in corpus.held_back if not re.search("[%<]|--", pair[0])), strict=True)

    def bleu(change: Callable[[str], str]) -> float:
        return corpus_bleu(corpus.predict(map(change, sources)), [references], lowercase=True).score

    usual, changes = bleu(str), {"ALL CAPITALS": str.upper, "no capitals": str.lower, "Title Case": title_case}
    row = {"Sentences": len(sources), "Lower-cased BLEU": usual}
    return row | {f"{name}, % of that": 100 * bleu(change) / usual for name, change in changes.items()}


def title_case(text: str) -> str:
    return re.sub(r"(?<!\S)\w", lambda letter: letter[0].upper(), text)


def spans(corpus: Corpus) -> Row:
    linked = corpus.linked
    marks = list(zip(linked, cycle(PLACEHOLDERS.split())))
    outputs = corpus.predict(each.with_word(mark) for each, mark in marks)
    placed = [(each, mark, output) for (each, mark), output in zip(marks, outputs, strict=True)]
    tagged = corpus.predict(each.with_word("<b>\0</b>") for each in linked)
    inside = [re.findall("<b>(.*?)</b>", output) for output in tagged]
    emoji = corpus.predict(each.with_word(f"\0 {picture}") for each, picture in zip(linked, cycle(EMOJI)))
    spaced = corpus.predict(a + each.source + b for each, (a, b) in zip(linked, cycle(MARGINS)))
    return {
        "Sentences": len(linked),
        "Placeholders %": percent(out.count(mark) == each.source.count(mark) + 1 for each, mark, out in placed),
        "in place %": percent(each.is_in_its_place(mark, out) for each, mark, out in placed),
        "Tags %": percent(len(texts) == 1 for texts in inside),
        "around that word alone %": percent(
            words(" ".join(texts)) == [each.translation] for each, texts in zip(linked, inside, strict=True)
        ),
        "Emoji %": percent(output.count(picture) == 1 for output, picture in zip(emoji, cycle(EMOJI))),
        "White space %": percent(
            out == a + each.output + b for out, each, (a, b) in zip(spaced, linked, cycle(MARGINS))
        ),
    }


def glossary(corpus: Corpus) -> Row:
    """Each sentence has a glossary of its own word, so that the rest of it stays as it was."""
    by_word, results = defaultdict(list), []
    for each in corpus.linked:
        by_word[each.word].append(each)
    for (word, group), term in zip(by_word.items(), cycle(TERMS)):
        model = pairwright.load(corpus.folder, glossary=[(word, term)])
        outputs = corpus.predict((each.source for each in group), model)
        results += [(each, term, output) for each, output in zip(group, outputs, strict=True)]
    return {
        "Sentences": len(results),
        "Terms %": percent(output.lower().count(term.lower()) == 1 for _, term, output in results),
        "in place %": percent(each.is_in_its_place(term, output) for each, term, output in results),
    }


def names(corpus: Corpus) -> Row:
    seen = {word for pair in corpus.pairs[0] for word in re.findall(r"\w+", pair[0])}
    cases = list(product(AROUND_NAMES[corpus.language].split("|"), sorted(set(NAMES.split()) - seen)))
    outputs = corpus.predict(sentence.format(name) for sentence, name in cases)
    copied = (re.search(rf"\b{name}\b", output) for (_, name), output in zip(cases, outputs, strict=True))
    return {"Sentences": len(cases), "Names copied %": percent(copied)}


def multi30k(args: Namespace) -> tuple[Pairs, Pairs]:
    def read(name: str) -> Pairs:
        return list(zip(*map(read_lines, parallel(args.data / "multi30k", name)), strict=True))

    return read("train"), read({"dev": "val", "test": "test2016"}[args.split])


def split_by_source(args: Namespace, file: Path, parts: int) -> tuple[Pairs, Pairs]:
    """One part for dev, one for test, and the others to train on."""
    lots = defaultdict(list)
    for pair in open_corpus(file):
        lots[{0: "dev", 1: "test"}.get(zlib.crc32(pair.source.strip().encode()) % parts)].append(pair[:2])
    return lots[None], lots[args.split]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--split", choices=["dev", "test"], default="dev", help="choose on dev; report on test")
    options.add_argument("--budget", default="--time 3m", help="the options of each training")
    options.add_argument("--reuse", action="store_true", help="use the models kept in --work; train only the missing")
    args = options.parse_args()
    corpora = [
        Corpus(args, "multi30k", "de", partial(multi30k, args)),
        Corpus(args, "tatoeba", "en", partial(split_by_source, args, args.data / "tatoeba/fra.txt", 100)),
        Corpus(args, "git", "en", partial(split_by_source, args, args.data / "catalogues/git.de.po", 12)),
    ]
    checks = memory, capitals, spans, glossary, names
    rows = {f"{each.folder.name}-{check.__name__}": partial(check, each) for check in checks for each in corpora}
    report(f"real-inputs-{args.split}", args, rows)


if __name__ == "__main__":
    main()
