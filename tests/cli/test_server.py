"""The embedded server, a user's own, and the commands about them."""

import os
import socket
import stat
import subprocess
import sys

import pytest
from click.testing import CliRunner

from metraz.cli import main
from metraz.db.connection import Connection


def run(environment, *arguments):
    return CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False)


@pytest.mark.parametrize("name", ["it's a home, żółć", "long" * 30])
def test_the_first_command_sets_up_a_private_server(server, tmp_path, name):
    environment = {"METRAZ_HOME": str(tmp_path / name)}
    try:
        assert "Nothing is loaded yet" in run(environment, "status").stdout
        with Connection.connect(run(environment, "db", "url").stdout.strip()) as db:
            assert db.execute("show listen_addresses").fetchone() == ("",)
        assert stat.S_IMODE((tmp_path / name / "postgresql").stat().st_mode) == 0o700
        run(environment, "sql", "create table kept as select 1 as n")
        assert "has stopped" in run(environment, "db", "stop").stdout
        assert "was not running" in run(environment, "db", "stop").stdout
        assert run(environment, "sql", "--csv", "table kept").stdout == "n\n1\n"
    finally:
        run(environment, "db", "stop")


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://ann:hunter2@{}/db",
        "postgresql+psycopg://ann:hunter2@{}/db",
        "postgresql://ann:a@hunter2@{}/db",
        "postgresql://ann:hunter2/x@{}/db",
        "ann:hunter2@{}",
    ],
)
def test_a_server_that_is_down_gives_one_message_and_no_password(tmp_path, form):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = run(
            {"METRAZ_DATABASE_URL": form.format(f"127.0.0.1:{unused.getsockname()[1]}")}, "load", str(tmp_path)
        )
    assert result.exit_code == 1 and result.output.count("\n") == 1
    assert "METRAZ_DATABASE_URL" in result.output and "hunter2" not in result.output


def test_the_address_of_a_user_s_server_is_shown_without_its_password(metraz):
    url = run({"METRAZ_DATABASE_URL": f"{metraz.url}&password=hunter2"}, "db", "url").stdout.strip()
    with Connection.connect(url) as db:
        assert db.info.dbname == metraz.db.info.dbname and "hunter2" not in url


def test_sql_prints_tables_csv_and_errors(metraz):
    assert metraz.run("sql", "select 1 as a, null as b, '0464' as c").stdout.split() == [
        "a",
        "b",
        "c",
        "---",
        "---",
        "----",
        "1",
        "0464",
    ]
    assert metraz.run("sql", "--csv", stdin="select 0; select 'a,b' as x, 5 % 3 as y").stdout == 'x,y\n"a,b",2\n'
    assert metraz.run("sql", "--csv", "select 1 as x where false").stdout == "x\n"
    assert metraz.refusal("sql", "select nonsense") == 'column "nonsense" does not exist\n'


def test_reading_commands_do_not_set_up_a_user_s_database(open_metraz):
    metraz = open_metraz("template1")
    assert "metraz db upgrade" in metraz.refusal("status")
    assert metraz.run("sql", "--csv", "select to_regnamespace('metraz') is null as bare").stdout == "bare\nt\n"


def test_the_demo_is_labelled_and_keeps_to_its_own_database(metraz):
    output = metraz.run("demo", "--buildings", "1200").stdout
    assert output.startswith("GENERATED DATA") and "12 comparable sales" in output
    assert metraz.count("buildings") == 0
    assert int(metraz.run("--demo", "sql", "--csv", "select count(*) from metraz.buildings").stdout.split()[1]) > 1150


def test_help_imports_nothing_heavy():
    script = "import sys, metraz.cli; print({'numpy', 'psycopg', 'lxml'} & set(sys.modules))"
    assert (
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ, check=True
        ).stdout
        == "set()\n"
    )
