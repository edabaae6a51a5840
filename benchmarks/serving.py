"""Load `pairwright serve` on loopback, and compare it with the same model called in process.

    python benchmarks/serving.py MODEL SOURCE_FILE [--known TRAINING_SOURCES] [--glossary FILE]

Linux only. One core runs the clients; the server, and the in-process runs before it, get the others.
"""

import argparse
import asyncio
import csv
import io
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import httpx

import pairwright
from pairwright.files import read_lines

HOST = "127.0.0.1"


class Reply(NamedTuple):
    source: str
    output: str | None  # None for an error
    origin: str | None
    seconds: float


def request(texts: list[str]) -> bytes:
    body = json.dumps({"texts": texts})
    head = f"POST /predict HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def seconds_to_fill(port: int, lines: list[str]) -> float:
    """The time to upload a CSV file with a gap for each line, and get it back."""
    table = io.StringIO()
    csv.writer(table).writerows([("source", "target"), *((line, "") for line in lines)])
    with httpx.Client(trust_env=False, timeout=None) as uploader:
        files = {"file": ("gaps.csv", table.getvalue().encode())}
        return uploader.post(f"http://{HOST}:{port}/fill", files=files).raise_for_status().elapsed.total_seconds()


def seconds_after_leavers(port: int, lines: list[str], leavers: int) -> float:
    """The time for 30 texts, sent just after `leavers` clients have each posted 250 and left."""
    for _ in range(leavers):
        with socket.create_connection((HOST, port)) as connection:
            connection.sendall(request(list(islice(cycle(lines), 250))))
            time.sleep(0.005)  # for the server to queue it
    with socket.create_connection((HOST, port)) as connection:
        start = time.perf_counter()
        connection.sendall(request(list(islice(cycle(lines), 30))))
        connection.recv(1)
        return time.perf_counter() - start


async def client(port: int, texts: Iterator[str], replies: list[Reply]) -> None:
    """Sends one text at a time on one connection. An HTTP library would be slower than the server it measures."""
    reader, writer = await asyncio.open_connection(HOST, port)
    for text in texts:
        start = time.perf_counter()
        writer.write(request([text]))
        status, _, headers = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
        length = int(headers.lower().partition(b"content-length:")[2].split()[0])
        reply = json.loads(await reader.readexactly(length))
        best = reply["answers"][0][0] if status.split()[1] == b"200" else {}
        replies.append(Reply(text, best.get("text"), best.get("origin"), time.perf_counter() - start))
    writer.close()


def load(port: int, lines: list[str], requests: int, clients: int, limit: float) -> tuple[list[Reply], float]:
    """The replies and the seconds they took. A dropped connection or the time limit ends the benchmark."""
    replies: list[Reply] = []
    texts = islice(cycle(lines), requests)

    async def run() -> None:
        await asyncio.wait_for(asyncio.gather(*(client(port, texts, replies) for _ in range(clients))), limit)

    start = time.perf_counter()
    try:
        asyncio.run(run())
    except (OSError, EOFError) as error:
        sys.exit(f"Stopped after {len(replies):,} of {requests:,} requests: {error!r}")
    return replies, time.perf_counter() - start


