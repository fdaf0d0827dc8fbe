"""Upgrades, backups, and parts whose versions disagree."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import Metraz
from fixtures import (
    EDITION,
    bare,
    bdot10k,
    block,
    citygml,
    deed,
    flat,
    house,
    layer,
    pretend_release_changed,
    rcn,
    row,
    sale,
    sales_csv,
)

from metraz.db import connection
from metraz.server import embedded, session
from metraz_core import __version__

# The last commit of each earlier version.
EARLIER_COMMITS = {"0.1.0": "bf513aa", "0.2.0": "0eaa09c", "0.3.0": "6974575", "0.4.0": "03f5eba"}
USERS_OBJECTS = """
    create table mine as select id, geom, height_m, storeys from metraz.buildings;
    create index mine_by_area on mine (estimate_usable_area(geom, height_m, storeys));
    create view my_areas as select id, estimate_usable_area(geom, height_m, storeys) as area from mine;
    create view my_sales as select * from metraz.house_sales;
    create view my_comparables as select * from metraz.comparables(st_point(640000, 560000), 130, '2025-12-01');
    create materialized view my_snapshot as
    select c.id, r.high from metraz.comparables(st_point(640000, 560000), 130, '2025-12-01') as c,
                             estimate_usable_area_range(st_makeenvelope(0, 0, 12, 9), 8, 2) as r
