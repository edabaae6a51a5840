"""Filling an uploaded file. A thread reads and writes the file, and its gaps queue like any other request's texts."""

import asyncio
import gzip
import io
import logging
import re
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.gaps import Gap
from pairwright.files.lines import File
from pairwright.filling import Filled, fill_stream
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


class Answerer:
    """Called on the file's thread, it has the event loop queue the gaps, and waits."""

    def __init__(self, batcher: Batcher, search: Search, client_left: "asyncio.Future[Any]", limit: int) -> None:
        self._batcher, self._search, self._client_left, self._limit = batcher, search, client_left, limit
        self._gaps = 0

    def __call__(self, gaps: Sequence[Gap]) -> list[list[Answer]]:
        self._gaps += len(gaps)
        if self._gaps > self._limit:
            raise HTTPException(413, f"The file has over {self._limit:,} gaps (the server's --max-gaps). Split it.")
        inputs = [(gap.source, gap.tags) for gap in gaps]
        distinct = list(dict.fromkeys(inputs))
        queued = self._batcher.answer_gaps(self._search, distinct, self._client_left)
        found = asyncio.run_coroutine_threadsafe(queued, self._client_left.get_loop()).result()
        answers = dict(zip(distinct, found, strict=True))
        return [answers[item] for item in inputs]


class Job(NamedTuple):
    name: str
    upload: Upload
    info: dict[str, Any]
    answer: Answerer
    most_unpacked: int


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
                answer = Answerer(batcher, Search(model, strict=False), client_left, options.max_gaps)
                job = Job(name, upload, model.info(), answer, UNPACKED_RATIO * options.max_upload)
                content, filled = await asyncio.get_running_loop().run_in_executor(thread, _fill, job)
        return Response(content, headers={SUMMARY: str(filled)}, media_type=BYTES)


def _not_about_an_upload(record: logging.LogRecord) -> bool:
    """Notices about a file quote it, which would put a client's text in the log."""
    return not str(record.threadName).startswith(THREAD_NAME)


def _fill(job: Job) -> tuple[bytes, Filled]:
    upload, output = job.upload, io.BytesIO()
    name = re.split(r"[/\\]", job.name)[-1][-100:]
    with TemporaryDirectory(prefix="pairwright-") as folder:
        # The client's name decides only the extensions, never the place.
        path = Path(folder, "upload" + "".join(re.findall(r"\.\w+", name, re.ASCII)))
        path.write_bytes(upload.file)
        try:
            file = File(path, upload.encoding)
            file.name = name
            _check_unpacked_size(file, job.most_unpacked)
            reading = ReadOptions(columns=upload.columns, features=upload.features, encoding=upload.encoding)
            filled = fill_stream(file, output, job.info, job.answer, reading)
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
