"""Which bare land is one sale, how large it is, and what kind of land."""

from dataclasses import replace

import pytest
from fixtures import bare, deed, edit, egib, house, rcn, row, sale, sales_csv

from metraz.demo.town import CENTRE

PLOTS = "select price, round(plot_area_m2), flags from metraz.plot_sales order by price"
NEXT_TO_FIRST = CENTRE - 300j + 236
ROAD_SHARE = bare(9, length_m=100, width_m=6, share="1/10", land_use=4)


@pytest.mark.parametrize(
    ("total", "properties", "expected"),
    [
        (180_000, [bare(1)], [(180_000, 900, [])]),
        (360_000, [bare(1), bare(2, centre=NEXT_TO_FIRST)], [(360_000, 1800, [])]),
        (360_000, [bare(1, 160_000), bare(2, 200_000, centre=NEXT_TO_FIRST)], [(360_000, 1800, [])]),
        (360_000, [bare(1, 360_000), bare(2, 360_000)], [(360_000, 1800, [])]),
        (360_000, [bare(1, 160_000), bare(2, 200_000)], [(160_000, 900, []), (200_000, 900, [])]),
        (180_000, [bare(1), ROAD_SHARE], [(180_000, 900, ["with_minor_land"])]),
        (185_000, [bare(1), replace(ROAD_SHARE, price=5000)], [(180_000, 900, [])]),
        (400_000, [bare(1), bare(2, length_m=100, share="1/2")], [(None, 900, ["no_price"])]),
        (180_000, [bare(1, 1_800_000)], [(None, 900, ["no_price"])]),
        (104_550, [bare(1)], [(104_550, 900, ["vat_assumed"])]),
        (123_000, [bare(1)], [(123_000, 900, [])]),
        (5000, [ROAD_SHARE], []),
    ],
)
def test_parcels_sold_as_one_are_one_sale_and_shares_are_none(metraz, tmp_path, total, properties, expected):
    metraz.load(rcn(tmp_path, [deed("a", total, *properties)]))
    assert metraz.db.execute(PLOTS).fetchall() == expected
    assert metraz.value("select why_no_sale from metraz.transactions") == (None if expected else "share")


def test_a_deed_entered_as_two_transactions_is_one_sale(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [deed(number, 360_000, bare(number), deed="A 1/2025") for number in (1, 2)]))
    assert metraz.db.execute(PLOTS).fetchall() == [(360_000, 1800, [])]
    assert metraz.value("select array_agg(why_no_sale order by source_id) from metraz.transactions") == [
        None,
        "same_deed",
    ]


@pytest.mark.parametrize(
    ("price", "under_the_house", "count"), [(None, False, 0), (90_000, False, 1), (90_000, True, 0)]
)
def test_land_sold_with_a_house_is_a_sale_only_apart_and_at_its_own_price(
    metraz, tmp_path, price, under_the_house, count
):
    home = house(1)
    land = bare(1, price, **{"centre": home.centre} if under_the_house else {})
    whole = sale(home, 800_000)
    metraz.load(rcn(tmp_path, [replace(whole, total=890_000, properties=(*whole.properties, land))]))
    assert metraz.count("plot_sales") == count


KINDS = [
    ({"zoning": "MN"}, "single_family", True),
    ({"zoning": "MN", "land_use": 1}, "single_family", True),
    ({"zoning": "budownictwoMieszkanioweJednorodzinne;terenDrogWewnetrznych"}, "single_family", True),
    ({"zoning": "MW;U"}, "multi_family", True),
    ({"zoning": "dezycjaWarunkiZabudowy"}, "permit", True),
    ({"zoning": "MN;R"}, "mixed", None),
    ({"zoning": "teren zabudowy mieszkaniowo-usługowej"}, "single_family", True),
    ({"zoning": "grunty orne"}, "farmland", False),
    ({"zoning": "studium: coś nowego"}, "other", False),
    ({"zoning": "R"}, "farmland", False),
    ({"zoning": "KDW"}, "road", False),
    ({"zoning": "MN", "land_use": 4}, "road", False),
    ({"zoning": "MN", "length_m": 150, "width_m": 6}, "sliver", False),
    ({"zoning": "MN", "length_m": 11, "width_m": 11}, "sliver", False),
    ({"zoning": "BP - brak MPZP Lub WZ"}, "unzoned", None),
    ({"land_use": 1}, "unzoned_farm", None),
    ({"land_use": 1, "length_m": 150, "width_m": 60}, "farmland", False),
    ({"land_use": 2}, "forest", False),
]


