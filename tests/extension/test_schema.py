import subprocess

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fixtures import bdot10k, house

from metraz.db import connection, programs
from metraz.db.tables import define_tables

PUBLIC_OBJECTS = """
    select p.oid::regprocedure::text as name, obj_description(p.oid) as comment from pg_proc as p
    where proname !~ '^_' and (pronamespace = 'metraz'::regnamespace or p.oid in (
        select objid from pg_depend where refobjid = (select oid from pg_extension where extname = 'metraz')))
    union all
    select oid::regclass::text, obj_description(oid) from pg_class
    where relkind = 'v' and relnamespace = 'metraz'::regnamespace and relname !~ '^_'
"""


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_migrations_build_the_tables_that_are_defined(metraz):
    def ours(name, kind, _):
        return name == "metraz" if kind == "schema" else name != "alembic_version"

    engine = sqlalchemy.create_engine(
        metraz.url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sqlalchemy.NullPool
    )
    with engine.connect() as bridge:
        bridge.exec_driver_sql("set search_path = public")
        bridge.dialect.default_schema_name = "public"
        context = MigrationContext.configure(bridge, opts={"include_schemas": True, "include_name": ours})
        assert compare_metadata(context, define_tables(2180)) == []


def test_every_public_object_has_a_comment(metraz):
    objects = metraz.rows(PUBLIC_OBJECTS)
    assert len(objects) > 10
    assert [each["name"] for each in objects if not each["comment"]] == []


@pytest.mark.parametrize(("view", "kind"), [("buildings", "MULTIPOLYGON"), ("house_sales", "POINT")])
def test_views_have_an_integer_key_and_one_typed_geometry(metraz, view, kind):
    columns = metraz.rows("select type, srid from geometry_columns where f_table_name = %s", view)
    assert columns == [{"type": kind, "srid": 2180}]
    first = metraz.db.execute(f"select * from metraz.{view}").description[0]
    assert (first.name, first.type_display) == ("id", "int8")


def test_an_upgrade_refreshes_estimates_and_keeps_users_views(metraz, tmp_path):
    metraz.load(bdot10k(tmp_path, [house(1)]))
    before = metraz.state()
    metraz.db.execute("""
        create view mine as select b.id, c.price from metraz.buildings b, metraz.comparables(b.geom, 100) c;
        update metraz.derived_buildings set model_area_m2 = 1;
        update metraz.installation set fingerprint = 'an earlier release'""")
    assert "metraz db upgrade" in metraz.refusal("status")
    metraz.run("db", "upgrade")
    assert metraz.state() == before
    assert metraz.value("select count(*) from mine") == 0


def test_a_database_from_a_newer_release_is_left_alone(metraz):
    metraz.db.execute(
        "update metraz.alembic_version set version_num = '9999'; update metraz.installation set fingerprint = ''"
    )
    assert "newer release" in metraz.refusal("db", "upgrade")


@pytest.mark.parametrize("srid", ["4326", "3857", "2263", "Poland"])
def test_the_database_s_crs_must_measure_metres(open_metraz, srid):
    metraz = open_metraz("template1", METRAZ_SRID=srid)
    assert "METRAZ_SRID must" in metraz.refusal("db", "upgrade")
    assert metraz.value("select to_regnamespace('metraz')") is None


def test_postgis_may_live_in_its_own_schema(open_metraz, tmp_path):
    metraz = open_metraz("template1")
    metraz.db.execute("create schema gis; create extension postgis schema gis")
    metraz.load(bdot10k(tmp_path, [house(1)]))
    assert "Usable area" in metraz.run("estimate", house(1).id).stdout


def test_dump_and_restore_bring_everything_back(town, open_metraz):
    restored, programs_dir = open_metraz("template1"), programs.postgres_prefix() / "bin"
    dump = subprocess.run([programs_dir / "pg_dump", "-Fc", town.url], capture_output=True, check=True).stdout
    subprocess.run([programs_dir / "pg_restore", "--exit-on-error", "-d", restored.url], input=dump, check=True)
    assert restored.state() == town.state()
    assert (
        connection.value(
            restored.db, "select count(*) from metraz.comparables(st_point(640000, 560000), 130, '2025-12-01')"
        )
        == 12
    )
