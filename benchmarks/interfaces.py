"""Every command and Python entry point, on a tiny input and on large ones that nothing was tuned for.

Training budgets are short, so answers may run to their length limit: read times beside the mean output length.
The inputs are training pairs, so memory is off but in the columns that name it.
"""

import random
import shutil
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from common import (
    PAIRWRIGHT,
    Row,
    Rows,
    T,
    in_child,
    info,
    parser,
    read_cells,
    read_lines,
    report,
    run,
    train,
    write_lines,
)

LONG_LINE_WORDS = 130  # about 200 subword tokens


class Case(NamedTuple):
    pairs: Callable[[Path], list[list[str]]]  # from the data folder: source, target and perhaps features
    scored: int  # pairs to predict, score and evaluate
    seconds: int  # the training budget
    options: dict[str, int]


def french(data: Path) -> list[list[str]]:
    return read_cells(data / "tatoeba/fra.txt")


def long_lines(data: Path) -> list[list[str]]:
    """Pairs joined with commas, as full stops would let prediction split them into short sentences again."""
    pairs, joined, group = french(data), [], []
    random.Random(1).shuffle(pairs)
    for pair in pairs:
        group.append([side.translate(str.maketrans("", "", ".!?")).strip() for side in pair])
        if sum(len(target.split()) for _, target in group) >= LONG_LINE_WORDS:
            joined.append([", ".join(side) for side in zip(*group, strict=True)])
            group = []
    return joined


CASES = {
    "tiny": Case(lambda data: read_cells(data / "g2p/fre_dev.tsv")[:200], 1, 10, {}),
    "large": Case(french, 10_000, 30, {}),
    "long-lines": Case(long_lines, 100, 25, {}),
    "vocab-32000": Case(french, 1000, 30, {"vocab": 32_000}),
    "features": Case(lambda data: read_cells(data / "inflection/finnish-train-high.tsv"), 2000, 15, {}),
    "ensemble": Case(lambda data: read_cells(data / "g2p/hun_train.tsv"), 2000, 20, {"ensemble": 3}),
}


def prepare(args: Namespace, name: str) -> Path:
    """A folder with train.tsv, a sample of it as scored.tsv, and that sample's inputs."""
    case, folder = CASES[name], args.work / "interfaces" / name
    pairs = case.pairs(args.data)
    sample = random.Random(1).sample(pairs, min(case.scored, args.limit or case.scored))
    write_lines(folder / "train.tsv", map("\t".join, pairs))
    write_lines(folder / "scored.tsv", map("\t".join, sample))
    write_lines(folder / "inputs.txt", ("\t".join([source, *features]) for source, _, *features in sample))
    write_lines(folder / "gaps.tsv", ("\t".join([source, "", *features]) for source, _, *features in sample))
    words = dict.fromkeys(word for source, *_ in pairs for word in source.split() if word.isalpha())
    write_lines(folder / "glossary.tsv", (f"{word}\t{word[::-1]}" for word in sorted(words)[::10][:1000]))
    return folder


def train_case(name: str, folder: Path) -> Row:
    case = CASES[name]
    options = [word for option, value in case.options.items() for word in (f"--{option}", value)]
    finished = train(folder / "model", folder / "train.tsv", "--time", f"{case.seconds}s", *options)
    about = info(folder / "model")
    return {
        "Pairs": about["data"]["pairs"],
        "Parameters": about["parameters"],
        "Threads": about["training"]["threads"],
        "Budget, s": case.seconds,
        "train, s": finished.seconds,
        "First step, s": about["training"]["first_step_seconds"],
        "In steps, s": about["training"]["step_seconds"],
        "Target tokens/s": about["training"]["tokens_per_second"],
        "Peak MB": finished.megabytes,
    }


def training(args: Namespace, name: str) -> Row:
    return train_case(name, in_child(prepare, args, name))


def trained(args: Namespace, name: str) -> Path:
    folder = in_child(prepare, args, name)
    if not (folder / "model").exists():
        train_case(name, folder)
    return folder


