"""Parsing a long file on a second core, while its earlier rows are being stored."""

import os
import signal
import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection, Pipe
from typing import TypeVar

from crowdops.errors import CrowdopsError, Problem

T = TypeVar("T")
CHUNKS_BEFORE_FORKING = 2


def read_ahead(chunks: Iterator[list[T]], problems: list[Problem]) -> Generator[list[T], None, None]:
    """The same chunks, errors and additions to `problems` as reading here would give."""
    read = 0
    for chunk in islice(chunks, CHUNKS_BEFORE_FORKING):
        read += 1
        yield chunk
    # Only a fork can carry on with an open file, and it is safe only on Linux, with no other thread.
    if read < CHUNKS_BEFORE_FORKING or sys.platform != "linux" or threading.active_count() > 1:
        yield from chunks
        return
    receiver, sender = Pipe(duplex=False)
    if not (reader := os.fork()):
        try:
            receiver.close()  # so that sending fails if the parent dies
            _send(chunks, problems, sender)
        finally:
            os._exit(0)  # without closing the parent's database
    try:
        sender.close()
        while True:
            try:
                outcome, found = receiver.recv()
            except (EOFError, OSError) as error:
                raise CrowdopsError(
                    "The process that read the file died, perhaps for lack of memory."
                ) from error
            problems += found
            if isinstance(outcome, Exception):
                raise outcome
            if not outcome:
                return
            yield outcome
    finally:
        receiver.close()
        with suppress(ProcessLookupError, ChildProcessError):  # where the caller ignores SIGCHLD
            os.kill(reader, signal.SIGKILL)
            os.waitpid(reader, 0)


def _send(chunks: Iterator[list[T]], problems: list[Problem], sender: Connection) -> None:
    outcome: list[T] | Exception
    while True:
        known = len(problems)
        try:
            outcome = next(chunks, [])
        except Exception as error:
            outcome = error
        sender.send((outcome, problems[known:]))
        if not outcome or isinstance(outcome, Exception):
            return
