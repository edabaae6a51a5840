"""What runs a network during search."""

from collections.abc import Callable
from typing import Any

from pairwright.config import LoadOptions
from pairwright.decoding.search.engine import Engine
from pairwright.errors import needing
from pairwright.storage.folder import STEP_INT8, StoredModel


def open_engine(model: StoredModel, options: LoadOptions, network: Callable[..., Any] | None) -> tuple[Engine, str]:
    """The engine, and the precision of its weights."""
    if options.engine == "torch" or options.device in ("cuda", "mps") or model.architecture.custom:
        with needing("The torch engine"):
            from pairwright.decoding.engines.torch_engine import TorchEngine

        return TorchEngine.from_stored(model, options.device, network), "float32"
    from pairwright.decoding.engines.onnx_engine import OnnxEngine

    in_8_bits = STEP_INT8 in model.files and not options.full_precision
    return OnnxEngine(model, options.full_precision), "int8" if in_8_bits else "float32"
