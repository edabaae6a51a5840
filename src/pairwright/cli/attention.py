"""pairwright attention"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import pairwright
from pairwright.config import LoadOptions
from pairwright.reports import attention_map


def attention(
    model: Path,
    text: str,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    features: str | None = None,
    beam: int | None = None,
    loading: Annotated[LoadOptions, Parameter(name="*")] = LoadOptions(),
) -> None:
    """Answer one text, and draw where the model looked as a heat map.

    Parameters
    ----------
    model
        A model folder.
    text
        A word or a sentence.
    output
        The picture to write: a name that ends in .png, .svg or .html.
    features
        The tags of this text, such as V;PST;PL, for a model trained with tags.
    beam
        Beam width; 1 is greedy. Default: 5.
    """
    loaded = pairwright.load(model, **asdict(loading))
    picture = attention_map(loaded, f"{text}\t{features}" if features else text, beam=beam)
    picture.save(output)
    print(picture.output)
