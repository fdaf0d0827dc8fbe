"""Works ahead of the database, so that neither waits for the other."""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import Any


class Background:
    """Runs jobs one after another in a thread. Unlike an executor's, it does not keep an interrupted program alive."""

    def __init__(self) -> None:
        self._last: Thread | None = None

    def submit[Item](self, job: Callable[..., Item], *arguments: Any) -> Future[Item]:
        result = Future[Item]()

        def run(earlier: Thread | None) -> None:
            if earlier:
                earlier.join()
            try:
                result.set_result(job(*arguments))
            except BaseException as error:
                result.set_exception(error)

        self._last = Thread(target=run, args=[self._last], daemon=True)
        self._last.start()
        return result


class ReadAhead[Item]:
    """A stream whose items wait in a temporary file until they are asked for. Closing it stops the reading."""

    def __init__(self, items: Iterator[Item], background: Background) -> None:
        # On Linux, /tmp is often memory.
        folder = "/var/tmp" if sys.platform == "linux" and not os.environ.get("TMPDIR") else None
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._turn, self._stop, self._started = Lock(), Event(), Event()
        self._sizes = SimpleQueue[int]()
        self._writing = background.submit(self._write, items)

    def _write(self, items: Iterator[Item]) -> None:
        self._started.set()
        try:
            while not self._stop.is_set() and (item := next(items, None)) is not None:
                content = pickle.dumps(item)
                with self._turn:
                    self._file.seek(0, os.SEEK_END)
                    self._sizes.put(self._file.write(content))
        finally:
            self._sizes.put(0)

    def __iter__(self) -> Iterator[Item]:
        offset = 0
        while size := self._sizes.get():
            with self._turn:
                self._file.seek(offset)
                content = self._file.read(size)
            yield pickle.loads(content)
            offset += size
        self._writing.result()

    def close(self) -> None:
        self._stop.set()
        if self._started.is_set():
            # Its source must stay as it is until the item in hand has been read.
            self._writing.exception()
        self._file.close()
