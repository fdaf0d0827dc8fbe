from pathlib import Path

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fixtures import bdot10k, house

from metraz.db.tables import define_tables
from metraz.server.reference import PUBLIC_OBJECTS, reference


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
        changes = compare_metadata(context, define_tables(2180))
    # Comments belong to sql/schema.
    assert [change for change in changes if change[0] != "remove_table_comment"] == []


def test_every_public_object_says_what_is_null_and_the_reference_is_current(metraz):
    objects = metraz.rows(PUBLIC_OBJECTS)
    assert len(objects) > 20
    assert [each["name"] for each in objects if "NULL" not in (each["comment"] or "")] == []
    assert reference(metraz.db) == (Path(__file__).parents[2] / "docs" / "reference.md").read_text(), "make reference"


@pytest.mark.parametrize(
    ("view", "kind"),
    [
        ("buildings", "MULTIPOLYGON"),
        ("house_sales", "POINT"),
        ("flat_sales", "POINT"),
        ("plot_sales", "POINT"),
        ("transactions", "POINT"),
        ("addresses", "POINT"),
        ("streets", "MULTILINESTRING"),
        ("parcels", "MULTIPOLYGON"),
    ],
)
def test_views_have_an_integer_key_and_one_typed_geometry(metraz, view, kind):
    columns = metraz.rows("select type, srid from geometry_columns where f_table_name = %s", view)
    assert columns == [{"type": kind, "srid": 2180}]
    first = metraz.db.execute(f"select * from metraz.{view}").description[0]
    assert (first.name, first.type_display) == ("id", "int8")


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


def test_a_database_that_cannot_hold_polish_letters_is_refused(open_metraz):
    metraz = open_metraz("template0 encoding 'SQL_ASCII' locale 'C' locale_provider libc")
    assert "--encoding=UTF8" in metraz.refusal("db", "upgrade")


def test_every_table_can_be_counted_through_any_of_its_indexes(town):
    """Such a scan of PostGIS's SP-GiST ends the server."""
    tables = town.value("select array_agg(tablename::text) from pg_tables where schemaname = 'metraz'")
    counts = [town.count(table) for table in tables]
    with town.db.transaction():
        town.db.execute("set local enable_seqscan = off; set local enable_bitmapscan = off")
        assert [town.count(table) for table in tables] == counts
    assert town.value("select count(*) from pg_indexes where schemaname = 'metraz' and indexdef ~ 'spgist'") == 0
