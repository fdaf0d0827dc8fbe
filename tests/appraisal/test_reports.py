import csv
import os
import re
import subprocess
from statistics import mean

import numpy as np
import pyogrio.raw
import pytest
import shapely
from fixtures import TODAY, citygml, house, rcn, sale
from lxml import etree, html
from openpyxl import load_workbook
from programs import program, recalculated

from metraz.appraisal.appraise import Request, appraise

ODD_STREET = "=1+1<script>alert(1)</script>"


@pytest.fixture
def value(metraz, tmp_path):
    """Values house 777 among 14 sales, one of them on an odd street, and returns the file."""
    odd = house(14, street=ODD_STREET.replace("<", "&lt;"), number=4321)
    sales = [sale(house(n), 700_000 + 20_000 * n, stated=140 if n % 3 else None) for n in range(1, 14)]
    subject = house(0, number=777)
    metraz.load(rcn(tmp_path, [*sales, sale(odd, stated=140), sale(subject)]), citygml(tmp_path, [subject], 2))

    def run(name, *options, command="value"):
        search = ["--count", 14] if command != "estimate" else []
        metraz.run(command, subject.cadastral_id, "--date", TODAY, *search, "--out", tmp_path / name, *options)
        return tmp_path / name

    return run


def test_the_page_is_whole_polish_and_self_contained(value):
    page = html.parse(value("report.html")).getroot()
    text = " ".join(page.body.text_content().split())
    for told in (
        "Data wyceny: 01.12.2025",
        "PN-ISO 9836:1997",
        "**",
        "Cena z modelu",
        "nie zawierają VAT",
        "państwowego zasobu",
    ):
        assert told in text
    assert len(page.xpath("//svg")) == 4 and len(page.xpath("//table[@class='sales']/tr[not(@class)]")) == 14
    assert ODD_STREET in text and not page.xpath("//script")
    assert [link for _, _, link, _ in page.iterlinks() if not link.startswith(("#", "data:"))] == []


@pytest.mark.parametrize("name", ["report.html", "report.csv", "report.gpkg"])
def test_house_numbers_and_deeds_appear_only_when_asked_for(value, name):
    def has_number(*options):
        return bool(re.search(rb"(?<![\d.])4321\b(?!\.)|4321149901", value(name, *options).read_bytes()))

    assert not has_number() and not re.search(rb"sale-of|REP\. A|Polna 777", value(name).read_bytes())
    assert has_number("--house-numbers")


def test_english_and_the_house_alone(value):
    text = value("house.html", "--lang", "en", command="estimate").read_text()
    assert "Usable area of a house" in text and "Price trend" not in text
    assert (
        next(csv.DictReader(value("house.csv", command="estimate").read_text("utf-8-sig").splitlines()))["height_m"]
        == "8.4"
    )


