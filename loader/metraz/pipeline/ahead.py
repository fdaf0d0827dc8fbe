"""Reads sources ahead of the database, so that neither waits for the other."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue
from threading import Event
from typing import IO, TypeVar

Item = TypeVar("Item")


def _write(items: Iterator[Item], file: IO[bytes], sizes: SimpleQueue[int], stop: Event) -> None:
    try:
        while not stop.is_set() and (item := next(items, None)) is not None:
            size = file.write(pickle.dumps(item))
            file.flush()
            sizes.put(size)
    finally:
        sizes.put(0)


@contextmanager
def read_ahead(streams: list[Iterator[Item]]) -> Iterator[list[Iterator[Item]]]:
    """The same streams, run one after another in a thread. What they give waits on disk, not in memory."""
    stop = Event()

    def follow(items: Iterator[Item]) -> Iterator[Item]:
        file, sizes = held.enter_context(tempfile.TemporaryFile()), SimpleQueue[int]()
        writing = thread.submit(_write, items, file, sizes, stop)

        def written() -> Iterator[Item]:
            offset = 0
            while size := sizes.get():
                yield pickle.loads(os.pread(file.fileno(), size, offset))
                offset += size
            writing.result()

        return written()

    with ExitStack() as held, ThreadPoolExecutor(1) as thread:
        try:
            yield list(map(follow, streams))
        finally:
            stop.set()
