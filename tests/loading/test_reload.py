import os
import subprocess
import sys
from dataclasses import replace
from datetime import date

import pytest
from fixtures import EDITION, bdot10k, citygml, edit, house, rcn, sale

HOMES = [house(number) for number in range(1, 21)]
LATER = "2025-03-01T12:00:00"


def edition(folder, homes):
    return bdot10k(folder, homes, EDITION)


def test_reload_skips_what_is_unchanged_and_derives_only_what_changed(metraz, tmp_path):
    metraz.load(edition(tmp_path, HOMES), citygml(tmp_path, HOMES, 1))
    versions = "select array_agg(xmin::text order by id) from metraz.derived_buildings"
    before = metraz.value(versions)
    os.utime(tmp_path / EDITION)
    assert metraz.run("reload").stdout.count("unchanged since") == 2

    edition(tmp_path, [replace(HOMES[0], recorded_storeys=1, version=LATER), *HOMES[1:]])
    assert "0 added, 1 changed, 19 unchanged" in metraz.run("reload").stdout
    assert sum(old != new for old, new in zip(before, metraz.value(versions), strict=True)) == 1


def test_a_complete_edition_retires_and_restores(metraz, tmp_path):
    metraz.load(edition(tmp_path, HOMES), citygml(tmp_path, HOMES, 2), rcn(tmp_path, [sale(HOMES[0])]))
    assert "1 retired" in metraz.load(edition(tmp_path, HOMES[1:]))
    assert metraz.count("buildings") == 19
    assert metraz.row("select source_id, retired_on from metraz.retired_buildings") == {
        "source_id": HOMES[0].id,
        "retired_on": date.today(),
    }
    assert metraz.value("select estimate_basis from metraz.house_sales") == "register footprint"
    metraz.load(edition(tmp_path, HOMES))
    assert (metraz.count("buildings"), metraz.count("house_sales where building_id is not null")) == (20, 1)


def test_absence_from_a_partial_file_or_the_register_deletes_nothing(metraz, tmp_path):
    metraz.load(edition(tmp_path, HOMES), rcn(tmp_path, map(sale, HOMES)))
    before = metraz.state()
    metraz.load(bdot10k(tmp_path, HOMES[:2]), rcn(tmp_path, map(sale, HOMES[:2])))
    metraz.load("--partial", edition(tmp_path, HOMES[:2]))
    metraz.load(edition(tmp_path, []))
    assert metraz.state() == before


def test_a_rejected_building_is_not_retired(metraz, tmp_path):
    metraz.load(edition(tmp_path, HOMES))
    assert "1 rejected" in metraz.load(edit(tmp_path / EDITION, "<gml:posList>", "<gml:posList>x"))
    assert metraz.count("buildings") == 20


def test_an_older_edition_changes_nothing_in_either_order(open_metraz, tmp_path):
    (tmp_path / "new").mkdir()
    old = edition(tmp_path, HOMES[:-1])
    new = edition(
        tmp_path / "new",
        [replace(HOMES[1], recorded_storeys=3, version=LATER), *HOMES[2:-1], replace(HOMES[-1], version=LATER)],
    )
    alone, forwards, backwards = open_metraz(), open_metraz(), open_metraz()
    alone.load(new)
    forwards.load(old, new, old)
    backwards.load(new, old)
    assert forwards.state() == backwards.state() == alone.state()


def test_an_implausible_retirement_is_refused_unless_forced(metraz, tmp_path):
    metraz.load(edition(tmp_path, HOMES))
    edition(tmp_path, HOMES[:8])
    assert "would retire 12 of the 20" in metraz.refusal("reload")
    assert metraz.count("buildings") == 20
    assert "would retire" in metraz.run("status", status=1).stdout
    assert "12 retired" in metraz.run("reload", "--force").stdout
    assert "All checks pass" in metraz.run("status").stdout


def test_status_tells_of_stale_and_lost_sources_until_they_are_mended(metraz, tmp_path):
    metraz.load(path := bdot10k(tmp_path, HOMES))
    metraz.db.execute("update metraz.sources set checked_at = now() - interval '30 days'")
    assert "is stale" in metraz.run("status", status=1).stdout
    metraz.run("reload")
    metraz.run("status")
    path.unlink()
    metraz.refusal("reload")
    assert "metraz forget" in metraz.run("status", status=1).stdout
    metraz.run("forget", path)
    metraz.run("status")
    assert metraz.count("buildings") == 20


