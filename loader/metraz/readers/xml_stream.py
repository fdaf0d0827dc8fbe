"""Reads XML one feature at a time, in bounded memory, and never resolves an entity."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from lxml import etree

from metraz.errors import MetrazError
from metraz.readers.members import Member

Element = Any

CHUNK_BYTES = 1 << 16
MAX_FEATURE_BYTES = 24 << 20
SAFE = {"resolve_entities": False, "no_network": True, "load_dtd": False, "collect_ids": False}
# What wraps features, ours or not. Each is dropped once it has been read.
WRAPPERS = ("featureMember", "cityObjectMember", "appearanceMember", "member")
GML_ID = "{http://www.opengis.net/gml/3.2}id"
HREF = "{http://www.w3.org/1999/xlink}href"


class _LocalNames(dict[Any, str]):
    def __missing__(self, tag: Any) -> str:
        name = str(tag).rpartition("}")[2]
        return self.setdefault(tag, name) if len(self) < 4096 else name


# Called for nearly every element, where a dictionary is three times as quick as a cached function.
local_name: Callable[[Any], str] = _LocalNames().__getitem__


def gml_id(element: Element) -> str | None:
    return element.get(GML_ID) or element.get("{http://www.opengis.net/gml}id")


def opening(member: Member) -> Element | None:
    """The root, with as much below it as the file's first bytes hold. None if it is not XML."""
    parser = etree.XMLPullParser(("start",), recover=True, **SAFE)
    parser.feed(member.head)
    return next((element for _, element in parser.read_events()), None)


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
        raise MetrazError(f"{fault} ({error.msg})") from None
    # At an unknown entity such as &nbsp;, lxml stops without raising.
    for fatal in parser.feed_error_log.filter_from_fatals():
        raise MetrazError(f"is not well-formed XML ({fatal.message}, line {fatal.line}, column {fatal.column})")
    return [element for _, element in parser.read_events()]


def features(member: Member, names: tuple[str, ...]) -> Iterator[Element]:
    """Each element is emptied soon after the next is asked for."""
    tags = [f"{{*}}{name}" for name in names + WRAPPERS]
    parser = etree.XMLPullParser(tag=tags, remove_blank_text=True, remove_comments=True, remove_pis=True, **SAFE)
    pending_bytes = 0
    with member.open() as stream:
        while True:
            ended = _parse(parser, chunk := stream.read(CHUNK_BYTES))
            pending_bytes += len(chunk)
            if ended and (tree := ended[0].getroottree()).docinfo.internalDTD is not None:
                raise MetrazError("has a DOCTYPE, which no building or price data uses; it is refused")
            found = [element for element in ended if local_name(element.tag) in names]
            yield from found
            if found or any(element.getparent() is tree.getroot() for element in ended):
                pending_bytes = 0
                last = ended[-1]
                # lxml frees an element at once only if Python holds no part of it.
                del found, ended
                _drop_features_before(last, names)
            if pending_bytes > MAX_FEATURE_BYTES:
                raise MetrazError(
                    f"has a feature of over {MAX_FEATURE_BYTES >> 20} MB, which is the limit, or a bare &"
                )
            if not chunk:
                return
