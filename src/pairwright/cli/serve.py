"""pairwright serve"""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import pairwright
from pairwright.config import LoadOptions, LookupOptions
from pairwright.errors import PairwrightError
from pairwright.server import ServeOptions, create_app
from pairwright.server.listener import listen, run


def serve(
    *models: Annotated[str, Parameter(name="MODEL", required=True)],
    host: str = "127.0.0.1",
    port: int = 5000,
    memory: bool = True,
    glossary: tuple[str, ...] = (),
    options: Annotated[ServeOptions, Parameter(name="*")] = ServeOptions(),
    loading: Annotated[LoadOptions, Parameter(name="*")] = LoadOptions(),
) -> None:
    """Serve models over HTTP: a page to try them in, a JSON API and LibreTranslate's protocol.

    Parameters
    ----------
    models
        Model folders. Each is served under its folder's name, or under another with NAME=FOLDER.
    host
        The address to listen on. 0.0.0.0 lets other machines in.
    port
        The port to listen on; 0 takes any free one.
    memory
        Answer a source that the training files held with its target from there.
    glossary
        A file of pairs: for words your own lexicon, for sentences the terms to use. With several models, give
        NAME=FILE for each that has one.
    """
    folders = _folders_by_name(models)
    glossaries = _glossaries_by_name(glossary, list(folders))
    with listen(host, port) as listener:
        loaded = {}
        for name, folder in folders.items():
            lookup = LookupOptions(memory=memory, glossary=glossaries.get(name))
            loaded[name] = pairwright.load(folder, **asdict(loading), **asdict(lookup))
        run(create_app(loaded, **asdict(options)), listener)


def _folders_by_name(models: tuple[str, ...]) -> dict[str, str]:
    folders: dict[str, str] = {}
    for model in models:
        name, _, folder = model.partition("=")
        if not (name and folder) or Path(model).exists():
            # Not `resolve`: a link named `current` should keep that name when it is pointed at a newer model.
            name, folder = Path(os.path.abspath(model)).name, model  # noqa: PTH100
        if name in folders:
            raise PairwrightError(
                f"{folders[name]} and {folder} would both be served as {name}. Name one of them: other={folder}."
            )
        folders[name] = folder
    return folders


def _glossaries_by_name(glossaries: tuple[str, ...], names: list[str]) -> dict[str, Path]:
    """A glossary is for one pair of languages, so it is never given to several models unasked."""
    files: dict[str, Path] = {}
    for glossary in glossaries:
        name, _, file = glossary.partition("=")
        if not (name in names and file):
            if len(names) > 1:
                raise PairwrightError(
                    f"--glossary {glossary} does not say which model it is for. Write NAME=FILE with one of these "
                    f"names: {', '.join(names)}."
                )
            name, file = names[0], glossary
        if name in files:
            raise PairwrightError(f"{name} has two glossaries, {files[name]} and {file}. Join them into one file.")
        files[name] = Path(file)
    return files
