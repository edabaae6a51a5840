"""From a stored model to its pipeline."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pairwright.config import LoadOptions
from pairwright.cores import thread_count
from pairwright.decoding.batching import Runner
from pairwright.decoding.engines import open_engine
from pairwright.decoding.inputs import Reader
from pairwright.decoding.memory import Memory
from pairwright.decoding.pipeline import Pipeline
from pairwright.errors import needing
from pairwright.storage.folder import MEMORY, StoredModel, naming_damage

if TYPE_CHECKING:
    from pairwright.files import Data, Pair


@needing("Reading this glossary")
def read_glossary(glossary: Data | Mapping[str, str] | os.PathLike | None) -> list[Pair]:
    if glossary is None or (isinstance(glossary, Mapping | list | tuple) and not glossary):
        return []
    from pairwright.files import open_corpus

    return list(open_corpus(glossary.items() if isinstance(glossary, Mapping) else glossary, gaps_expected=True))


def open_reader(stored: StoredModel, memory: bool, glossary: Sequence[Pair] = ()) -> Reader:
    transform, remembered = stored.transform, None
    if memory and MEMORY in stored.files:
        with naming_damage("The model"):
            remembered = Memory(stored.files[MEMORY], transform.vocabulary.target)
    if not glossary:
        return Reader(transform, remembered)
    from pairwright.decoding.glossary import Lexicon, Terms

    if transform.task.kind == "sentences":
        return Reader(transform, remembered, terms=Terms(glossary))
    return Reader(transform, remembered, lexicon=Lexicon(glossary, transform.vocabulary.tags))


def open_pipeline(
    stored: StoredModel, options: LoadOptions, network: Callable[..., Any] | None, reader: Reader
) -> tuple[Pipeline, str]:
    """The pipeline, and the precision of its weights."""
    with naming_damage("The model"):
        engine, precision = open_engine(stored, options, network)
    runner, attends = Runner(engine, thread_count(options.threads)), stored.architecture.arch == "attention"
    return Pipeline(reader, runner, attends, stored.length_penalty, stored.calibration), precision
