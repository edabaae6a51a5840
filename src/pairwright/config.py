"""Every option, with its default and its help text. An option left at None is chosen from the data."""

import math
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pairwright.errors import PairwrightError

MAX_LINE_BYTES = 1_000_000
MAX_BEAM = 1000
MAX_SCORED_TOKENS = 5000
DEFAULT_BEAM = 5
DEFAULT_TOP_P = 0.85  # training spreads a tenth of the probability over all tokens, however unfit

# Token ids that every vocabulary starts with. They have no spelling, so no text can be mistaken for one.
PAD, UNKNOWN, START, END = RESERVED = range(4)

Arch = Literal["attention", "gru", "lstm"]
AttentionKind = Literal["dot", "monotonic", "additive"]
Device = Literal["auto", "cpu", "cuda", "mps"]
TaskKind = Literal["words", "sentences", "labels"]
TokenKind = Literal["subword", "word", "char", "symbol", "label"]
TokenChoice = Literal["auto", "subword", "word", "char", "symbol"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file of pairs."""

    columns: str | None = None
    """Source and target columns, by number from 1 or by name, such as 2,1 or en,fr."""
    features: str | None = None
    """The column of tags, such as V;PST;PL, by number or name."""
    encoding: str | None = None
    """Text encoding, such as utf-16 or cp1252. Default: UTF-8."""


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """What to train, and for how long."""

    time: str | None = None
    """Time for the whole run, such as 90s, 3m or 1h30m. Default: chosen from the data."""
    epochs: int | None = None
    """Passes over the data, in place of a time."""
    seed: int = 1
    """Seed of the held-out set, the first weights and the order of the data."""
    task: TaskKind | None = None
    """What kind of job the pairs are. Default: worked out from them."""
    memory: bool = True
    """Store the pairs, so that a known source gets its known target."""
    arch: Arch = "attention"
    """The model family."""
    preset: Literal["classic"] | None = None
    """Use the textbook model and recipe in place of the tuned ones."""
    embedding: int | None = None
    """Size of the token embeddings."""
    hidden: int | None = None
    """Size of the decoder state; a multiple of 4."""
    layers: int | None = None
    """Recurrent layers in the encoder and in the decoder."""
    attention: AttentionKind | None = None
    """How attention scores a source position. Default: chosen from the data, or additive if classic."""
    ensemble: int | None = None
    """Number of networks that answer together. They share the time."""
    vocab: int | None = None
    """Most tokens in a subword or word vocabulary."""
    source_tokens: TokenChoice = "auto"
    """What a source is cut into."""
    target_tokens: TokenChoice = "auto"
    """What a target is cut into."""
    shared_vocabulary: bool | None = None
    """One vocabulary for both sides, which lets the model copy. Default: where the alphabets overlap."""
    reverse_source: bool = False
    """Read each source backwards, as Sutskever et al. did."""
    max_length: int = 250
    """Pairs with more tokens than this on a side are left out of training."""
    dropout: float | None = None
    """Share of activations dropped."""
    learning_rate: float | None = None
    """Peak learning rate."""
    weight_decay: float | None = None
    """AdamW's weight decay."""
    teacher_forcing: float | None = None
    """Chance at each step that the decoder is fed the true token rather than its own best."""
    batch_tokens: int | None = None
    """Tokens in one step of each process."""
    precision: Literal["auto", "bfloat16", "float32"] = "auto"
    """Arithmetic of training. auto takes bfloat16 where the hardware has it."""
    device: Device = "auto"
    """Where to train. auto takes a CUDA GPU when there is one."""
    threads: int | None = None
    """Processor threads. Default: one a core, at most 8."""
    checkpoint_every: str = "1m"
    """Time between checkpoints."""
    tensorboard: str | None = None
    """A folder to write TensorBoard logs to."""

    def __post_init__(self) -> None:
        _check_choices(self)
        if self.time is not None and self.epochs is not None:
            raise PairwrightError("Give --time or --epochs, not both.")
        if self.time is not None:
            parse_seconds(self.time)
        parse_seconds(self.checkpoint_every)
        for name, (low, high) in _WHOLE_RANGES.items():
            check_number(name, getattr(self, name), low, high)
        for name, (least, most) in _REAL_RANGES.items():
            check_number(name, getattr(self, name), least, most, whole=False)
        if self.hidden is not None and self.hidden % 4:
            raise PairwrightError(f"--hidden must be a multiple of 4, not {self.hidden}.")
        if (self.layers or 1) > 1 and (self.arch == "gru" or (self.preset and self.arch == "attention")):
            raise PairwrightError("This model has one layer; --layers suits lstm and the tuned attention model.")
        if self.attention and self.arch != "attention":
            raise PairwrightError(f"--attention needs --arch attention, not {self.arch}.")
        if self.preset and self.attention == "monotonic":
            raise PairwrightError("--attention monotonic needs the tuned model; drop --preset.")
        if self.preset and self.shared_vocabulary:
            raise PairwrightError("The classic models have a vocabulary for each side; drop --shared-vocabulary.")

    @property
    def seconds(self) -> float | None:
        return None if self.time is None else parse_seconds(self.time)


_WHOLE_RANGES = {
    "epochs": (1, 100_000),
    "seed": (0, 2**32 - 1),
    "embedding": (4, 4096),
    "hidden": (4, 4096),
    "layers": (1, 8),
    "ensemble": (1, 32),
    "vocab": (8, 500_000),
    "max_length": (1, MAX_SCORED_TOKENS),
    "batch_tokens": (1, 1_000_000),
    "threads": (1, 1024),
}
_REAL_RANGES = {"dropout": (0, 0.9), "learning_rate": (1e-9, 1e9), "weight_decay": (0, 10), "teacher_forcing": (0, 1)}


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    """How to run a trained model."""

    device: Device = "auto"
    """Where to predict. auto is the CPU, which starts soonest."""
    threads: int | None = None
    """Processor threads. Default: one a core, at most 8."""
    full_precision: bool = False
    """Use 32-bit weights even where the model has 8-bit ones."""
    engine: Literal["auto", "onnx", "torch"] = "auto"
    """What runs the network. auto is ONNX Runtime on a CPU and torch on a GPU."""

    def __post_init__(self) -> None:
        _check_choices(self)
        check_number("threads", self.threads, *_WHOLE_RANGES["threads"])
        if self.engine == "onnx" and self.device not in ("auto", "cpu"):
            raise PairwrightError(f"--engine onnx runs on the CPU, not on --device {self.device}.")


@dataclass(frozen=True, kw_only=True)
class LookupOptions:
    """What answers ahead of the network."""

    memory: bool = True
    """Answer a source that the training files held with its target from there."""
    glossary: Path | None = None
    """A file of pairs: for words your own lexicon, for sentences the terms to use."""


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_p: float = DEFAULT_TOP_P
    seed: int = 1

    def __post_init__(self) -> None:
        check_number("temperature", self.temperature, 0.001, 100, whole=False)
        check_number("top_p", self.top_p, 0.001, 1, whole=False)
        check_number("seed", self.seed, *_WHOLE_RANGES["seed"])


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """What to ask of a model."""

    n: int = 1
    """Answers for each input."""
    beam: int | None = None
    batch_size: int | None = None
    attention: bool = False
    sampling: Sampling | None = None
    """Draw at random in place of searching."""
    strict: bool = True
    """Refuse an input that the model cannot take. Otherwise it gets an empty answer and a doubt."""

    def __post_init__(self) -> None:
        check_number("nbest", self.n, 1, MAX_BEAM)
        check_number("beam", self.beam, 1, MAX_BEAM)
        check_number("batch_size", self.batch_size, 1, 100_000)


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """All that is needed to build a network before its weights are loaded."""

    arch: Arch
    classic: bool
    source_size: int
    target_size: int
    embedding: int
    hidden: int
    encoder_layers: int = 1
    decoder_layers: int = 1
    attention: AttentionKind = "dot"
    copy: bool = False
    """Both sides share one table of embeddings, and attention can copy through it."""
    feed_forward: bool = False
    """Each readout of the tuned attention model has two more layers."""
    members: int = 1
    custom: bool = False
    """Built by a function of the user's, which loading needs too."""

    def __post_init__(self) -> None:
        _check_choices(self)
        for name in ("embedding", "hidden"):
            check_number(name, getattr(self, name), *_WHOLE_RANGES[name])
        for layers in (self.encoder_layers, self.decoder_layers):
            check_number("layers", layers, *_WHOLE_RANGES["layers"])
        check_number("ensemble", self.members, *_WHOLE_RANGES["ensemble"])


def check_number(name: str, value: object, low: float, high: float, *, whole: bool = True) -> None:
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, int if whole else (int, float)) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        raise PairwrightError(f"--{name.replace('_', '-')} must be {kind} from {low:,} to {high:,}, not {value!r}.")


