"""Reads sources ahead of the database, so that neither waits for the other."""

import os
import pickle
import sys
import tempfile
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from queue import SimpleQueue
from threading import Event, Lock
from typing import TypeVar

Item = TypeVar("Item")


class _Spool:
    """A temporary file that one thread appends to while another reads."""

    def __init__(self) -> None:
        # On Linux, /tmp is often memory.
        folder = "/var/tmp" if sys.platform == "linux" and not os.environ.get("TMPDIR") else None
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._turn = Lock()

    def append(self, content: bytes) -> int:
        with self._turn:
            self._file.seek(0, os.SEEK_END)
            return self._file.write(content)

    def read(self, offset: int, size: int) -> bytes:
        with self._turn:
            self._file.seek(offset)
            return self._file.read(size)

    def close(self) -> None:
        self._file.close()


def _write(items: Iterator[Item], spool: _Spool, sizes: SimpleQueue[int], stop: Event) -> None:
    try:
        while not stop.is_set() and (item := next(items, None)) is not None:
            sizes.put(spool.append(pickle.dumps(item)))
    finally:
        sizes.put(0)


@contextmanager
def read_ahead(streams: list[Iterator[Item]]) -> Iterator[list[Generator[Item, None, None]]]:
    """The same streams, run one after another in a thread. Closing one stops its reading."""
    stops = [Event() for _ in streams]

    def follow(items: Iterator[Item], stop: Event) -> Generator[Item, None, None]:
        spool = held.enter_context(closing(_Spool()))
        sizes = SimpleQueue[int]()
        writing = thread.submit(_write, items, spool, sizes, stop)

        def written() -> Generator[Item, None, None]:
            offset = 0
            try:
                while size := sizes.get():
                    yield pickle.loads(spool.read(offset, size))
                    offset += size
            finally:
                stop.set()
            spool.close()
            writing.result()

        return written()

    with ExitStack() as held, ThreadPoolExecutor(1) as thread:
        try:
            yield list(map(follow, streams, stops))
        finally:
            for stop in stops:
                stop.set()
