"""Learn a text-to-text function from example pairs.

Importing this package is quick: each part, torch above all, is imported when it is first needed.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pairwright.answers import Answer, AttentionMap
from pairwright.errors import PairwrightError, needing

if TYPE_CHECKING:
    from pairwright.files import Data
    from pairwright.model import Model

# ONNX Runtime reports usage to Microsoft and writes a device id, unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = ["Answer", "AttentionMap", "Model", "PairwrightError", "compare", "fill", "load", "train"]


def train(data: "Data", target: str | os.PathLike | None = None, **options: Any) -> "Model":
    """Train on a file of pairs, two parallel files, or an iterable of (source, target) or (source, target, tags).

    Every flag of `pairwright train` is a keyword: `time="2m"`, `epochs=10`, `arch="gru"`, `dev="dev.tsv"` and so on;
    `--from` is `from_model`. With `output`, the model and its checkpoints are saved in that folder. `network` is a
    function from the two vocabulary sizes to a `pairwright.nn.Seq2Seq` of your own.

    Ctrl-C returns the model so far. Progress goes to the `pairwright` logger, at level INFO.
    """
    with needing("Training"):
        from pairwright import training

    return training.train(data, target, **options)


def load(folder: str | os.PathLike, *, network: Callable[..., Any] | None = None, **options: Any) -> "Model":
    """Open a saved model. The options are `device`, `threads`, `full_precision`, `engine`, `memory` and `glossary`.

    A glossary is a file of pairs, a dictionary, or an iterable of pairs.
    """
    from pairwright.config import LoadOptions, LookupOptions, refuse_unknown, take_options
    from pairwright.decoding.opening import read_glossary
    from pairwright.model import Model
    from pairwright.storage.folder import read_model

    loading, lookup = take_options(LoadOptions, options), take_options(LookupOptions, options)
    refuse_unknown(options)
    return Model(read_model(Path(folder)), loading, network, lookup.memory, read_glossary(lookup.glossary))


def __getattr__(name: str) -> Any:
    if name == "Model":
        from pairwright.model import Model

        return Model
    if name == "compare":
        with needing("Comparing"):
            from pairwright.comparison import compare

        return compare
    if name == "fill":
        from pairwright.filling import fill

        return fill
    raise AttributeError(f"module 'pairwright' has no attribute {name!r}")
