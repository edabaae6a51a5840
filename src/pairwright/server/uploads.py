"""Filling an uploaded file. A thread reads and writes the file, and its gaps queue like any other request's texts."""

import asyncio
import gzip
import io
import logging
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.lines import File
from pairwright.filling.answering import Ask, Filled, fill_stream
from pairwright.server.batcher import Batcher, Search
from pairwright.server.catalogue import Catalogue
from pairwright.server.messages import MULTIPART, departure, documented, parse_upload, queue_is_full, too_much
from pairwright.server.options import ServeOptions

MAX_UPLOADS = 4  # being received, waiting or being filled; one is filled at a time
UNPACKED_RATIO = 10  # a workbook or a .gz file may unpack to this many times --max-upload
THREAD_NAME = "pairwright-upload"
SUMMARY = "Pairwright-Summary"
BYTES = "application/octet-stream"


class Upload(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: bytes = Field(description="The file with gaps. Its name's extension gives its format.")
    model: str | None = Field(None, description="A name from /models; needed when there are several.")
    columns: str | None = Field(None, description="Source and target columns, by number or name, such as en,fr.")
    features: str | None = Field(None, description="The column of tags, by number or name.")
    encoding: str | None = Field(None, description="Text encoding, such as cp1252, if not UTF-8.")


def add_routes(app: FastAPI, catalogue: Catalogue, batcher: Batcher, options: ServeOptions) -> None:
    logging.getLogger("pairwright").addFilter(_not_about_an_upload)
    thread, places = ThreadPoolExecutor(1, THREAD_NAME), asyncio.Semaphore(MAX_UPLOADS)
    description = documented(Upload, None, MULTIPART)
    description["responses"][200] = {
        "description": f"The filled file. The header {SUMMARY} has the counts.",
        "content": {BYTES: {"schema": {"type": "string", "format": "binary"}}},
    }

    @app.post("/fill", response_class=Response, tags=["Pairwright"], **description)
    async def fill(request: Request) -> Response:
        """Fill in the targets that a file lacks, and give it back in its own format. No copy is kept."""
        if places.locked():
            raise queue_is_full()
        async with places:
            name, upload = await parse_upload(request, Upload, options.max_upload)
            model = catalogue.models[catalogue.by_name(upload.model).name]
            with departure(request) as client_left:
                ask = _queueing(batcher, Search(model, strict=False), client_left, options.max_gaps)
                job = partial(_fill, name, upload, model.info(), ask, UNPACKED_RATIO * options.max_upload)
                content, filled = await asyncio.get_running_loop().run_in_executor(thread, job)
        return Response(content, headers={SUMMARY: str(filled)}, media_type=BYTES)


def _queueing(batcher: Batcher, search: Search, client_left: asyncio.Future[Any], limit: int) -> Ask:
    """Called on the file's thread, it has the event loop queue the gaps, and waits."""
    asked = 0

    def ask(inputs: list[tuple[str, str]]) -> list[list[Answer]]:
        nonlocal asked
        asked += len(inputs)
        if asked > limit:
            raise HTTPException(413, f"The file has over {limit:,} gaps (the server's --max-gaps). Split it.")
        queued = batcher.answer_gaps(search, inputs, client_left)
        return asyncio.run_coroutine_threadsafe(queued, client_left.get_loop()).result()

    return ask


def _not_about_an_upload(record: logging.LogRecord) -> bool:
    """Notices about a file quote it, which would put a client's text in the log."""
    return not str(record.threadName).startswith(THREAD_NAME)


def _fill(given_name: str, upload: Upload, info: dict[str, Any], ask: Ask, most_unpacked: int) -> tuple[bytes, Filled]:
    name, output = re.split(r"[/\\]", given_name)[-1][-100:], io.BytesIO()
    with TemporaryDirectory(prefix="pairwright-") as folder:
        # The client's name decides only the extensions, never the place.
        path = Path(folder, "upload" + "".join(re.findall(r"\.\w+", name, re.ASCII)))
        path.write_bytes(upload.file)
        try:
            file = File(path, upload.encoding)
            file.name = name
            _check_unpacked_size(file, most_unpacked)
            reading = ReadOptions(columns=upload.columns, features=upload.features, encoding=upload.encoding)
            filled = fill_stream(file, output, info, ask, reading)
        except PairwrightError as error:
            raise HTTPException(400, str(error).replace(str(path), name)) from None
    content = output.getvalue()
    return gzip.compress(content) if path.suffix.lower() == ".gz" else content, filled


def _check_unpacked_size(file: File, limit: int) -> None:
    size = 0
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file.path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    for block in file.blocks():
        size += len(block)
        if size > limit:
            raise too_much("Bytes in the unpacked file", size, limit, f"--max-upload times {UNPACKED_RATIO}")
