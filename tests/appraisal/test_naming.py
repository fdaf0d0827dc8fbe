"""Naming any property by its address or its parcels."""

from dataclasses import replace

import pytest
from conftest import Metraz
from fixtures import TODAY, bdot10k, egib, house, prg, rcn, sale

from metraz.demo import land
from metraz.demo.market import generate_sales
from metraz.demo.official_files import write_county
from metraz.demo.town import CENTRE, COUNTY, generate_buildings, rectangle

STREETS = {
    1: ("Łąkowa", "1"),
    2: ("3 Maja", "12A"),
    3: ("Generała Władysława Sikorskiego", "5"),
    4: ("Aleja Lipowa", "7"),
    5: ("Lipowa", "7"),
    6: ("Polna", "33/35"),
    7: ("Polna", "33"),
    8: (None, "21"),
    9: ("Dywizjonu 303", "4"),
    15: ("Juliusza Kossaka", "1"),
    16: ("Wojciecha Kossaka", "2"),
    17: ("Plac Tadeusza Kościuszki", "9"),
    18: ("Tadeusza Kościuszki", "1"),
    19: ("Polna Boczna", "2"),
    30: ("Partyzantów", "98-100"),
}
HOMES = [house(n, street=street, number=number) for n, (street, number) in STREETS.items()]
VACANT = house(10, street="Polna", number="40")
BACK_HOUSE = house(11, centre=CENTRE + 40 * 12 + 11j, width_m=6, plot=[])
SHED = house(13, centre=CENTRE + 40 + 11j, length_m=5, width_m=4, function="garaż", plot=[])


@pytest.fixture(scope="module")
def street(new_database, tmp_path_factory):
    folder, metraz = tmp_path_factory.mktemp("street"), Metraz(new_database())
    elsewhere = house(900, street="Łąkowa", number="1")
    divided = replace(house(14), cadastral_id=f"{COUNTY}01_1.0001.AR_2.14/2_BUD")
    metraz.load(
        bdot10k(folder, [*HOMES, house(12), BACK_HOUSE, SHED, elsewhere, divided]),
        egib(folder, [*HOMES, VACANT, house(12), divided]),
        prg(folder, [*HOMES, VACANT]),
        prg(folder, [elsewhere], name="other.zip", county="1498", town="Nowa Wieś", postcode="11-111"),
        rcn(folder, [sale(house(20 + n), 700_000 + 5000 * n) for n in range(4)]),
    )
    yield metraz
    metraz.db.close()


def found_numbers(metraz, query):
    """Each house by the number that made it."""
    places = metraz.value("select array(select round(st_x(geom)) from metraz.find_houses(%s::text))", query)
    return sorted(int(x - CENTRE.real) // 40 for x in places)


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("Przykładowo, Łąkowa 1", [1]),
        ("ul.LAKOWA 1, 00-001 przykladowo", [1]),
        ("00-001 Przykładowo ul. Łąkowa nr 1", [1]),
        ("Łąkowa 1/4, Przykładowo", [1]),
        ("Przykładowo, Łąkowa 1 m. 4", [1]),
        ("Łąkowa 1 lok.4, 00-001", [1]),
        ("Łąkowa\N{NO-BREAK SPACE}1, gm. Przykładowo, woj. mazowieckie", [1]),
        ("Łąkowa 1", [1, 900]),
        ("Łąkowa 1, 11-111", [900]),
        ("Nowa Wieś, Łąkowa 1, 11-111 Poczta", [900]),
        ("Przykładowo, Łąkowa 1, 88-100", []),
        ("3 Maja 12a", [2]),
        ("Przykładowo, ul. 3-go Maja 12 A", [2]),
        ("3 Maja 12/A", [2]),
        ("3 Maja 12-a.", [2]),
        ("3 Maja 12 A 00001 Przykładowo", [2]),
        ("3 Maja 12", []),
        ("12A Maja 3", []),
        ("Polna 33-35", [6]),
        ("Przykładowo, Partyzantów 98-100", [30]),
        ("Partyzantów 98-100, 00-001 Przykładowo", [30]),
        ("00-001 Przykładowo, ul. Partyzantów 98-100 m. 2", [30]),
        ("Łąkowa 1 98-100", []),
        ("Przykładowo, Łąkowa 1, dz. 1", [1]),
        ("Łąkowa 1, 11-112", []),
        ("Łąkowa 1, 00-002 Przykładowo", [1]),
        ("Kossaka 1", []),
        ("Juliusza Kossaka 1", [15]),
        ("pl. Kościuszki 9", [17]),
        ("ul. Kościuszki 9", []),
        ("Boczna 2", []),
        ("obręb 1, dz. 10, dz. 9", [9]),
        ("Przykładowo, dz. 5", [5]),
        ("gen. W. Sikorskiego 5", [3]),
        ("Sikorskiego Władysława 5", [3]),
        ("al. Lipowa 7", [4]),
        ("Lipowa 7", [5]),
        ("Polna 33/35", [6]),
        ("Polna 33/35/2", [6]),
        ("Polna 33/2", [7]),
        ("Przykładowo 21", [8]),
        ("Przykładowo 1", []),
        ("Dywizjonu 303 4", [9]),
        ("149901_1.0001.5", [5]),
        ("149901_1.0001.5_BUD.2_LOK", [5]),
        ("obręb Stare Przykładowo, dz. nr 5", [5]),
        ("działka 5 obręb 0001 stare przykladowo", [5]),
        ("Stare Przykładowo 5", [5]),
        ("Przykładowo, obręb 1, dz. 14/2", [14]),
        ("149901_1.0001.9, 10", [9]),
        ("Stare Przykładowo dz. 10 i 9", [9]),
        ("149901_1.0001.1 + 149901_1.0001.2", [1, 2]),
        ("149901_1.0001.1, 149901_1.0001.777", []),
        ("149901_1.0001.12", [12, 12]),
        ("'; drop table x; -- 1", []),
        ("", []),
    ],
)
def test_a_name_finds_its_house_and_no_other(street, query, numbers):
    assert found_numbers(street, query) == numbers


