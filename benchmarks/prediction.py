"""Prediction speed beside OpenNMT-py and Yoyodyne, agreement between batch sizes and engines, and streaming.

Loading is left out on both sides, except in `command` and `stream`. Our times include tokenising; OpenNMT-py's do not.
"""

import random
from argparse import Namespace
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

from common import (
    PAIRWRIGHT,
    Row,
    absolute,
    in_child,
    info,
    parallel,
    parser,
    read_cells,
    read_lines,
    report,
    run,
    write_lines,
)
from peers import OpenNMT, Yoyodyne
from peers.clocks import fastest

ONE_AT_A_TIME = 200  # sentences: enough for a steady mean


def time_ours(folder: Path, texts: list[str], beam: int, singly: bool) -> dict[str, Any]:
    import pairwright

    model = pairwright.load(folder)
    calls = [[text] for text in texts] if singly else [texts]
    seconds, outputs = fastest(lambda: [output for call in calls for output in model.predict(call, beam=beam)])
    return model.info() | {"seconds": seconds, "outputs": outputs}


def quality(outputs: list[str], references: list[str], metric: str) -> float:
    import sacrebleu

    if metric == "BLEU":
        return sacrebleu.corpus_bleu(outputs, [references]).score
    return 100 * mean(output == reference for output, reference in zip(outputs, references, strict=True))


def compared(ours: dict[str, Any], peer: str, theirs: dict[str, Any], references: list[str], metric: str) -> Row:
    """The first outputs, as many as there are references, are scored."""
    items, both = len(ours["outputs"]), (ours["outputs"], theirs["outputs"])
    scores = (quality(outputs[: len(references)], references, metric) for outputs in both)
    lengths = (mean(len(output.split()) for output in outputs) for outputs in both)
    return {
        "Peer": f"{peer}, batch {theirs['batch_size']}, {theirs['threads']} threads",
        "Inputs/s": items / ours["seconds"],
        "Peer's inputs/s": items / theirs["seconds"],
        "Ratio": theirs["seconds"] / ours["seconds"],
        "ms an input, ours / peer's": f"{1000 * ours['seconds'] / items:.2f} / {1000 * theirs['seconds'] / items:.2f}",
        "Parameters": f"{ours['parameters']:,} ({ours['precision']}) / {theirs['parameters']:,}",
        "Quality": "{} {:.1f} / {:.1f}".format(metric, *scores),
        "Mean output length": "{:.1f} / {:.1f}".format(*lengths),
    }


def test2016(args: Namespace) -> list[list[str]]:
    return [read_lines(path)[: args.limit] for path in parallel(args.data / "multi30k", "test2016")]


def french_words(args: Namespace) -> tuple[list[str], list[str]]:
    """A thousand words, the test set first, and that set's pronunciations."""
    test, *others = (read_cells(args.data / f"g2p/fre_{part}.tsv") for part in ("test", "dev", "train"))
    words = [word for part in (test, *others) for word, _ in part]
    return words[: args.limit or 1000], [sounds for _, sounds in test][: args.limit]


def sentences(args: Namespace, beam: int, singly: bool) -> Row:
    sources, references = (side[: ONE_AT_A_TIME if singly else None] for side in test2016(args))
    theirs = OpenNMT(args).time_prediction(args.peer_steps, sources, beam, "1" if singly else "64,256")
    ours = in_child(time_ours, args.sentences, sources, beam, singly)
    return compared(ours, "OpenNMT-py", theirs, references, "BLEU")


def words(args: Namespace) -> Row:
    sources, references = french_words(args)
    theirs = Yoyodyne(args).time_prediction(args.peer_seconds, sources, "64,256")
    return compared(in_child(time_ours, args.words, sources, 1, False), "Yoyodyne", theirs, references, "accuracy")


def command(args: Namespace) -> Row:
    sentence, peer = test2016(args)[0][0], OpenNMT(args)
    source = write_lines(args.work / "prediction/sentence.de", [sentence])
    turns = [
        (peer.time_command(args.peer_steps, sentence), run(*PAIRWRIGHT, "predict", args.sentences, source).seconds)
        for _ in range(3)
    ]
    theirs, ours = map(median, zip(*turns, strict=True))
    return {"Seconds for one sentence": ours, "OpenNMT-py's": theirs, "Ratio": theirs / ours}


def count_differences(folder: Path, texts: list[str]) -> Row:
    import pairwright

    def differing(first: list[str], second: list[str]) -> int:
        return sum(one != other for one, other in zip(first, second, strict=True))

    model = pairwright.load(folder)
    onnx, torch = pairwright.load(folder, full_precision=True), pairwright.load(folder, engine="torch")
    return {
        "Differ, batch 1 and 64": differing(model.predict(texts, batch_size=1), model.predict(texts, batch_size=64)),
        "Differ, ONNX Runtime and torch": differing(onnx.predict(texts), torch.predict(texts)),
    }


def agreement(args: Namespace, folder: Path) -> Row:
    about = info(folder)
    texts = french_words(args)[0] if about["source"]["tokens"] == "char" else test2016(args)[0]
    kind = " ".join(filter(None, (about["preset"], about["arch"], about["precision"])))
    return {"Model": kind, "Parameters": about["parameters"], "Inputs": len(texts)} | in_child(
        count_differences, folder, texts
    )


def stream(args: Namespace) -> Row:
    """Short lines: a sentence's first word and any other word, drawn at random so that few lines repeat."""
    draw, texts = random.Random(1).choice, [line.split() for line in read_lines(args.data / "multi30k/train.de")]
    starts, vocabulary = [text[0] for text in texts], sorted({word for text in texts for word in text})
    source, output = args.work / "prediction/stream.de", args.work / "prediction/stream.en"
    write_lines(source, (f"{draw(starts)} {draw(vocabulary)}" for _ in range(args.lines)))
    finished = run(*PAIRWRIGHT, "predict", args.sentences, source, "--beam", args.stream_beam, output=output)
    return {
        "Lines in": args.lines,
        "Lines out": output.read_bytes().count(b"\n"),
        "Beam": args.stream_beam,
        "Seconds": finished.seconds,
        "Peak MB": finished.megabytes,
    }


def main() -> None:
    options = parser(__doc__, peers=True)
    add = options.add_argument
    add("--sentences", type=absolute, help="our Multi30k German to English model, of about 3.2M parameters")
    add("--words", type=absolute, help="our French pronunciation model")
    add("--also", type=absolute, action="append", default=[], help="another model of either task, for `agreement-*`")
    add("--peer-steps", type=int, default=900, help="OpenNMT-py's training steps, if --work has no such model")
    add("--peer-seconds", type=int, default=60, help="Yoyodyne's training time, if --work has no model")
    add("--lines", type=int, default=1_000_000, help="for `stream`")
    add("--stream-beam", type=int, default=5, help="for `stream`")
    add("--limit", type=int, help="use only so many inputs, for a quick trial")
    args = options.parse_args()
    if not (args.sentences or args.words):
        options.error("give --sentences, --words or both")
    rows = {}
    if args.sentences:
        for name, singly in [("batch", False), ("single", True)]:
            rows[f"{name}-beam5"] = partial(sentences, args, 5, singly)
            rows[f"{name}-greedy"] = partial(sentences, args, 1, singly)
        rows |= {"command": partial(command, args), "stream": partial(stream, args)}
    if args.words:
        rows["words-greedy"] = partial(words, args)
    for folder in filter(None, (args.sentences, args.words, *args.also)):
        rows[f"agreement-{folder.name}"] = partial(agreement, args, folder)
    report("prediction", args, rows)


if __name__ == "__main__":
    main()
