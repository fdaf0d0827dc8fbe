"""Brings a database to this release, in one transaction."""

import psycopg
import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from metraz import settings
from metraz.crs import metric_srid
from metraz.db import connection, definitions
from metraz.errors import MetrazError
from metraz.pipeline.derive import WRITER_LOCK, derive_everything


def _require_extension_files(db: connection.Connection) -> None:
    available = {name for (name,) in db.execute("select name from pg_available_extensions")}
    for name, package in (("postgis", "PostGIS"), ("plpython3u", "PL/Python")):
        if name not in available:
            raise MetrazError(
                f"this server has no {package}, which Metraż runs on. Install it there, "
                "or unset METRAZ_DATABASE_URL to use the embedded server."
            )
    if "metraz" not in available:
        raise MetrazError("this server does not have the metraz extension. Run `metraz db install` on it.")


def _migrate(bridge: sqlalchemy.Connection, srid: int) -> None:
    config = Config(attributes={"connection": bridge, "srid": srid})
    config.set_main_option("script_location", str(definitions.MIGRATIONS_DIR).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise MetrazError(f"this database is from a newer release of Metraż; install that one ({error})") from None


def upgrade(database: str | None = None, srid: int | None = None) -> None:
    with connection.connect_as_is(database) as db:
        _require_extension_files(db)
        db.autocommit = False
        engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: db)
        with engine.begin() as bridge:
            db.execute("select pg_advisory_xact_lock(%s)", [WRITER_LOCK])
            installed = connection.installed_fingerprint(db)
            if installed == definitions.fingerprint():
                return
            if installed:
                srid = connection.value(db, "select srid from metraz.installation")
            srid = srid or metric_srid(settings.requested_srid() or str(settings.POLISH_SRID))
            try:
                db.execute("create extension if not exists metraz cascade")
                db.execute("alter extension metraz update")
            except psycopg.errors.InsufficientPrivilege:
                raise MetrazError("only a superuser can set up the extension. Run this once as one.") from None
            connection.find_extensions(db)
            db.execute("create schema if not exists metraz")
            _migrate(bridge, srid)
            db.execute(definitions.script("schema", *definitions.SCHEMA_TOPICS))
            db.execute("delete from metraz.installation")
            db.execute("insert into metraz.installation values (%s, %s)", [srid, definitions.fingerprint()])
            derive_everything(db)
