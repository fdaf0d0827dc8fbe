"""Brings a database to this release."""

import psycopg
import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from metraz import progress, settings
from metraz.crs import metric_srid
from metraz.db import connection, definitions
from metraz.derive.steps import WRITER_LOCK, derive_everything
from metraz.errors import MetrazError
from metraz.server import cluster, versions
from metraz_core import __version__


def _extension_version(db: connection.Connection) -> str | None:
    version: str | None = connection.value(db, "select extversion from pg_extension where extname = 'metraz'")
    return version


def _update_extension(db: connection.Connection) -> None:
    earlier = _extension_version(db)
    db.execute("create extension if not exists metraz cascade; alter extension metraz update")
    connection.find_extensions(db)
    versions.require_same_code(db)
    # An update has done this itself. But `metraz train` changes the models and not the version.
    if earlier == __version__:
        db.execute("select _metraz_rebuild_indexes()")


def _pass_on_warning(notice: psycopg.errors.Diagnostic) -> None:
    if notice.severity_nonlocalized == "WARNING" and notice.message_hint:
        progress.warn(f"{notice.message_primary}. {notice.message_hint}")


def _migrate(bridge: sqlalchemy.Connection, srid: int) -> None:
    config = Config(attributes={"connection": bridge, "srid": srid})
    config.set_main_option("script_location", str(definitions.MIGRATIONS_DIR).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise MetrazError(f"this database is from a newer release of Metraż; install that one ({error})") from None


def _replace_definitions(db: connection.Connection, srid: int) -> None:
    """In one transaction. Until the fingerprint is written too, commands ask for the upgrade to be finished."""
    db.autocommit = False
    with sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: db).begin() as bridge:
        _update_extension(db)
        db.execute("create schema if not exists metraz")
        _migrate(bridge, srid)
        db.execute(definitions.script("schema", *definitions.SCHEMA_TOPICS))
        db.execute("delete from metraz.installation")
        db.execute("insert into metraz.installation values (%s, 'unfinished')", [srid])
    db.autocommit = True


def upgrade(database: str | None = None, srid: int | None = None) -> None:
    with cluster.connect_as_is(database) as db:
        versions.require_extension_files(db)
        db.add_notice_handler(_pass_on_warning)
        db.execute("select pg_advisory_lock(%s)", [WRITER_LOCK])
        installed = connection.installed_fingerprint(db)
        if installed == definitions.fingerprint() and _extension_version(db) == __version__:
            connection.find_extensions(db)
            versions.require_same_code(db)
            return
        if connection.value(db, "show is_superuser") != "on":
            raise MetrazError("only a superuser can set up or upgrade Metraż. Run `metraz db upgrade` as one.")
        if installed:
            srid = connection.value(db, "select srid from metraz.installation")
        elif (encoding := connection.value(db, "show server_encoding")) != "UTF8":
            raise MetrazError(
                f"this database's encoding is {encoding}, in which Polish addresses would not match. "
                "Make one with: createdb --template=template0 --encoding=UTF8 --locale=C.UTF-8"
            )
        _replace_definitions(db, srid or metric_srid(settings.requested_srid() or str(settings.POLISH_SRID)))
        derive_everything(db)
        db.execute("update metraz.installation set fingerprint = %s", [definitions.fingerprint()])
