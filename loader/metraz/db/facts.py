"""Small facts about a database that several parts of the program ask for."""

from metraz.db.connection import Connection, value

REJECTIONS_SHOWN = 5


def database_srid(db: Connection) -> int:
    """The EPSG code of every stored geometry."""
    return int(value(db, "select metraz.srid()"))


def extension_version(db: Connection) -> str | None:
    """None if the extension has not been created here."""
    return value(db, "select extversion from pg_extension where extname = 'metraz'")


def count_outdated_counties(db: Connection) -> int:
    """Those that an upgrade has still to derive again."""
    return int(value(db, "select count(distinct county) from metraz.outdated"))


def first_rejections(db: Connection, load_id: int) -> list[tuple[str | None, str]]:
    """Of the first few features that a load rejected: the id, if there is one, and the reason."""
    query = "select source_id, reason from metraz.rejected where load_id = %s order by id limit %s"
    return db.execute(query, [load_id, REJECTIONS_SHOWN]).fetchall()
