"""Reads sources ahead of the database, so that neither waits for the other."""

import os
import pickle
import tempfile
from collections.abc import Generator, Iterator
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
def read_ahead(streams: list[Iterator[Item]]) -> Iterator[list[Generator[Item, None, None]]]:
    """The same streams, run one after another in a thread. Closing one stops its reading."""
    stops = [Event() for _ in streams]

    def follow(items: Iterator[Item], stop: Event) -> Generator[Item, None, None]:
        # /tmp is often memory.
        file = held.enter_context(tempfile.TemporaryFile(dir=os.environ.get("TMPDIR") or "/var/tmp"))  # noqa: SIM115
        sizes = SimpleQueue[int]()
        writing = thread.submit(_write, items, file, sizes, stop)

        def written() -> Generator[Item, None, None]:
            offset = 0
            try:
                while size := sizes.get():
                    yield pickle.loads(os.pread(file.fileno(), size, offset))
                    offset += size
            finally:
                stop.set()
            file.close()
            writing.result()

        return written()

    with ExitStack() as held, ThreadPoolExecutor(1) as thread:
        try:
            yield list(map(follow, streams, stops))
        finally:
            for stop in stops:
                stop.set()
