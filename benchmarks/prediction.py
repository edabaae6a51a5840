"""Prediction speed beside CTranslate2 and Phonetisaurus, a second core's gain, sizes, agreement, and streaming.

Tokenising is included on both sides. Loading is left out for sentences; words are timed as whole commands.
"""

import random
import re
from argparse import Namespace
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from common import (
    PAIRWRIGHT,
    Finished,
    Row,
    absolute,
    gain_from_cores,
    in_child,
    info,
    on_core,
    parallel,
    parser,
    read_cells,
    read_lines,
    report,
    run,
    write_lines,
)
from peers import CTranslate2, Phonetisaurus
from peers.clocks import fastest

ONE_AT_A_TIME = 200  # sentences: enough for a steady mean
TURNS = 3  # of each side; the fastest counts


def time_ours(folder: Path, texts: list[str], beam: int, singly: bool) -> dict[str, Any]:
    import pairwright

    model = pairwright.load(folder)
    calls = [[text] for text in texts] if singly else [texts]
    seconds, outputs = fastest(lambda: [output for call in calls for output in model.predict(call, beam=beam)], 1.5)
    return model.info() | {"seconds": seconds, "outputs": outputs}


def test2016(args: Namespace) -> list[list[str]]:
    return [read_lines(path)[: args.limit] for path in parallel(args.data / "multi30k", "test2016")]


def french_words(args: Namespace) -> list[str]:
    """The lexicon's test set, and then Tatoeba's words. None was trained on."""
    trained, test = ([word for word, _ in read_cells(args.data / f"g2p/fre_{part}.tsv")] for part in ("train", "test"))
    text = " ".join(cells[1] for cells in read_cells(args.data / "tatoeba/fra.txt"))
    letters, known = set("".join(trained)), set(trained)
    others = [word for word in re.findall(r"\w{3,}", text.lower()) if letters.issuperset(word) and word not in known]
    return list(dict.fromkeys(test + others))[: args.limit]


def sentences(args: Namespace, beam: int, singly: bool) -> Row:
    import sacrebleu

    sources, references = (side[: ONE_AT_A_TIME if singly else None] for side in test2016(args))
    peer = CTranslate2(args)
    turns = [
        (
            in_child(time_ours, args.sentences, sources, beam, singly),
            peer.time_prediction(sources, references, beam, singly),
        )
        for _ in range(TURNS)
    ]
    ours, theirs = (min(side, key=lambda turn: turn["seconds"]) for side in zip(*turns, strict=True))
    return {
        "ms a sentence": 1000 * ours["seconds"] / len(sources),
        "CTranslate2's": 1000 * theirs["seconds"] / len(sources),
        "Ratio": theirs["seconds"] / ours["seconds"],
        "Parameters, ours / peer's": f"{ours['parameters']:,} / {theirs['parameters']:,}",
        "Peer's workers x threads": theirs["threads"],
        "Our BLEU": sacrebleu.corpus_bleu(ours["outputs"], [references]).score,
    }


def words(args: Namespace, one_core: bool) -> Row:
    inputs, peer = french_words(args), Phonetisaurus(args)
    file, references = (
        write_lines(args.work / "prediction/words.txt", inputs),
        read_cells(args.data / "g2p/fre_test.tsv"),
    )

    def in_turns() -> list[tuple[Finished, Finished]]:
        return [(run(*PAIRWRIGHT, "predict", args.words, file), peer.predict(file)) for _ in range(TURNS)]

    turns = on_core(0, in_turns) if one_core else in_turns()
    ours, theirs = map(min, zip(*turns, strict=True))
    answers = dict(zip(inputs, ours.out.splitlines(), strict=True))
    peer_answers = dict(line.split(" ", 1) for line in theirs.out.splitlines() if " " in line)
    errors = (100 * mean(found.get(word) != sounds for word, sounds in references) for found in (answers, peer_answers))
    return {
        "Words": len(inputs),
        "Words/s": len(inputs) / ours.seconds,
        "Phonetisaurus's": len(inputs) / theirs.seconds,
        "Ratio": theirs.seconds / ours.seconds,
        "Networks": info(args.words)["members"],
        "Word error %, ours / peer's": "{:.1f} / {:.1f}".format(*errors),
    }


def second_core(args: Namespace, folder: Path) -> Row:
    texts = french_words(args) if folder == args.words else test2016(args)[0]

    def speed(*_: object) -> float:
        return len(texts) / in_child(time_ours, folder, texts, 5, False)["seconds"]

    return gain_from_cores("Inputs", speed, TURNS)


def size(args: Namespace, folder: Path) -> Row:
    """Memory aside."""
    export, parameters = args.work / "prediction/model.onnx", info(folder)["parameters"]
    export.parent.mkdir(exist_ok=True)
    run(*PAIRWRIGHT, "export", folder, "-o", export, "--overwrite")
    stored = sum(path.stat().st_size for path in folder.iterdir() if not path.name.startswith("memory."))
    return {
        "Parameters": parameters,
        "Folder, bytes a parameter": stored / parameters,
        "Export": export.stat().st_size / parameters,
    }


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
    texts = french_words(args)[:1000] if about["source"]["tokens"] == "char" else test2016(args)[0]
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
    add("--sentences", type=absolute, help="our Multi30k German to English model")
    add("--words", type=absolute, help="our French pronunciation model, of one network")
    add("--also", type=absolute, action="append", default=[], help="another model of either task, for `agreement-*`")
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
        rows["stream"] = partial(stream, args)
    if args.words:
        rows |= {"words": partial(words, args, False), "words-one-core": partial(words, args, True)}
    for name in filter(vars(args).get, ("sentences", "words")):
        rows[f"second-core-{name}"] = partial(second_core, args, vars(args)[name])
        rows[f"size-{name}"] = partial(size, args, vars(args)[name])
    for folder in filter(None, (args.sentences, args.words, *args.also)):
        rows[f"agreement-{folder.name}"] = partial(agreement, args, folder)
    report("prediction", args, rows)


if __name__ == "__main__":
    main()
