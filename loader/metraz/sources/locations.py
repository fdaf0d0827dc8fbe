"""What a source is: a path, an address or a part of a county's data, and how to get it onto the disk."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from metraz.errors import MetrazError, NotPublishedError
from metraz.load.loads import LoadOptions
from metraz.load.merge import UNOWNED
from metraz.readers.members import path_named, printable
from metraz.sources import counties
from metraz.sources.counties import COUNTY_PART
from metraz.sources.secrets import without_secrets

URL = re.compile(r"https?://", re.IGNORECASE)


class Source(NamedTuple):
    location: str  # an absolute path, an address, or "county 2062 rcn"
    options: LoadOptions = LoadOptions()
    # Whether it was named only as a part of a voivodeship, or of Poland.
    is_of_region: bool = False

    @property
    def name(self) -> str:
        """As it is shown and recorded."""
        return printable(without_secrets(self.location) if URL.match(self.location) else self.location)

    @property
    def county(self) -> str | None:
        return found[1] if (found := COUNTY_PART.fullmatch(self.location)) else None

    @property
    def part(self) -> str | None:
        return found[2] if (found := COUNTY_PART.fullmatch(self.location)) else None

    @property
    def urls(self) -> list[str]:
        """To try in turn. Empty for a path."""
        if self.county and self.part:
            return counties.addresses(self.county, self.part)
        return [self.location] if URL.match(self.location) else []


def _sources_named(argument: str, options: LoadOptions) -> list[Source]:
    if URL.match(argument):
        return [Source(argument, options)]
    if "://" in argument:
        raise MetrazError(f"only http and https addresses can be loaded, not {argument.partition(':')[0]}")
    path = Path(argument).expanduser()
    if argument and (path.exists() or "/" in argument or re.fullmatch(r"\.\w+", path.suffix)):
        # Not resolved: a link such as `latest.zip` is followed anew at each reload.
        return [Source(str(path.absolute()), options)]
    return county_sources(argument, options)


def county_sources(argument: str, options: LoadOptions) -> list[Source]:
    """The parts of a county, of a voivodeship's counties, or of all. It is never taken for a path."""
    region = counties.find_region(argument)
    options = options._replace(complete=options.complete is not False)
    return [
        Source(f"county {county.code} {part}", options, is_of_region=bool(region))
        for county in region or [counties.find_county(argument)]
        for part in counties.PARTS
    ]


def sources_named(arguments: list[str], options: LoadOptions) -> list[Source]:
    """Each once. Addresses that differ only in a secret would share a name, so the later ones gain #2, #3…"""
    by_location: dict[str, Source] = {}
    for argument in arguments:
        for source in _sources_named(argument, options):
            by_location.setdefault(source.location, source)
    by_name: dict[str, Source] = {}
    for source in by_location.values():
        location, number = source.location, 1
        while source.name in by_name:
            number += 1
            source = source._replace(location=f"{location}#{number}")
        by_name[source.name] = source
    return list(by_name.values())


def names_of(argument: str) -> list[str]:
    """What an argument may be recorded as: itself, a full path, or a county's parts."""
    if COUNTY_PART.fullmatch(argument) or argument == UNOWNED:
        return [argument]
    return [source.name for source in _sources_named(argument, LoadOptions())]


@contextmanager
def on_disk(source: Source, *, may_use_copy: bool = False) -> Iterator[Path]:
    if not (urls := source.urls):
        yield path_named(source.location)
        return
    from metraz.sources.download import downloaded, has_copy

    if may_use_copy:
        urls = list(filter(has_copy, urls)) or urls
    with ExitStack() as held:
        for url in urls:
            try:
                path = held.enter_context(downloaded(url, may_use_copy=may_use_copy))
                break
            except NotPublishedError as error:
                if url == urls[-1]:
                    raise _not_published(source, error) from None
        yield path


def _not_published(source: Source, error: NotPublishedError) -> NotPublishedError:
    if not source.part:
        return error
    others = f", nor is any of the {len(source.urls) - 1} addresses tried before it" if len(source.urls) > 1 else ""
    setting = counties.setting_of(source.part)
    return NotPublishedError(f"{error}{others}. If it has moved, set {setting} or METRAZ_BASE_URL.")
