"""Scores of models trained with no option but the budget, beside the published ones. All rows take over 4 hours."""

import json
import zlib
from argparse import Namespace
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from common import PAIRWRIGHT, Row, info, parallel, parser, read_cells, read_lines, report, run, train, write_lines
from rapidfuzz.distance import LCSseq

BLEU, CHRF, ACCURACY, WORD_ERROR, MORPHEME_F1 = "BLEU", "chrF", "accuracy %", "word error %", "morpheme F1"
SCORE_NAMES = {BLEU: "bleu", CHRF: "chrf", ACCURACY: "accuracy", WORD_ERROR: "accuracy", MORPHEME_F1: "accuracy"}
# Test scores. benchmarks/README.md names their sources.
PRONUNCIATION = {"bul": 22.22, "fre": 6.89, "hun": 5.11, "kor": 26.22, "vie": 1.56}
SMALL_PRONUNCIATION = {"ita": 19.0, "khm": 34.0, "lav": 55.0, "mlt_latn": 19.0, "wel_sw": 10.0}
INFLECTION = {
    ("high", "4m"): {"finnish": 95.1, "german": 93.0, "navajo": 92.3, "turkish": 98.4},
    ("medium", "90s"): {"finnish": 78.4, "german": 80.0, "navajo": 50.8, "turkish": 89.7},
}
CLASSIC = {"lstm": 13.76, "gru": 20.61, "attention": 28.30}


class Task(NamedTuple):
    training: list[Path]
    scoring: list[Path]
    budget: str | None
    metric: str
    published: float | str = ""
    system: str = ""
    train_options: str = ""
    evaluate_options: str = ""
    group: str = ""  # tasks whose mean is reported too


def split_tatoeba(args: Namespace, source_column: int) -> dict[str, list[Path]]:
    """Hold back a thirtieth each for dev and test, by source sentence, so that no scored source is trained on."""
    parts: dict[str, list[str]] = {"train": [], "dev": [], "test": []}
    for line in filter(None, read_lines(args.data / "tatoeba/cmn.txt")):
        lot = zlib.crc32(line.split("\t")[source_column].encode()) % 30
        parts[{0: "dev", 1: "test"}.get(lot, "train")].append(line)
    folder = args.work / f"tatoeba-{source_column + 1}"
    return {name: [write_lines(folder / f"{name}.txt", lines)] for name, lines in parts.items()}


def tasks(args: Namespace) -> dict[str, Task]:
    found = {}

    def multi30k(folder: str, *languages: str) -> tuple[list[Path], list[Path]]:
        scored = {"dev": "val", "test": "test2016"}[args.split]
        return parallel(args.data / folder, "train", languages), parallel(args.data / folder, scored, languages)

    def files(training: str, scoring: str) -> tuple[list[Path], list[Path]]:
        return [args.data / training], [args.data / scoring]

    for budget in ("60s", "160s", "3m", "15m", None):
        task = Task(*multi30k("multi30k", "de", "en"), budget, BLEU, 40.6, "OpenNMT-py, our run of 851 s on one core")
        found[f"de-en-{budget or 'auto'}"] = task
    task = Task(*multi30k("multi30k/tok", "en", "de"), "20m", BLEU, 41.02, "Transformer-tiny (attention GRU: 39.00)")
    found["en-de-20m"] = task._replace(evaluate_options="--tokenize none")

    pairs, scoring = multi30k("multi30k", "de", "en")
    few = [write_lines(args.work / f"few{path.suffix}", read_lines(path)[:4000]) for path in pairs]
    others = write_lines(args.work / "unpaired.en", read_lines(pairs[1])[4000:])
    found["few-pairs"] = Task(few, scoring, "150s", BLEU)
    found["few-pairs-unpaired"] = found["few-pairs"]._replace(train_options=f"--unpaired-targets {others}")
    wixarika = (parallel(args.data / "low-resource", name, ("es", "hch")) for name in ("train", args.split))
    found["wixarika"] = Task(*wixarika, "3m", CHRF, 30.4, "AmericasNLP 2021 winner (baseline: 12.6)")

    for language, score in PRONUNCIATION.items():
        lexicon = files(f"g2p/{language}_train.tsv", f"g2p/{language}_{args.split}.tsv")
        task = Task(*lexicon, "2m", WORD_ERROR, score, "SIGMORPHON 2020 winning ensemble")
        found[f"g2p-{language}"] = task._replace(evaluate_options="--by-row", group="g2p")
    found["auto-g2p-fre"] = found["g2p-fre"]._replace(budget=None, group="")
    for language in PRONUNCIATION:
        alone = found[f"g2p-{language}"]._replace(budget="60s", train_options="--ensemble 1", group="one-network")
        teacher = args.work / "quality" / f"g2p-{language}"  # that row must have run
        found[f"one-network-{language}"] = alone
        found[f"taught-{language}"] = alone._replace(train_options=f"--teacher {teacher}", group="taught")
    for language, score in SMALL_PRONUNCIATION.items():
        lexicon = files(f"g2p-small/{language}_train.tsv", f"g2p-small/{language}_{args.split}.tsv")
        task = Task(*lexicon, None, WORD_ERROR, score, "SIGMORPHON 2021 baseline ensemble")
        found[f"small-{language}"] = task._replace(evaluate_options="--by-row", group="small")

    words = files("segmentation/czech-train.tsv", f"segmentation/czech-{args.split}.tsv")
    found["morphemes"] = Task(*words, "4m", MORPHEME_F1, 93.88, "DeepSPIN")
    words = files("transliteration/hindi-train.tsv", f"transliteration/hindi-{args.split}.tsv")
    found["hindi"] = Task(*words, "3m", ACCURACY, 60.56, "IndicXlit, from 600 times the data", "", "--by-row")
    words = files("spelling/icelandic-train.txt", f"spelling/icelandic-{args.split}.txt")
    found["spelling"] = Task(*words, "2m", ACCURACY, evaluate_options="--by-row")

    for (size, budget), scores in INFLECTION.items():
        for language, score in scores.items():
            forms = files(f"inflection/{language}-train-{size}.tsv", f"inflection/{language}-{args.split}.tsv")
            task = Task(*forms, budget, ACCURACY, score, "CoNLL-SIGMORPHON 2017, best for the language")
            group = f"inflection-{size}"
            found[f"{group}-{language}"] = task._replace(evaluate_options="--by-row", group=group)

    # Without --by-row, any pronunciation listed for a word counts.
    lexicon = files("cmudict/train.dict", f"cmudict/{args.split}.dict")
    found["cmudict"] = Task(*lexicon, "20m", WORD_ERROR, 23.55, "BiLSTM, Yao and Zweig 2015", "", "--no-memory")

    for arch, score in CLASSIC.items():
        task = Task(*multi30k("multi30k/tok", "de", "en"), None, BLEU, score, "pytorch-seq2seq notebooks")
        found[f"classic-{arch}"] = task._replace(
            train_options=f"--preset classic --arch {arch}", evaluate_options="--beam 1 --tokenize none"
        )

    for name, source_column, columns in [("auto-en-zh", 0, ""), ("auto-zh-en", 1, "--columns 2,1")]:
        parts = split_tatoeba(args, source_column)
        found[name] = Task(parts["train"], parts[args.split], None, BLEU, "", "", columns, columns)
    return found


