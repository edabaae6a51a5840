"""Worker processes. Each is a fork, so it has the run's networks and data without importing or copying anything."""

import gc
import io
import mmap
import os
import pickle
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

import torch
from torch import Tensor

from pairwright.errors import PairwrightError


def can_fork() -> bool:
    """macOS's system libraries do not survive a fork, nor do the threads that autograd keeps where it sees a GPU."""
    return sys.platform == "linux" and not torch.accelerator.is_available()


def shared(vector: Tensor) -> Tensor:
    """A copy that later forks write to as well. torch's shared memory is in /dev/shm, which containers keep tiny."""
    if not can_fork():
        return vector.clone()
    return torch.frombuffer(mmap.mmap(-1, vector.nbytes), dtype=vector.dtype).copy_(vector)


class Fork:
    """A process that makes the calls that it is sent, one at a time, until it is closed or its parent is gone.

    In a call, each of the `inherited` objects stands for the fork's own copy of it. All else is pickled.
    """

    def __init__(self, inherited: Sequence[object]) -> None:
        self._inherited = {id(item): item for item in inherited}
        self._pipe, theirs = Pipe()
        try:
            # Python warns of other threads' locks. A fork runs torch on one thread, and takes none of those.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._id = os.fork()
        except OSError as error:
            raise PairwrightError(f"Cannot start a worker process: {error.strerror}. Give fewer --threads.") from None
        if self._id == 0:
            try:
                self._pipe.close()
                self._serve(theirs)
            finally:
                os._exit(0)  # the parent's files, locks and exit handlers are not this process's to close
        theirs.close()

    def start(self, call: Callable[[], Any]) -> Callable[[], Any]:
        """Returns the function that waits for the result."""
        message = io.BytesIO()
        pickler = pickle.Pickler(message)
        pickler.persistent_id = lambda item: id(item) if id(item) in self._inherited else None  # type: ignore[method-assign]
        pickler.dump(call)
        with suppress(OSError):  # waiting reports that the process is gone
            self._pipe.send_bytes(message.getvalue())
        return self._wait

    def close(self) -> None:
        self._pipe.close()
        with suppress(ProcessLookupError, ChildProcessError):  # a program may reap its children by itself
            if os.waitpid(self._id, os.WNOHANG)[0] == 0:
                os.kill(self._id, signal.SIGKILL)
                os.waitpid(self._id, 0)

    def _wait(self) -> Any:
        try:
            result = self._pipe.recv()
        except EOFError, OSError:
            raise PairwrightError(
                "A worker process was killed, most likely for want of memory. What was saved before is intact: "
                "add --resume, with fewer --threads."
            ) from None
        if isinstance(result, Exception):
            raise result
        return result

    def _serve(self, pipe: Connection) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):  # these reach the whole group, and the parent ends the step
            signal.signal(number, signal.SIG_IGN)
        gc.freeze()  # or collecting would copy all of the parent's pages
        torch.default_generator.seed()  # a user's own dropout must differ between workers
        while True:
            unpickler = pickle.Unpickler(io.BytesIO(pipe.recv_bytes()))
            unpickler.persistent_load = self._inherited.__getitem__  # type: ignore[method-assign]
            try:
                pipe.send(unpickler.load()())
            except MemoryError as error:
                pipe.send(error)
            except Exception:
                pipe.send(RuntimeError(f"In a worker process:\n{traceback.format_exc()}"))
