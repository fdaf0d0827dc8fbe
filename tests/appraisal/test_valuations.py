"""A valuation is a saved thing, here through the command line."""

import re
import subprocess
from dataclasses import replace
from datetime import date
from pathlib import Path
from random import Random

import docx
import pytest
from fixtures import TODAY, bdot10k, block, deed, flat, house, rcn, sale
from openpyxl import load_workbook
from programs import program, recalculated

from metraz.appraisal.saved import open_valuation
from metraz.appraisal.working import work_out
from metraz.demo.town import CENTRE
from metraz.derive.steps import WRITER_LOCK

SUBJECT = house(0, number=777)
FAR = sale(house(50, centre=CENTRE + 90_000), 900_000, stated=150, sold_on=date(2021, 3, 1))
SALES = [sale(house(n), 900_000 - 9_000 * n, stated=115 + 3 * n) for n in range(1, 15)]
ODD = '=1+1 <b>&amp;</b> {x} %s "q"'


@pytest.fixture
def saved(metraz, tmp_path):
    """Valuation 1, of a house among 14 sales."""
    metraz.load(bdot10k(tmp_path, [SUBJECT]), rcn(tmp_path, [*SALES, FAR]))
    assert "Saved as valuation 1" in metraz.run("value", SUBJECT.id, "--date", TODAY, "--save").stdout
    return metraz


def change(metraz, *changes, number=1):
    metraz.run("valuation", "set", number, *changes)
    return open_valuation(metraz.db, number)


def id_of(metraz, sold):
    return metraz.value("select id from metraz.house_sales where source_id = %s", sold.id)


def figures(metraz):
    """All that it shows, less what has changed since."""
    return re.split("Its figures are of|Changed since", metraz.run("valuation", "show", 1).stdout)[0]


def text_of(path):
    document = docx.Document(path)
    cells = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
    return "\n".join([*(paragraph.text for paragraph in document.paragraphs), *cells])


def test_what_can_be_measured_is_suggested_and_condition_never_is(saved):
    valuation = open_valuation(saved.db, 1)
    features = {feature.code: feature for feature in valuation.features}
    assert features["condition"].grade is None and not any("condition" in each.grades for each in valuation.sales)
    by_area = [each.grades["area"] for each in sorted(valuation.sales, key=lambda each: each.sold_area_m2)]
    assert [each.grade for each in by_area] == [3] * 4 + [2] * 4 + [1] * 4 and all(
        each.is_suggested for each in by_area
    )
    assert features["area"].weight_pct > features["plot"].weight_pct
    assert sum(feature.weight_pct for feature in valuation.features) == 100

    valuation = change(saved, "feature.area.weight=12,5%", "feature.area.grade=1", "filter.max_count=13")
    assert sum(feature.weight_pct for feature in valuation.features) == 100
    assert (valuation.features[2].weight_pct, valuation.features[2].grade) == (12.5, (1, False))
    assert valuation.features[2].limits == features["area"].limits


def test_choices_belong_to_one_valuation(saved):
    saved.run("value", SUBJECT.id, "--date", TODAY, "--save")
    state, other = saved.state(), saved.run("valuation", "show", 2).stdout
    refused, corrected, far = (id_of(saved, each) for each in (SALES[3], SALES[4], FAR))
    valuation = change(
        saved,
        *(f"sale.{refused}.take=no", f"sale.{refused}.reason=a ruin", f"sale.{far}.take=yes"),
        *(f"sale.{corrected}.price=600 000", f"sale.{corrected}.area=120", "subject.usable_area_m2=100"),
    )
    rows = {row["id"]: row for row in work_out(valuation).rows}
    assert refused not in rows and rows[far]["distance_m"] > 80_000
    assert rows[corrected]["adjusted_net_price_per_m2"] == 5000 and valuation.subject.area_m2 == 100
    assert (saved.state(), saved.run("valuation", "show", 2).stdout) == (state, other)
    assert "nothing that bears on them has changed" in saved.run("valuation", "show", 1).stdout


