"""Rows in the binary format of COPY. The readers' workers import this, and so it imports no database library."""

from typing import Any

HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"


def encoded_rows(columns: Any) -> bytes:
    """Of an Arrow batch, with no header or trailer, so that several can be sent as one."""
    from pgpq import ArrowToPostgresBinaryEncoder

    encoder = ArrowToPostgresBinaryEncoder(columns.schema)
    return (encoder.write_header() + encoder.write_batch(columns) + encoder.finish())[len(HEADER) : -len(TRAILER)]
