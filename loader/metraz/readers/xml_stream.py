"""Reads XML one feature at a time, in bounded memory, and never resolves an entity."""

from collections.abc import Iterator
from functools import lru_cache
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
HREF = "{http://www.w3.org/1999/xlink}href"


@lru_cache(maxsize=4096)
def local_name(tag: Any) -> str:
    return str(tag).rpartition("}")[2]


def gml_id(element: Element) -> str | None:
    found: str | None = element.get("{http://www.opengis.net/gml/3.2}id") or element.get(
        "{http://www.opengis.net/gml}id"
    )
    return found


def opening(member: Member) -> Element | None:
    """The root, with as much below it as the file's first bytes hold. None if it is not XML."""
    parser = etree.XMLPullParser(("start",), recover=True, **SAFE)
    parser.feed(member.head)
    return next((element for _, element in parser.read_events()), None)


def features(member: Member, names: tuple[str, ...]) -> Iterator[Element]:
    """Each element is emptied when the next is asked for."""
    tags = [f"{{*}}{name}" for name in names + WRAPPERS]
    parser = etree.XMLPullParser(tag=tags, remove_blank_text=True, remove_comments=True, remove_pis=True, **SAFE)
    pending_bytes = 0
    with member.read_with_progress() as stream:
        while True:
            chunk = stream.read(CHUNK_BYTES)
            try:
                parser.feed(chunk) if chunk else parser.close()
            except etree.XMLSyntaxError as error:
                fault = "is not well-formed XML" if chunk else "ends early, so it was probably cut off"
                raise MetrazError(f"{fault} ({error.msg})") from None
            pending_bytes += len(chunk)
            for _, element in parser.read_events():
                if element.getroottree().docinfo.internalDTD is not None:
                    raise MetrazError("has a DOCTYPE, which no building or price data uses; it is refused")
                is_feature = local_name(element.tag) in names
                if is_feature:
                    yield element
                if is_feature or element.getparent() is element.getroottree().getroot():
                    pending_bytes = 0
                    element.clear()
                    while element.getprevious() is not None:
                        del element.getparent()[0]
            if pending_bytes > MAX_FEATURE_BYTES:
                raise MetrazError(f"has a feature of over {MAX_FEATURE_BYTES >> 20} MB, which is the limit")
            if not chunk:
                return
