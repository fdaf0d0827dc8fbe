"""The extension alone, as a role with no special rights."""

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metraz_training.solids import house_faces, solid_wkb

HOUSE = "st_makeenvelope(640000, 560000, 640012, 560009, 2180)"


def solid(roof="gable", eaves_m=4.4, ridge_m=8.4):
    faces = solid_wkb(house_faces(12, 9, eaves_m, ridge_m, roof)).hex()
    return f"st_translate(st_setsrid('{faces}'::geometry, 2180), 640006, 560004.5, 100)"


def polyhedron(faces):
    return f"replace(st_asewkt({faces}), 'MULTIPOLYGON', 'POLYHEDRALSURFACE')::geometry"


@pytest.fixture
def area(extension):
    return lambda arguments: extension.value(f"select estimate_usable_area({arguments})")


def test_it_works_on_a_user_s_own_table(extension):
    extension.db.execute(f"""
        create table houses as select n, {HOUSE} as geom, (5 + n)::numeric(4, 1) as h, 2::smallint as sn
        from generate_series(1, 4) as n""")
    areas = extension.value("select array_agg(estimate_usable_area(geom, h, sn) order by n) from houses")
    assert 90 < areas[0] < areas[1] < areas[2] < areas[3] < 160


@pytest.mark.parametrize(
    "geom",
    [
        *(f"st_transform({HOUSE}, {srid})" for srid in (4326, 3857, 2178, 32634)),
        f"st_setsrid({HOUSE}, 0)",
        f"st_multi({HOUSE})",
        f"st_force3d({HOUSE}, 100)",
        f"st_force4d({HOUSE})",
        f"st_forcecurve({HOUSE})",
        f"st_collect({HOUSE}, st_centroid({HOUSE}))",
        solid(),
        polyhedron(solid()),
        f"st_transform({polyhedron(solid('hipped'))}, 4326)",
    ],
)
def test_every_form_of_one_footprint_gives_one_area(area, geom):
    assert area(f"{geom}, 8, 2") == pytest.approx(area(f"{HOUSE}, 8, 2"), rel=1e-5)


def test_a_house_abroad_is_measured_in_true_metres(area):
    sydney = "st_transform(st_makeenvelope(334000, 6250000, 334012, 6250009, 32756), 3857)"
    assert area(f"{sydney}, 8, 2") == pytest.approx(area(f"{HOUSE}, 8, 2"), rel=1e-3)


@pytest.mark.parametrize("kind", ["smallint", "int", "bigint", "numeric", "real", "float8"])
def test_any_numeric_type_will_do(area, kind):
    assert area(f"{HOUSE}, 8::{kind}, 2::{kind}") == area(f"{HOUSE}, 8, 2")


@pytest.mark.parametrize("known", ["null, 2", "8, null", "null, null"])
def test_height_and_storeys_may_be_missing(area, known):
    assert 100 < area(f"{HOUSE}, {known}") < 140


def test_optional_facts_move_the_estimate_the_right_way(area):
    plain = area(f"{HOUSE}, 8, 2")
    for more in ("1.6", "roof_type => 'Flat'", "garage_area => 0", "norm => '1970'", "norm => 'ISO 2015'"):
        assert area(f"{HOUSE}, 8, 2, {more}") > plain
    for less in ("0", "roof_type => '1040'", "garage_area => 30"):
        assert area(f"{HOUSE}, 8, 2, {less}") < plain


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        ("estimate_usable_area(st_point(1, 2), 8, 2)", "geom"),
        ("estimate_usable_area('LINESTRING(0 0, 9 9)', 8, 2)", "geom"),
        ("estimate_usable_area(st_makeenvelope(0, 0, 'NaN', 9), 8, 2)", "geom"),
        (f"estimate_usable_area(st_setsrid({HOUSE}, 4326), 8, 2)", "geom"),
        (f"estimate_usable_area({HOUSE}, -1, 2)", "h"),
        (f"estimate_usable_area({HOUSE}, 'NaN', 2)", "h"),
        (f"estimate_usable_area({HOUSE}, 'Infinity', 2)", "h"),
        (f"estimate_usable_area({HOUSE}, 8, -2)", "sn"),
        (f"estimate_usable_area({HOUSE}, 8, 2, -1)", "knee_wall"),
        (f"estimate_usable_area({HOUSE}, 8, 2, roof_type => 'onion')", "roof_type"),
        (f"estimate_usable_area({HOUSE}, 8, 2, norm => 'DIN 277')", "norm"),
        (f"estimate_usable_area_range({HOUSE}, 8, 'NaN')", "sn"),
        (f"estimate_usable_area_range({HOUSE}, 8, 2, confidence => 90)", "confidence"),
        (f"lod_corrected_height({HOUSE}, -1, 1)", "h"),
        (f"lod_corrected_height({HOUSE}, 6, 3)", "lod"),
        (f"lod_corrected_height({HOUSE}, 6, 'high')", "lod"),
        ("lod_corrected_height(st_point(1, 2), 6, 2)", "geom"),
        (f"lod2_usable_area({HOUSE})", "geom"),
        (f"paper_usable_area('forest', {HOUSE}, 8)", "model"),
        ("attic_usable_area(8, 10, 1, 90)", "pitch"),
        ("lidar_height_error(1, width => 1000)", "width"),
    ],
)
def test_a_wrong_argument_is_named(extension, call, argument):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=f"^{argument} must be") as raised:
        extension.value(f"select {call}")
    assert "Traceback" not in str(raised.value)


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ("st_makeenvelope(0, 0, 100, 0.5), 8, 2", "sliver"),
        ("st_makeenvelope(0, 0, 2, 2), 8, 2", "too small"),
        ("st_makeenvelope(0, 0, 50, 50), 8, 2", "too large"),
        (f"{HOUSE}, 45, null", "too tall"),
        (f"{HOUSE}, null, 11", "five storeys"),
        (f"{HOUSE}, 0, 1", "too low"),
        ("'POLYGON EMPTY', 8, 2", "no footprint"),
        ("null, 8, 2", "no footprint"),
    ],
)
def test_what_cannot_be_a_house_gives_null_and_a_note(extension, area, arguments, why):
    found = extension.row(f"select * from estimate_usable_area_range({arguments})")
    assert area(arguments) is found["estimate"] is found["low"] is None
    assert why in found["note"]