def morpheme_f1(model: Path, scoring: Path) -> float:
    """The shared task's measure: over the morphemes in the longest common subsequence of answer and reference."""
    words, references = zip(*(cells[:2] for cells in read_cells(scoring)), strict=True)
    answers = run(*PAIRWRIGHT, "predict", model, write_lines(model.with_suffix(".words"), words)).out.splitlines()
    ours, theirs = ([text.split(" @@") for text in texts] for texts in (answers, references))
    return 200 * sum(map(LCSseq.similarity, ours, theirs, strict=True)) / sum(map(len, ours + theirs))


def evaluate(model: Path, task: Task, *options: object) -> dict[str, Any]:
    command = "evaluate", model, *task.scoring, *task.evaluate_options.split(), *options, "--json"
    return json.loads(run(*PAIRWRIGHT, *command).out)


def measure(args: Namespace, name: str, task: Task) -> Row:
    model, record = args.work / "quality" / name, args.work / "quality" / f"{name}.json"
    if not (args.reuse and record.exists()):
        record.unlink(missing_ok=True)
        budget = args.time or task.budget
        finished = train(model, *task.training, *task.train_options.split(), *(["--time", budget] if budget else []))
        write_lines(record, [json.dumps({"Budget": budget or "none", "Seconds": round(finished.seconds)})])
    scores, about = evaluate(model, task), info(model)
    if task.metric == MORPHEME_F1:
        score = morpheme_f1(model, *task.scoring)
    else:
        score = 100 - scores["accuracy"] if task.metric == WORD_ERROR else scores[SCORE_NAMES[task.metric]]
    return {
        "Metric": task.metric,
        f"Ours, {args.split}": float(score),
        "Published, test": task.published,
        "By": task.system,
        "From memory": f"{scores['from_memory']:,} of {scores['items']:,}",
        "Calibration error": scores["calibration_error"],
        **json.loads(record.read_text()),
        "Networks": about["members"],
        "Parameters": about["parameters"],
    }


def with_means(chosen: dict[str, Task], rows: dict[str, Row]) -> dict[str, Row]:
    """Add each group's mean after its last row, once all its rows are measured."""
    table = {}
    for name, row in rows.items():
        table[name] = row
        members = [other for other, task in chosen.items() if task.group and task.group == chosen[name].group]
        if members[-1:] == [name] and all(member in rows for member in members):
            scores = [heading for heading, value in row.items() if isinstance(value, float)]
            means = {heading: mean(rows[member][heading] for member in members) for heading in scores}
            table[f"**{chosen[name].group}, mean**"] = dict.fromkeys(row, "") | {"Metric": row["Metric"]} | means
    return table


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--split", choices=["dev", "test"], default="dev", help="choose on dev; report on test")
    options.add_argument("--reuse", action="store_true", help="score the models kept in --work; train only the missing")
    options.add_argument("--time", help="a budget in place of each task's own, for a quick trial")
    args = options.parse_args()
    chosen = tasks(args)
    rows = {name: partial(measure, args, name, task) for name, task in chosen.items()}
    report(f"quality-{args.split}", args, rows, partial(with_means, chosen))


if __name__ == "__main__":
    main()