@pytest.mark.parametrize("subject", ["560010 640040", "X=560011, Y=640040", "{degrees}"])
def test_a_point_on_its_parcel_or_its_garage_names_the_house(street, subject):
    degrees = street.value("select st_aslatlontext(st_transform(st_point(640047, 559990, 2180), 4326))")
    assert street.run("estimate", subject.format(degrees=degrees)).stdout.startswith(HOMES[0].id)


@pytest.mark.parametrize(
    ("subject", "suggestion"),
    [
        ("Przykładowo, Łonkowa 1", "Przykładowo, Łąkowa 1"),
        ("Pszykładowo, Sikorskiego 5", "Przykładowo, Generała Władysława Sikorskiego 5"),
        ("Przykładowo, Polna 41", "Przykładowo, Polna 40"),
        ("Przykładowo, Łąkowa 1, 88-100", "Przykładowo, Łąkowa 1, 00-001"),
        ("obręb Stare Pszykładowo, dz. 5", "149901_1.0001.5"),
        ("149901_1.0001.55", "149901_1.0001.5"),
    ],
)
def test_a_slip_gets_suggestions_that_work(street, subject, suggestion):
    suggested = street.refusal("estimate", subject).split("Did you mean: ")[1].strip("?\n").split("; ")
    assert suggestion in suggested and subject not in suggested
    assert all(found_numbers(street, each) for each in suggested)


@pytest.mark.parametrize(
    ("prefix", "first"),
    [
        ("przy", ["Przykładowo"]),
        ("Przykladowo, sik", ["Przykładowo, Generała Władysława Sikorskiego"]),
        ("Przykładowo, Polna ", ["Przykładowo, Polna 33", "Przykładowo, Polna 33/35", "Przykładowo, Polna 40"]),
        ("ul. Polna 4", ["Przykładowo, Polna 40"]),
        ("Polna 40, Przyk", ["Przykładowo, Polna 40"]),
        ("149901_1.0001.1", ["149901_1.0001.1", "149901_1.0001.10", "149901_1.0001.12"]),
        ("obręb Stare Przykładowo dz. 1", ["149901_1.0001.1", "149901_1.0001.10", "149901_1.0001.12"]),
        ("obręb sta", ["obręb Stare Przykładowo"]),
    ],
)
def test_a_prefix_is_completed(street, prefix, first):
    assert street.value("select array(select name from metraz.complete_place(%s))", prefix)[: len(first)] == first


def test_two_houses_on_a_parcel_are_listed_and_neither_is_chosen(street):
    message = street.refusal("estimate", "149901_1.0001.12")
    assert "fits 2 houses" in message and BACK_HOUSE.id in message and "footprint 108 m²" in message


def test_several_parcels_make_one_plot(street):
    told = street.run("estimate", "149901_1.0001.9", "149901_1.0001.10").stdout
    assert "Parcels 149901_1.0001.10, 149901_1.0001.9, district Stare Przykładowo" in told and "1 200 m²" in told


@pytest.mark.parametrize("subject", ["Przykładowo, Polna 40", "149901_1.0001.10", "640405 560010"])
def test_a_house_that_no_source_knows_is_valued_from_its_parcel(street, subject, tmp_path):
    assert "--footprint" in street.refusal("comparables", subject, "--kind", "house")
    facts = ("--footprint", 110, "--storeys", 2, "--date", TODAY, "--out", tmp_path / "r.html")
    told = street.run("value", subject, *facts).stdout
    assert told.startswith("Przykładowo, Polna 40\nParcel 149901_1.0001.10") and "Plot: 600 m²" in told
    assert "4 comparable sales" in told and "Działka 149901_1.0001.10" in (tmp_path / "r.html").read_text()


