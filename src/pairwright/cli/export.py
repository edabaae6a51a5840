"""pairwright export"""

import logging
import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import pairwright
from pairwright.errors import PairwrightError

log = logging.getLogger("pairwright")


def export(
    model: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    web: Path | None = None,
    memory: bool = True,
    overwrite: bool = False,
) -> None:
    """Write a model for a browser or Node, or as one ONNX file.

    Parameters
    ----------
    model
        A model folder.
    output
        An ONNX file to write, such as model.onnx. It goes from token ids to token ids, with beam search inside. The
        rules for text are written beside it, as model.rules.json.
    web
        A folder to write, with a static page and a JavaScript module that go from text to text.
    memory
        With --web, include the model's memory of its training pairs.
    overwrite
        Replace an earlier export.
    """
    from pairwright.decoding.export import rules_path

    if output and not memory:
        raise PairwrightError("--no-memory goes with --web. An ONNX file never holds the memory.")
    pairwright.load(model, memory=memory).export(output, overwrite, web=web)
    if output:
        log.info(f"Wrote {output}, {output.stat().st_size / 1e6:.1f} MB, and {rules_path(output)}.")
    else:
        log.info(
            f"Wrote {web}. Add onnxruntime-web to it, and try the page at http://127.0.0.1:8000:\n"
            f"  cd {shlex.quote(str(web))} && npm install && python -m http.server -b 127.0.0.1"
        )
