"""Time and memory to the first training step on millions of pairs, and recovery from `kill -9`."""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from common import PAIRWRIGHT, CommandFailed, Row, parser, read_cells, read_until, report, run, train, write_lines

FIRST_STEP = "Training"  # how the last notice before the first step begins
# Saving after nearly every step lets a fair share of the kills land in a write.
TINY_RUN = ("--embedding", 32, "--hidden", 32, "--ensemble", 1, "--epochs", 8, "--checkpoint-every", "0.01s")


def recombined(data: Path, count: int) -> Iterator[str]:
    """Two real pairs joined on each line. No two lines join the same two, so no line repeats."""
    pairs = list(dict(read_cells(data / "tatoeba/fra.txt")).items())
    random.Random(1).shuffle(pairs)
    for line in range(count):
        lap, first = divmod(line, len(pairs))
        sides = zip(pairs[first], pairs[(first + lap + 1) % len(pairs)], strict=True)
        yield "\t".join(map(" ".join, sides))


def first_step(args: Namespace, count: int) -> Row:
    with tempfile.TemporaryDirectory(dir=args.work) as scratch:
        corpus = write_lines(Path(scratch, "pairs.tsv"), recombined(args.data, count))
        line = ("train", corpus, "-o", Path(scratch, "model"), "--time", "1h")
        finished = run(*PAIRWRIGHT, *line, env={"TMPDIR": scratch}, until=FIRST_STEP)
        return {
            "Pairs": count,
            "File, MB": round(corpus.stat().st_size / 1e6),
            "Seconds to the first step": finished.seconds,
            "Seconds a million pairs": finished.seconds / count * 1e6,
            "Peak MB": finished.megabytes,
        }


def train_until_killed(arguments: tuple[object, ...], delay: float | None) -> float:
    """Kill the run `delay` seconds after its first step, or never. Returns how long it lived from that step on."""
    command = [str(word) for word in (*PAIRWRIGHT, "train", *arguments, "--overwrite")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        log, reached = read_until(process, FIRST_STEP)
        start = time.perf_counter()
        with suppress(subprocess.TimeoutExpired):
            log += process.communicate(timeout=delay)[1]
        if not reached or process.returncode:
            raise CommandFailed(log)
        process.kill()
    return time.perf_counter() - start


def weights(model: Path) -> bytes:
    (file,) = model.glob("weights.*.safetensors")
    return file.read_bytes()


def kills(args: Namespace) -> Row:
    folder, data = args.work / "kills", args.data / "g2p/fre_dev.tsv"
    earlier, whole, killed = folder / "earlier", folder / "uninterrupted", folder / "killed"
    words = write_lines(folder / "words.txt", [word for word, _ in read_cells(data)[:20]])

    def answers(model: Path) -> str:
        """With log-probabilities, which tell two poor models apart."""
        return run(*PAIRWRIGHT, "predict", model, words, "--format", "jsonl").out

    train(earlier, data, *TINY_RUN, "--seed", 2)
    lifetime = train_until_killed((data, "-o", whole, *TINY_RUN), None)
    intact = {answers(earlier), answers(whole)}  # the new model replaces the earlier one just before the end
    moments, counts = random.Random(1), Counter[str]()
    for number in range(1, args.kills + 1):
        shutil.rmtree(killed, ignore_errors=True)
        shutil.copytree(earlier, killed)
        train_until_killed((data, "-o", killed, *TINY_RUN), moments.uniform(0, lifetime))
        counts["In a write"] += any(killed.glob(".pairwright.tmp*"))
        try:
            counts["Model intact"] += answers(killed) in intact
            if (killed / "checkpoint.safetensors").exists():
                counts["Left a checkpoint"] += 1
                run(*PAIRWRIGHT, "train", data, "-o", killed, *TINY_RUN, "--resume")
                counts["Resumed"] += 1
                counts["Same weights as uninterrupted"] += weights(killed) == weights(whole)
        except CommandFailed as error:
            print(f"After kill {number}: {error}", file=sys.stderr)
    headings = ("In a write", "Model intact", "Left a checkpoint", "Resumed", "Same weights as uninterrupted")
    return {"Kills": args.kills} | {heading: counts[heading] for heading in headings}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--kills", type=int, default=50)
    args = options.parse_args()
    sizes = {"50k": 50_000, "500k": 500_000, "5m": 5_000_000}
    rows = {f"pairs-{name}": partial(first_step, args, count) for name, count in sizes.items()}
    report("scale", args, rows | {"kills": partial(kills, args)})


if __name__ == "__main__":
    main()