@contextmanager
def server(model: str, threads: int, *flags: str) -> Iterator[tuple[int, int]]:
    """The process id and port of a running server."""
    options = ["--host", HOST, "--port", "0", "--device", "cpu", "--threads", str(threads)]
    command = [sys.executable, "-m", "pairwright", "serve", model, *options, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            notice = ""
            for notice in process.stderr:
                if port := re.search(rf"{HOST}:(\d+)", notice):
                    yield process.pid, int(port[1])
                    break
            else:
                sys.exit(f"The server did not start: {notice}")
        finally:
            process.kill()


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def seconds_to_predict(model: pairwright.Model, texts: list[str]) -> float:
    start = time.perf_counter()
    model.predict(texts)
    return time.perf_counter() - start


def distinct_lines(path: str, most: int) -> list[str]:
    return list(dict.fromkeys(islice(filter(str.strip, read_lines(path)), most)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("source_file", help="one input a line")
    parser.add_argument("--known", help="sources that the model was trained on, one a line, for the row on memory")
    parser.add_argument("--glossary", help="a file of pairs, for the row on a glossary")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--lone", type=int, default=300, help="requests sent with no other in flight")
    parser.add_argument("--limit", type=float, default=120, help="most seconds for each run of requests")
    args = parser.parse_args()

    *server_cores, client_core = sorted(os.sched_getaffinity(0))
    if not server_cores:
        sys.exit("This benchmark needs at least two cores.")
    os.sched_setaffinity(0, server_cores)
    lines = distinct_lines(args.source_file, args.requests)
    model = pairwright.load(args.model, device="cpu", threads=len(server_cores))
    expected = dict(zip(lines, model.predict(lines), strict=True))
    batch_rate = len(lines) / statistics.median(seconds_to_predict(model, lines) for _ in range(3))
    lone_seconds = [seconds_to_predict(model, [line]) for line in islice(cycle(lines), args.lone)]

    with server(args.model, len(server_cores)) as (pid, port):
        os.sched_setaffinity(0, [client_core])
        load(port, lines, 1, 1, args.limit)
        memory = [megabytes(pid)]
        load(port, lines, args.requests // 10, args.clients, args.limit)
        memory.append(megabytes(pid))
        replies, seconds = load(port, lines, args.requests, args.clients, args.limit)
        memory.append(megabytes(pid))
        lone, _ = load(port, lines, args.lone, 1, args.limit)
        idle, after_leavers = (
            statistics.median(seconds_after_leavers(port, lines, leavers) for _ in range(5)) for leavers in (0, 20)
        )
        fill_rate = len(lines) / statistics.median(seconds_to_fill(port, lines) for _ in range(3))

    def served(texts: list[str], *flags: str) -> str:
        os.sched_setaffinity(0, server_cores)
        with server(args.model, len(server_cores), *flags) as (_, port):
            os.sched_setaffinity(0, [client_core])
            load(port, texts, args.clients, args.clients, args.limit)
            replies, seconds = load(port, texts, args.requests // 2, args.clients, args.limit)
        remembered = sum(reply.origin == "memory" for reply in replies) / len(replies)
        errors = sum(reply.output is None for reply in replies)
        return f"{len(replies) / seconds:,.0f} texts/s; {remembered:.0%} from memory; {errors} errors"

    rate = len(replies) / seconds
    percentiles = statistics.quantiles((1000 * reply.seconds for reply in replies), n=100)
    added = statistics.median(reply.seconds - alone for reply, alone in zip(lone, lone_seconds, strict=True))
    rows = {
        "Cores for the server": len(server_cores),
        "Clients; requests": f"{args.clients}; {len(replies):,}",
        "Errors": sum(reply.output is None for reply in replies),
        "Answers equal to predict's": f"{sum(reply.output == expected[reply.source] for reply in replies):,}",
        "Memory at the start; warmed up; at the end": "; ".join(f"{size:.0f} MB" for size in memory),
        "In process, one batch": f"{batch_rate:,.0f} texts/s",
        "Served": f"{rate:,.0f} texts/s ({rate / batch_rate:.0%})",
        "Latency under load, median; 99th percentile": f"{percentiles[49]:.1f} ms; {percentiles[98]:.1f} ms",
        "Lone text in process, median": f"{1000 * statistics.median(lone_seconds):.2f} ms",
        "Lone request, median": f"{1000 * statistics.median(reply.seconds for reply in lone):.2f} ms",
        "Added by HTTP, median over the same texts": f"{1000 * added:.2f} ms",
        "30 texts, idle; after 20 clients posted 250 each and left": f"{idle:.3f} s; {after_leavers:.3f} s",
        "An uploaded CSV file, filled": f"{fill_rate:,.0f} rows/s ({fill_rate / batch_rate:.0%})",
    }
    if args.known:
        known = distinct_lines(args.known, args.requests)
        rows["Served, training sources"] = served(known)
        rows["Served, training sources, --no-memory"] = served(known, "--no-memory")
    if args.glossary:
        rows["Served, with --glossary"] = served(lines, "--glossary", args.glossary)
    print("| Measure | Result |\n|---|---|")
    for measure, result in rows.items():
        print(f"| {measure} | {result} |")


if __name__ == "__main__":
    main()