def _check_choices(options: Any) -> None:
    for field in fields(options):
        kinds = (field.type, *get_args(field.type))
        choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
        value = getattr(options, field.name)
        if choices and value not in choices and not (value is None and type(None) in kinds):
            flag = field.name.replace("_", "-")
            raise PairwrightError(f"--{flag} must be one of {', '.join(choices)}, not {value!r}.")


def parse_seconds(duration: str | float) -> float:
    """Seconds in a duration such as 90, 90s, 2.5m, 3 min or 1h30m."""
    part = r"(\d+\.?\d*|\.\d+)\s*(?:(h)(?:ours?|rs?)?|(m)(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|$)\s*"
    text = str(duration).strip().lower()
    if re.fullmatch(f"(?:{part})+", text):
        seconds = sum(float(count) * (3600 if h else 60 if m else 1) for count, h, m in re.findall(part, text))
        if 0 < seconds < math.inf:
            return seconds
    raise PairwrightError(f"{duration!r} is not a length of time. Write it like 90s, 3m or 1h30m.")


def take_options[Options: (ReadOptions, TrainOptions, LoadOptions, LookupOptions)](
    kind: type[Options], keywords: dict[str, Any]
) -> Options:
    """Move the keywords that belong to `kind` out of `keywords`."""
    return kind(**{field.name: keywords.pop(field.name) for field in fields(kind) if field.name in keywords})


def refuse_unknown(keywords: dict[str, Any]) -> None:
    if keywords:
        raise PairwrightError(f"Unknown option {next(iter(keywords))}=. Options are named as the command's flags are.")