def test_an_address_between_two_houses_asks_unless_the_register_knows(metraz, tmp_path):
    homes = [house(1), house(2, number=3)]
    metraz.load(bdot10k(tmp_path, homes), prg(tmp_path, homes[:1], {1: CENTRE + 60 + 10j}))
    assert homes[1].id in metraz.refusal("estimate", "Polna 1")
    assert metraz.row("select building_id, is_clear from metraz.addresses") == {"building_id": None, "is_clear": False}
    metraz.load(rcn(tmp_path, [sale(homes[0])]))
    assert found_numbers(metraz, "Polna 1") == [1]


def test_a_bare_number_after_a_village_s_name_is_not_taken_for_a_parcel(metraz, tmp_path):
    metraz.load(bdot10k(tmp_path, HOMES), egib(tmp_path, HOMES))
    assert "149901_1.0001.2" in metraz.refusal("estimate", "Stare Przykładowo 2")
    metraz.load(prg(tmp_path, HOMES, town="Stare Przykładowo"))
    assert found_numbers(metraz, "Stare Przykładowo 2") == []


def test_x_and_y_that_fit_two_houses_are_not_guessed(metraz, tmp_path):
    metraz.load(bdot10k(tmp_path, [house(1), house(2, centre=complex(560_000, 640_040))]))
    assert "Write E and N" in metraz.refusal("estimate", "X=560000, Y=640040")
    assert metraz.run("estimate", "N 560000, E 640040").stdout.startswith(house(1).id)


def test_a_point_on_the_neighbour_s_parcel_still_finds_its_own_house(metraz, tmp_path):
    homes = [house(n, plot=rectangle(CENTRE + 40 * n, 40, 30)) for n in (1, 2, 3)]
    metraz.load(bdot10k(tmp_path, homes), egib(tmp_path, homes), prg(tmp_path, homes, {2: homes[2].centre - 12}))
    assert metraz.value("select parcel_id from metraz.addresses where house_number = '2'") == "149901_1.0001.2"


@pytest.fixture(scope="module")
def whole_town(new_database, tmp_path_factory):
    """With a third of its address points astray."""
    folder, metraz = tmp_path_factory.mktemp("town"), Metraz(new_database())
    metraz.buildings = generate_buildings(3000, seed=21)
    files = write_county(folder, COUNTY, metraz.buildings, generate_sales(metraz.buildings, 21, TODAY))
    metraz.load(*files.values(), *land.write_land(folder, COUNTY, metraz.buildings, 21, astray_share=1 / 3).values())
    yield metraz
    metraz.db.close()


def test_addresses_that_have_strayed_find_the_right_house_or_ask(whole_town):
    homes = [each for each in whole_town.buildings if each.plot and land.is_in_cadastre(each)]
    query = """select count(*) filter (where found = 1 and away_m < 3) as right,
                      count(*) filter (where found = 1 and away_m >= 3) as wrong
               from unnest(%s::text[], %s::float8[], %s::float8[]) as asked (name, x, y),
                    lateral (select count(*) as found, min(geom <-> st_point(x, y, 2180)) as away_m
                             from metraz.find_houses(asked.name)) as answer"""
    names = [f"Przykładowo, {each.street} {each.number}" for each in homes]
    counts = whole_town.row(query, names, [each.centre.real for each in homes], [each.centre.imag for each in homes])
    assert counts["right"] >= 0.95 * len(homes) and counts["wrong"] <= 0.01 * len(homes)


def test_a_never_sold_house_has_one_report_however_it_is_named(whole_town, tmp_path):
    known = whole_town.row(
        """select street, house_number, parcel_id, st_x(corner), st_y(corner)
           from metraz.addresses as a join metraz.parcels as p using (parcel_id)
           join metraz.buildings as b on b.id = building_id,
                st_pointonsurface(st_difference(p.geom, st_buffer(b.geom, 3))) as corner
           where b.kind = 'house' and not exists (select from metraz.house_sales where building_id = b.id)
           order by a.id limit 1"""
    )
    address = "Przykładowo, {street} {house_number}".format(**known)
    subjects = (address, f"obręb Stare Przykładowo, dz. {known['parcel_id'][14:]}", "{st_x} {st_y}".format(**known))
    reports = set()
    for subject in subjects:
        told = whole_town.run("value", subject, "--date", TODAY, "--out", tmp_path / "r.html").stdout
        reports.add((told, (tmp_path / "r.html").read_text()))
    ((_, page),) = reports
    header = page.split("<header>")[1].split("</header>")[0]
    assert address in header and f"Działka {known['parcel_id']}, obręb Stare Przykładowo" in header
    assert f">{known['street']}</text>" in page
