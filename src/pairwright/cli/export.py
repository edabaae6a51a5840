"""pairwright export"""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import pairwright


def export(model: Path, /, *, output: Annotated[Path, Parameter(alias="-o")], overwrite: bool = False) -> None:
    """Write a model as one ONNX file, from token ids to token ids, with beam search inside.

    The rules that turn text into ids and back are written beside it: model.rules.json for model.onnx.

    Parameters
    ----------
    model
        A model folder.
    output
        The file to write, such as model.onnx.
    overwrite
        Replace an earlier export.
    """
    from pairwright.decoding.export import rules_path

    pairwright.load(model).export(output, overwrite)
    logging.getLogger("pairwright").info(
        f"Wrote {output}, {output.stat().st_size / 1e6:.1f} MB, and {rules_path(output)}."
    )