def test_csv_and_geopackage_hold_the_comparables(value):
    rows = list(csv.DictReader(value("sales.csv", command="comparables").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 14 and f"'{ODD_STREET}" in [row["street"] for row in rows]
    meta, _, points, fields = pyogrio.raw.read(value("sales.gpkg"), layer="comparables")
    assert (meta["crs"], len(points)) == ("EPSG:2180", 14)
    assert list(fields[list(meta["fields"]).index("price")]) == [float(row["price"]) for row in rows]


def test_an_unknown_kind_of_file_is_refused_before_any_work(metraz, tmp_path):
    assert ".xlsx" in metraz.refusal("value", "anything", "--out", tmp_path / "report.doc")


def test_the_workbook_s_formulas_recalculate_to_both_methods(value, tmp_path):
    book = load_workbook(value("report.xlsx"))
    assert [cell.data_type for cell in book["Transakcje"]["C"] if cell.value == ODD_STREET] == ["s"]
    weights, grades = [0.4, 0.3, 0.1, 0.1, 0.1], [5, 2, 3, 4, 1]
    for row, (weight, grade) in enumerate(zip(weights, grades, strict=True), 5):
        book["Korygowanie ceny średniej"][f"B{row}"], book["Korygowanie ceny średniej"][f"D{row}"] = weight, grade
    book["Porównywanie parami"]["E5"], book["Porównywanie parami"]["C8"] = 1, 1
    named = recalculated(book, tmp_path)

    prices = [
        float(row["adjusted_price_per_m2"])
        for row in csv.DictReader(value("s.csv").read_text("utf-8-sig").splitlines())
    ]
    span = max(prices) - min(prices)
    by_mean = np.dot(weights, np.interp(grades, [1, 3, 5], [min(prices), mean(prices), max(prices)]))
    correction = sum(span * weight * (grade - 3) / 4 for weight, grade in zip(weights, grades, strict=True))
    by_pairs = mean(prices[:4]) + correction + span * weights[0] * 2 / 4 / 4
    assert named("mean_price_value") == pytest.approx(by_mean * named("usable_area"), rel=1e-5)
    assert named("pairwise_value") == pytest.approx(by_pairs * named("usable_area"), rel=1e-5)
    assert not named.errors


def test_middle_grades_give_the_mean_wherever_it_lies_and_a_grade_off_its_scale_is_an_error(value, tmp_path):
    book = load_workbook(value("report.xlsx"))
    book["Transakcje"]["H5"] = 2_000_000
    named = recalculated(book, tmp_path)
    assert named("mean_price") < 0.8 * (named("lowest_price") + named("highest_price")) / 2
    assert named("mean_price_unit_value") == pytest.approx(named("mean_price"))
    book["Korygowanie ceny średniej"]["D5"] = 6
    named = recalculated(book, tmp_path)
    assert named("mean_price_value") == named("pairwise_value") == "#N/A"


def test_the_register_is_as_fresh_whichever_sales_are_used(metraz, tmp_path):
    latest = sale(house(300), version="2025-10-17T12:00:00")
    metraz.load(rcn(tmp_path, [*(sale(house(n)) for n in range(1, 15)), latest]))
    metraz.run("comparables", house(1).cadastral_id, "--date", TODAY, "--out", tmp_path / "report.html")
    assert "17.10.2025" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", ["report.gpkg", "report.csv", "report.xlsx"])
def test_our_own_files_never_load_as_evidence(metraz, value, name):
    path = value(name, "--house-numbers")
    before = metraz.state()
    assert "Metraż's own results" in metraz.refusal("load", path)
    assert "Warning" not in metraz.run("load", path.parent).stderr
    assert metraz.state() == before


def test_a_browser_prints_the_page_on_three_sheets_of_a4(value, tmp_path):
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    command = [program("chromium"), "--headless", *quiet, "--disable-sync", f"--user-data-dir={tmp_path}/browser"]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [
        f"--print-to-pdf={tmp_path}/report.pdf",
        value("report.html").as_uri(),
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    sheets = re.findall(rb"/MediaBox \[0 0 (\d+)\S* (\d+)", (tmp_path / "report.pdf").read_bytes())
    assert 2 <= len(sheets) <= 3 and set(sheets) <= {(b"594", b"841"), (b"595", b"841"), (b"595", b"842")}


def test_each_qgis_style_s_rules_sort_every_row_once(town, tmp_path):
    town.run("styles", tmp_path)
    for view in ("buildings", "house_sales"):
        rules = etree.parse(tmp_path / f"{view}.qml").xpath("//rule/@filter")
        assert town.count(f"{view} where " + " + ".join(f"(({rule}) is true)::int" for rule in rules) + " <> 1") == 0


def test_a_lod1_block_is_drawn_with_its_roof_and_four_walls(metraz, tmp_path):
    metraz.load(citygml(tmp_path, [house(1, eaves_m=6, ridge_m=6, roof_type="flat")], 1))
    metraz.run("estimate", house(1).id, "--out", tmp_path / "house.html")
    assert "model 3D (LoD1)" in (tmp_path / "house.html").read_text()
    faces = shapely.from_wkb(appraise(metraz.db, Request(house(1).id, TODAY, with_scenery=True)).scenery.solid).geoms
    rings = [np.array(face.exterior.coords) - face.exterior.coords[0] for face in faces]
    areas_m2 = [np.linalg.norm(np.cross(ring[:-1], ring[1:]).sum(axis=0)) / 2 for ring in rings]
    assert sorted(areas_m2) == pytest.approx([9 * 6, 9 * 6, 12 * 6, 12 * 6, 12 * 9])


def test_the_page_gives_reasons_and_what_was_restored_in_polish(value):
    options = ("--min-plot", 5000, "--restore", "special_terms", "--restore", "Small Plot", "--restore", "sale-of-2")
    text = html.parse(value("report.html", *options)).getroot().body.text_content()
    assert "działka poza zakresem" in text and "; 1 transakcja" in text
    assert "przywrócone przez rzeczoznawcę: szczególne warunki, zbyt mała działka, sale-of-2." in text


def test_a_house_with_no_id_is_named_in_polish(metraz, tmp_path):
    metraz.run("estimate", "--footprint", 100, "--out", tmp_path / "house.html")
    assert "Opisany dom" in (tmp_path / "house.html").read_text()
