"""What a reader is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from metraz.crs import horizontal_srid
from metraz.errors import CrsError
from metraz.readers.members import Member
from metraz.settings import POLISH_SRID

if TYPE_CHECKING:
    from metraz.readers.batches import Batch
    from metraz.readers.groups import Column
    from metraz.readers.verdicts import Verdicts


class ReadOptions(NamedTuple):
    source_srid: int | None = None
    layer: str | None = None
    longitude_first: bool = False
    # The files and layers that this source has loaded before, by name.
    loaded_before: frozenset[str] = frozenset()

    def srid(self, crs_in_file: str | None) -> int | None:
        """The user's CRS wins over the file's, which may then be one that we do not know."""
        return self.source_srid or (horizontal_srid(crs_in_file) if crs_in_file else None)

    def required_srid(self, crs_in_file: str | None) -> int:
        if not (srid := self.srid(crs_in_file)):
            raise CrsError("names no coordinate system. Give its EPSG code with --source-crs.")
        return srid

    def polish_srids(self, srs_names: Column, file_crs: str | None, verdicts: Verdicts) -> Column:
        """Each feature's. Official data that names no CRS is in PL-1992."""
        return verdicts.read(srs_names, lambda name: self.srid(name or file_crs) or POLISH_SRID, int)


XmlReader = Callable[[Member, ReadOptions], Iterator["Batch"]]


class Reading(NamedTuple):
    """One file, or one layer of it, ready to be read."""

    name: str
    format: str
    source: str  # bdot10k, polygons, model, prg, egib, rcn or sales
    batches: Iterator[Batch]
    # What the user should know of how it is read, such as the columns that are not used.
    notes: Sequence[str] = ()
    # The reader behind `batches`, if it can as well be given the file a piece at a time.
    read_piece: XmlReader | None = None
    # Whether its points may have the northing first, which only the data around them can tell.
    has_unsure_axes: bool = False
