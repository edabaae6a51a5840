"""A folder that runs a model in a browser or in Node: the files of site/, the graph, the rules and the memory."""

import hashlib
import json
import logging
import os
import re
from pathlib import Path

from pairwright.decoding.engines.onnx_engine import search_graph
from pairwright.decoding.export import portable_network
from pairwright.decoding.rules import all_rules
from pairwright.errors import PairwrightError
from pairwright.files.writing import UNFINISHED, naming_write_errors, write_atomically
from pairwright.storage.folder import MEMORY, StoredModel
from pairwright.storage.graphs.file import write_graph

SITE = Path(__file__).with_name("site")
_RECORD = ".pairwright-export"
"""The checksum of all that exports have written to a folder. No other content is ever replaced."""
_FOR_USERS_TO_CHANGE = ("index.html", "page.js", "package.json", ".gitignore")
_NAMED_BY_CONTENT = re.compile(r"(search|memory)\.[0-9a-f]{12}\.(onnx|bin)")
log = logging.getLogger("pairwright")


def export_web(model: StoredModel, folder: Path, overwrite: bool, memory: bool) -> None:
    with naming_write_errors(folder):
        ours = _earlier_checksums(folder, overwrite)
        files = _contents(model, memory)
        changed = [name for name in files if os.path.lexists(folder / name) and not _holds(folder / name, ours)]
        for name in changed:
            if name not in _FOR_USERS_TO_CHANGE:
                raise PairwrightError(f"{folder / name} is not as an export wrote it. Move it away, or delete it.")
        for name in changed:
            log.info(f"Kept {folder / name}, which you have changed.")
            del files[name]

        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / _RECORD, "\n".join(sorted(ours | set(map(_checksum, files.values())))).encode())
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            write_atomically(folder / name, content)
        for path in folder.iterdir():
            if _NAMED_BY_CONTENT.fullmatch(path.name) and path.name not in files and _holds(path, ours):
                path.unlink()


def _contents(model: StoredModel, memory: bool) -> dict[str, bytes]:
    """The rules come last and name the rest by content, so neither a crash nor a browser's cache mixes two models."""
    files = {path.relative_to(SITE).as_posix(): path.read_bytes() for path in SITE.rglob("*") if path.is_file()}
    files[".gitignore"] = b"node_modules/\n"
    parts = {"graph": ("search.{}.onnx", write_graph(search_graph(portable_network(model))))}
    if memory and MEMORY in model.files:
        parts["memory"] = "memory.{}.bin", model.files[MEMORY]
    names = {}
    for part, (template, content) in parts.items():
        names[part] = template.format(_checksum(content)[:12])
        files[names[part]] = content
    return files | {"rules.json": json.dumps(all_rules(model) | {"files": names}, ensure_ascii=False).encode()}


def _earlier_checksums(folder: Path, overwrite: bool) -> set[str]:
    if (folder / _RECORD).is_file():
        if not overwrite:
            raise PairwrightError(f"{folder} holds an export. Replace it with --overwrite, or choose another folder.")
        return set((folder / _RECORD).read_text("ascii", "replace").split())
    if folder.exists() and not folder.is_dir():
        raise PairwrightError(f"{folder} is a file. An export for the web is a folder; choose another name.")
    if folder.exists() and any(path.name != ".git" and UNFINISHED not in path.name for path in folder.iterdir()):
        raise PairwrightError(f"{folder} holds files that are not from an export. Choose a new or empty folder.")
    return set()


def _holds(path: Path, checksums: set[str]) -> bool:
    return path.is_file() and _checksum(path.read_bytes()) in checksums


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
