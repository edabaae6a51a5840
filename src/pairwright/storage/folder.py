"""The model folder: what it holds, and how it is read and replaced safely.

`model.json` lists the other files by checksum, and each has its checksum in its name. So a new model's files can lie
beside the old one's, and renaming `model.json` into place swaps the two in one step.
"""

import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

from pairwright.config import Architecture, TaskKind, check_number
from pairwright.errors import PairwrightError
from pairwright.files.writing import UNFINISHED, check_writable, naming_write_errors, write_atomically
from pairwright.storage.migration import OLD_SHORTLIST, migrate_graphs, migrate_model
from pairwright.text.transform import Transform
from pairwright.text.vocabulary import Vocabulary

FORMAT = 2
DESCRIPTION = "model.json"
CHECKPOINT = "checkpoint.safetensors"
WEIGHTS, ENCODER, STEP, STEP_INT8 = "weights.safetensors", "encoder.onnx", "step.onnx", "step-int8.onnx"
MEMORY = "memory.bin"
ENCODER_INT8, SHORT_STEP, SHORTLIST = "encoder-int8.onnx", "step-short.onnx", "shortlist.onnx"
_GRAPHS = (ENCODER, STEP, ENCODER_INT8, STEP_INT8, SHORT_STEP, SHORTLIST)
_PARTS = (WEIGHTS, MEMORY, *_GRAPHS, OLD_SHORTLIST, "source.spm", "target.spm")
_PART_NAME = re.compile("|".join(part.replace(".", r"\.[0-9a-f]{8}\.") for part in _PARTS))
_LOCK = ".pairwright.lock"


