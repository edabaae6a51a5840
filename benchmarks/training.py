"""Training speed beside OpenNMT-py, Yoyodyne and a plain PyTorch loop. Each side is timed from its first step."""

import subprocess
import sys
from argparse import Namespace
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import Any

from common import (
    Row,
    Rows,
    absolute,
    gain_from_cores,
    in_child,
    info,
    parallel,
    parser,
    read_lines,
    report,
    run,
    train,
)
from peers import OpenNMT, Yoyodyne, plain_torch_training
from peers.clocks import fastest

AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
OUTSIDE_STEPS = 8  # seconds added to our budget, which also has to cover starting and saving
LEXICON_SIZES = ("--embedding", 128, "--hidden", 384, "--layers", 1)  # about as many parameters as Yoyodyne's
SENTENCE_SIZES = ("--embedding", 256, "--hidden", 256, "--layers", 1, "--batch-tokens", 1100)
WORD_SIZES = ("--embedding", 128, "--hidden", 128, "--layers", 2, "--batch-tokens", 1024)


def matrix_peak(precision: str) -> float:
    """The best GFLOP/s of torch's matrix product over a few sizes."""
    import torch

    squares = [torch.randn(size, size).to(getattr(torch, precision)) for size in (512, 1024, 2048)]
    return max(2 * len(x) ** 3 / fastest(partial(torch.mm, x, x), 0.4)[0] for x in squares) / 1e9


def flops_per_second(folder: Path, sources: Path) -> float:
    """Six operations for each use of a weight: a multiplication and an addition, once forward and twice backward.

    Padding, embedding look-ups and the attention's own products are left out, so this is a lower bound.
    """
    from safetensors.numpy import load_file

    import pairwright

    model, lines = pairwright.load(folder), read_lines(sources)
    figures = model.info()["training"]
    source_length = mean(len(model.stored.vocabulary.source.encode(line)) + 1 for line in lines)
    # The first match counts. The decoder's embeddings are its output layer, so they are used on every target token.
    uses = {
        "encoder.embedding": 0,
        "encoder.fc": figures["pairs_per_second"],
        "encoder.": figures["pairs_per_second"] * source_length,
        ".key.": figures["pairs_per_second"] * source_length,
        "decoder.": figures["tokens_per_second"],
    }
    matrices = {name: w for name, w in load_file(next(folder.glob("weights.*"))).items() if w.ndim == 2}
    return 6 * sum(w.size * next(uses[part] for part in uses if part in name) for name, w in matrices.items())


class Training:
    def __init__(self, args: Namespace) -> None:
        self.args, self.model = args, args.work / "training"
        self.multi30k = parallel(args.data / "multi30k", "train")
        self.undisturbed = cache(self.sentences)  # rows that run together share it

    def ours(self, *arguments: object, env: dict[str, str] | None = None, model: Path | None = None) -> dict[str, Any]:
        model, budget = model or self.model, f"{self.args.seconds + OUTSIDE_STEPS}s"
        finished = train(model, *arguments, "--ensemble", 1, "--time", budget, env=env)
        about = info(model)
        return about["training"] | {"parameters": about["parameters"], "megabytes": finished.megabytes}

    def sentences(self, size: int, avx2: bool) -> dict[str, Any]:
        sizes = ("--embedding", size, "--hidden", size, "--layers", 1, "--vocab", 4000, "--shared-vocabulary=false")
        precision = ("--precision", "float32") if avx2 else ()
        ours = self.ours(*self.multi30k, *sizes, "--batch-tokens", 1100, *precision, env=AVX2 if avx2 else {})
        return ours | {"gflops": in_child(flops_per_second, self.model, self.multi30k[0]) / 1e9}

    def opennmt(self, size: int, avx2: bool) -> Row:
        env = AVX2 if avx2 else {}
        theirs = OpenNMT(self.args).time_training(size, self.args.seconds, env)
        ours = self.undisturbed(size, avx2)
        code = f"import training; print(training.matrix_peak({ours['precision']!r}))"
        peak = float(run(sys.executable, "-c", code, env=env, cwd=Path(__file__).parent).out)
        share = f"{ours['gflops'] / peak:.0%} of {peak:.0f} GFLOP/s"
        return compared(ours, "OpenNMT-py", theirs) | {"Share of matrix peak": share}

    def busy_core(self) -> Row:
        alone = self.undisturbed(256, False)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
            try:
                return compared(self.sentences(256, False), "ours, undisturbed", alone)
            finally:
                other.kill()

    def second_core(self, *arguments: object) -> Row:
        """The same network and batches on all sides."""

        def speed(copy: int = 0) -> float:
            return self.ours(*arguments, model=self.args.work / f"training-{copy}")["pairs_per_second"]

        return gain_from_cores("Pairs", speed)

    def yoyodyne(self) -> Row:
        theirs = Yoyodyne(self.args).time_training(self.args.seconds)
        return compared(self.ours(self.args.data / "g2p/fre_train.tsv", *LEXICON_SIZES), "Yoyodyne", theirs)

    def classic(self, arch: str) -> Row:
        theirs = plain_torch_training(self.args, arch)
        ours = self.ours(*parallel(self.args.data / "multi30k/tok", "train"), "--preset", "classic", "--arch", arch)
        return compared(ours, "plain PyTorch", theirs)

    def overhead(self) -> Row:
        if not self.args.model:
            train(self.model, *self.multi30k, "--time", "3m")
        figures = info(self.args.model or self.model)["training"]
        return {
            "Seconds": float(figures["seconds"]),
            "Seconds to the first step": figures["first_step_seconds"],
            "Outside steps": f"{1 - figures['step_seconds'] / figures['seconds']:.1%}",
            "Threads": figures["threads"],
        }


def compared(ours: dict[str, Any], peer: str, theirs: dict[str, Any]) -> Row:
    return {
        "Peer": peer,
        "Pairs/s": float(ours["pairs_per_second"]),
        "Peer's pairs/s": float(theirs["pairs_per_second"]),
        "Ratio": ours["pairs_per_second"] / theirs["pairs_per_second"],
        "Parameters, ours / peer's": f"{ours['parameters']:,} / {theirs['parameters']:,}",
        "Threads": f"{ours['threads']} / {theirs['threads']}",
        "Our precision": ours["precision"],
        "Our seconds in steps": ours["step_seconds"],
        "Our peak MB": ours["megabytes"],
        "Share of matrix peak": "",
    }


def main() -> None:
    options = parser(__doc__, peers=True)
    options.add_argument("--seconds", type=int, default=16, help="of training steps, for each side")
    options.add_argument("--model", type=absolute, help="a 3-minute Multi30k model; saves `overhead` from training one")
    args = options.parse_args()
    bench = Training(args)
    rows: Rows = {
        "opennmt-256": partial(bench.opennmt, 256, False),
        "busy-core": bench.busy_core,
        "second-core-sentences": partial(bench.second_core, *bench.multi30k, *SENTENCE_SIZES),
        "second-core-words": partial(bench.second_core, args.data / "cmudict/train.dict", *WORD_SIZES),
        "opennmt-512": partial(bench.opennmt, 512, False),
        "avx2-256": partial(bench.opennmt, 256, True),
        "avx2-512": partial(bench.opennmt, 512, True),
        "yoyodyne": bench.yoyodyne,
        **{f"classic-{arch}": partial(bench.classic, arch) for arch in ("lstm", "gru", "attention")},
        "overhead": bench.overhead,
    }
    report("training", args, rows)


if __name__ == "__main__":
    main()
