"""What readers and loaders can do, and what no caller can."""

import re
import subprocess
import sys
import uuid
from pathlib import Path

import onnx
import psycopg
import pytest
from fixtures import bdot10k, citygml, house, rcn, sale
from pglast import ast, parse_sql
from pglast.stream import RawStream
from psycopg.conninfo import make_conninfo

from metraz.db import definitions
from metraz.server.reference import PUBLIC_OBJECTS
from metraz_core.runtime import MODELS_DIR

HOUSES = [house(n) for n in range(1, 16)]


@pytest.fixture
def as_role(metraz, server):
    """Logs the commands in as a new member of these roles."""
    name = f"user_{uuid.uuid4().hex}"

    def log_in(membership=""):
        server.execute(f"create role {name} login password 'tested' {membership}")
        metraz.environment["METRAZ_DATABASE_URL"] = make_conninfo(metraz.url, user=name, password="tested")
        metraz.db.execute(f"set role {name}")

    return log_in


def test_a_reader_uses_all_but_valuations_and_changes_nothing(metraz, as_role, tmp_path):
    metraz.load(bdot10k(tmp_path, HOUSES), rcn(tmp_path, map(sale, HOUSES)))
    as_role("in role metraz_reader")
    for each in metraz.rows(PUBLIC_OBJECTS):
        if each["name"].endswith("valuations"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                metraz.count(each["name"])
        elif each["arguments"] is None:
            assert metraz.count(each["name"]) >= 0
    assert (
        "Price model" in metraz.run("value", house(1).id, "--date", "2025-12-01", "--out", tmp_path / "r.html").stdout
    )
    assert metraz.value("select metraz.fabric_type_at(geom) from metraz.find_houses(st_point(640040, 560000))") is None
    assert "All checks pass" in metraz.run("status").stdout

    writable = """select count(*) from pg_class where relnamespace = 'metraz'::regnamespace and relkind in ('r', 'v')
                  and has_table_privilege(oid, 'insert, update, delete, truncate, references, trigger')"""
    assert metraz.value(writable) == 0 and not metraz.value("select has_schema_privilege('metraz', 'create')")
    correct = ("correct", house(1).id, "--area", 150)
    for command in (("load", tmp_path), ("reload",), correct, ("fabric",), ("fabric", "--clear")):
        assert "GRANT metraz_loader" in metraz.refusal(*command)


def test_a_loader_loads_and_corrects_without_being_a_superuser(metraz, as_role, tmp_path):
    as_role("in role metraz_loader")
    files = bdot10k(tmp_path, HOUSES), citygml(tmp_path, HOUSES, 2), rcn(tmp_path, map(sale, HOUSES))
    assert metraz.load(*files).count("15 added") == 3
    metraz.run("correct", house(1).id, "--area", 150)
    metraz.run("reload")
    assert metraz.count("house_sales where usable_area_source = 'user'") == 1
    for statement in ("do language plpython3u 'pass'", "delete from metraz.installation", "drop view metraz.buildings"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            metraz.db.execute(statement)


def test_a_stranger_is_told_which_role_to_ask_for(metraz, as_role):
    as_role()
    assert "GRANT metraz_reader" in metraz.refusal("status")


def test_a_schema_that_anyone_can_write_to_fails_the_health_check(metraz):
    metraz.db.execute("grant create on schema public to public")
    assert "REVOKE CREATE ON SCHEMA public" in metraz.run("status", status=1).stdout


def test_no_argument_names_a_file(extension):
    with pytest.raises(psycopg.errors.ExternalRoutineException, match="KeyError"):
        extension.value("select _metraz_paper_area('../usable_area', 100, 8, 2, 0)")


def test_the_server_s_code_has_no_way_to_unpickle_or_run_anything():
    code = "".join(path.read_text() for path in definitions.CORE_DIR.rglob("*.py"))
    assert not re.findall(r"pickle|joblib|np\.load|subprocess|os\.system|\b(?:eval|exec)\(", code)
    for path in MODELS_DIR.glob("*.onnx"):
        assert not any(each.external_data for each in onnx.load(path, load_external_data=False).graph.initializer)


def test_a_stored_model_that_refers_to_a_file_is_not_run(metraz, tmp_path):
    model = onnx.load(MODELS_DIR / "usable_area.onnx")
    model.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    model.graph.initializer[0].external_data.add(key="location", value="weights.bin")
    metraz.db.execute("insert into metraz.height_models values ('imported', %s, 0, now())", [model.SerializeToString()])
    assert "not a height model" in metraz.refusal("load", bdot10k(tmp_path, HOUSES))


def as_pgspot_reads_it(script):
    """pgspot cannot read two forms that bind names when the function is made, so they are spelled as a fixed path."""
    fixed_path = parse_sql("create function f() returns int set search_path = home, pg_temp")[0].stmt.options
    yield "create schema home; set search_path = home, pg_temp"
    for statement in (
        raw.stmt for raw in parse_sql(script.replace("search_path from current", "search_path = home, pg_temp"))
    ):
        if isinstance(statement, ast.CreateFunctionStmt):
            statement.funcname = (ast.String("home"), statement.funcname[-1])
            if body := statement.sql_body:
                query = (
                    f"select {RawStream()(body.returnval)}"
                    if isinstance(body, ast.ReturnStmt)
                    else RawStream()(body[0][0])
                )
                quoted = parse_sql(f"create function f() returns int language sql as $body${query}$body$")[
                    0
                ].stmt.options
                statement.options, statement.sql_body = (*statement.options, *fixed_path, *quoted), None
        yield RawStream()(statement)


@pytest.mark.parametrize(
    ("addition", "passes"), [("", True), ("create function f() returns int language sql as 'select g()'", False)]
)
def test_pgspot_finds_nothing_in_the_extension(tmp_path, addition, passes):
    script = definitions.script("extension", *definitions.UPDATE_TOPICS).decode() + addition
    (tmp_path / "metraz.sql").write_text(";\n".join(as_pgspot_reads_it(script)))
    pgspot = [Path(sys.executable).with_name("pgspot"), "--ignore-lang=plpython3u", tmp_path / "metraz.sql"]
    result = subprocess.run(pgspot, capture_output=True, text=True)
    assert ("Errors: 0 Warnings: 0 Unknown: 0" in result.stdout) == passes, result.stdout + result.stderr


def test_grants_cover_all_of_our_tables_and_none_of_a_user_s(metraz):
    metraz.db.execute("create table metraz.clients (name text); update metraz.installation set fingerprint = 'earlier'")
    metraz.run("db", "upgrade")
    closed = """select array_agg(relname::text order by relname) from pg_class
                where relnamespace = 'metraz'::regnamespace and relkind in ('r', 'v')
                  and not has_table_privilege('metraz_reader', oid, 'select')"""
    assert metraz.value(closed) == ["alembic_version", "clients", "saved_valuations", "valuations"]
