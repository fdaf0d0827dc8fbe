"""Reads a source into rows that are ready for COPY, sharing large XML files among the machine's cores."""

import gc
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path

import numpy as np
import pyarrow

from metraz.db.binary_copy import encoded_rows
from metraz.errors import MetrazError, UnknownFormatError
from metraz.load.messages import File, Message, PassedOver, Rows, StartOver
from metraz.readers import pieces
from metraz.readers.batches import Batch
from metraz.readers.formats import readings
from metraz.readers.members import Member, naming_file, walk
from metraz.readers.reading import ReadOptions, XmlReader

# Below this, starting the workers takes longer than reading.
SHARED_FROM_BYTES = 32 << 20
MOST_WORKERS = 4
# A worker must not import from the folder that the user stands in.
WORKERS_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}


def _as_rows(batches: Iterable[Batch], file_number: int) -> Iterator[Rows]:
    for kind, columns in batches:
        if len(columns):
            numbered = columns.add_column(0, "file_no", pyarrow.array(np.full(len(columns), file_number, np.int32)))
            srids = columns["srid"].unique().to_pylist() if "srid" in kind._fields else []
            yield Rows(kind, file_number, len(columns), encoded_rows(numbered), srids)


def _read_piece(read: XmlReader, piece: Member, options: ReadOptions, file_number: int) -> list[Rows]:
    return list(_as_rows(read(piece, options), file_number))


def _start_worker() -> None:
    # Elements hold no cycles, and looking for some takes a tenth of the time.
    gc.set_threshold(1_000_000)
    # The server's one process is what a load waits for.
    if hasattr(os, "nice"):
        os.nice(10)


class _Workers:
    """Keeps a few pieces ahead of the reader, and gives their rows in order."""

    def __init__(self) -> None:
        self.count = min(os.process_cpu_count() or 1, MOST_WORKERS)
        self.was_used = False
        self._waiting: deque[Future[list[Rows]]] = deque()

    def read(self, read: XmlReader, member: Member, options: ReadOptions, file_number: int) -> Iterator[Rows]:
        # Not forked: a fork would keep the database connection, and its locks, if the loader were killed.
        from loky import get_reusable_executor

        self.was_used = True
        pool = get_reusable_executor(self.count, timeout=2, env=WORKERS_ENVIRONMENT, initializer=_start_worker)
        for piece in pieces.pieces(member):
            self._waiting.append(pool.submit(_read_piece, read, piece, options, file_number))
            yield from self.finish(leaving=2 * self.count)

    def finish(self, leaving: int = 0) -> Iterator[Rows]:
        while len(self._waiting) > leaving:
            yield from self._waiting.popleft().result()


def _messages(path: Path, name: str, options: ReadOptions, workers: _Workers | None) -> Iterator[Message]:
    number = xml_bytes = 0
    for member in walk(path, name):
        try:
            with naming_file(member.name):
                for reading in readings(member, options):
                    number += 1
                    yield File(
                        number, reading.name, reading.format, reading.source, reading.notes, reading.has_unsure_axes
                    )
                    xml_bytes += member.size if reading.read_piece else 0
                    is_large = max(xml_bytes, member.archive_size) > SHARED_FROM_BYTES
                    if workers and reading.read_piece and is_large and pieces.can_cut(member):
                        yield from workers.read(reading.read_piece, member, options, number)
                    else:
                        yield from _as_rows(reading.batches, number)
        except UnknownFormatError as error:
            yield PassedOver(member.name, error)
    yield from workers.finish() if workers else ()


def read_source(path: Path, name: str, options: ReadOptions) -> Iterator[Message]:
    workers = _Workers()
    try:
        yield from _messages(path, name, options, workers if workers.count > 1 else None)
    except MetrazError, BrokenExecutor:
        if not workers.was_used:
            raise
        # Read whole, it either loads or fails with the right file and line.
        yield StartOver()
        yield from _messages(path, name, options, None)
