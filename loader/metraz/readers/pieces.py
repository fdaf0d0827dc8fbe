"""Cuts a large XML file between its features into small documents, which several cores can read at once.

The cuts are made in the text, and so could fall inside a comment or a nested collection. Such a piece is not
well-formed, and the file is then read whole.
"""

import io
import re
from collections.abc import Iterator
from functools import partial

from metraz.errors import OverLimitError
from metraz.readers.members import Member
from metraz.readers.xml_stream import MAX_FEATURE_BYTES

PIECE_BYTES = 2 << 20
FIRST_FEATURE = re.compile(rb"<(?:[\w.-]+:)?(?:featureMember|cityObjectMember)>")
ROOT_NAME = re.compile(rb"<([\w.:-]+)[^<>]*xmlns")


def can_cut(member: Member) -> bool:
    return bool(FIRST_FEATURE.search(member.head) and ROOT_NAME.search(member.head))


def pieces(member: Member) -> Iterator[Member]:
    first, root = FIRST_FEATURE.search(member.head), ROOT_NAME.search(member.head)
    assert first and root
    with member.open() as stream:
        opening, rest, number = stream.read(first.start()), b"", 0
        while True:
            chunk = stream.read(PIECE_BYTES)
            cut = chunk.rfind(first[0]) if len(chunk) == PIECE_BYTES else len(chunk)
            if cut < 0:
                if len(rest := rest + chunk) > MAX_FEATURE_BYTES:
                    raise OverLimitError("cannot be cut")
                continue
            is_last = len(chunk) < PIECE_BYTES
            document = b"".join((opening, rest, memoryview(chunk)[:cut], b"" if is_last else b"</%b>" % root[1]))
            yield Member(member.name, len(document), partial(io.BytesIO, document), {}, piece=number)
            if is_last:
                return
            rest, number = chunk[cut:], number + 1