def test_it_reads_the_same_after_a_reload_says_what_changed_and_updates_when_asked(saved, tmp_path):
    graded, refused = id_of(saved, SALES[2]), id_of(saved, SALES[3])
    change(saved, f"sale.{graded}.grade.condition=3", f"sale.{refused}.take=no", "text.purpose=a loan")
    before = figures(saved)

    # Every sale comes back under another id, one with another price, and a new one with them.
    saved.run("forget", tmp_path / "rcn.gml", "--unload")
    assert figures(saved) == before
    dearer = sale(house(3), 950_000, stated=124)
    saved.load(
        rcn(tmp_path, [*SALES[:2], dearer, *SALES[3:], sale(house(60, centre=CENTRE - 40), 850_000, stated=130)])
    )
    shown = saved.run("valuation", "show", 1).stdout
    assert shown.startswith(before) and "873 000 → 950 000" in shown and "would become a comparable" in shown

    assert "valuation update 1` first" in saved.refusal("valuation", "set", 1, "filter.max_count=11")
    change(saved, "filter.max_distance_m=", "text.client=a bank", "text.client=")
    assert figures(saved) == before

    saved.run("valuation", "update", 1)
    valuation = open_valuation(saved.db, 1)
    held = valuation.held(id_of(saved, dearer))
    assert (held.net_price_zl, held.grades["condition"].grade) == (950_000, 3)
    assert valuation.held(id_of(saved, SALES[3])).use == "refused" and valuation.texts == {"purpose": "a loan"}
    assert "nothing that bears on them has changed" in saved.run("valuation", "show", 1).stdout


def test_it_opens_when_all_its_data_has_gone(saved, tmp_path):
    before = figures(saved)
    for name in ("rcn.gml", "buildings.xml"):
        saved.run("forget", tmp_path / name, "--unload")
    assert figures(saved) == before
    saved.run("valuation", "show", 1, "--out", tmp_path / "draft.docx")
    assert "Cena maksymalna" in text_of(tmp_path / "draft.docx")


def test_grades_outlive_a_filter_that_hides_their_sale(saved):
    sold = id_of(saved, SALES[1])
    change(saved, f"sale.{sold}.grade.condition=1")
    assert not change(saved, "filter.min_area_m2=130").held(sold).is_counted
    held = change(saved, "filter.min_area_m2=").held(sold)
    assert held.is_counted and held.grades["condition"].grade == 1


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ("k=1.2", "from 0.9 to 1.1"),
        ("feature.area.grade=4", "from 1 to 3"),
        ("date=31.02.2025", "not a date"),
        ("feature.view.grade=1", "one of location"),
        ("sale.999999.take=yes", "has the id 999999"),
        ("filter.sold_from=2026-01-01", "on or before"),
        ("filter.min_floor=2", "a house has no min_floor"),
        ("subject.plot_area_m2=1.200", "is not clear"),
        ("colour=red", "no field colour"),
    ],
)
def test_one_wrong_change_is_refused_with_its_cause_and_saves_none(saved, wrong, cause):
    assert cause in saved.refusal("valuation", "set", 1, "text.purpose=a loan", wrong)
    assert open_valuation(saved.db, 1).texts == {}


def test_saving_does_not_wait_for_a_load(saved):
    saved.db.execute("select pg_advisory_lock(%s)", [WRITER_LOCK])
    assert change(saved, "filter.max_count=11").revision == 1