def test_corrections_win_and_survive_reloads(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [sale(HOMES[0], stated=150), sale(HOMES[1]), sale(HOMES[2])]))
    metraz.run("correct", HOMES[0].cadastral_id, "--area", "171,5", "--note", "surveyed")
    metraz.run("exclude", HOMES[2].cadastral_id, "--reason", "sold to a relative")
    metraz.load(edition(tmp_path, HOMES))
    metraz.run("correct", HOMES[1].id, "--storeys", "1")
    metraz.load(
        edition(tmp_path, [replace(home, version=LATER, width_m=9.1) for home in HOMES]),
        rcn(tmp_path, [sale(home, stated=140 * (home is HOMES[0]), version=LATER) for home in HOMES[:3]]),
    )
    surveyed, bungalow, excluded = metraz.rows("select * from metraz.house_sales order by cadastral_id")
    assert (surveyed["usable_area_m2"], surveyed["usable_area_source"]) == (171.5, "user")
    assert metraz.value("select usable_area_m2 from metraz.buildings where id = %s", surveyed["building_id"]) == 171.5
    assert bungalow["storeys"] == 1 and bungalow["usable_area_m2"] < 105
    assert excluded["excluded_because"] == "sold to a relative"
    assert metraz.value("select storeys from metraz.source_footprints where source_id = %s", HOMES[1].id) == 2

    metraz.run("correct", HOMES[0].id, "--clear")
    metraz.run("exclude", excluded["id"], "--clear")
    assert metraz.value("select usable_area_m2 from metraz.house_sales where id = %s", surveyed["id"]) == 140
    assert metraz.count("house_sales where excluded_because is null") == 3


def test_every_keeps_running_through_a_failure(metraz, tmp_path):
    metraz.load(path := bdot10k(tmp_path, HOMES[:1]))
    path.write_text("<broken")
    command = [sys.executable, "-m", "metraz", "reload", "--every", "0.2s"]
    options = {
        "env": {**os.environ, **metraz.environment},
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
    }
    with subprocess.Popen(command, **options) as running:
        try:
            assert "Error" in running.stdout.readline()
            bdot10k(tmp_path, HOMES, "next.xml").replace(path)
            assert any("19 added" in line for _, line in zip(range(200), running.stdout, strict=False))
        finally:
            running.kill()


@pytest.mark.parametrize("year", [date.today().year + 3, 2204])
def test_a_record_dated_in_the_future_does_not_freeze_its_county(metraz, tmp_path, year):
    odd = replace(HOMES[0], version=f"{year}-01-01T00:00:00")
    metraz.load(edition(tmp_path, [odd, *HOMES[1:-1]]))
    assert "1 retired" in metraz.load(edition(tmp_path, [*HOMES[1:-1], replace(HOMES[-1], version=LATER)]))
    assert metraz.value("select array_agg(source_id) from metraz.retired_buildings") == [odd.id]


def test_a_record_that_has_ended_is_retired(metraz, tmp_path):
    metraz.load(edition(tmp_path, HOMES))
    ended = f"<ot:koniecWersjiObiektu>{LATER}</ot:koniecWersjiObiektu><ot:wersja>"
    assert "1 retired" in metraz.load(edit(tmp_path / EDITION, "<ot:wersja>", ended))


def test_buildings_first_loaded_with_no_county_are_retired_too(metraz, tmp_path):
    homes = [replace(home, cadastral_id=None) for home in HOMES]
    metraz.load(bdot10k(tmp_path, homes), edition(tmp_path, homes))
    assert "1 retired" in metraz.load(edition(tmp_path, homes[1:]))


def test_of_two_editions_in_one_folder_the_newer_counts(metraz, tmp_path):
    for name, homes in (("old", HOMES), ("new", [replace(HOMES[1], version=LATER), *HOMES[2:]])):
        (tmp_path / name).mkdir()
        edition(tmp_path / name, homes)
    metraz.load(tmp_path)
    assert metraz.count("buildings") == 19


def test_an_older_lod1_edition_of_the_same_scan_does_not_win(metraz, tmp_path):
    metraz.load(edit(citygml(tmp_path, [house(1, ridge_m=10)], 1), "PL-KRON86-NH", "EPSG::9651"))
    assert "1 older" in metraz.load(citygml(tmp_path, [house(1)], 1))


def test_a_correction_made_before_the_building_loads_reaches_it_and_clears_whole(metraz, tmp_path):
    metraz.load(rcn(tmp_path, [sale(HOMES[0])]))
    metraz.run("correct", HOMES[0].cadastral_id, "--storeys", "1")
    metraz.run("correct", HOMES[0].cadastral_id, "--height", "5")
    metraz.load(bdot10k(tmp_path, [replace(HOMES[0], cadastral_id=None)]))
    facts = "select storeys, height_m from metraz.buildings union select storeys, height_m from metraz.house_sales"
    assert metraz.row(facts) == {"storeys": 1, "height_m": 5}
    metraz.run("correct", HOMES[0].id, "--clear")
    assert metraz.row(facts) == {"storeys": 2, "height_m": None}


@pytest.mark.parametrize("slip", [("--area", "1715"), ("--height", "86"), ("--storeys", "12")])
def test_an_impossible_correction_is_refused(metraz, tmp_path, slip):
    metraz.load(bdot10k(tmp_path, HOMES[:1]))
    assert "house" in metraz.refusal("correct", HOMES[0].id, *slip)
    assert metraz.count("corrections") == 0


def test_excluding_one_house_leaves_the_other_in_its_deed(metraz, tmp_path):
    both = sale(HOMES[0]).properties + sale(HOMES[1]).properties
    metraz.load(rcn(tmp_path, [replace(sale(HOMES[0]), total=1_600_000, properties=both)]))
    assert "several sales" in metraz.refusal("exclude", "sale-of-1")
    metraz.run("exclude", HOMES[0].cadastral_id)
    assert metraz.count("house_sales where excluded_because is null") == 1
