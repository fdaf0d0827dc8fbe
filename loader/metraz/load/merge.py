"""Merges a staged source into what it said before, or withdraws it. No other source's rows are touched."""

from psycopg import sql

from metraz.db import definitions
from metraz.db.connection import Connection, rows, value
from metraz.db.facts import database_srid
from metraz.derive.steps import deriving, dropping_temporary_tables
from metraz.errors import AmbiguousFileError, CrsError, ImplausibleLossError, NoDataError, OwnExportError
from metraz.load.entities import LAND, MERGE_SCRIPTS
from metraz.load.messages import PassedOver

# A county loses about one building in a hundred between editions.
PLAUSIBLE_LOST_SHARE = 0.1
ALWAYS_PLAUSIBLE_LOST = 5
# The source of rows whose real one that release did not record.
UNOWNED = "0.2.0"

AXIS_FAULTS = {
    "moves": "it would move what is already loaded by {km:.0f} km",
    "mirrors": "with its axes swapped it fits buildings that are already loaded, {km:.0f} km away",
    "strays": "it lies {km:.0f} km from its county's other data",
}


def _run(db: Connection, *steps: str) -> None:
    db.execute(definitions.script("load", *steps))


def _run_for_land(db: Connection, step: str) -> None:
    """Once for each entity of land that the source has, with that entity's names filled in."""
    kinds = value(db, "select array(select kind from source_datasets)")
    for land in (each for each in LAND if each.kind in kinds):
        columns = land.columns.split()
        script = sql.SQL(definitions.script("load", step).decode()).format(
            entity=land.entity,
            kind=land.kind,
            staged=sql.Identifier(land.staged),
            stored=sql.Identifier("metraz", land.stored),
            columns=sql.SQL(", ").join(map(sql.Identifier, columns)),
            staged_columns=sql.SQL(", ").join(sql.Identifier("s", column) for column in columns),
        )
        db.execute(script)


def _settle_axes(db: Connection) -> None:
    if not value(db, "select bool_or(has_unsure_axes) from staged_files"):
        return
    _run(db, "settle_axes")
    if name := value(db, "select min(name) from axis_votes where is_swapped is null"):
        raise AmbiguousFileError(
            f"{name}: its X may be the easting or the northing, and nothing loaded near its rows tells which. "
            "Load their county first, or rename the two columns “easting” and “northing”."
        )


def _withdraw_and_choose(db: Connection) -> None:
    """Removes what is withdrawn, and decides again what is believed and what is retired."""
    _run_for_land(db, "remove_land")
    _run(db, "remove", "choose", "retire")
    _run_for_land(db, "settle_land")


def _begin(db: Connection, load_id: int | None, source: str) -> None:
    db.execute("create temp table this_load (id bigint, source text) on commit drop")
    db.execute("insert into this_load values (%s, %s)", [load_id, source])
    _run(db, "changes")


def _refuse_misplaced(db: Connection) -> None:
    if misplaced := rows(db, "select * from misplaced_files limit 1"):
        raise CrsError(
            f"{misplaced[0]['name']}: read as EPSG:{misplaced[0]['srid']}, it lies far outside the area of this "
            f"database's EPSG:{database_srid(db)}. If longitude and latitude are swapped, swap them. "
            "If it is in another CRS, give that with --source-crs. If it is from another "
            "country, load it into a new database set up with METRAZ_SRID."
        )


def _refuse_if_all_rejected(db: Connection, name: str) -> None:
    if value(db, "select exists (select from candidates)"):
        return
    if rejected := rows(db, "select *, count(*) over () from staged_rejections limit 1"):
        first = rejected[0]
        raise NoDataError(
            f"{name}: none of its {first['count']:,} features could be loaded; "
            f"{first['source_id']}, for one, because {first['reason']}"
        )


def _refuse_swapped_axes(db: Connection) -> None:
    _run(db, "check_axes")
    if faults := rows(db, "select * from axis_faults join staged_files using (file_no) order by file_no, fault desc"):
        sign = AXIS_FAULTS[faults[0]["fault"]].format(km=faults[0]["distance_m"] / 1000)
        raise CrsError(
            f"{faults[0]['name']}: its axes seem to be swapped, since {sign}. Swap them, or check --source-crs. "
            "If it is the earlier data that is wrong, `metraz forget` that with --unload, or add --force."
        )


def _is_implausible(lost: int, before: int) -> bool:
    return lost > max(ALWAYS_PLAUSIBLE_LOST, PLAUSIBLE_LOST_SHARE * before)


def _refuse_implausible_removal(db: Connection, name: str, passed_over: list[PassedOver]) -> None:
    lost_from = dict(db.execute("select file, count(*) from lost_rows group by file").fetchall())
    for each in passed_over:
        if not isinstance(each.error, OwnExportError) and any(
            file == each.name or file.startswith(f"{each.name}:") for file in lost_from
        ):
            raise ImplausibleLossError(f"{each.error}. It loaded before; to remove what it held, add --force.")
    lost = sum(lost_from.values())
    before = lost + value(db, "select count(*) from own_pairs")
    if _is_implausible(lost, before):
        raise ImplausibleLossError(
            f"{name} has lost {lost:,} of the {before:,} rows that it had. If it should have, add --force."
        )


def _refuse_implausible_retirement(db: Connection) -> None:
    for county in rows(db, "select * from retirements"):
        if _is_implausible(county["retired"], county["before"]):
            raise ImplausibleLossError(
                f"this edition would retire {county['retired']:,} of the {county['before']:,} {county['what']} of "
                f"county {county['county']}. If it holds only part of the county, add --partial; "
                "if it is right, --force."
            )


def has_unowned_rows(db: Connection) -> bool:
    return bool(value(db, "select exists (select from metraz.datasets where source = %s)", UNOWNED))


def merge_source(
    db: Connection, load_id: int, source: str, name: str, passed_over: list[PassedOver], force: bool
) -> None:
    """Inside `deriving`, with the source staged. `name` stands for it in messages."""
    _begin(db, load_id, source)
    _settle_axes(db)
    _run(db, "place_prg", "reject_unplaced")
    _refuse_misplaced(db)
    _run(db, "join_register", "fold_register_rows", "list_transactions", "tell_apart_land", "set_aside_copies")
    _refuse_if_all_rejected(db, name)
    _run(db, "group_datasets", "pair_own_rows")
    if not force:
        _refuse_swapped_axes(db)
        _refuse_implausible_removal(db, name, passed_over)
    _run(db, "compare", "unfold_register_rows", "note_editions")
    if has_unowned_rows(db):
        _run(db, "adopt")
    _run(db, *MERGE_SCRIPTS)
    _run_for_land(db, "merge_land")
    _run(db, "come_last")
    _withdraw_and_choose(db)
    _run(db, "count_retired")
    if not force:
        _refuse_implausible_retirement(db)
    _run(db, "count_features", "record")


def unload(db: Connection, sources: list[str]) -> int:
    """Removes all that these sources said, and counts it. What they had overruled is believed again."""
    removed = 0
    with db.transaction(), deriving(db):
        # A model of heights must forget them too, however small a part they were.
        db.execute("insert into height_refits default values")
        for source in sources:
            with dropping_temporary_tables(db):
                _begin(db, None, source)
                _run(db, "unload")
                _withdraw_and_choose(db)
                _run(db, "count_features")
                removed += value(db, "select count(*) from withdrawn")
    return removed