def test_pg_dump_carries_it(saved, open_metraz, server_program):
    change(saved, "feature.condition.grade=3", f"text.purpose={ODD}")
    restored = open_metraz("template1")
    dump = subprocess.check_output([server_program("pg_dump"), saved.url])
    subprocess.run(
        [server_program("psql"), "-q", "-v", "ON_ERROR_STOP=1", restored.url],
        input=dump,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    assert figures(restored) == figures(saved)
    assert change(restored, "k=1.05").texts == {"purpose": ODD}


def test_one_saved_by_release_0_5_0_opens_with_its_value(metraz, tmp_path):
    """The file is that release's own row, and never changes."""
    row = Path(__file__).with_name("valuation_0_5_0.json").read_text()
    metraz.db.execute(
        "insert into metraz.saved_valuations select * from json_populate_record(null::metraz.saved_valuations, %s)",
        [row],
    )
    assert work_out(open_valuation(metraz.db, 1)).result.value_zl == metraz.value("select value from metraz.valuations")
    metraz.run("valuation", "show", 1, "--out", tmp_path / "draft.docx")
    assert "Analiza rynku" in text_of(tmp_path / "draft.docx")


def graded_at_random(metraz, seed):
    random, valuation = Random(seed), open_valuation(metraz.db, 1)
    changes = [
        "add_feature=view",
        "feature.plot.best=5",
        "feature.access.best=2",
        "trend=7,5",
        "k=1,04",
        "rounding=100",
    ]
    best = {"location": 3, "condition": 3, "area": 3, "plot": 5, "access": 2, "own1": 3}
    for code, grades in best.items():
        choices = ["", *range(1, grades + 1), grades]
        changes.append(f"feature.{code}.grade={random.choice(choices)}")
        changes += [f"sale.{each.id}.grade.{code}={random.choice(choices)}" for each in valuation.sales]
    changes += [f"sale.{each.id}.pair=yes" for each in random.sample(valuation.sales, 4)]
    return change(
        metraz, *changes, f"sale.{valuation.sales[0].id}.price=700000", f"sale.{valuation.sales[1].id}.area=99,5"
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_the_workbook_s_formulas_equal_the_functions_and_every_file_has_the_value(saved, tmp_path, seed):
    working = work_out(graded_at_random(saved, seed))
    saved.run("valuation", "show", 1, *(f"--out={tmp_path}/v.{end}" for end in ("xlsx", "html", "docx")))
    named = recalculated(load_workbook(tmp_path / "v.xlsx"), tmp_path)
    assert not named.errors and len(working.results) == 2
    for method, result in working.results.items():
        assert [named(f"{method}_{name}") for name in ("unit_value", "value", "rounded")] == pytest.approx(
            list(result), rel=1e-9
        )
        written = f"{result.value_zl:_} zł".replace("_", "\N{NO-BREAK SPACE}")
        assert written in text_of(tmp_path / "v.docx") and written in (tmp_path / "v.html").read_text()


def test_the_draft_has_twelve_parts_and_visible_blanks_and_users_text_stays_text(saved, tmp_path):
    sold = id_of(saved, SALES[3])
    change(
        saved,
        f"text.purpose={ODD}\x01",
        f"feature.area.name={ODD}",
        f"sale.{sold}.take=no",
        f"sale.{sold}.reason={ODD}",
    )
    saved.run("valuation", "show", 1, *(f"--out={tmp_path}/v.{end}" for end in ("xlsx", "html", "docx")))
    document, text = docx.Document(tmp_path / "v.docx"), text_of(tmp_path / "v.docx")
    numbers = [each.text.split(".")[0] for each in document.paragraphs if each.style.name == "Heading 1"]
    assert numbers == [*map(str, range(1, 13)), "Klauzule", "Załączniki"]
    assert len(document.inline_shapes) >= 4 and text.count(ODD) >= 4
    assert "Słownie: " in text and "Przedział 90%" in text and "średni błąd" in text
    blanks = [run.text for each in document.paragraphs for run in each.runs if run.font.highlight_color]
    assert any("według oględzin" in blank for blank in blanks) and not any("cel wyceny" in blank for blank in blanks)
    assert "<b>&amp;" not in (tmp_path / "v.html").read_text()
    cells = [cell for sheet in load_workbook(tmp_path / "v.xlsx") for row in sheet for cell in row if cell.value == ODD]
    assert cells and {cell.data_type for cell in cells} == {"s"}


@pytest.mark.parametrize(("kind", "language"), [("house", "en"), ("flat", "pl"), ("plot", "pl")])
def test_value_writes_a_draft_that_an_office_suite_prints(town, tmp_path, kind, language):
    query = f"select cadastral_id from metraz.{kind}_sales where price > 100000 and flags = '{{}}' order by 1 limit 1"
    told = town.run(
        "value", town.value(query), "--date", TODAY, "--lang", language, "--out", tmp_path / "draft.docx"
    ).stdout
    office = [program("soffice"), f"-env:UserInstallation=file://{tmp_path}/office", "--headless"]
    subprocess.run([*office, "--convert-to", "pdf", "draft.docx"], cwd=tmp_path, check=True, capture_output=True)
    printed = subprocess.check_output([program("pdftotext"), tmp_path / "draft.pdf", "-"], text=True)
    value = re.search(r"Value, net of VAT: ([\d ]+) zł", told)[1]
    assert value in " ".join(printed.split()) and "None" not in printed and printed.count("\f") <= 12
    assert "Saved as" not in told


def test_a_sale_with_no_price_counts_once_it_is_given_one(metraz, tmp_path):
    unpriced = sale(house(20), 1, stated=130)
    metraz.load(bdot10k(tmp_path, [SUBJECT]), rcn(tmp_path, [*SALES, unpriced]))
    metraz.run("value", SUBJECT.id, "--date", TODAY, "--save")
    sold = id_of(metraz, unpriced)
    assert "until you give their price" in metraz.run("valuation", "set", 1, f"sale.{sold}.take=yes").stdout
    assert len(change(metraz, f"sale.{sold}.price=800000").counted_sales) == 13


def test_valuations_are_listed_and_deleted(saved):
    assert "house" in saved.run("valuation", "list").stdout
    saved.run("valuation", "delete", 1, "--yes")
    assert "there is no valuation 1" in saved.refusal("valuation", "show", 1)


def test_a_sale_restored_by_its_id_stays_through_any_later_search(metraz, tmp_path):
    tender = sale(house(15), 2_500_000, stated=130, kind=4)
    metraz.load(bdot10k(tmp_path, [SUBJECT]), rcn(tmp_path, [*SALES, tender]))
    told = metraz.run("value", SUBJECT.id, "--date", TODAY, "--count", 15, "--restore", tender.id, "--save").stdout
    assert "far from the others" in told
    assert change(metraz, "filter.max_distance_m=200").held(id_of(metraz, tender)).is_counted


def test_a_fourth_pair_joins_the_three_that_are_ticked(saved):
    sixth = open_valuation(saved.db, 1).sales[5].id
    assert [pair.number for pair in work_out(change(saved, f"sale.{sixth}.pair=yes")).pairs] == [1, 2, 3, 6]


def test_a_scale_in_the_appraiser_s_words_gets_no_suggestions(saved):
    valuation = change(saved, "feature.area.scale.3=over 200 m²")
    assert valuation.features[2].grade is None and not any("area" in each.grades for each in valuation.sales)


def test_another_property_never_takes_the_subject_s_place(metraz, tmp_path):
    first, twin = block(1), block(30)
    sales = [deed(n, 400_000 + n, flat(first, n, 48 + n)) for n in range(1, 14)]
    metraz.load(rcn(tmp_path, sales))
    metraz.run("value", "Długa 1/3", "--date", TODAY, "--save")
    before = open_valuation(metraz.db, 1).subject
    metraz.load(rcn(tmp_path, [deed(99, 300_000, flat(replace(twin, number=1), 3, 30))], "more.gml"))
    metraz.run("valuation", "update", 1)
    assert open_valuation(metraz.db, 1).subject == before
