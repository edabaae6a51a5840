"""What runs a network during search."""

from collections.abc import Callable
from typing import Any

from pairwright.config import LoadOptions
from pairwright.errors import needing
from pairwright.search.engine import Engine
from pairwright.storage import ENCODER, STEP, STEP_INT8, StoredModel


def open_engine(model: StoredModel, options: LoadOptions, network: Callable[..., Any] | None) -> tuple[Engine, str]:
    """The engine, and the precision of its weights."""
    if options.engine == "torch" or options.device in ("cuda", "mps") or model.architecture.custom:
        with needing("The torch engine"):
            from pairwright.engines.torch_engine import TorchEngine

        return TorchEngine.from_stored(model, options.device, network), "float32"
    from pairwright.engines.onnx_engine import OnnxEngine

    small = STEP_INT8 in model.files and not options.full_precision
    engine = OnnxEngine(model.files[ENCODER], model.files[STEP_INT8 if small else STEP], model.architecture.target_size)
    return engine, "int8" if small else "float32"
