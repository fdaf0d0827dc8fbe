"""The connection that commands work on."""

from metraz import settings
from metraz.db import definitions
from metraz.db.connection import Connection, find_extensions, installed_fingerprint
from metraz.errors import ServerError
from metraz.server import versions
from metraz.server.cluster import connect_as_is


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
        from metraz.server.upgrade import upgrade

        upgrade(database)
    find_extensions(db)
    if settings.database_url():
        versions.require_same_code(db)
    return db
