"""Files as other people's programs wrote them. The house is 12 × 9 m, with its ridge at 8.5 m, unless stated."""

import pytest

MODELS = "select round(st_area(geom)), round(height_m::numeric, 2)::float from metraz.source_models order by 1, 2"
MODEL_AREAS = "select round(covered_area_m2) from metraz.buildings order by 1"
NET_PRICES = "select distinct round(price - vat) from metraz.house_sales where vat > 0"
EXPECTED = {
    "bdot10k_resaved": (
        "select kind from metraz.buildings order by 1",
        [("apartment_block",), ("house",), ("outbuilding",)],
    ),
    "own_layer_cut_names": ("select storeys, usable_area_m2 from metraz.buildings", [(1, 91.5)]),
    "rcn_resaved": ("select count(*) from metraz.house_sales", [(1,)]),
    "vat_rate.gml": (NET_PRICES, [(800_000,)]),
    "vat_percent_cell.xlsx": (NET_PRICES, [(800_000,)]),
    "register_spellings.csv": (
        "select property_right, market from metraz.house_sales order by 2",
        [("ownership", "primary"), ("ownership", "secondary")],
    ),
    "plot_number.csv": ("select distinct plot_area_m2 from metraz.house_sales", [(None,)]),
    "lod0_two_dimensions.gml": (MODEL_AREAS, [(78,), (108,)]),
    "partial_models.gml": (MODELS, [(108, 8.5), (132, 6), (132, 8.5)]),
    "roof_overhang.gml": (MODEL_AREAS, [(108,)] * 4),
    "unknown_as_9999.gml": (
        "select count(*), count(storeys), max(height_m) < 99 from metraz.buildings",
        [(3, 0, True)],
    ),
    "height_in_feet.gml": (MODELS, [(108, 8.53)]),
    "geometry_template.city.json": (MODELS, [(108, 6)]),
    "egib_row_without_id.geojson": (
        "select kind, usable_area_m2 from metraz.buildings where st_xmin(geom) > 360030",
        [("outbuilding", None)],
    ),
    "poly_no_type.geojson": ("select added, rejected from metraz.loads", [(2, 1)]),
}


@pytest.fixture
def cases(shared):
    return shared.parent / "cases/reading"


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_gives_its_right_values(metraz, cases, name):
    query, expected = EXPECTED[name]
    metraz.load(cases / name)
    assert metraz.db.execute(query).fetchall() == expected


def test_a_county_s_cadastre_keeps_its_storeys(metraz, shared):
    metraz.load(shared / "egib/0225_zgorzelec_buildings.geojson.gz")
    assert metraz.count("buildings where storeys is not null") == 6986


def test_longitude_first(metraz, cases):
    metraz.load(cases / "longitude_first.gml", "--source-crs", "CRS84")
    assert metraz.db.execute(MODEL_AREAS).fetchall() == [(108,)]


def test_surfaces_with_no_building_are_an_error(metraz, cases):
    assert "no Building" in metraz.refusal("load", cases / "surfaces_without_building.gml")
