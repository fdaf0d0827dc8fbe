"""Reaches the server that the environment selects, and its databases, whether or not they are set up."""

import re
import time
from typing import Any, cast
from urllib.parse import quote, urlencode

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from metraz import settings
from metraz.db.connection import Connection, value
from metraz.errors import ServerError
from metraz.server import embedded

MAIN_DATABASE = "metraz"
RECOVERY_WAIT_S = 120


def _own_server(url: str, database: str | None) -> str:
    try:
        # SQLAlchemy's form of the address names a driver, which libpq does not understand.
        parts = conninfo_to_dict(re.sub(r"^postgres(ql)?\+\w+://", "postgresql://", url))
    except psycopg.ProgrammingError:
        # The library's message would repeat the address, and so its password.
        raise ServerError("METRAZ_DATABASE_URL is not an address such as postgresql://user@host/database") from None
    if "@" in str(parts.get("host", "")).lstrip("@") or not re.fullmatch(r"[\d,]*", str(parts.get("port", ""))):
        raise ServerError("METRAZ_DATABASE_URL cannot be read. In a password, write @ as %40 and / as %2F.")
    return make_conninfo("", **{"connect_timeout": 10, **parts, **({"dbname": database} if database else {})})


def address(database: str | None = None) -> str:
    url = settings.database_url()
    return _own_server(url, database) if url else embedded.url(database or MAIN_DATABASE)


def public_address(database: str | None, client: str) -> str:
    """In the form that `client` takes, and with no password."""
    parts = conninfo_to_dict(address(database))
    shown = {name: value for name, value in parts.items() if "password" not in name and name != "connect_timeout"}
    if client == "gdal":
        return "PG:" + make_conninfo("", **cast(Any, shown))
    if client == "qgis":
        fields = {"Host": "host", "Port": "port", "Database": "dbname", "User name": "user", "SSL mode": "sslmode"}
        return "\n".join(f"{label}: {shown[name]}" for label, name in fields.items() if name in shown)
    scheme = "postgresql+psycopg" if client == "sqlalchemy" else "postgresql"
    return f"{scheme}:///{quote(str(shown.pop('dbname', '')))}?{urlencode(shown, quote_via=quote)}"


def _open(database: str | None) -> Connection:
    return psycopg.connect(address(database), autocommit=True, application_name="metraz", client_encoding="UTF8")


def _open_embedded_cluster() -> Connection:
    """Starts the server if it is down, and restarts it if it holds another release's code."""
    embedded.start()
    deadline = time.monotonic() + RECOVERY_WAIT_S
    while True:
        try:
            cluster = _open("postgres")
            break
        except psycopg.OperationalError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
            embedded.start()
    if _runs_this_release(cluster):
        return cluster
    cluster.close()
    embedded.stop()
    embedded.start()
    return _open("postgres")


def _runs_this_release(db: Connection) -> bool:
    return bool(value(db, "show extension_control_path") == embedded.extension_path())


def create_database(name: str, *, afresh: bool = False) -> None:
    with _open_or_explain(None) if settings.database_url() else _open_embedded_cluster() as cluster:
        if value(cluster, "show is_superuser") != "on":
            raise ServerError(f"only a superuser can make and set up the database {name}")
        cluster.execute("select pg_advisory_lock(hashtext('metraz databases'))")
        if afresh:
            cluster.execute(sql.SQL("drop database if exists {} with (force)").format(sql.Identifier(name)))
        if not value(cluster, "select exists (select from pg_database where datname = %s)", name):
            cluster.execute(sql.SQL("create database {}").format(sql.Identifier(name)))


def _open_or_explain(database: str | None) -> Connection:
    try:
        return _open(database)
    except psycopg.OperationalError as error:
        cause = str(error).splitlines()[0].removeprefix("connection failed: ")
        remedy = (
            "Create it with `createdb`"
            if re.search("database .* does not exist", cause)
            else "Check that it runs, and the address"
        )
        raise ServerError(f"cannot reach the server in METRAZ_DATABASE_URL: {cause}. {remedy}.") from None


def connect_as_is(database: str | None = None) -> Connection:
    """A connection in autocommit mode, to a database that may not be set up."""
    if settings.database_url():
        return _open_or_explain(database)
    try:
        db = _open(database)
        if _runs_this_release(db):
            return db
        db.close()
    except psycopg.OperationalError:
        pass
    create_database(database or MAIN_DATABASE)
    return _open(database)
