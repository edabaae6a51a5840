"""Answers concurrent requests together, within the limits.

Nothing waits for a batch to fill: a batch is whatever arrived while the model was busy with the last one.
"""

import asyncio
import logging
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

from fastapi import HTTPException

from pairwright.answers import Answer
from pairwright.config import DEFAULT_BEAM
from pairwright.errors import PairwrightError
from pairwright.server.messages import queue_is_full, too_much
from pairwright.server.options import ServeOptions

if TYPE_CHECKING:
    from pairwright.model import Model

log = logging.getLogger("pairwright")

TEXT_WORK = 10  # what a text costs however short it is, in characters
SMALL_WORK = 6_000  # about 16 sentences at the usual beam
BATCH_WORK = 100_000  # about 256
QUEUED_FULL_REQUESTS = 10  # the queue holds the work of this many of the largest requests
MAX_ATTENTION = 10_000_000  # attention maps grow with the square of a text's length

Text = str | tuple[str, str]
Answers = list[list[Answer]]


class Search(NamedTuple):
    """What texts must share to go through the model in one call."""

    model: Model
    beam: int | None = None
    nbest: int = 1
    attention: bool = False
    strict: bool = True

    def work(self, text: Text) -> int:
        return (_length(text) + TEXT_WORK) * max(self.beam or DEFAULT_BEAM, self.nbest)

    def run(self, texts: Sequence[Text]) -> Answers:
        return self.model.nbest(texts, self.nbest, beam=self.beam, attention=self.attention, strict=self.strict)


class Piece(NamedTuple):
    """A request, or as much of one as fits in a batch."""

    search: Search
    texts: list[Text]
    work: int
    done: asyncio.Future[Answers | HTTPException]

    def settle(self, outcome: Answers | HTTPException) -> None:
        if not self.done.done():
            self.done.set_result(outcome)


class Lane:
    """A queue of pieces and the thread that answers them. Only the event loop touches the queue."""

    def __init__(self) -> None:
        self.admitted_work = 0
        self._waiting: list[Piece] = []
        self._thread = ThreadPoolExecutor(1, "pairwright-lane")
        self._driver: asyncio.Task[None] | None = None

    async def answer(self, search: Search, texts: list[Text], work: int, client_left: asyncio.Future[Any]) -> Answers:
        if client_left.done():
            raise _gone()
        loop = asyncio.get_running_loop()
        piece = Piece(search, texts, work, loop.create_future())
        self._waiting.append(piece)
        if self._driver is None or self._driver.done():
            self._driver = loop.create_task(self._drive())

        def give_up(_: object) -> None:
            piece.settle(_gone())

        client_left.add_done_callback(give_up)
        outcome = await piece.done
        client_left.remove_done_callback(give_up)
        if isinstance(outcome, HTTPException):
            raise outcome
        return outcome

    async def _drive(self) -> None:
        while batch := self._take_batch():
            outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, _answer_batch, batch)
            for piece, outcome in zip(batch, outcomes, strict=True):
                piece.settle(outcome)

    def _take_batch(self) -> list[Piece]:
        """The oldest piece that is still wanted, and as many as can go with it."""
        wanted = [piece for piece in self._waiting if not piece.done.done()]
        batch, work, self._waiting = list[Piece](), 0, []
        for piece in wanted:
            if not batch or (piece.search == batch[0].search and work + piece.work <= BATCH_WORK):
                batch.append(piece)
                work += piece.work
            else:
                self._waiting.append(piece)
        return batch


def _gone() -> HTTPException:
    return HTTPException(408, "The client left before the answer was ready.")


def _answer_batch(batch: list[Piece]) -> list[Answers | HTTPException]:
    try:
        answers = iter(batch[0].search.run([text for piece in batch for text in piece.texts]))
        return [[next(answers) for _ in piece.texts] for piece in batch]
    except Exception as error:
        if len(batch) > 1:  # halve the batch until the request at fault stands alone
            return _answer_batch(batch[: len(batch) // 2]) + _answer_batch(batch[len(batch) // 2 :])
        if isinstance(error, PairwrightError):
            return [HTTPException(400, str(error))]
        log.exception("The model failed on a request.")
        return [HTTPException(500, "The model failed on this request. The server's log has the cause.")]


class Batcher:
    """Small requests have a lane of their own, so they never queue behind large ones, which take turns in another."""

    def __init__(self, options: ServeOptions) -> None:
        self._options = options
        self._small, self._large = Lane(), Lane()
        self.requests = 0

    async def answer(self, search: Search, texts: list[str], client_left: asyncio.Future[Any]) -> Answers:
        work = self._checked_work(search, texts)
        lane = self._small if work <= SMALL_WORK else self._large
        if (
            self.requests >= self._options.max_queue
            or lane.admitted_work + work > QUEUED_FULL_REQUESTS * self._options.max_work
        ):
            raise queue_is_full()
        self.requests += 1
        lane.admitted_work += work
        try:
            return await _answer_in_turns(lane, search, texts, client_left)
        finally:
            self.requests -= 1
            lane.admitted_work -= work

    async def answer_gaps(self, search: Search, texts: Sequence[Text], client_left: asyncio.Future[Any]) -> Answers:
        """For a file, which has limits of its own. A text that is too long gets a doubt, and stops nothing."""
        limit = self._options.max_length
        too_long = Answer("", 0.0, 0.0, doubts=(f"over the server's limit of {limit:,} characters",))
        short = [text for text in texts if _length(text) <= limit]
        answers = iter(await _answer_in_turns(self._large, search, short, client_left))
        return [next(answers) if _length(text) <= limit else [too_long] for text in texts]

    def _checked_work(self, search: Search, texts: list[str]) -> int:
        options = self._options
        work = sum(map(search.work, texts))
        lengths = [len(text) for text in texts] or [0]
        longest = lengths.index(max(lengths))
        for what, amount, limit, option in (
            ("Texts in the request", len(texts), options.max_items, "--max-items"),
            (f"Characters in text {longest + 1}", lengths[longest], options.max_length, "--max-length"),
            ("Beam", search.beam or 0, options.max_beam, "--max-beam"),
            ("Answers for a text", search.nbest, options.max_nbest, "--max-nbest"),
            ("Characters times beam", work, options.max_work, "--max-work"),
        ):
            if amount > limit:
                raise too_much(what, amount, limit, option)
        if search.attention and sum(length**2 for length in lengths) * search.nbest > MAX_ATTENTION:
            raise HTTPException(
                413,
                f"The attention maps would be too large: the texts' squared lengths times nbest can total "
                f"{MAX_ATTENTION:,}. Send fewer or shorter texts, or leave attention out.",
            )
        return work


async def _answer_in_turns(
    lane: Lane, search: Search, texts: Sequence[Text], client_left: asyncio.Future[Any]
) -> Answers:
    answers: Answers = []
    try:
        for piece_texts, piece_work in _pieces(search, texts):
            answers += await lane.answer(search, piece_texts, piece_work, client_left)
    except HTTPException as error:  # the model counts lines from the start of the piece
        error.detail = re.sub(r"(?<=^Line )\d+", lambda line: str(int(line[0]) + len(answers)), error.detail)
        raise
    return answers


def _length(text: Text) -> int:
    return len(text) if isinstance(text, str) else sum(map(len, text))


def _pieces(search: Search, texts: Sequence[Text]) -> Iterator[tuple[list[Text], int]]:
    piece: list[Text] = []
    work = 0
    for text in texts:
        if piece and work + search.work(text) > BATCH_WORK:
            yield piece, work
            piece, work = [], 0
        piece.append(text)
        work += search.work(text)
    if piece:
        yield piece, work
