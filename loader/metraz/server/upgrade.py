"""Brings a database to this release."""

import psycopg
import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from metraz import progress, settings
from metraz.crs import metric_srid
from metraz.db import connection, definitions
from metraz.db.facts import extension_version
from metraz.derive.outdated import UPGRADE_LOCK, derive_outdated, mark_outdated
from metraz.derive.steps import WRITER_LOCK
from metraz.errors import ServerError
from metraz.server import cluster, dependents, versions
from metraz.server.replacement import Replacement
from metraz_core import __version__

# What dropping a column raises, and what changing its type does, if a view uses it.
BLOCKED_BY_A_DEPENDENT = (psycopg.errors.DependentObjectsStillExist, psycopg.errors.FeatureNotSupported)


def _update_extension(db: connection.Connection, earlier: str | None, replacement: Replacement) -> None:
    if earlier not in (None, __version__):
        replacement.update_extension()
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
        raise ServerError(f"this database is from a newer release of Metraż; install that one ({error})") from None
    except (sqlalchemy.exc.DBAPIError, psycopg.Error) as error:
        # SQLAlchemy wraps the errors of the statements that go through it.
        cause = getattr(error, "orig", error)
        if isinstance(cause, BLOCKED_BY_A_DEPENDENT) and cause.diag.message_detail:
            raise dependents.refusal("what you built on a table that it changes", cause.diag.message_detail) from error
        raise


def _replace_definitions(db: connection.Connection, srid: int) -> None:
    """In one transaction, after which commands work again."""
    db.autocommit = False
    with sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: db).begin() as bridge:
        earlier_version = extension_version(db)
        db.execute("create extension if not exists metraz cascade; create schema if not exists metraz")
        connection.find_extensions(db)
        replacement = Replacement(db)
        _update_extension(db, earlier_version, replacement)
        replacement.free_tables()
        _migrate(bridge, srid)
        replacement.update_schema(definitions.script("schema", *definitions.SCHEMA_TOPICS))
        db.execute("delete from metraz.installation")
        db.execute("insert into metraz.installation values (%s, %s)", [srid, definitions.fingerprint()])
        mark_outdated(db)
        replacement.put_back_dependents()
    db.autocommit = True


def _install_this_release(db: connection.Connection, srid: int | None) -> None:
    installed = connection.installed_fingerprint(db)
    if installed == definitions.fingerprint() and extension_version(db) == __version__:
        connection.find_extensions(db)
        versions.require_same_code(db)
        return
    if connection.value(db, "show is_superuser") != "on":
        raise ServerError("only a superuser can set up or upgrade Metraż. Run `metraz db upgrade` as one.")
    if installed:
        srid = connection.value(db, "select srid from metraz.installation")
    elif (encoding := connection.value(db, "show server_encoding")) != "UTF8":
        raise ServerError(
            f"this database's encoding is {encoding}, in which Polish addresses would not match. "
            "Make one with: createdb --template=template0 --encoding=UTF8 --locale=C.UTF-8"
        )
    _replace_definitions(db, srid or metric_srid(settings.requested_srid() or str(settings.POLISH_SRID)))


def upgrade(database: str | None = None, srid: int | None = None) -> None:
    """Also finishes one that was interrupted."""
    with cluster.connect_as_is(database) as db:
        versions.require_extension_files(db)
        db.add_notice_handler(_pass_on_warning)
        db.execute("select pg_advisory_lock(%s)", [UPGRADE_LOCK])
        db.execute("select pg_advisory_lock(%s)", [WRITER_LOCK])
        _install_this_release(db, srid)
        db.execute("select pg_advisory_unlock(%s)", [WRITER_LOCK])
        derive_outdated(db)
