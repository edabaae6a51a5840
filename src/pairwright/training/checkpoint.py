"""All that a run needs to go on, in one safetensors file."""

import json
import logging
import struct
import time
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import torch

from pairwright.config import Architecture, TrainOptions
from pairwright.errors import PairwrightError
from pairwright.files import Pair
from pairwright.files.writing import write_atomically
from pairwright.storage.folder import CHECKPOINT, FORMAT, check_format, naming_damage
from pairwright.storage.migration import migrate_checkpoint
from pairwright.text.transform import Transform
from pairwright.training.progress import Progress
from pairwright.training.recipe import Recipe
from pairwright.training.trainer import Trainer

log = logging.getLogger("pairwright")
_LABELLED = "labelled.json"


class Place(NamedTuple):
    """Which run a checkpoint belongs to, and which of its stages."""

    settings: dict[str, Any]
    """The options and the data's digests, which must not change."""
    stage: int = 0
    labelled: tuple[Pair, ...] = ()
    """What the earlier stages made."""


@dataclass(frozen=True)
class Checkpoint:
    place: Place
    architecture: Architecture
    transform: Transform
    recipe: Recipe
    progress: Progress
    members: list[dict[str, Any]]
    arrays: dict[str, np.ndarray]

    def require_settings(self, settings: dict[str, Any]) -> None:
        causes = []
        for name, now in settings.items():
            # An option that is newer than the checkpoint was at its default.
            if (before := self.place.settings.get(name, getattr(TrainOptions, name, None))) != now:
                change = f"--{name.replace('_', '-')} was {before} and is now {now}"
                causes.append(f"the {name} has changed" if name.endswith("data") else change)
        if causes:
            raise PairwrightError(
                f"Cannot resume: {'; '.join(causes).replace('None', 'not given')}. "
                "Repeat the first command with --resume added, or start again with --overwrite."
            )

    def restore(self, trainer: Trainer) -> None:
        trainer.progress = self.progress
        with naming_damage("The checkpoint"):
            for name, view in _named_views(trainer).items():
                view.copy_(torch.from_numpy(self.arrays.pop(name)).view(view.shape))
            for member, state in zip(trainer.members, self.members, strict=True):
                member.learner.optimiser.working.copy_(member.learner.optimiser.weights)
                member.least_error = state["least_error"]
                member.stream.epoch, member.stream.position = state["epoch"], state["position"]
                member.stream.released_after = state.get("released_after")


class Checkpointer:
    """Writes a run's checkpoints. One that cannot be written is no reason to give up the training that is in memory."""

    def __init__(self, trainer: Trainer, place: Place, folder: Path | None, interval: float) -> None:
        self._trainer, self._place, self._folder, self._interval = trainer, place, folder, interval
        self._tried_at, self._warned = time.monotonic(), False
        self._written_step = trainer.progress.steps  # a resumed run's is there already

    @property
    def up_to_date(self) -> bool:
        return self._written_step == self._trainer.progress.steps

    def write_if_due(self) -> None:
        if self._trainer.progress.finished or time.monotonic() - self._tried_at > self._interval:
            self.try_to_write()

    def try_to_write(self) -> None:
        if self._folder is None or self.up_to_date:
            return
        try:
            self.write(self._folder)
        except PairwrightError as error:
            if not self._warned:
                log.warning(f"{error} The run goes on without this checkpoint.")
            self._warned = True
        self._tried_at = time.monotonic()

    def write(self, folder: Path) -> None:
        write_atomically(folder / CHECKPOINT, _encode(self._trainer, self._place))
        self._written_step = self._trainer.progress.steps


def _encode(trainer: Trainer, place: Place) -> bytes:
    transform, files = trainer.data.transform.to_stored()
    files[_LABELLED] = encode_labelled(place.labelled)
    members = [
        {"least_error": member.least_error}
        | {name: getattr(member.stream, name) for name in ("epoch", "position", "released_after")}
        for member in trainer.members
    ]
    description = json.dumps(
        {
            "settings": place.settings,
            "stage": place.stage,
            "architecture": asdict(trainer.shape),
            "transform": transform,
            "recipe": asdict(trainer.recipe),
            "progress": asdict(trainer.progress),
            "members": members,
        }
    )
    trainer.wait()
    arrays = {name: view.cpu().numpy() for name, view in _named_views(trainer).items()}
    arrays |= {name: np.frombuffer(content, np.uint8) for name, content in files.items()}
    metadata = {"format": str(FORMAT), "description": description, "checksum": _checksum(description, arrays)}
    return safetensors.numpy.save(arrays, metadata)


def read_checkpoint(content: bytes, what: str) -> Checkpoint:
    with naming_damage(what):
        arrays = safetensors.numpy.load(content)
        # The library reads metadata only from a path. It is in the header: a length, then that much JSON.
        metadata = json.loads(content[8 : 8 + struct.unpack_from("<Q", content)[0]])["__metadata__"]
        check_format(int(metadata["format"]), what)
        if metadata["checksum"] != _checksum(metadata["description"], arrays):
            raise ValueError("it does not match its checksum")
        description = migrate_checkpoint(json.loads(metadata["description"]), int(metadata["format"]))
        files = {name: array.tobytes() for name, array in arrays.items() if name.endswith(".spm")}
        labelled = decode_labelled(arrays[_LABELLED].tobytes()) if _LABELLED in arrays else ()
        return Checkpoint(
            place=Place(description["settings"], description.get("stage", 0), labelled),
            architecture=Architecture(**description["architecture"]),
            transform=Transform.from_stored(description["transform"], files),
            recipe=Recipe(**description["recipe"]),
            progress=Progress(**description["progress"]),
            members=description["members"],
            arrays=arrays,
        )


def encode_labelled(pairs: Iterable[Pair]) -> bytes:
    return json.dumps([pair[:3] for pair in pairs], ensure_ascii=False).encode()


def decode_labelled(content: bytes) -> tuple[Pair, ...]:
    return tuple(Pair(*cells) for cells in json.loads(content))


def _named_views(trainer: Trainer) -> dict[str, torch.Tensor]:
    views: dict[str, torch.Tensor] = {}
    for index, member in enumerate(trainer.members):
        optimiser = member.learner.optimiser
        vectors = {"average": optimiser.average, "best": member.best}
        if not trainer.progress.finished:  # the last checkpoint leaves room on the disk for the model
            vectors |= {"weights": optimiser.weights, "mean": optimiser.mean, "variance": optimiser.variance}
        for vector, flat in vectors.items():
            views |= {f"{vector}.{index}.{name}": view for name, view in optimiser.views(flat).items()}
    return views


def _checksum(description: str, arrays: dict[str, np.ndarray]) -> str:
    checksum = zlib.crc32(description.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return f"{checksum:08x}"
