"""Reads XML some features at a time, in bounded memory, and never resolves an entity."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from lxml import etree

from metraz.errors import DamagedFileError, OverLimitError
from metraz.readers.members import Member

Element = Any

CHUNK_BYTES = 1 << 16
BATCH_BYTES = 2 << 20
MAX_FEATURE_BYTES = 24 << 20
SAFE = {"resolve_entities": False, "no_network": True, "load_dtd": False, "collect_ids": False}
BARE = {"remove_blank_text": True, "remove_comments": True, "remove_pis": True, **SAFE}
# What wraps features, ours or not. Each is dropped once it has been read.
WRAPPERS = ("featureMember", "cityObjectMember", "appearanceMember", "member")
GML_IDS = ("{http://www.opengis.net/gml/3.2}id", "{http://www.opengis.net/gml}id")
HREF = "{http://www.w3.org/1999/xlink}href"


@lru_cache(maxsize=4096)
def local_name(tag: Any) -> str:
    return str(tag).rpartition("}")[2]


def root_of(member: Member) -> Element | None:
    """With as much below it as the file's first bytes hold. None if it is not XML."""
    parser = etree.XMLPullParser(("start",), recover=True, **SAFE)
    parser.feed(member.head)
    return next((element for _, element in parser.read_events()), None)


class Opening(NamedTuple):
    """What a file's first bytes show of its format."""

    # Of its elements, the root's first.
    names: list[str]
    namespaces: str


def opening_of(member: Member) -> Opening | None:
    if member.first_mark != b"<" or (root := root_of(member)) is None:
        return None
    return Opening([local_name(element.tag) for element in root.iter()], " ".join(root.nsmap.values()))


def _drop_features_before(last: Element, names: tuple[str, ...]) -> None:
    """A feature that is still open, with `last` written inside it, keeps its own fields."""
    lineage = [last, *last.iterancestors()][::-1]
    for parent, child in pairwise(lineage):
        if local_name(parent.tag) in names:
            break
        del parent[: parent.index(child)]


def _parse(parser: Any, chunk: bytes) -> list[Element]:
    """The elements that ended in this chunk. An empty one ends the file."""
    try:
        parser.feed(chunk) if chunk else parser.close()
    except etree.XMLSyntaxError as error:
        # After a bare &, the parser waits for a semicolon until the file ends.
        is_cut_off = not chunk and "EntityRef" not in error.msg
        fault = "ends early, so it was probably cut off" if is_cut_off else "is not well-formed XML"
        raise DamagedFileError(f"{fault} ({error.msg})") from None
    # At an unknown entity such as &nbsp;, lxml stops without raising.
    for fatal in parser.feed_error_log.filter_from_fatals():
        raise DamagedFileError(f"is not well-formed XML ({fatal.message}, line {fatal.line}, column {fatal.column})")
    return [element for _, element in parser.read_events()]


def _refuse_doctype(element: Element) -> None:
    if element.getroottree().docinfo.internalDTD is not None:
        raise DamagedFileError("has a DOCTYPE, which no building or price data uses; it is refused")


def _outermost(features: list[Element], names: tuple[str, ...]) -> list[Element]:
    def is_inside_another(feature: Element) -> bool:
        around = feature.getparent()
        while around is not None and local_name(around.tag) not in names:
            around = around.getparent()
        return around is not None

    return [feature for feature in features if not is_inside_another(feature)]


def _streamed(member: Member, names: tuple[str, ...]) -> Iterator[list[Element]]:
    parser = etree.XMLPullParser(tag=[f"{{*}}{name}" for name in names + WRAPPERS], **BARE)
    waiting: list[Element] = []
    unfinished_bytes = held_bytes = 0
    with member.open() as stream:
        while True:
            ended = _parse(parser, chunk := stream.read(CHUNK_BYTES))
            unfinished_bytes += len(chunk)
            held_bytes += len(chunk)
            if ended:
                _refuse_doctype(ended[0])
            found = _outermost([element for element in ended if local_name(element.tag) in names], names)
            waiting += found
            if found or any(element.getparent() is element.getroottree().getroot() for element in ended):
                unfinished_bytes = 0
            if unfinished_bytes > MAX_FEATURE_BYTES:
                raise OverLimitError(
                    f"has a feature of over {MAX_FEATURE_BYTES >> 20} MB, which is the limit, or a bare &"
                )
            if not chunk:
                yield waiting
                return
            if not unfinished_bytes and held_bytes >= BATCH_BYTES:
                yield waiting
                last, held_bytes = ended[-1], 0
                # lxml frees an element at once only if Python holds no part of it.
                for held in (waiting, found, ended):
                    held.clear()
                _drop_features_before(last, names)


def _in_piece(piece: Member, names: tuple[str, ...]) -> list[Element]:
    """A piece is small enough to parse whole, which takes half the time."""
    try:
        with piece.open() as stream:
            root = etree.fromstring(stream.read(), etree.XMLParser(**BARE))
    except etree.XMLSyntaxError as error:
        raise DamagedFileError(f"is not well-formed XML ({error.msg})") from None
    _refuse_doctype(root)
    return _outermost(list(root.iter(*(f"{{*}}{name}" for name in names))), names)


def feature_batches(member: Member, names: tuple[str, ...]) -> Iterator[list[Element]]:
    """The elements of these names, less those that lie inside another. Asking for a batch empties the last."""
    return filter(None, _streamed(member, names) if member.piece is None else [_in_piece(member, names)])
