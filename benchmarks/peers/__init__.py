"""Set up and start the peers. The scripts in this folder run under the peer's own Python."""

import json
import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from common import Finished, in_child, read_lines, run, write_lines

HERE = Path(__file__).parent
# Both peers pickle their checkpoints, which torch no longer reads unasked.
ENVIRONMENT = {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}


def timed(python: object, script: str, *arguments: object, env: Mapping[str, str] | None = None, cwd: Path) -> Any:
    """Run a timing script and return the JSON on its last line."""
    finished = run(python, HERE / script, *arguments, env=ENVIRONMENT | dict(env or {}), cwd=cwd)
    return json.loads(finished.out.rstrip().rpartition("\n")[2])


def plain_torch_training(args: Namespace, arch: str, device: str = "cpu") -> dict[str, Any]:
    return timed(sys.executable, "plain_torch.py", arch, args.seconds, device, cwd=args.data / "multi30k/tok")


def learn_pieces(text: Path, prefix: Path) -> None:
    from sentencepiece import SentencePieceTrainer

    SentencePieceTrainer.train(
        input=text, model_prefix=prefix, model_type="bpe", vocab_size=4000, character_coverage=1.0, minloglevel=2
    )


class OpenNMT:
    """Multi30k German to English, on 4,000 BPE pieces a side."""

    config = ("-config", HERE / "opennmt.yaml")

    def __init__(self, args: Namespace) -> None:
        self.bin, self.folder = args.peers / "opennmt/bin", args.work / "opennmt"
        if not (self.folder / "vocab.en").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            for language in ("de", "en"):
                text = args.data / f"multi30k/train.{language}"
                in_child(learn_pieces, text, self.folder / f"bpe.{language}")
                self.write_pieces(f"train.{language}", read_lines(text), language)
            run(self.bin / "onmt_build_vocab", *self.config, "-n_sample", -1, cwd=self.folder)

    def write_pieces(self, name: str, lines: list[str], language: str) -> Path:
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(model_file=str(self.folder / f"bpe.{language}.model"))
        return write_lines(self.folder / name, (" ".join(pieces.encode(line, out_type=str)) for line in lines))

    def time_training(self, size: int, seconds: float, env: Mapping[str, str], *more: object) -> dict[str, Any]:
        options = (*self.config, "-word_vec_size", size, "-hidden_size", size, "-save_model", "model", *more)
        return timed(self.bin / "python", "time_opennmt.py", seconds, *options, env=env, cwd=self.folder)


class Yoyodyne:
    """French pronunciation."""

    config = ("--config", HERE / "yoyodyne.yaml")

    def __init__(self, args: Namespace) -> None:
        self.bin, self.folder, lexicons = args.peers / "yoyodyne/bin", args.work / "yoyodyne", args.data / "g2p"
        self.files = ("--data.train", lexicons / "fre_train.tsv", "--data.val", lexicons / "fre_dev.tsv")

    def time_training(self, seconds: float) -> dict[str, Any]:
        scratch = self.folder / "timing"  # it writes its symbol index where it runs
        scratch.mkdir(parents=True, exist_ok=True)
        return timed(self.bin / "python", "time_yoyodyne.py", seconds, *self.config, *self.files, cwd=scratch)


class CTranslate2:
    """Multi30k German to English, on 4,000 BPE pieces a side."""

    def __init__(self, args: Namespace) -> None:
        self.python, self.folder = args.peers / "predictors/bin/python", args.work / "ctranslate2"
        self.folder.mkdir(parents=True, exist_ok=True)
        for language in ("de", "en"):
            if not (self.folder / f"bpe.{language}.model").exists():
                in_child(learn_pieces, args.data / f"multi30k/train.{language}", self.folder / f"bpe.{language}")

    def time_prediction(self, sources: list[str], references: list[str], beam: int, singly: bool) -> dict[str, Any]:
        files = write_lines(self.folder / "input.de", sources), write_lines(self.folder / "reference.en", references)
        mode = "single" if singly else "batch"
        return timed(self.python, "time_ctranslate2.py", "bpe", *files, beam, mode, cwd=self.folder)


class Phonetisaurus:
    """French pronunciation, through its own command."""

    def __init__(self, args: Namespace) -> None:
        self.bin, self.model = args.peers / "predictors/bin", args.work / "phonetisaurus.fst"
        if not self.model.exists():
            self._run("train", "--model", self.model, args.data / "g2p/fre_train.tsv")

    def predict(self, words: Path) -> Finished:
        return self._run("predict", "--model", self.model, given=words)

    def _run(self, *arguments: object, given: Path | None = None) -> Finished:
        return run(self.bin / "python", "-m", "phonetisaurus", *arguments, given=given)
