"""Gathers the lines that enclose land into the temporary table `barriers`."""

from collections.abc import Iterable
from pathlib import Path

from metraz import progress
from metraz.db.connection import Connection, value
from metraz.errors import MetrazError
from metraz.failures import USER_ERRORS, explain
from metraz.readers.map_layers import CARRIAGEWAYS, RAIL_AND_WATER, ROADS, Barrier, read_barriers
from metraz.readers.reading import ReadOptions
from metraz.sources.locations import Source, on_disk
from metraz_training.fabric.characters import STREET_PIECE_M

BDOT10K_SOURCES = """
    select array(select distinct source from metraz.loads as l join metraz.loaded_files on load_id = l.id
                 join metraz.sources on location = source
                 where format like 'BDOT10k%%' and (%s or source !~ '^county ' or substr(source, 8, 4) = any (%s)))
"""
# Dual carriageways make sliver blocks, so they serve only where a source has no road axes.
STORE_LINES = """
    with lines as (
        delete from read_barriers
        returning class, st_transform(st_setsrid(st_curvetoline(geom), srid), metraz.srid()) as geom
    )
    insert into barriers
    select class = any (%(rail_and_water)s) is not true,
           st_linesubstring(line.geom, (piece - 1) / pieces, piece / pieces)
    from lines, st_dump(st_collectionextract(lines.geom, 2)) as line,
         ceil(least(st_length(line.geom), 1e6) / %(piece_m)s) as pieces, generate_series(1, pieces::int) as piece
    where class is distinct from %(carriageways)s or not exists (select from lines where class = %(roads)s)
"""


def _store(db: Connection, barriers: Iterable[Barrier]) -> int:
    with db.transaction():
        with db.cursor().copy("copy read_barriers from stdin (format binary)") as copy:
            copy.set_types(["text", "int4", "bytea"])
            for barrier in barriers:
                copy.write_row(barrier)
        names = {"rail_and_water": list(RAIL_AND_WATER), "carriageways": CARRIAGEWAYS, "roads": ROADS}
        return db.execute(STORE_LINES, {**names, "piece_m": STREET_PIECE_M}).rowcount


def gather_barriers(db: Connection, files: tuple[Path, ...], options: ReadOptions, counties: list[str]) -> None:
    """From the user's files or, with none, from the sources that BDOT10k's buildings were loaded from."""
    db.execute("create temp table read_barriers (class text, srid int, geom geometry)")
    db.execute("create temp table barriers (is_street boolean, geom geometry)")
    for file in files:
        if not _store(db, read_barriers(file, options, any_lines=True)):
            raise MetrazError(f"{file} holds no lines")
    for location in [] if files else value(db, BDOT10K_SOURCES, not counties, counties):
        try:
            with on_disk(Source(location), may_use_copy=True) as path:
                _store(db, read_barriers(path, ReadOptions(), any_lines=False))
        except USER_ERRORS as error:
            progress.warn(f"no streets were read from {location}: {explain(error)}")
    db.execute("create index on barriers using gist (geom); analyze barriers")
    any_near = (
        "select 1 from barriers as l, metraz.derived_buildings as b where st_dwithin(l.geom, b.geom, 500) limit 1"
    )
    if files and not value(db, any_near):
        raise MetrazError("no line of --streets lies near a loaded building. Give their CRS with --source-crs.")
    length_km = value(db, "select sum(st_length(geom)) / 1000 from barriers")
    progress.tell(
        f"Enclosing land with {length_km:,.0f} km of streets, railways and rivers"
        if length_km
        else "No streets were found, so cells are not enclosed. Give a line layer with --streets."
    )
