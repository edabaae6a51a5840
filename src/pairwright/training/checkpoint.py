"""All that a run needs to go on, in one safetensors file."""

import json
import struct
import zlib
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from pairwright.config import Architecture
from pairwright.errors import PairwrightError
from pairwright.storage.folder import FORMAT, check_format, naming_damage
from pairwright.text.vocabulary import Vocabulary
from pairwright.training.learner import VECTORS
from pairwright.training.recipe import Recipe
from pairwright.training.trainer import Progress, Trainer


@dataclass(frozen=True)
class Checkpoint:
    settings: dict[str, Any]
    """The options and the data's digests, which must not change."""
    architecture: Architecture
    vocabulary: Vocabulary
    recipe: Recipe
    progress: Progress
    members: list[dict[str, Any]]
    arrays: dict[str, np.ndarray]

    def require_settings(self, settings: dict[str, Any]) -> None:
        changed = [name for name, value in self.settings.items() if settings.get(name) != value]
        if changed:
            causes = [
                f"the {name} has changed"
                if name.endswith("data")
                else f"--{name.replace('_', '-')} was {self.settings[name]} and is now {settings.get(name)}"
                for name in changed
            ]
            raise PairwrightError(
                f"Cannot resume: {'; '.join(causes).replace('None', 'not given')}. "
                "Repeat the first command with --resume added, or start again with --overwrite."
            )

    def restore(self, trainer: Trainer) -> None:
        trainer.progress = self.progress
        with naming_damage("The checkpoint"):
            for name, view in _named_views(trainer).items():
                view.copy_(torch.from_numpy(self.arrays.pop(name)).view(view.shape))
            for learner, stream, member in zip(trainer.learners, trainer.streams, self.members, strict=True):
                learner.working.copy_(learner.weights)
                learner.least_error, stream.epoch, stream.position = (member[key] for key in _MEMBER_KEYS)


_MEMBER_KEYS = ("least_error", "epoch", "position")


def write_checkpoint(trainer: Trainer, architecture: Architecture, settings: dict[str, Any]) -> bytes:
    vocabulary, files = trainer.data.vocabulary.to_stored()
    members = [
        dict(zip(_MEMBER_KEYS, (learner.least_error, stream.epoch, stream.position), strict=True))
        for learner, stream in zip(trainer.learners, trainer.streams, strict=True)
    ]
    description = json.dumps(
        {
            "settings": settings,
            "architecture": asdict(architecture),
            "vocabulary": vocabulary,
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
        description = json.loads(metadata["description"])
        files = {name: array.tobytes() for name, array in arrays.items() if name.endswith(".spm")}
        return Checkpoint(
            settings=description["settings"],
            architecture=Architecture(**description["architecture"]),
            vocabulary=Vocabulary.from_stored(description["vocabulary"], files),
            recipe=Recipe(**description["recipe"]),
            progress=Progress(**description["progress"]),
            members=description["members"],
            arrays=arrays,
        )


def _named_views(trainer: Trainer) -> dict[str, torch.Tensor]:
    return {
        f"{vector}.{learner.member}.{name}": view
        for learner in trainer.learners
        for vector in VECTORS
        for name, view in learner.views(getattr(learner, vector)).items()
    }


def _checksum(description: str, arrays: dict[str, np.ndarray]) -> str:
    checksum = zlib.crc32(description.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return f"{checksum:08x}"
