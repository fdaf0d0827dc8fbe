"""The files inside a source: a file, a folder, or archives within archives."""

import codecs
import errno
import gzip
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO

from metraz.errors import DamagedFileError, MetrazError, OverLimitError

HEAD_BYTES = 1 << 16
MAX_NESTING = 4
MAX_MEMBERS = 100_000
# GML shrinks about 20 times in a zip, and 60 at the very most.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 64 << 20
SHAPEFILE_COMPANIONS = (".shx", ".dbf", ".prj", ".cpg")
ARCHIVE_ERRORS = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


@dataclass
class Member:
    name: str
    size: int
    open: Callable[[], IO[bytes]]
    # The other files of its archive by lower-case name, for a shapefile's companions.
    neighbours: dict[str, Member]
    path: Path | None = None
    # Which part of its file this is, if the file was cut up.
    piece: int | None = None
    # What all the files of its archive unpack to.
    archive_size: int = 0

    @property
    def file_name(self) -> str:
        return PurePath(self.name).name

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @property
    def first_mark(self) -> bytes:
        return self.head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]

    @contextmanager
    def on_disk(self, suffix: str, companions: tuple[str, ...] = ()) -> Iterator[Path]:
        """For libraries that need a path. The copy's name is ours, so no archive decides where it goes."""
        if self.path and self.path.suffix.lower() == suffix and printable(str(self.path)) == str(self.path):
            yield self.path
            return
        stem = self.name.lower().removesuffix(suffix)
        with tempfile.TemporaryDirectory(prefix="metraz-") as folder:
            for ending in (suffix, *companions):
                if member := self if ending == suffix else self.neighbours.get(stem + ending):
                    with member.open() as stream, Path(folder, "layer" + ending).open("wb") as copy:
                        shutil.copyfileobj(stream, copy)
            yield Path(folder, "layer" + suffix)


class _Allowance:
    """What one file may unpack to, all levels together."""

    def __init__(self, member: Member) -> None:
        self.name, self.bytes, self.members = (
            member.name,
            FREE_EXPANSION_BYTES + MAX_EXPANSION * member.size,
            MAX_MEMBERS,
        )

    def spend(self, size: int, members: int = 0) -> None:
        self.bytes -= size
        self.members -= members
        if self.bytes < 0:
            raise OverLimitError(f"{self.name} unpacks to over {MAX_EXPANSION} times its size; no real data does")
        if self.members < 0:
            raise OverLimitError(f"{self.name} holds over {MAX_MEMBERS:,} files")


@contextmanager
def naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (*ARCHIVE_ERRORS, OSError) as error:
        # A damaged directory sends zipfile to an offset before the file's start.
        if not isinstance(error, ARCHIVE_ERRORS) and error.errno != errno.EINVAL:
            raise
        raise DamagedFileError(f"{name} is a damaged or cut-off archive ({error}). Download it again.") from None


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """A reader's message says what is wrong, and this says with which file."""
    with naming_damage(name):
        try:
            yield
        except MetrazError as error:
            raise type(error)(f"{name}: {error}") from None


def _is_clutter(name: str) -> bool:
    return any(part == "__MACOSX" or (part.startswith((".", "~$")) and part != "..") for part in PurePath(name).parts)


def encoding_of(text: bytes) -> str | None:
    """Which of those that Polish programs write. None if it is no text."""
    from charset_normalizer import from_bytes

    found = from_bytes(text, cp_isolation=["utf_8", "utf_16", "cp1250"]).best()
    return codecs.lookup(found.encoding).name if found else None


def printable(name: str) -> str:
    """A name saved in another encoding, such as Windows-1250, with its odd bytes written as \\xb3."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def path_named(name: str) -> Path:
    """The reverse of `printable`."""
    if Path(name).exists():
        return Path(name)
    return Path(re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: chr(0xDC00 + int(byte[1], 16)), name))


def _file(path: Path, name: str, neighbours: dict[str, Member] | None = None) -> Member:
    return Member(name, path.stat().st_size, lambda: path.open("rb"), neighbours or {}, path)


def files_of_shapefile(path: Path) -> list[Path]:
    """Empty if `path` is no shapefile."""
    if path.suffix.lower() != ".shp":
        return []
    return sorted(file for file in path.parent.iterdir() if file.stem == path.stem and file.is_file())


def _zip_members(outer: Member, archive: zipfile.ZipFile, allowance: _Allowance) -> list[Member]:
    entries = [entry for entry in archive.infolist() if not entry.is_dir() and not _is_clutter(entry.filename)]
    archive_size = sum(entry.file_size for entry in entries)
    allowance.spend(archive_size, len(entries))
    members: dict[str, Member] = {}
    listed = []
    for entry in sorted(entries, key=lambda entry: entry.filename):
        # Python unpacks other methods with no bound on memory.
        if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DamagedFileError(f"{outer.name} has a password or an unusual compression. Unpack it first.")
        name, open_it = f"{outer.name}/{entry.filename}", partial(archive.open, entry)
        listed.append(Member(name, entry.file_size, open_it, members, archive_size=archive_size))
        members[name.lower()] = listed[-1]
    return listed


def _gunzip(member: Member, target: Path, allowance: _Allowance) -> None:
    with member.open() as packed, gzip.open(packed) as stream, target.open("wb") as copy:
        while chunk := stream.read(1 << 20):
            allowance.spend(len(chunk))
            copy.write(chunk)


def _unpack(member: Member, allowance: _Allowance, depth: int = 0) -> Iterator[Member]:
    with naming_damage(member.name):
        is_zip, is_gzip = member.head.startswith((b"PK\3\4", b"PK\5\6")), member.head.startswith(b"\x1f\x8b")
        if (is_zip or is_gzip) and depth >= MAX_NESTING:
            raise OverLimitError(f"{member.name}: archives are nested over {MAX_NESTING} deep")
        if is_gzip:
            with tempfile.TemporaryDirectory() as folder:
                _gunzip(member, copy := Path(folder, "unpacked"), allowance)
                yield from _unpack(_file(copy, member.name.removesuffix(".gz")), allowance, depth + 1)
        elif is_zip:
            with member.on_disk(".zip") as path, zipfile.ZipFile(path) as archive:
                inner = _zip_members(member, archive, allowance)
                if "xl/workbook.xml" in archive.namelist():
                    yield member
                    return
                for each in inner:
                    yield from _unpack(each, allowance, depth + 1)
        else:
            yield member


def files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("*") if file.is_file() and not _is_clutter(str(file.relative_to(path))))


def walk(path: Path, name: str) -> Iterator[Member]:
    """Each member can be read only until the next is asked for."""
    for file in files_in(path):
        shown = PurePath(printable(str(PurePath(name, file.relative_to(path)))))
        companions = (_file(each, str(shown.with_suffix(each.suffix))) for each in files_of_shapefile(file))
        member = _file(file, str(shown), {each.name.lower(): each for each in companions})
        yield from _unpack(member, _Allowance(member))
