"""The connection that commands work on."""

from metraz import progress, settings
from metraz.db import definitions
from metraz.db.connection import Connection, find_extensions, installed_fingerprint
from metraz.db.facts import count_outdated_counties
from metraz.errors import ServerError
from metraz.server import versions
from metraz.server.cluster import connect_as_is


def _upgrade(database: str | None) -> None:
    from metraz.server.upgrade import upgrade

    upgrade(database)


def _see_to_unfinished_upgrade(db: Connection, database: str | None) -> None:
    if not (count := count_outdated_counties(db)):
        return
    from metraz.derive.outdated import is_upgrade_running

    if is_upgrade_running(db):
        progress.warn(f"an upgrade is running. Counties that still have the earlier release's estimates: {count}.")
    elif settings.database_url():
        progress.warn(
            f"run `metraz db upgrade` again. Counties that still have the earlier release's estimates: {count}."
        )
    else:
        _upgrade(database)


def connect(database: str | None = None, *, may_set_up: bool = False) -> Connection:
    """A connection to a database whose schema matches this release.

    The embedded database is set up and upgraded as needed. A user's own is only set up by a command that
    asks to, and only upgraded by `metraz db upgrade`.
    """
    db = connect_as_is(database)
    installed = installed_fingerprint(db)
    if installed != definitions.fingerprint():
        if settings.database_url() and (installed or not may_set_up):
            with db:
                versions.require_extension_files(db)
            state = "was set up by another release of Metraż" if installed else "has no Metraż schema"
            raise ServerError(f"this database {state}. Run `metraz db upgrade`.")
        _upgrade(database)
    find_extensions(db)
    if settings.database_url():
        versions.require_same_code(db)
    _see_to_unfinished_upgrade(db, database)
    return db
