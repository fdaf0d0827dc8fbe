"""Reads a source into batches of rows, sharing large XML files among the machine's cores."""

import gc
import os
import pickle
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import Any, NamedTuple

from metraz.errors import MetrazError, UnknownFormatError
from metraz.readers import pieces
from metraz.readers.formats import readings
from metraz.readers.members import Member, naming_file, walk
from metraz.readers.records import ReadOptions, Record, XmlReader

BATCH_RECORDS = 20_000
BATCH_BYTES = 16 << 20
# Below this, starting the workers takes longer than reading.
SHARED_FROM_BYTES = 16 << 20
MOST_WORKERS = 4
# A worker must not import from the folder that the user stands in.
WORKERS_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}


class File(NamedTuple):
    number: int
    name: str
    format: str
    source: str
    notes: Sequence[str]


class Rows(NamedTuple):
    """For each kind of record, its rows, each after its file's number and its scope. Pickled, since they travel."""

    pickled: bytes


class PassedOver(NamedTuple):
    name: str
    error: UnknownFormatError


class StartOver(NamedTuple):
    """Whatever came before is void."""


Message = File | Rows | PassedOver | StartOver


def _batches(records: Iterable[Record], origin: tuple[int, int]) -> Iterator[Rows]:
    tables: dict[type, list[Any]] = defaultdict(list)
    count = size = 0
    for record in records:
        tables[type(record)].append(origin + record)
        count += 1
        size += len(getattr(record, "surfaces", None) or getattr(record, "geom", None) or b"")
        if count >= BATCH_RECORDS or size >= BATCH_BYTES:
            yield Rows(pickle.dumps(tables))
            tables.clear()
            count = size = 0
    yield Rows(pickle.dumps(tables))


def _read_piece(read: XmlReader, piece: Member, options: ReadOptions, origin: tuple[int, int]) -> list[Rows]:
    return list(_batches(read(piece, options), origin))


class _Workers:
    """Keeps a few pieces ahead of the reader, and gives their rows in order."""

    def __init__(self) -> None:
        self.count = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 2, MOST_WORKERS)
        self.was_used = False
        self._waiting: deque[Future[list[Rows]]] = deque()

    def read(self, read: XmlReader, member: Member, options: ReadOptions, origin: tuple[int, int]) -> Iterator[Rows]:
        # Not forked: a fork would keep the database connection, and its locks, if the loader were killed.
        from loky import get_reusable_executor

        self.was_used = True
        # Records hold no cycles, and looking for some takes a tenth of the time.
        pool = get_reusable_executor(
            self.count, timeout=5, env=WORKERS_ENVIRONMENT, initializer=gc.set_threshold, initargs=(100_000,)
        )
        for piece in pieces.pieces(member):
            self._waiting.append(pool.submit(_read_piece, read, piece, options, origin))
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
                    yield File(number := number + 1, reading.name, reading.format, reading.source, reading.notes)
                    origin = (number, 0 if reading.links_across_files else number)
                    xml_bytes += member.size if reading.read_piece else 0
                    if workers and reading.read_piece and xml_bytes > SHARED_FROM_BYTES and pieces.can_cut(member):
                        yield from workers.read(reading.read_piece, member, options, origin)
                    else:
                        yield from _batches(reading.records, origin)
        except UnknownFormatError as error:
            yield PassedOver(member.name, error)
    yield from workers.finish() if workers else ()


def read_source(path: Path, name: str, options: ReadOptions) -> Iterator[Message]:
    workers = _Workers()
    try:
        yield from _messages(path, name, options, workers if workers.count > 1 else None)
    except (MetrazError, BrokenExecutor):
        if not workers.was_used:
            raise
        # Read whole, it either loads or fails with the right file and line.
        yield StartOver()
        yield from _messages(path, name, options, None)
