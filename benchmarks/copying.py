"""How many unseen names and numbers come through a model of Tatoeba's English to French, trained for 3 minutes."""

import random
import re
from functools import cache, partial

from common import Row, parser, report, train

import pairwright

NAMES = """Berlin Okonkwo Priyanka Bartholomew Zhang Kowalski Ingrid Fatima Sven Nakamura Guadalupe Thorsten Aisha
Wojciech Oluwaseun Siobhan Rajesh Dmitri Xavier Yolanda Quentin Henrietta Mohammed Kjellberg Nguyen Ezekiel Beatrix
Lorenzo Anneliese Tadeusz Ulrich Vladimir Gwendolyn Isabella Jamal Svetlana Hiroshi Eduardo Chiara Farouk Ljubljana
Timbuktu Reykjavik Ouagadougou Bangalore Tallinn Carpenter Fletcher Goldberg McAllister"""
AROUND_NAMES = """{} is my friend.|I met {} yesterday.|Where is {}?|She gave the book to {}.|He lives in {}.|\
Do you know {}?|My name is {}.|We are going to {} tomorrow.|I told {} that it was too late.|\
{} doesn't want to go home."""
AROUND_NUMBERS = """I have {} dogs.|It costs {} euros.|My number is {}.|He was born in {}.|Room {} is empty.|\
There are {} people in the town.|She paid me {} dollars yesterday.|Call {} now."""


def main() -> None:
    args = parser(__doc__).parse_args()
    corpus = args.data / "tatoeba/fra.txt"

    @cache
    def model() -> pairwright.Model:
        train(args.work / "copying", corpus, "--time", "3m")
        return pairwright.load(args.work / "copying")

    def copied(sentences: str, words: list[str]) -> Row:
        cases = [(sentence.format(word), word) for sentence in sentences.split("|") for word in words]
        outputs = model().predict([source for source, _ in cases])
        found = (re.search(rf"\b{re.escape(word)}\b", output) for (_, word), output in zip(cases, outputs, strict=True))
        right = sum(map(bool, found))
        return {"Sentences": len(cases), "Copied %": 100 * right / len(cases)}

    def names() -> Row:
        seen = set(re.findall(r"\w+", corpus.read_text(encoding="utf-8")))
        return copied(AROUND_NAMES, [name for name in NAMES.split() if name not in seen])

    def numbers(form: str) -> Row:
        rng = random.Random(form)
        return copied(AROUND_NUMBERS, [re.sub("9", lambda _: rng.choice("123456789"), form) for _ in range(20)])

    rows = {"names": names} | {form: partial(numbers, form) for form in ("99", "9999", "9999999999", "9,999.99")}
    report("copying", args, rows)


if __name__ == "__main__":
    main()