@dataclass(frozen=True)
class StoredModel:
    architecture: Architecture
    transform: Transform
    files: dict[str, bytes]
    """The weights, the ONNX graphs and the memory."""
    parameters: int = 0
    length_penalty: float = 1.0
    about: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Figures on the data, the training and the development score."""
    history: list[dict[str, Any]] = field(default_factory=list)
    calibration: tuple[float, ...] = ()

    @property
    def vocabulary(self) -> Vocabulary:
        return self.transform.vocabulary


def read_model(folder: Path) -> StoredModel:
    if folder.is_file():
        raise PairwrightError(f"{folder} is a file, and a model is a folder. The model comes first in a command.")
    if not folder.is_dir():
        raise PairwrightError(f"There is no model folder at {folder}. Make one with: pairwright train DATA -o {folder}")
    if not os.path.lexists(folder / DESCRIPTION):
        hint = " Its training stopped early; finish it with --resume." if (folder / CHECKPOINT).exists() else ""
        raise PairwrightError(f"{folder} is not a Pairwright model: it has no {DESCRIPTION}.{hint}")
    with naming_damage(f"The model in {folder}"):
        description = json.loads(read_plain_file(folder / DESCRIPTION))
        check_format(description["format"], f"The model in {folder}")
    # From here on, a value out of range is the model's fault and not the user's.
    with naming_damage(f"The model in {folder}", passing=()):
        if description.pop("checksum") != _checksum(_canonical(description)):
            raise ValueError(f"{DESCRIPTION} has been changed")
        description, files = migrate_model(description), {}
        for part, checksum in description["files"].items():
            if part not in _PARTS or not re.fullmatch("[0-9a-f]{8}", checksum):
                raise ValueError(f"{DESCRIPTION} lists an unknown file, {part!r}")
            files[part] = read_plain_file(folder / _file_name(part, checksum))
            if _checksum(files[part]) != checksum:
                raise ValueError(f"{_file_name(part, checksum)} does not match its checksum")
        model = StoredModel(
            architecture=Architecture(**description["architecture"]),
            transform=Transform.from_stored(description["transform"], files),
            calibration=tuple(description["calibration"]),
            files=migrate_graphs({part: content for part, content in files.items() if not part.endswith(".spm")}),
            **{name: description[name] for name in ("parameters", "length_penalty", "about", "history")},
        )
        _check_consistent(model)
    return model


def write_model(model: StoredModel, folder: Path, extras: Mapping[str, bytes]) -> None:
    """Write into a folder that the caller has claimed. `extras`, such as the model card, are not needed to predict."""
    transform, files = model.transform.to_stored()
    files |= model.files
    checksums = {part: _checksum(content) for part, content in files.items()}
    description = {
        "format": FORMAT,
        "architecture": asdict(model.architecture),
        "parameters": model.parameters,
        "length_penalty": model.length_penalty,
        "about": model.about,
        "files": checksums,
        "history": model.history,
        "calibration": model.calibration,
        "transform": transform,
    }
    description["checksum"] = _checksum(_canonical(description))
    names = {_file_name(part, checksum): part for part, checksum in checksums.items()}
    for name, part in names.items():
        write_atomically(folder / name, files[part])
    write_atomically(folder / DESCRIPTION, json.dumps(description, indent=1).encode())
    for path in folder.iterdir():
        if _PART_NAME.fullmatch(path.name) and path.name not in names:
            path.unlink()
    for name, content in extras.items():
        write_atomically(folder / name, content)


def holds_model(folder: Path) -> bool:
    """Other programs write a model.json too, so ours is known by the files beside it or by its first key."""
    path = folder / DESCRIPTION
    if not path.is_file():
        return False
    with path.open("rb") as file:
        ours = re.match(rb'\{\s*"format": \d+,\s*"architecture"', file.read(100))
    return bool(ours) or any(_PART_NAME.fullmatch(path.name) for path in folder.iterdir())


def is_part(path: Path) -> bool:
    """Whether a model in that folder has, or would take, a file of that name for its own."""
    return bool(_PART_NAME.fullmatch(path.name))


@contextmanager
def claim(folder: Path, *, replace: bool) -> Iterator[None]:
    """Hold `folder` as its only writer, having checked that it can be written and that nothing in it will be lost."""
    import filelock

    created = not folder.exists()
    lock = filelock.FileLock(folder / _LOCK, timeout=0)
    with naming_write_errors(folder):
        if not created and not folder.is_dir():
            raise PairwrightError(f"{folder} is a file. A model is a folder; choose another name.")
        folder.mkdir(parents=True, exist_ok=True)
        used = holds_model(folder) or (folder / CHECKPOINT).exists()
        names = [path.name for path in folder.iterdir()]
        if not used and any(not name.startswith(".") and not _PART_NAME.fullmatch(name) for name in names):
            raise PairwrightError(f"{folder} holds other files and is not a model. Choose a new or empty folder.")
        try:
            lock.acquire()
        except filelock.Timeout:
            raise PairwrightError(f"Another run is writing to {folder}. Wait for it, or choose another.") from None
    try:
        if not replace and (folder / CHECKPOINT).exists():
            raise PairwrightError(
                f"{folder} holds an unfinished run. Continue it with --resume, or start again with --overwrite."
            )
        if not replace and holds_model(folder):
            raise PairwrightError(f"{folder} already holds a model. Replace it with --overwrite, or choose another.")
        with naming_write_errors(folder):
            for left_by_a_kill in folder.glob(f"{UNFINISHED}*"):
                left_by_a_kill.unlink()
        check_writable(folder)
        yield
    finally:
        # Unlinked while it is held, or another run could lock a file that a third no longer sees.
        with suppress(OSError):  # Windows refuses, and filelock then unlinks it itself
            (folder / _LOCK).unlink()
        lock.release()
        if created and not any(folder.iterdir()):
            folder.rmdir()


def read_plain_file(path: Path) -> bytes:
    if path.is_symlink():
        raise ValueError(f"{path.name} is a symbolic link; copy the file itself there")
    if not path.is_file():
        raise ValueError(f"{path.name} is missing")
    return path.read_bytes()


def check_format(version: int, what: str) -> None:
    if version > FORMAT:
        raise PairwrightError(
            f"{what} has format {version}, from a newer Pairwright; this one reads up to {FORMAT}. Upgrade Pairwright."
        )


@contextmanager
def naming_damage(what: str, passing: tuple[type[Exception], ...] = (PairwrightError, ImportError)) -> Iterator[None]:
    """Parsers and runtimes raise errors of many kinds on bad bytes. To the user they all mean the same."""
    try:
        yield
    except passing:
        raise
    except OSError as error:
        raise PairwrightError(f"{what} cannot be read: {error}.") from error
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).strip(" .-\n")[:300]
        raise PairwrightError(f"{what} is damaged or inconsistent: {cause}. Copy or train it again.") from error


def _check_consistent(model: StoredModel) -> None:
    shape, vocabulary = model.architecture, model.vocabulary
    if (shape.source_size, shape.target_size) != (vocabulary.source_size, vocabulary.target_size):
        raise ValueError("its vocabularies do not fit its network")
    least = shape.members * (shape.hidden**2 * shape.decoder_layers + shape.embedding * shape.source_size)
    if len(model.files[WEIGHTS]) < 4 * (model.parameters if shape.custom else max(least, model.parameters)):
        raise ValueError("its weights do not fit its network")
    if not shape.custom and not {ENCODER, STEP} <= model.files.keys():
        raise ValueError("it has no graphs")
    if not {"data", "training", "development"} <= model.about.keys():
        raise ValueError("it does not say how it was trained")
    if vocabulary.shared and vocabulary.source.pieces != vocabulary.target.pieces:
        raise ValueError("the two sides of its shared vocabulary differ")
    check_number("length penalty", model.length_penalty, 0, 10, whole=False)
    check_number("length ratio", model.transform.task.length_ratio, 0, 10_000, whole=False)
    check_number("longest source", model.transform.task.longest_source, 1, 10_000)
    if len(model.calibration) not in (0, 2) or model.transform.task.kind not in get_args(TaskKind):
        raise ValueError("its task or its calibration is unknown")
    vocabulary.encode_tags(";")
    for tokenizer in (vocabulary.source, vocabulary.target):
        "".join(tokenizer.pieces)
        tokenizer.encode("a")


def _file_name(part: str, checksum: str) -> str:
    return part.replace(".", f".{checksum}.")


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def _canonical(description: dict[str, Any]) -> bytes:
    return json.dumps(description, sort_keys=True).encode()
