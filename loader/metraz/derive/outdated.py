"""What an upgrade must derive again. It is listed in metraz.outdated, so that an interrupted upgrade can go on."""

from metraz import progress
from metraz.db.connection import Connection, value
from metraz.derive.digests import digest_of
from metraz.derive.stages import STAGES
from metraz.derive.steps import WRITER_LOCK, deriving

# Held from the start of an upgrade to its end.
UPGRADE_LOCK = WRITER_LOCK + 1
MARK_EVERY_COUNTY = """
    insert into metraz.outdated (county, stage)
    select county, %s from (select county from metraz.datasets union select county from metraz.county_totals) as each
    on conflict do nothing
"""


def is_upgrade_running(db: Connection) -> bool:
    """The lock is let go of as the statement ends."""
    return not value(db, "select pg_try_advisory_xact_lock(%s)", UPGRADE_LOCK)


def mark_outdated(db: Connection) -> None:
    """In the transaction that replaces the definitions."""
    earlier = dict(db.execute("select stage, digest from metraz.derived_by").fetchall())
    db.execute("delete from metraz.derived_by")
    for stage in STAGES:
        digest = digest_of(stage)
        db.execute("insert into metraz.derived_by values (%s, %s)", [stage.name, digest])
        if digest != earlier.get(stage.name):
            db.execute(MARK_EVERY_COUNTY, [stage.name])


def derive_outdated(db: Connection) -> None:
    """A county in each transaction, so that loads can come between, and memory does not grow with the country."""
    counties = value(db, "select array(select distinct county from metraz.outdated order by 1)")
    for number, county in enumerate(counties, 1):
        progress.tell(f"Bringing estimates up to date: county {number} of {len(counties)}")
        with db.transaction(), deriving(db):
            taken = db.execute("delete from metraz.outdated where county = %s returning stage", [county]).fetchall()
            for statement in {stage.redo_county for stage in STAGES if (stage.name,) in taken}:
                db.execute(statement.encode(), {"county": county})
