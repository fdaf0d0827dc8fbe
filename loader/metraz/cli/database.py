"""Commands about the database itself."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import click

from metraz.cli.common import UNPLACED_ROWS, Duration, connect, database_name, print_table

TEXT_TYPES = {19, 25, 1042, 1043}


def _prompt() -> None:
    from psycopg.conninfo import conninfo_to_dict, make_conninfo

    from metraz import settings
    from metraz.server import cluster, embedded

    psql = shutil.which("psql") if settings.database_url() else str(embedded.program("psql"))
    if not psql:
        raise click.ClickException("the prompt needs psql on the PATH. Install it, or give a query.")
    parts = conninfo_to_dict(cluster.address(database_name()))
    # Other users can read a command's arguments, but not its environment.
    password = {"PGPASSWORD": str(parts.pop("password"))} if "password" in parts else {}
    # Ctrl+C is for psql, which cancels its query. Unlike SIG_IGN, a handler is not inherited.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([psql, make_conninfo("", **parts)], env={**os.environ, **password}))


@click.command()
@click.argument("query", required=False)
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV with a header row.")
def sql(query: str | None, as_csv: bool) -> None:
    """Run QUERY, or what standard input holds, or open a prompt."""
    from metraz import settings
    from metraz.reports.spreadsheet_text import write_csv
    from metraz.server import cluster

    # A user's own database may hold the extension alone.
    with cluster.connect_as_is(database_name()) if settings.database_url() else connect() as db:
        if query is None and sys.stdin.isatty():
            _prompt()
        cursor = db.execute((sys.stdin.read() if query is None else query).encode())
        while cursor.nextset():
            pass
        if (result := cursor.pgresult) is None or cursor.description is None:
            print(cursor.statusmessage or "", file=sys.stderr)
            return
        # The server's own text, so that every type reads as it does in psql.
        names = [column.name for column in cursor.description]
        table = [
            [(result.get_value(row, column) or b"").decode() for column in range(len(names))]
            for row in range(result.ntuples)
        ]
        if as_csv:
            write_csv(sys.stdout, names, table, [column.type_code in TEXT_TYPES for column in cursor.description])
        else:
            print_table(table, names)


@click.command()
@click.option("--max-age", type=Duration(), default="14d", show_default=True, help="When a source counts as stale.")
def status(max_age: timedelta) -> None:
    """Show what is loaded and how fresh it is. Exits with 1 if a health check fails."""
    from metraz import settings
    from metraz.derive.heights import FEWEST_MEASURED
    from metraz.server import health

    with connect() as db:
        server = (
            f"{db.info.host}, database {db.info.dbname}"
            if settings.database_url()
            else f"embedded, in {settings.home_dir()}"
        )
        print(
            "Server:       {server}; PostgreSQL {version}; EPSG:{srid}\n"
            "Buildings:    {buildings:,}, {heights:,} with a measured height and {inferred:,} inferred, "
            "{estimates:,} estimated as houses\n"
            "Transactions: {transactions:,}\n"
            "House sales:  {house_sales:,}, {priced:,} priced, {estimated_sales:,} with an estimated area".format(
                server=server, version=db.info.server_version // 10000, **(totals := health.totals(db))
            )
            + (f", the latest on {totals['latest_sale']}\n" if totals["latest_sale"] else "\n")
            + "Flat sales:   {flat_sales:,}\nPlot sales:   {plot_sales:,}\n".format(**totals)
        )
        if missing := totals["buildings"] - totals["heights"] - totals["inferred"]:
            print(
                f"{missing:,} buildings have no height: inferring one takes {FEWEST_MEASURED} measured "
                "buildings in a county.\n"
                "Load a 3D model, or use `metraz heights import`.\n"
            )
        if unplaced := health.unplaced_rows(db):
            print(f'Rows of your tables with no known place: {unplaced:,}. See: metraz sql "{UNPLACED_ROWS}"\n')
        if datasets := health.datasets(db):
            print_table(datasets)
        else:
            print("Nothing is loaded yet. Try `metraz load` with a county's name or a file.")
        for decision in health.unfitted_decisions(db):
            print(
                "\nKept, but fits nothing that is loaded: your {kind} of {name}, made on {made_on} ({said}).\n"
                "  It applies again if that comes back. To drop it: metraz {command} {quoted} --clear".format(
                    **decision,
                    command="correct" if decision["kind"] == "correction" else "exclude",
                    quoted=shlex.quote(decision["name"]),
                )
            )
        faults = list(health.faults(db, max_age))
    print("\n" + ("\n".join(f"FAILED: {fault.problem}\n  {fault.remedy}" for fault in faults) or "All checks pass."))
    sys.exit(1 if faults else 0)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def styles(folder: Path) -> None:
    """Write QGIS styles for metraz.buildings and metraz.house_sales."""
    from metraz.reports.fabric import write_family_style

    folder.mkdir(parents=True, exist_ok=True)
    for style in sorted((Path(__file__).parents[1] / "reports" / "styles").glob("*.qml")):
        print(shutil.copyfile(style, folder / style.name))
    write_family_style(folder / "fabric.qml")
    print(folder / "fabric.qml")


@click.group("db")
def db_commands() -> None:
    """Manage the embedded server, or set up your own."""


def _require_embedded() -> None:
    from metraz import settings

    if settings.database_url():
        raise click.ClickException("METRAZ_DATABASE_URL names a server that Metraż does not start or stop")


@db_commands.command()
def start() -> None:
    """Start the embedded server, setting it up if need be."""
    _require_embedded()
    connect().close()
    print("The server is running.")


@db_commands.command()
def stop() -> None:
    """Stop the embedded server."""
    from metraz.server import embedded

    _require_embedded()
    print("The server has stopped." if embedded.stop() else "The server was not running.")


@db_commands.command()
@click.option(
    "--for",
    "client",
    type=click.Choice(["psql", "qgis", "sqlalchemy", "gdal"], case_sensitive=False),
    default="psql",
    show_default=True,
)
def url(client: str) -> None:
    """Print the address for psql, QGIS and other clients, without any password."""
    from metraz import settings
    from metraz.server import cluster

    if not settings.database_url():
        connect().close()
    print(cluster.public_address(database_name(), client))


@db_commands.command()
def upgrade() -> None:
    """Create or upgrade the extension and the schema, and refresh stored estimates."""
    from metraz.server.upgrade import upgrade as upgrade_database

    upgrade_database(database_name())
    print("The database is up to date.")


@db_commands.command()
@click.option("--pg-config", help="That server's pg_config.  [default: the only server's]")
@click.option("--python", help="The Python that its PL/Python uses.  [default: found from PL/Python]")
@click.option("--account", default="postgres", show_default=True, help="The account that runs the server.")
def install(pg_config: str | None, python: str | None, account: str) -> None:
    """Copy the extension to a PostgreSQL server on this machine. Needs root."""
    from metraz.server.install import install as install_files

    print(
        f"Installed, with its Python code in {install_files(pg_config, python, account)}. No restart is needed.\n"
        "Now set METRAZ_DATABASE_URL and run `metraz db upgrade`; or, for the functions alone, "
        "CREATE EXTENSION metraz CASCADE."
    )


COMMANDS = (sql, status, styles, db_commands)
