"""What reading a source tells staging, in order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from metraz.errors import UnknownFormatError


class File(NamedTuple):
    number: int
    name: str
    format: str
    source: str
    notes: Sequence[str]
    has_unsure_axes: bool


class Rows(NamedTuple):
    """Records of one kind from one file."""

    kind: Any
    file_number: int
    row_count: int
    # In PostgreSQL's binary format, with no header: the file's number, and then the kind's fields.
    encoded: bytes
    srids: list[int]


class PassedOver(NamedTuple):
    name: str
    error: UnknownFormatError


class StartOver(NamedTuple):
    """Whatever came before is void."""


Message = File | Rows | PassedOver | StartOver