def test_roads_slivers_and_farmland_are_no_building_plots(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [deed(f"{n:02}", 90_000, bare(n, **facts)) for n, (facts, *_) in enumerate(KINDS, 1)]))
    found = metraz.db.execute("select plot_kind, is_building_plot from metraz.plot_sales order by source_id").fetchall()
    assert found == [tuple(expected) for _, *expected in KINDS]


def test_a_zoned_corner_does_not_make_a_field_a_building_plot(metraz, tmp_path):
    corner, field = bare(1, zoning="MN", length_m=120), bare(2, land_use=1, length_m=160, width_m=150)
    metraz.load(rcn(tmp_path, [deed("a", 900_000, corner, field)]))
    assert metraz.value("select plot_kind from metraz.plot_sales") == "mixed"


def test_a_plot_does_not_take_the_price_of_land_whose_record_is_missing(metraz, tmp_path):
    metraz.load(edit(rcn(tmp_path, [deed("a", 200_000, bare(1), bare(2))]), 'gml:id="n0_1_d"', 'gml:id="lost"'))
    assert metraz.db.execute(PLOTS).fetchall() == [(None, 900, ["no_price"])]


def test_every_zone_s_official_name_gives_its_code(metraz):
    names = """BP brakMPZPLubWZ MN budownictwoMieszkanioweJednorodzinne MW budownictwoMieszkanioweWielorodzinne
        U terenZabudowyUslugowej US terenSportuIRekreacji UC terenRozmieszczeniaDuzychObiektowHandlowych R terenRolniczy
        RU terenObslugiProdukcjiWGospodarstwachRolnych RM terenZabudowyZagrodowejGospodarstwRolnych
        P terenObiektowProdukcyjnychSkladowIMagazynow PG obszarITerenGorniczy ZN terenZieleniObjetyFormaOchronyPrzyrody
        ZL las ZP terenZieleniUrzadzonej ZD terenOgrodowDzialkowych ZC cmentarz WM terenWodPowierzchniowychMorskich
        WS terenWodPowierzchniowychSrodladowych KD terenDrogPublicznych KDW terenDrogWewnetrznych
        KW terenKomunikacjiWodnejSzlakWodny TIT terenInfrastrukturyTechnicznej INN innyNiewymieniony
        WZ dezycjaWarunkiZabudowy MN 12.mnw""".split()  # noqa: SIM905
    for code, name in zip(names[::2], names[1::2], strict=True):
        assert metraz.value("select metraz._zone_codes(%s)", name) == [code], name


def test_the_area_is_checked_against_the_outline_and_the_shape_is_measured(metraz, tmp_path):
    path = rcn(tmp_path, [deed("a", 180_000, bare(1, length_m=75, width_m=12))])
    metraz.load(edit(path, '"ha">900.00', '"ha">90.00'))
    found = metraz.row("select round(plot_area_m2) as m2, round(width_m) as m, shape, flags from metraz.plot_sales")
    assert found == {"m2": 900, "m": 12, "shape": "elongated", "flags": ["doubtful_plot_area"]}


def test_a_table_s_plots_are_placed_by_point_or_by_parcel(metraz, tmp_path):
    home = house(1)
    by_parcel = {
        "sold_on": "2025-05-01",
        "price": 120_000,
        "Identyfikator działki": home.cadastral_id.removesuffix("_BUD"),
    }
    metraz.load(
        egib(tmp_path, [home]),
        sales_csv(
            tmp_path / "points.csv",
            [
                row(CENTRE + 900, price=180_000, Rodzaj="działka", Przeznaczenie="MN", **{"Powierzchnia [ha]": "0,09"}),
                row(CENTRE + 2000, price=50_000, Rodzaj="działka rolna", **{"Powierzchnia [ha]": "1,2"}),
                {**by_parcel, "Rodzaj": "działka"},
            ],
        ),
    )
    found = metraz.db.execute("select round(plot_area_m2), plot_kind from metraz.plot_sales order by price").fetchall()
    assert found == [(12_000, "farmland"), (600, "unzoned"), (900, "single_family")]