def test_the_range_holds_the_estimate_and_names_its_norm(extension, area):
    found = extension.row(f"select * from estimate_usable_area_range({HOUSE}, 8.5, 2)")
    assert list(found) == ["low", "estimate", "high", "note", "norm"]
    assert found["low"] < found["estimate"] == area(f"{HOUSE}, 8.5, 2") < found["high"]
    assert (found["note"], found["norm"]) == (None, "PN-ISO 9836:1997")
    assert (
        extension.value(f"select (estimate_usable_area_range({HOUSE}, 8, 2, norm => 'pn70')).norm") == "PN-B-02365:1970"
    )


def test_lod1_gains_height_unless_the_roof_is_flat(extension):
    def ridge_m(arguments):
        return extension.value(f"select lod_corrected_height({HOUSE}, 6.4, {arguments})")

    assert 7.4 < ridge_m("1") == ridge_m("'LoD1'") == ridge_m("1, 'gable'") < 9.4
    assert ridge_m("1, 'hipped'") > ridge_m("1")
    assert ridge_m("1, 'flat'") == ridge_m("2") == ridge_m("2.2") == 6.4
    assert ridge_m("null") is None
    assert extension.value("select lod_corrected_height(st_makeenvelope(0, 0, 60, 12), 33, 1)") == 33


@pytest.mark.parametrize("form", [str, polyhedron, "st_transform({}, 4326)".format])
def test_area_from_a_solid_lists_its_floors(extension, form):
    found = extension.row(f"select * from lod2_usable_area({form(solid())})")
    ground_m2, attic_m2 = found["floor_areas_m2"]
    assert ground_m2 == pytest.approx(11.16 * 8.16 * 0.94, rel=0.01) and 55 < attic_m2 < 70
    assert found["usable_area_m2"] == pytest.approx(ground_m2 + attic_m2)
    assert (found["roof_type"], found["eaves_m"], found["ridge_m"]) == ("gable", pytest.approx(4.4), pytest.approx(8.4))


def test_a_tower_s_solid_has_a_roof_but_no_area(extension):
    found = extension.row(f"select * from lod2_usable_area({solid('flat', 40, 40)})")
    assert (found["usable_area_m2"], found["roof_type"]) == (None, "flat") and "too tall" in found["note"]


@pytest.mark.parametrize("model", ["ridge-2", "ridge-3", "ridge-4", "nn-2-10-1", "nn-3-10-1", "NN-4-30-1"])
def test_the_paper_s_models_are_called_by_name(extension, model):
    assert 120 < extension.value(f"select paper_usable_area('{model}', {HOUSE}, 8.2, 2, 0.8)") < 150
    assert extension.value(f"select paper_usable_area('{model}', {HOUSE}, null, 2, 0.8)") is None


def test_the_monte_carlo_is_seeded_and_gives_the_paper_s_errors(extension):
    def errors(arguments):
        return extension.row(f"select * from lidar_height_error({arguments})")

    assert errors("1") == errors("1") != errors("1, seed => 1")
    assert list(errors("1").values()) == pytest.approx([50, 55, 1.0, 1.1], rel=0.03)
    assert list(errors("2").values())[:2] == pytest.approx([0.1, 2.5], rel=0.25)


def test_attic_area_follows_the_norm(extension):
    assert extension.value("select attic_usable_area(8, 10, 0.9, 40, '2015', 4)") == pytest.approx(54.5, abs=0.1)


def test_the_functions_need_no_search_path(extension):
    with extension.db.transaction(force_rollback=True):
        extension.db.execute(f"create table kept as select st_transform({solid()}, 4326) as geom")
        extension.db.execute("create index on kept (estimate_usable_area(geom, 8, 2))")
        extension.db.execute("set local search_path = ''")
        assert extension.value("select (public.estimate_usable_area_range(geom, 8, 2)).low from public.kept") > 90


