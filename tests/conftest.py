"""Every test runs on a real server, in a database of its own.

The server is an embedded one. With `--own-server`, it is the throwaway one that libpq's PG… variables name.
"""

import itertools
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from metraz.cli import main
from metraz.db import connection
from metraz.server import cluster, embedded, session

STATE_VIEWS = "buildings transactions own_transactions house_sales flat_sales plot_sales addresses parcels"
SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
_numbers = itertools.count()


def pytest_addoption(parser):
    parser.addoption("--own-server", action="store_true", help="Use the server in PGHOST. Needs --numprocesses=0.")


@pytest.fixture(scope="session")
def shared():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real files in ../shared/data are absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def server(tmp_path_factory, pytestconfig):
    """A connection to the server's maintenance database. The database `metraz` is set up, and serves as a template."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("METRAZ_") and name != "METRAZ_PROGRAMS"]:
            patch.delenv(name)
        patch.setenv("METRAZ_HOME", str(tmp_path_factory.mktemp("home")))
        if pytestconfig.getoption("--own-server"):
            patch.setenv("METRAZ_DATABASE_URL", "postgresql:///postgres")
            cluster.create_database("metraz", afresh=True)
        session.connect("metraz", may_set_up=True).close()
        with cluster.connect_as_is("postgres") as admin:
            admin.execute("alter system set fsync = off")
            admin.execute("select pg_reload_conf()")
            yield admin
        embedded.stop()


@pytest.fixture(scope="session")
def new_database(server):
    """Makes a database and returns its address."""
    address = cluster.public_address("DATABASE", "psql")

    def create(template="metraz"):
        name = f"test_{next(_numbers)}"
        server.execute(f"create database {name} template {template} strategy file_copy")
        return address.replace("DATABASE", name)

    return create


@pytest.fixture(scope="session")
def server_program(server, pytestconfig):
    if pytestconfig.getoption("--own-server"):
        return lambda name: Path(connection.value(server, "select setting from pg_config where name = 'BINDIR'"), name)
    return embedded.program


class Metraz:
    """The product as its user meets it: commands, and SQL."""

    def __init__(self, url, **environment):
        self.url = url
        self.environment = {"METRAZ_DATABASE_URL": url, **environment}
        self.db = connection.Connection.connect(url, autocommit=True)

    def run(self, *arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, self.environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def load(self, *arguments):
        return self.run("load", *arguments).stdout

    def refusal(self, *arguments):
        """The one error of a command that fails."""
        (error,) = self.run(*arguments, status=1).stderr.split("Error: ")[1:]
        return error

    def value(self, query, *parameters):
        return connection.value(self.db, query, *parameters)

    def rows(self, query, *parameters):
        return connection.rows(self.db, query, parameters or None)

    def row(self, query, *parameters):
        (row,) = self.rows(query, *parameters)
        return row

    def count(self, view):
        return self.value(f"select count(*) from metraz.{view}")

    def state(self):
        """All that users see of the data, less the numbers that depend on order of arrival."""
        return {
            view: self.value(
                f"select array(select (to_jsonb(v) - '{{id, building_id, duplicate_of}}'::text[])::text "
                f"from metraz.{view} v order by 1)"
            )
            for view in STATE_VIEWS.split()
        }


@pytest.fixture
def open_metraz(server, new_database):
    opened = []

    def open_one(template="metraz", **environment):
        opened.append(Metraz(new_database(template), **environment))
        return opened[-1]

    yield open_one
    for metraz in opened:
        name = metraz.db.info.dbname
        metraz.db.close()
        server.execute(f"drop database {name} with (force)")


@pytest.fixture
def metraz(open_metraz):
    return open_metraz()


@pytest.fixture(scope="session")
def extension(new_database):
    """A database with the extension alone, used by a role with no special rights."""
    user = Metraz(new_database("template1"))
    user.db.execute("create extension metraz cascade; create role plain; grant create on schema public to plain")
    user.db.execute("set role plain")
    yield user
    user.db.close()


@pytest.fixture(scope="session")
def town(new_database, tmp_path_factory):
    """A generated town, loaded once. Tests must not change it."""
    from fixtures import TODAY

    from metraz.demo.flats_and_plots import generate_flats_and_plots
    from metraz.demo.land import write_land
    from metraz.demo.market import generate_sales
    from metraz.demo.official_files import write_county
    from metraz.demo.town import COUNTY, generate_buildings

    loaded = Metraz(new_database())
    loaded.buildings = generate_buildings(2500, seed=7)
    loaded.sales = list(generate_sales(loaded.buildings, 7, TODAY, sold_share=0.35))
    loaded.sales += generate_flats_and_plots(loaded.buildings, 7, TODAY)
    folder = tmp_path_factory.mktemp("town")
    loaded.files = write_county(folder, COUNTY, loaded.buildings, loaded.sales)
    loaded.files |= write_land(folder, COUNTY, loaded.buildings, 7)
    loaded.load(*loaded.files.values())
    yield loaded
    loaded.db.close()
