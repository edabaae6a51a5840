"""What the benchmarks share: their options, measured commands, kept results and Markdown tables."""

import argparse
import json
import os
import platform
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]  # column heading -> value
Rows = dict[str, Callable[[], Row]]  # name -> how to measure it
PAIRWRIGHT = (sys.executable, "-m", "pairwright")


def absolute(path: str) -> Path:
    return Path(path).absolute()


def parser(description: str | None, *, peers: bool = False) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("rows", nargs="*", default=["*"], help="rows to measure, by name or pattern (default: all)")
    options.add_argument("--data", type=absolute, required=True, help="the data sets; see benchmarks/README.md")
    options.add_argument("--work", type=absolute, required=True, help="where models and results are kept")
    if peers:
        options.add_argument("--peers", type=absolute, required=True, help="the folder given to install-peers")
    options.add_argument("--list", action="store_true", help="print the names of the rows")
    options.add_argument("--table", action="store_true", help="print the kept results and measure nothing")
    return options


class Finished(NamedTuple):
    seconds: float
    megabytes: int  # peak resident memory
    out: str


def run(
    *command: object,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    given: Path | None = None,
    output: Path | None = None,
    until: str | None = None,
) -> Finished:
    """Run a command to its end, or kill it at the first line of standard error that starts with `until`."""
    words = [str(word) for word in command]
    with (
        output.open("w") if output else tempfile.TemporaryFile("w+", encoding="utf-8") as out,
        (given or Path(os.devnull)).open() as stdin,
    ):
        start = time.perf_counter()
        environment = os.environ | dict(env or {})
        with subprocess.Popen(
            words, stdin=stdin, stdout=out, stderr=subprocess.PIPE, env=environment, cwd=cwd, text=True
        ) as process:
            log, reached = read_until(process, until)
            if reached:
                os.kill(process.pid, signal.SIGKILL)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        if not reached and (status or until):
            raise CommandFailed(f"{shlex.join(words)}\n{log[-3000:]}")
        out.seek(0)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Finished(seconds, round(peak / 1e6), "" if output else out.read())


class CommandFailed(Exception):
    """Holds the command and the end of its standard error."""


def read_until(process: subprocess.Popen[str], prefix: str | None) -> tuple[str, bool]:
    """Standard error up to a line that starts with `prefix`, and whether there was one."""
    log = []
    for line in process.stderr or ():
        log.append(line)
        if prefix and line.startswith(prefix):
            return "".join(log), True
    return "".join(log), False


def in_child[T](function: Callable[..., T], *arguments: object) -> T:
    """Call a function in a fresh process.

    A command's peak memory is never reported below its parent's, so models and torch must stay out of this process.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def on_core[T](core: int, measure: Callable[[], T]) -> T:
    """The programs that `measure` starts have that core alone. Linux only, where each thread has cores of its own."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(cores)[core]})
    try:
        return measure()
    finally:
        os.sched_setaffinity(0, cores)


def on_each_core[T](measure: Callable[[int], T]) -> list[T]:
    """All at once. Virtual cores may share a real one, so this shows the most that using them all could gain."""
    cores = range(len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(len(cores)) as pool:
        return list(pool.map(lambda core: on_core(core, partial(measure, core)), cores))


def gain_from_cores(unit: str, speed: Callable[..., float], turns: int = 1) -> Row:
    """The best of `turns`. Where copies of `speed` run at once, each is given its number."""
    results = [(on_core(0, speed), speed(), sum(on_each_core(speed))) for _ in range(turns)]
    one, every, apart = map(max, zip(*results, strict=True))
    return {f"{unit}/s, one core": one, "All cores": every, "Ratio": every / one, "Ratio of separate runs": apart / one}


def info(model: Path) -> dict[str, Any]:
    return json.loads(run(*PAIRWRIGHT, "info", model, "--json").out)


def train(model: Path, *arguments: object, env: Mapping[str, str] | None = None) -> Finished:
    model.parent.mkdir(parents=True, exist_ok=True)
    return run(*PAIRWRIGHT, "train", *arguments, "-o", model, "--overwrite", env=env)


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")


def read_cells(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in read_lines(path)]


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def parallel(folder: Path, name: str, languages: Iterable[str] = ("de", "en")) -> list[Path]:
    return [folder / f"{name}.{language}" for language in languages]


def machine() -> str:
    """The processor, the cores that this process may use, and the libraries that decide speed."""
    processor, cores = platform.processor(), os.cpu_count()
    if sys.platform == "linux":
        details = Path("/proc/cpuinfo").read_text()
        flags = [flag for flag in ("avx2", "avx512f", "avx512_bf16", "avx512_vnni", "amx_bf16") if flag in details]
        name = re.search(r"model name\s*: (.*)", details)
        processor = f"{name[1] if name else platform.machine()} ({', '.join(flags)})"
        cores = len(os.sched_getaffinity(0))
    return f"{processor}, {cores} cores, torch {version('torch')}, ONNX Runtime {version('onnxruntime')}"


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.1f}" if value >= 100 else f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_tables(rows: Mapping[str, Row]) -> None:
    """Rows with the same columns share a table."""
    tables = defaultdict(list)
    for name, row in rows.items():
        tables["Row", *row].append([name, *map(cell, row.values())])
    for headings, lines in tables.items():
        print(*(f"| {' | '.join(line)} |" for line in [headings, ["---"] * len(headings), *lines]), "", sep="\n")


def report(
    title: str,
    args: argparse.Namespace,
    rows: Mapping[str, Callable[[], Row]],
    summarise: Callable[[dict[str, Row]], dict[str, Row]] = dict,
) -> None:
    """Measure the chosen rows, keep each as JSON, and print them along with those kept from earlier runs."""
    if args.list:
        print(*rows, sep="\n")
        return
    for pattern in args.rows:
        if not any(fnmatchcase(name, pattern) for name in rows):
            sys.exit(f"No row matches {pattern}. The rows are: {' '.join(rows)}")
    files = {name: args.work / "results" / title / f"{name}.json" for name in rows}
    args.work.mkdir(parents=True, exist_ok=True)
    failed = []
    for name, measure in rows.items():
        if args.table or not any(fnmatchcase(name, pattern) for pattern in args.rows):
            continue
        files[name].unlink(missing_ok=True)  # an old figure must not stand in for a failed one
        start = time.perf_counter()
        try:
            row = measure()
        except Exception:  # the rows after it are still worth having
            print(f"{name} failed: {traceback.format_exc()}", file=sys.stderr)
            failed.append(name)
            continue
        write_lines(files[name], [json.dumps({"row": row, "machine": machine(), "date": time.strftime("%F %R")})])
        print(f"{name} took {time.perf_counter() - start:.0f} s: {row}", file=sys.stderr)
    kept = {name: json.loads(file.read_text()) for name, file in files.items() if file.exists()}
    print_tables(summarise({name: result["row"] for name, result in kept.items()}))
    for hardware in sorted({result["machine"] for result in kept.values()}):
        dates = sorted(result["date"] for result in kept.values() if result["machine"] == hardware)
        print(f"{hardware}; measured from {dates[0]} to {dates[-1]}.")
    if failed:
        sys.exit(f"Failed: {' '.join(failed)}")
