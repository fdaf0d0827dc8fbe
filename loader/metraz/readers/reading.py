"""What a reader is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from metraz.crs import horizontal_srid
from metraz.errors import CrsError
from metraz.readers.members import Member

if TYPE_CHECKING:
    from metraz.readers.batches import Batch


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


XmlReader = Callable[[Member, ReadOptions], Iterator["Batch"]]


class Reading(NamedTuple):
    """One file, or one layer of it, ready to be read."""

    name: str
    format: str
    source: str  # bdot10k, polygons, model, rcn or sales
    batches: Iterator[Batch]
    # What the user should know of how it is read, such as the columns that are not used.
    notes: Sequence[str] = ()
    # The reader behind `batches`, if it can as well be given the file a piece at a time.
    read_piece: XmlReader | None = None