@given(st.lists(st.tuples(st.floats(1, 40), st.none() | st.floats(0, 25), st.none() | st.integers(0, 6)), max_size=6))
def test_one_house_and_many_at_once_get_the_same_areas(extension, houses):
    sides, heights, storeys = ([house[column] for house in houses] for column in range(3))
    found = extension.row(
        """select array_agg(estimate_usable_area(geom, h, sn)) as each, array_agg(r.estimate) as ranged,
                  estimate_usable_areas(array_agg(geom), array_agg(h), array_agg(sn)) as together
           from unnest(%s::float8[], %s::float8[], %s::int[]) as house (side, h, sn),
                st_transform(st_makeenvelope(640000, 560000, 640000 + side, 560010, 2180),
                             case when sn = 1 then 4326 else 2180 end) as geom,
                estimate_usable_area_range(geom, h, sn) as r""",
        *(sides, heights, storeys),
    )
    assert found["together"] == pytest.approx(found["each"]) and found["ranged"] == pytest.approx(found["each"])


def test_many_ranges_at_once_are_those_of_one_at_a_time(extension):
    houses = """(select n::bigint as id, case when n > 1 then st_makeenvelope(0, 0, n % 23 + 0.5, 9) end as geom,
                        nullif(n % 25, 0)::float8 as h, nullif(n % 4, 0)::float8 as sn, nullif(n % 3, 0)::float8 as e
                 from generate_series(1, 300) as n) as house"""
    each = f"""select id, low, estimate, high, note from {houses},
               estimate_usable_area_range(geom, h, sn, norm => '1970', confidence => 0.8, h_error => e) order by id"""
    together = f"""select r.* from (select array_agg(id) as id, array_agg(geom) as geom, array_agg(h) as h,
                                           array_agg(sn) as sn, array_agg(e) as e from {houses}) as batch,
                   estimate_usable_area_ranges(batch.id, geom, h, sn, '1970', 0.8, e) as r order by r.id"""
    expected = extension.rows(each)
    assert 100 < sum(row["estimate"] is not None for row in expected) < 300
    assert extension.rows(together) == [pytest.approx(row, abs=0.001) for row in expected]
    assert extension.rows("select * from estimate_usable_area_ranges('{}', '{}')") == []
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="as long as geom"):
        extension.rows("select * from estimate_usable_area_ranges('{1, 2}', array[st_makeenvelope(0, 0, 12, 9)])")


def test_many_at_once_takes_missing_arrays_and_refuses_uneven_ones(extension):
    houses = "array[st_makeenvelope(0, 0, 12, 9), null]"
    alone = extension.value("select estimate_usable_area(st_makeenvelope(0, 0, 12, 9))")
    assert extension.value(f"select estimate_usable_areas({houses})") == [alone, None]
    assert extension.value("select estimate_usable_areas('{}')") == []
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="as long as geom"):
        extension.value(f"select estimate_usable_areas({houses}, array[8])")


@pytest.mark.parametrize(
    "call",
    [
        "estimate_usable_area(geom, h, 2)",
        "(estimate_usable_area_range(geom, h, 2)).high",
        "lod_corrected_height(geom, h, 1)",
        "(estimate_usable_areas(array[geom], array[h]))[1]",
    ],
)
def test_the_functions_work_in_a_materialized_view_an_index_and_a_parallel_plan(extension, call):
    db = extension.db
    with db.transaction(force_rollback=True):
        db.execute(f"""
            create table many as select st_makeenvelope(0, 0, 8 + n % 7, 9, 2180) as geom, 6.0 + n % 4 as h
            from generate_series(1, 200) as n;
            create materialized view kept as select {call} as figure from many;
            refresh materialized view kept;
            create index by_figure on many (({call}));
            set local enable_seqscan = off""")
        query = f"select count(*) from many where {call} > 8"
        expected = extension.value("select count(*) from kept where figure > 8")
        assert "by_figure" in str(extension.rows(f"explain {query}")) and extension.value(query) == expected > 0
        db.execute("""
            drop index by_figure; reset enable_seqscan; set local parallel_setup_cost = 0;
            set local min_parallel_table_scan_size = 0; set local parallel_leader_participation = off""")
        assert (
            "Workers Launched" in str(extension.rows(f"explain analyze {query}")) and extension.value(query) == expected
        )


def test_a_tin_is_measured_by_its_footprint(extension):
    tin = "TIN Z(((0 0 0, 12 0 0, 12 9 3, 0 0 0)), ((0 0 0, 12 9 3, 0 9 3, 0 0 0)), ((0 0 0, 12 0 0, 12 0 3, 0 0 0)))"
    query = "select estimate_usable_area(%s::geometry, 8, 2)"
    assert extension.value(query, tin) == extension.value(query, "POLYGON((0 0, 12 0, 12 9, 0 9, 0 0))")
