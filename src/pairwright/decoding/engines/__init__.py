"""What runs a network during search."""

from collections.abc import Callable
from typing import Any

from pairwright.config import LoadOptions
from pairwright.decoding.search.engine import Engine
from pairwright.errors import needing
from pairwright.storage.folder import ENCODER, SHORT_STEP, SHORTLIST, STEP, STEP_INT8, StoredModel


def open_engine(model: StoredModel, options: LoadOptions, network: Callable[..., Any] | None) -> tuple[Engine, str]:
    """The engine, and the precision of its weights."""
    if options.engine == "torch" or options.device in ("cuda", "mps") or model.architecture.custom:
        with needing("The torch engine"):
            from pairwright.decoding.engines.torch_engine import TorchEngine

        return TorchEngine.from_stored(model, options.device, network), "float32"
    from pairwright.decoding.engines.onnx_engine import OnnxEngine, ShortlistEngine

    files, size = model.files, model.architecture.target_size
    if STEP_INT8 not in files or options.full_precision:
        return OnnxEngine(files[ENCODER], files[STEP], size), "float32"
    if SHORTLIST in files:
        return ShortlistEngine(files[ENCODER], files[STEP_INT8], size, files[SHORT_STEP], files[SHORTLIST]), "int8"
    return OnnxEngine(files[ENCODER], files[STEP_INT8], size), "int8"