"""
# Estimates may change with a release. What users stored, and the rows of their views, may not.
USERS_QUERIES = (
    "select id, area is null from my_areas order by id",
    "table my_snapshot",
    "select id, price from my_comparables order by id",
)


def definitions(pg_dump, metraz):
    dump = subprocess.check_output([pg_dump, "--schema-only", "--schema=metraz", metraz.url], text=True)
    functions = metraz.value(
        """select string_agg(pg_get_functiondef(objid) || coalesce(obj_description(objid), ''), ''
                             order by objid::regprocedure::text)
           from pg_depend where classid = 'pg_proc'::regclass
            and refobjid = (select oid from pg_extension where extname = 'metraz')"""
    )
    return re.sub(r"\\(un)?restrict .*", "", dump) + functions


@pytest.fixture(params=EARLIER_COMMITS.values(), ids=EARLIER_COMMITS)
def earlier_release(request, server, tmp_path, monkeypatch):
    """Runs that release's own command, from the project's history, on an embedded server of its own."""
    source = subprocess.run(["git", "archive", request.param], cwd=Path(__file__).parents[2], capture_output=True)
    if source.returncode:
        pytest.skip("the project's git history is absent")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=source.stdout, check=True)
    for name in ("sql", "migrations"):
        (tmp_path / name).rename(tmp_path / "loader" / f"metraz_{name}")
    monkeypatch.delenv("METRAZ_DATABASE_URL", raising=False)
    monkeypatch.setenv("METRAZ_HOME", str(tmp_path / "home"))
    path = ":".join(str(tmp_path / name) for name in ("loader", "plpython", "training"))
    yield lambda *words: subprocess.run(
        ["env", f"PYTHONPATH={path}", sys.executable, "-m", "metraz", *words], check=True
    )
    embedded.stop()


def test_an_earlier_release_s_database_becomes_a_fresh_one_and_keeps_what_users_built(earlier_release, tmp_path):
    houses = [house(n) for n in range(1, 16)]
    files = bdot10k(tmp_path, houses), citygml(tmp_path, houses[:9], 1), rcn(tmp_path, map(sale, houses))
    earlier_release("load", *files)
    earlier_release("correct", house(1).id, "--area", "150")
    earlier_release("sql", USERS_OBJECTS)
    index_file = "select pg_relation_filenode('mine_by_area')"
    with connection.Connection.connect(embedded.url("metraz")) as db:
        assert connection.value(db, "select extversion from pg_extension where extname = 'metraz'") in EARLIER_COMMITS
        before = [db.execute(query).fetchall() for query in (*USERS_QUERIES, index_file)]

    session.connect().close()
    session.connect("fresh").close()
    upgraded, fresh = Metraz(embedded.url("metraz")), Metraz(embedded.url("fresh"))
    fresh.load(*files)
    fresh.run("correct", house(1).id, "--area", 150)
    assert upgraded.state() == fresh.state()
    assert upgraded.load(*files).count(" 0 added, 0 changed") == len(files)
    assert [upgraded.db.execute(query).fetchall() for query in USERS_QUERIES] == before[:-1]
    assert [(upgraded.value(index_file),)] != before[-1]
    upgraded.db.execute("refresh materialized view my_snapshot")
    assert upgraded.value("select count(*) from my_snapshot") == 12

    assert definitions(embedded.program("pg_dump"), upgraded) == definitions(embedded.program("pg_dump"), fresh)


def test_an_upgrade_keeps_every_decision_and_row_and_each_source_can_then_be_unloaded(earlier_release, tmp_path):
    homes = [house(n) for n in range(1, 13)]
    rows = [row(house(20 + n).centre, price=700_000 + n, usable_area_m2=140) for n in range(4)]
    edition = bdot10k(tmp_path, homes, EDITION)
    files = [
        edition,
        citygml(tmp_path, homes[:3], 2),
        wrong := citygml(tmp_path, [replace(home, ridge_m=11.4) for home in homes[:3]], 2, "wrong.gml"),
        rcn(tmp_path, map(sale, homes[:6])),
        layer(tmp_path / "mine.geojson", [(house(15), {"id": "dom1", "storeys": 1})]),
        few := sales_csv(tmp_path / "few.csv", rows[:2]),
        sales_csv(tmp_path / "all.csv", rows),
        with_ids := sales_csv(tmp_path / "ids.csv", [row(house(30).centre, id=1, usable_area_m2=99)]),
    ]
    earlier_release("load", *files)
    earlier_release("load", bdot10k(tmp_path, homes[:-1], EDITION))
    earlier_release("forget", with_ids)
    with connection.Connection.connect(embedded.url("metraz"), autocommit=True) as db:
        own_sale = connection.value(db, "select id from metraz.house_sales where price = 700003")
        for decision in (
            ("correct", "dom1", "--area", "171.5"),
            ("correct", homes[4].id, "--storeys", "1"),
            ("exclude", homes[5].cadastral_id, "--reason", "to a relative"),
            ("exclude", str(own_sale), "--reason", "a swap"),
        ):
            earlier_release(*decision)
        kept = (
            "select id, source_id, storeys, height_m, usable_area_source from metraz.buildings order by id",
            "select id, source_id, sold_on, price, usable_area_source, excluded_because "
            "from metraz.house_sales order by id",
            "select id, source_id, price from metraz.transactions order by id",
            "table metraz.retired_buildings",
        )
        before = [db.execute(query).fetchall() for query in kept]

    session.connect().close()
    metraz = Metraz(embedded.url("metraz"))
    assert [metraz.db.execute(query).fetchall() for query in kept] == before
    assert metraz.value("select array_agg(in_force) from metraz.decisions") == [True] * 4

    metraz.run("forget", wrong, "--unload")
    metraz.run("forget", few, "--unload")
    assert metraz.value("select max(height_m) from metraz.buildings") == 8.4
    assert (metraz.count("buildings"), metraz.count("house_sales"), metraz.count("retired_buildings")) == (12, 11, 1)
    metraz.load(bdot10k(tmp_path, [house(15)], "later.xml"))
    assert "171.5 m²" in metraz.run("estimate", "dom1").stdout
    assert metraz.count("house_sales where excluded_because is not null") == 2
    for source in [*metraz.value("select array_agg(location) from metraz.sources"), with_ids]:
        metraz.run("forget", source, "--unload")
    assert metraz.count("datasets") == metraz.count("buildings") == metraz.count("house_sales") == 0


def test_an_upgrade_finds_flats_and_plots_and_the_next_reload_their_floors(earlier_release, tmp_path):
    sales = [deed("a", 400_000, flat(block(1), 7, rooms=3, floor=2)), deed("b", 180_000, bare(1, zoning="MN"))]
    mine = [row(block(2).centre, usable_area_m2=60, rooms=4, floor=5, property_kind="flat")]
    earlier_release("load", rcn(tmp_path, sales), sales_csv(tmp_path / "mine.csv", mine))
    session.connect().close()
    metraz = Metraz(embedded.url("metraz"))
    flats = "select id, usable_area_m2, rooms, floor from metraz.flat_sales where usable_area_m2 = 50"
    ((sale_id, *facts),) = metraz.db.execute(flats)
    assert facts == [50, None, None] and metraz.count("plot_sales where plot_kind = 'single_family'") == 1
    metraz.run("reload")
    assert metraz.db.execute(flats).fetchall() == [(sale_id, 50, 3, 2)]
    assert metraz.count("flat_sales where (rooms, floor) = (4, 5)") == 1


@pytest.mark.parametrize("earlier_release", [EARLIER_COMMITS["0.3.0"]], indirect=True)
def test_a_release_that_listed_nothing_loses_its_renamed_function_and_none_of_a_user_s(earlier_release):
    earlier_release(
        "sql",
        """create function metraz._earlier_comparables(location geometry, usable_area_m2 float8, {})
           returns setof metraz._comparable begin atomic select * from metraz.comparables($1, $2); end;
           create view bound as select id from metraz._earlier_comparables(st_point(640000, 560000), 130);
           create function metraz._mine() returns int return 1;
           create function metraz.find_houses(number int) returns int return 2""".format(
            ", ".join(f"option_{n} int default null" for n in range(18))
        ),
    )
    with session.connect() as db:
        assert db.execute("select metraz._mine(), metraz.find_houses(1), count(*) from bound").fetchone() == (1, 2, 0)
        assert connection.value(db, "select to_regproc('metraz._earlier_comparables')") is None


def test_a_change_of_model_refreshes_estimates_and_rebuilds_indexes(metraz, tmp_path):
    metraz.load(bdot10k(tmp_path, [house(1)]))
    before = metraz.state()
    current = metraz.value("select pg_get_functiondef('_metraz_area'::regproc)")
    metraz.db.execute(re.sub(r"return one_usable.*", "return 1", current))
    metraz.db.execute(USERS_OBJECTS)
    metraz.db.execute("alter table mine add area float8 generated always as (estimate_usable_area(geom)) stored")
    metraz.db.execute(current)
    metraz.db.execute("update metraz.derived_buildings set model_area_m2 = 1")
    pretend_release_changed(metraz, "estimate and store buildings")
    metraz.db.execute("set enable_seqscan = off")
    by_index = "select count(*) from mine where estimate_usable_area(geom, height_m, storeys) > 100"
    assert metraz.value(by_index) == 0

    assert "metraz db upgrade" in metraz.refusal("status")
    assert "mine.area holds an earlier model's estimates" in metraz.run("db", "upgrade").stderr
    assert metraz.value(by_index) == 1 and metraz.state() == before
    assert metraz.value("select area from mine") == 1
    assert metraz.value("update mine set geom = geom returning area = estimate_usable_area(geom) and area > 50")


def test_a_database_from_a_newer_release_is_left_alone(metraz):
    metraz.db.execute(
        "update metraz.alembic_version set version_num = '9999'; update metraz.installation set fingerprint = ''"
    )
    assert "newer release" in metraz.refusal("db", "upgrade")


@pytest.mark.parametrize(
    ("version", "remedy"), [("0.1.0", "Run `metraz db upgrade`"), ("99.0.0", "Install Metraż 99.0.0")]
)
def test_an_extension_of_another_version_is_named_with_its_remedy(metraz, version, remedy):
    assert metraz.row("select * from metraz_version()") == {
        "extension": __version__,
        "python_code": __version__,
        "remedy": None,
    }
    metraz.db.execute("update pg_extension set extversion = %s where extname = 'metraz'", [version])
    assert remedy in metraz.refusal("status")
    assert metraz.value("select remedy from metraz_version()").startswith("Run `metraz db")


def test_the_upgrade_mends_an_extension_that_alone_is_behind(metraz):
    metraz.db.execute("update pg_extension set extversion = '0.1.0' where extname = 'metraz'")
    metraz.run("db", "upgrade")
    assert metraz.value("select extension from metraz_version()") == __version__


def test_a_server_with_other_models_is_refused(metraz, monkeypatch):
    monkeypatch.setattr("metraz.server.versions.digest", lambda: "retrained")
    assert "Run `metraz db install`" in metraz.refusal("status")


@pytest.mark.parametrize("archive", [True, False], ids=["pg_restore", "psql"])
def test_dump_and_restore_bring_everything_back(town, open_metraz, server_program, tmp_path, archive):
    original, restored = open_metraz("template1"), open_metraz("template1")

    def copy(source, target):
        dump = subprocess.check_output([server_program("pg_dump"), "-Fc" if archive else "-Fp", source.url])
        restore = ("pg_restore", "--exit-on-error") if archive else ("psql", "--quiet", "--set=ON_ERROR_STOP=1")
        subprocess.run([server_program(restore[0]), *restore[1:], "-d", target.url], input=dump, check=True)

    copy(town, original)
    subject = original.value("select min(source_id) from metraz.buildings where usable_area_source = 'estimate'")
    original.run("correct", subject, "--area", 140)
    original.db.execute(USERS_OBJECTS)
    copy(original, restored)
    assert restored.state() == original.state()
    for query in (
        "table my_snapshot",
        "table metraz.corrections",
        "table metraz.height_models",
        "select * from metraz.estimate_price(st_point(640500, 560000), 130, 700, '2025-12-01')",
    ):
        assert restored.rows(query) == original.rows(query) != []
    assert "All checks pass" in restored.run("status").stdout


def test_an_index_on_a_user_s_own_function_is_rebuilt_or_named_and_never_stops_the_upgrade(metraz):
    metraz.db.execute("""
        create table mine as select st_makeenvelope(0, 0, 12, 9) as geom;
        create function quoted(g geometry) returns float8 immutable language sql set search_path = public
        as 'select estimate_usable_area(g)';
        create function broken(g geometry) returns float8 immutable return estimate_usable_area(g);
        create index by_quoted on mine (quoted(geom)); create index by_broken on mine (broken(geom));
        create or replace function broken(g geometry) returns float8 immutable return estimate_usable_area(g, -1);
        update metraz.installation set fingerprint = 'earlier'""")
    before = metraz.value("select pg_relation_filenode('by_quoted')")
    warnings = metraz.run("db", "upgrade").stderr
    assert "by_broken" in warnings and "by_quoted" not in warnings
    assert metraz.value("select pg_relation_filenode('by_quoted')") != before
