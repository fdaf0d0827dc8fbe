"""Whether a server can run this release, and what to do where its parts disagree."""

import re

import psycopg

from metraz.db.connection import Connection
from metraz.db.facts import extension_version
from metraz.errors import ServerError
from metraz_core import __version__, digest

OLDEST_POSTGRESQL = 15
NO_PLPYTHON = (
    "Metraż runs its models inside the server, in PL/Python, which managed services such as Amazon RDS, Cloud SQL and "
    "Supabase do not allow. Use a server of your own, Docker, or the embedded server (unset METRAZ_DATABASE_URL)."
)
INSTALL = "Run `metraz db install` on the server's machine, then `metraz db upgrade`."


def require_supported(major: int) -> None:
    if major < OLDEST_POSTGRESQL:
        raise ServerError(f"Metraż needs PostgreSQL {OLDEST_POSTGRESQL} or later, and this is {major}")


def _require_this_release(part: str, version: str, remedy: str) -> None:
    theirs, ours = (list(map(int, re.findall(r"\d+", each))) for each in (version, __version__))
    if theirs > ours:
        remedy = f"Install Metraż {version} here."
    if version != __version__:
        raise ServerError(f"{part} is version {version}, and this program is {__version__}. {remedy}")


def require_extension_files(db: Connection) -> None:
    require_supported(db.info.server_version // 10000)
    available = dict(db.execute("select name, default_version from pg_available_extensions").fetchall())
    if "plpython3u" not in available:
        raise ServerError(f"this server has no PL/Python. {NO_PLPYTHON} On your own, install its package first.")
    if "postgis" not in available:
        raise ServerError("this server has no PostGIS, which Metraż runs on. Install its package there.")
    if "metraz" not in available:
        raise ServerError(f"this server does not have the metraz extension. {INSTALL}")
    _require_this_release("the extension that the server offers", available["metraz"], INSTALL)


def require_same_code(db: Connection) -> None:
    """Otherwise stored estimates would come from another model than the one that they are said to."""
    if version := extension_version(db):
        _require_this_release("this database's extension", version, "Run `metraz db upgrade`.")
    try:
        ((version, servers_digest),) = db.execute("select * from _metraz_core()")
    except psycopg.errors.ExternalRoutineException as error:
        raise ServerError(f"the server cannot run Metraż's code ({error.diag.message_primary}). {INSTALL}") from None
    _require_this_release("the server's Python code", version, INSTALL)
    if servers_digest != digest():
        raise ServerError(f"the server's models or Python code differ from this program's. {INSTALL}")
