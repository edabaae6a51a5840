"""The quick suite that a change to the defaults must pass as a whole: development sets, one from each kind of data.

Run it on the old code with one --work folder, then on the new code with another and `--against` the first. It fails
if any row is significantly worse, or if the errors have grown on average. A run takes about 8 minutes.
"""

import json
import sys
import zlib
from argparse import Namespace
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from common import Row, absolute, parser, report, write_lines
from quality import ACCURACY, CHRF, SCORE_NAMES, Task, evaluate, measure, tasks

from pairwright.files import open_corpus

SECONDS = {
    "de-en-3m": 60,
    "auto-en-zh": 45,
    "wixarika": 40,
    "g2p-hun": 20,
    "small-khm": 15,
    "small-lav": 15,
    "inflection-medium-finnish": 20,
    "inflection-high-navajo": 30,
    "cmudict": 40,
    "morphemes": 30,
    "hindi": 30,
    "spelling": 20,
}
MOST_GROWTH = 1.02  # of the errors; runs of the same code differ by about this
ERRORS = "Errors, new over old"


def held_back(args: Namespace, file: Path, parts: int) -> tuple[list[Path], list[Path]]:
    """For a file that comes with no development set."""
    training, scoring = list[str](), list[str]()
    for pair in open_corpus(file):
        part = training if zlib.crc32(pair.source.encode()) % parts else scoring
        part.append(json.dumps({"source": pair.source, "target": pair.target}))
    return (
        [write_lines(args.work / f"{file.stem}-train.jsonl", training)],
        [write_lines(args.work / f"{file.stem}-dev.jsonl", scoring)],
    )


def suite(args: Namespace) -> dict[str, Task]:
    known = tasks(args)
    lemmas = ([args.data / f"lemmas/hungarian-{name}.conllu"] for name in ("train", "dev"))
    return {name: known[name]._replace(budget=f"{seconds}s") for name, seconds in SECONDS.items()} | {
        "lemmas": Task(*lemmas, "30s", ACCURACY, evaluate_options="--by-row"),
        "catalogue": Task(*held_back(args, args.data / "catalogues/git.de.po", 12), "45s", CHRF),
        "lexicon": Task(*held_back(args, args.data / "lexicons/english_us_mfa.dict", 40), "30s", ACCURACY),
    }


def compared(args: Namespace, name: str, task: Task) -> Row:
    row = {key: value for key, value in measure(args, name, task).items() if key not in ("Published, test", "By")}
    if not args.against:
        return row
    scores = evaluate(args.work / "quality" / name, task, "--against", args.against / "quality" / name)
    new, old = scores[SCORE_NAMES[task.metric]], scores["against"][SCORE_NAMES[task.metric]]
    verdict = ("better" if new > old["score"] else "worse") if old["significant"] else "no different"
    return row | {ERRORS: (100 - new) / (100 - old["score"]), "Verdict": verdict}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--against", type=absolute, help="the --work folder of a run of the old code")
    options.add_argument("--reuse", action="store_true", help="score the models kept in --work; train only the missing")
    options.set_defaults(split="dev", time=None)
    args = options.parse_args()
    results: dict[str, Row] = {}
    rows = {name: partial(compared, args, name, task) for name, task in suite(args).items()}
    report("defaults", args, rows, lambda kept: results.update(kept) or kept)
    if judged := {name: row for name, row in results.items() if ERRORS in row}:
        growth = geometric_mean(row[ERRORS] for row in judged.values())
        worse = [name for name, row in judged.items() if row["Verdict"] == "worse"]
        print(f"Errors are {growth:.3f} of the old code's. Significantly worse: {' '.join(worse) or 'none'}.")
        sys.exit(bool(worse) or growth > MOST_GROWTH)


if __name__ == "__main__":
    main()