def commands(args: Namespace, name: str) -> Row:
    folder = trained(args, name)
    inputs = read_lines(folder / "inputs.txt")
    lines: dict[str, list[object]] = {
        "info": ["info", "model"],
        "predict": ["predict", "model", "inputs.txt", "--no-memory"],
        "predict, from memory": ["predict", "model", "inputs.txt"],
        "predict --glossary": ["predict", "model", "inputs.txt", "--no-memory", "--glossary", "glossary.tsv"],
        "predict --nbest": ["predict", "model", "inputs.txt", "--no-memory", "--nbest", 3, "--format", "jsonl"],
        "fill": ["fill", "gaps.tsv", "-o", "filled.tsv", "--model", "model", "--no-memory"],
        "score": ["score", "model", "scored.tsv"],
        "evaluate --report": ["evaluate", "model", "scored.tsv", "--no-memory", "--report", "report.html"],
        "attention": ["attention", "model", inputs[0], "-o", "attention.png"],
        "export": ["export", "model", "-o", "model.onnx"],
    }
    for made in ("report.html", "attention.png", "model.onnx", "model.rules.json", "filled.tsv"):
        (folder / made).unlink(missing_ok=True)
    finished = {heading: run(*PAIRWRIGHT, *line, cwd=folder) for heading, line in lines.items()}
    return {
        "Inputs": len(inputs),
        "Mean output, characters": float(mean(map(len, finished["predict"].out.split("\n")[:-1]))),
        **{heading: f"{result.seconds:.2f} s, {result.megabytes} MB" for heading, result in finished.items()},
    }


def time_calls(folder: Path) -> Row:
    inputs, pairs = read_lines(folder / "inputs.txt"), [tuple(pair) for pair in read_cells(folder / "scored.tsv")]
    row: Row = {"Inputs": len(inputs)}

    def timed(heading: str, call: Callable[[], T]) -> T:
        start = time.perf_counter()
        result = call()
        row[f"{heading}, ms"] = 1000 * (time.perf_counter() - start)
        return result

    pairwright = timed("import", lambda: __import__("pairwright"))
    model = timed("load", lambda: pairwright.load(folder / "model", memory=False))
    timed("predict", lambda: model.predict(inputs))
    timed(
        "fill", lambda: pairwright.fill(folder / "gaps.tsv", output=folder / "filled.tsv", model=model, overwrite=True)
    )
    timed("nbest", lambda: model.nbest(inputs))
    timed("score", lambda: model.score(pairs))
    timed("evaluate", lambda: model.evaluate(pairs))
    timed("info", model.info)
    timed("save", lambda: model.save(folder / "copy", overwrite=True))
    return row


def python_calls(args: Namespace, name: str) -> Row:
    return in_child(time_calls, trained(args, name))


def time_python_training(folder: Path, seconds: int) -> Row:
    import pairwright

    pairs, start = [(source, target) for source, target in read_cells(folder / "train.tsv")], time.perf_counter()
    model = pairwright.train(pairs, time=f"{seconds}s")
    steps = model.info()["training"]["step_seconds"]
    return {"Pairs": len(pairs), "Budget, s": seconds, "Seconds": time.perf_counter() - start, "In steps, s": steps}


def python_training(args: Namespace, name: str) -> Row:
    return in_child(time_python_training, in_child(prepare, args, name), CASES[name].seconds)


def whole_command(*line: object, cwd: Path | None = None) -> Row:
    finished = run(*PAIRWRIGHT, *line, cwd=cwd)
    return {"Command": " ".join(map(str, line)), "Seconds": finished.seconds, "Peak MB": finished.megabytes}


def compare(args: Namespace, name: str) -> Row:
    line = ("compare", "train.tsv", "-o", "compared", "--overwrite", "--time", f"{CASES[name].seconds // 2}s")
    return whole_command(*line, cwd=in_child(prepare, args, name))


def fine_tune(args: Namespace, name: str) -> Row:
    line = ("train", "train.tsv", "-o", "tuned", "--overwrite", "--from", "model", "--time", f"{CASES[name].seconds}s")
    return whole_command(*line, cwd=trained(args, name))


def demo(args: Namespace) -> Row:
    shutil.rmtree(args.work / "demo-model", ignore_errors=True)  # the demo would use it again
    return whole_command("demo", cwd=args.work)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--limit", type=int, help="predict only so many inputs, for a quick trial")
    args = options.parse_args()
    rows: Rows = {}
    for prefix, measure in {"train": training, "commands": commands, "python": python_calls}.items():
        rows |= {f"{prefix}-{name}": partial(measure, args, name) for name in CASES}
    for prefix, measure in {"list-train": python_training, "from": fine_tune, "compare": compare}.items():
        rows |= {f"{prefix}-{name}": partial(measure, args, name) for name in ("tiny", "large")}
    rows |= {"help": partial(whole_command, "--help"), "demo": partial(demo, args)}
    report("interfaces", args, rows)


if __name__ == "__main__":
    main()
