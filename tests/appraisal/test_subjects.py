"""Naming a house, and what `metraz estimate` says of it."""

import re

import pytest
from conftest import Metraz
from fixtures import bdot10k, citygml, house, rcn, sale

HOMES = [house(1, street="Łąkowa"), house(2), house(3, function="garaż"), house(12)]


@pytest.fixture(scope="module")
def street(new_database, tmp_path_factory):
    folder, metraz = tmp_path_factory.mktemp("street"), Metraz(new_database())
    sales = [sale(HOMES[0]), sale(HOMES[1]), sale(house(4))]
    metraz.load(
        bdot10k(folder, HOMES), citygml(folder, HOMES[:1], 1), citygml(folder, HOMES[1:2], 2), rcn(folder, sales)
    )
    yield metraz
    metraz.db.close()


def area_m2(output):
    return float(re.search(r"Usable area: ([\d.]+)", output)[1])


@pytest.mark.parametrize(
    "subject",
    [
        HOMES[0].id.lower(),
        " 149901_1.0001.1_bud",
        "149901_1.0001.1",
        "Przykładowo, Łąkowa 1",
        "ul. LAKOWA 1, 00-950 Przykladowo",
        "640040 560000",
        *("{lat}, {lon}", "{lon},{lat}", "{lat}N {lon}E", "{comma_lat}; {comma_lon}", "{comma_lat} {comma_lon}"),
    ],
)
def test_every_name_of_a_house_finds_it(street, subject):
    lon, lat = street.row(
        "select st_x(p)::text, st_y(p)::text from st_transform(st_point(640040, 560000, 2180), 4326) as p"
    ).values()
    subject = subject.format(lon=lon, lat=lat, comma_lon=lon.replace(".", ","), comma_lat=lat.replace(".", ","))
    assert street.run("estimate", subject).stdout.startswith("149901_1.0001.1_BUD, Przykładowo, Łąkowa 1")


@pytest.mark.parametrize(
    ("subject", "suggestion"),
    [
        ("149901_1.0001.22_BUD", "149901_1.0001.2_BUD"),
        ("Łąkowa 7", "Łąkowa 1"),
        (HOMES[3].id[:-1], HOMES[3].id),
        ("Atlantis", "metraz status"),
    ],
)
def test_an_unknown_house_gets_suggestions(street, subject, suggestion):
    assert suggestion in street.refusal("estimate", subject)


def test_an_address_in_two_towns_lists_both(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [sale(house(1)), sale(house(2, number=1), id="other")]))
    assert re.search("fits 2 houses.*1_BUD.*2_BUD", metraz.refusal("estimate", "Polna 1"), re.S)


def test_an_estimate_shows_its_inputs_their_dates_and_each_step(street):
    lod1 = street.run("estimate", HOMES[0].id).stdout
    for told in (
        "108.0 m²",
        "BDOT10k, as of 2024-03-01",
        "6.40 m",
        "scanned in 2022",
        "is added",
        "PN-ISO 9836:1997",
        "90% interval",
    ):
        assert told in lod1
    assert re.search(r"gable +LoD2 faces: pitch 42°.*LoD2 floors +× ", street.run("estimate", HOMES[1].id).stdout, re.S)
    assert "WEAK ESTIMATE" in street.run("estimate", house(4).cadastral_id).stdout
    assert "not recorded as a house" in street.run("estimate", HOMES[2].id, status=1).stdout


def test_facts_can_be_overridden_without_being_stored(street):
    plain = area_m2(street.run("estimate", HOMES[1].id).stdout)
    assert area_m2(street.run("estimate", HOMES[1].id, "--storeys", "1").stdout) < 0.7 * plain
    by_1970 = street.run("estimate", HOMES[1].id, "--norm", "1970").stdout
    assert "PN-B-02365:1970" in by_1970 and plain < area_m2(by_1970) < 1.05 * plain
    assert area_m2(street.run("estimate", HOMES[1].id).stdout) == plain


def test_a_stated_roof_decides_how_a_lod1_height_is_corrected(street):
    def told(*options):
        return street.run("estimate", HOMES[0].id, *options).stdout

    assert "so 0.00 m is added" in told("--roof", "flat")
    assert area_m2(told("--roof", "flat")) == area_m2(told("--roof", "flat", "--height", 6.4))
    assert area_m2(told("--roof", "gable")) == pytest.approx(area_m2(told()), abs=1)


def test_a_house_can_be_described_instead(street):
    expected = street.value("select estimate_usable_area(st_makeenvelope(0, 0, 10, 11), 8.5, 2, 1)")
    assert area_m2(
        street.run("estimate", "--footprint", "110", "--height", "8,5", "--storeys", "2", "--knee-wall", "1").stdout
    ) == round(expected)


def test_an_empty_place_needs_an_area(street):
    assert "--area" in street.refusal("comparables", "640500 560500")
    assert (
        "3 comparable sales"
        in street.run("comparables", "640500 560500", "--area", "130", "--date", "2025-12-01").stdout
    )
    assert "latest sale is of 2025-06-01" in street.run("comparables", HOMES[3].id, "--date", "2020-01-01").stdout


@pytest.mark.parametrize("order", [1, -1])
def test_pl_2000_is_converted_in_either_order(street, order):
    point = street.row("select st_x(p), st_y(p) from st_transform(st_point(640040, 560000, 2180), 2178) as p")
    subject = ", ".join(f"{number:.0f}" for number in list(point.values())[::order])
    assert street.run("estimate", subject).stdout.startswith(HOMES[0].cadastral_id)


def test_metres_that_lie_in_no_known_grid_are_refused(street):
    assert "far outside" in street.refusal("comparables", "2459000 7012000", "--area", 140)


@pytest.mark.parametrize("option", [("--plot", "1.200"), ("--max-plot", "12,500"), ("--max-distance", "2.000")])
def test_a_size_that_may_be_in_thousands_is_not_taken_for_a_decimal(street, option):
    assert "is not clear" in street.run("comparables", "anything", *option, status=2).stderr
