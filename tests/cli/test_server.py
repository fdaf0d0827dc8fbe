"""The embedded server, a user's own, and the commands about them."""

import os
import shutil
import socket
import stat
import subprocess
import sys

import pytest
import sqlalchemy
from click.testing import CliRunner
from fixtures import house, layer, rcn, sale

from metraz.cli import main
from metraz.db.connection import Connection
from metraz.server import embedded, programs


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


def test_each_client_gets_an_address_that_opens_the_views(town):
    def address(client):
        return town.run("db", "url", "--for", client).stdout.strip()

    with sqlalchemy.create_engine(address("sqlalchemy"), poolclass=sqlalchemy.NullPool).connect() as db:
        assert db.scalar(sqlalchemy.text("select count(*) from metraz.buildings")) == town.count("buildings")
    assert f"Database: {town.db.info.dbname}" in address("qgis").splitlines()
    if not shutil.which("ogrinfo"):
        pytest.skip("GDAL's programs are not installed")
    for view, geometry in {"buildings": "Multi Polygon", "house_sales": "Point"}.items():
        found = subprocess.check_output(["ogrinfo", "-ro", "-so", address("gdal"), f"metraz.{view}"], text=True)
        assert f"Geometry: {geometry}\nFeature Count: {town.count(view)}\n" in found and 'ID["EPSG",2180]' in found


def test_data_stays_with_the_major_version_that_wrote_it(server, tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "MAJORS", (*programs.MAJORS, "99"))
    assert programs.postgres_prefix(embedded.data_dir()).name.startswith("postgresql-18-")
    (tmp_path / "postgresql").mkdir()
    (tmp_path / "postgresql" / "PG_VERSION").write_text("17\n")
    assert "written by PostgreSQL 17" in run({"METRAZ_HOME": str(tmp_path)}, "status").stderr
    assert os.listdir(tmp_path / "postgresql") == ["PG_VERSION"]  # noqa: PTH208


@pytest.mark.parametrize(("words", "offered"), [("metraz comp", "plain,comparables"), ("metraz load ", "file,")])
def test_the_shell_completes_commands_and_files(words, offered):
    assert "_METRAZ_COMPLETE=bash_complete" in run({}, "completion", "bash").stdout
    asked = {"_METRAZ_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert offered in CliRunner().invoke(main, env=asked, prog_name="metraz").stdout.splitlines()


@pytest.mark.parametrize(
    ("version", "files", "remedy"),
    [("14.9", [], "PostgreSQL 15 or later"), ("16.2", ["postgis.control"], "postgresql-plpython3-16")],
)
def test_installing_on_a_server_that_cannot_run_it_says_why(tmp_path, version, files, remedy):
    (tmp_path / "extension").mkdir()
    for name in files:
        (tmp_path / "extension" / name).touch()
    pg_config = tmp_path / "pg_config"
    pg_config.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo PostgreSQL {version} || echo {tmp_path}\n')
    pg_config.chmod(0o755)
    assert remedy in run({}, "db", "install", "--pg-config", str(pg_config)).stderr


def test_the_embedded_server_is_exactly_what_is_pinned_and_its_programs_start(server):
    prefix = embedded.program("postgres").parents[1]
    installed = {path.stem for path in (prefix / "conda-meta").glob("*.json")}
    assert installed == {pin.replace(" ==", "-").replace(" ", "-") for pin in programs.pinned_packages("18")}
    for name in ("postgres", "psql", "pg_dump", "pg_restore", "gdalinfo", "ogr2ogr", "sqlite3", "python"):
        subprocess.run([embedded.program(name), "--version"], check=True, capture_output=True)
    assert b"USAGE" in subprocess.run([embedded.program("raster2pgsql")], capture_output=True).stdout
    server.execute("load 'postgis_raster-3'")


def test_a_locale_of_plain_ascii_and_a_file_name_in_windows_1250(metraz, tmp_path):
    (folder := tmp_path / "Łomża").mkdir()
    odd_name = os.fsdecode("sprzedaż".encode("cp1250"))
    rcn(folder, [sale(house(1, street="Łąkowa"))], f"{odd_name}.gml")
    alone = layer(tmp_path / "house.shp", [(house(5), {"id": "dom5"})])
    for file in tmp_path.glob("house.*"):
        file.rename(file.with_stem(odd_name))

    def run(*arguments):
        environment = {**os.environ, **metraz.environment, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        return subprocess.check_output([sys.executable, "-m", "metraz", *arguments], env=environment).decode()

    assert run("load", folder, alone.with_stem(odd_name)).count("1 added") == 2
    assert run("reload").count("unchanged since") == 2
    assert "m², estimated" in run("estimate", "Łąkowa 1")
    assert "Removed 1" in run("forget", alone.with_stem(odd_name), "--unload")
