"""A county with few stated areas borrows from like counties."""

import pytest
from fixtures import bdot10k, house, rcn, sale

from metraz.demo.town import CENTRE


def county_files(folder, code, east_m, stated_count, stated_m2=150):
    """Forty like houses, of which the shipped model expects about 125 m²."""
    homes = [
        house(int(code) * 100 + place, centre=CENTRE + east_m + 40 * place, cadastral_id=f"{code}01_1.0001.{place}_BUD")
        for place in range(40)
    ]
    files = [bdot10k(folder, homes, f"PL.PZGiK.999.{code}__OT_BUBD_A.xml")]
    sales = [sale(home, stated=stated_m2 + home.number % 5 - 2) for home in homes[:stated_count]]
    return [*files, rcn(folder, sales, f"{code}_rcn.gml")] if sales else files


def estimate(metraz, code):
    query = """select avg(usable_area_m2) as m2, min(stated_areas_used) as used, min(source_id) as name
               from metraz.buildings where county = %s and usable_area_source = 'estimate'"""
    return metraz.row(query, code)


def test_a_county_borrows_whichever_is_loaded_first_and_gives_back_what_is_unloaded(open_metraz, tmp_path):
    poor, rich = county_files(tmp_path, "1401", 0, 0), county_files(tmp_path, "1402", 20_000, 30)
    first, second = open_metraz(), open_metraz()
    first.load(*poor)
    shipped = estimate(first, "1401")
    assert shipped["used"] == 0 and "rests on no stated area" in first.run("estimate", shipped["name"]).stdout

    first.load(*rich)
    borrowed = estimate(first, "1401")
    assert shipped["m2"] * 1.1 < borrowed["m2"] < estimate(first, "1402")["m2"] == pytest.approx(150, rel=0.02)
    assert borrowed["used"] == 30
    assert "0 in this county, 30 in like ones" in first.run("estimate", shipped["name"]).stdout
    second.load(*rich)
    second.load(*poor)
    assert first.state() == second.state()

    first.run("forget", rich[1], "--unload")
    assert estimate(first, "1401") == shipped


def test_a_near_county_counts_for_more_than_a_far_one_and_a_county_s_own_areas_for_most(metraz, tmp_path):
    metraz.load(*county_files(tmp_path, "1401", 0, 0))
    shipped_m2 = estimate(metraz, "1401")["m2"]
    metraz.load(*county_files(tmp_path, "1402", 20_000, 30, round(shipped_m2 * 1.2)))
    metraz.load(*county_files(tmp_path, "3203", -200_000, 30, round(shipped_m2 / 1.2)))
    assert estimate(metraz, "1401")["m2"] > 1.05 * shipped_m2
    assert estimate(metraz, "3203")["m2"] == pytest.approx(shipped_m2 / 1.2, rel=0.03)


def test_evaluate_shows_where_the_error_lies(town):
    report = town.run("evaluate").stdout
    table = report[report.index("where the error of usable area lies") :].split("##")[0]
    groups = {tuple(cell.strip() for cell in line.split("|")[1:3]) for line in table.splitlines() if "%" in line}
    assert groups >= {
        ("recorded storeys", "1"),
        ("roof", "hipped"),
        ("footprint", "under 90 m²"),
        ("source of height", "lod1"),
    }
    assert "median bias" in table and "covers" in table
