"""The analysis of a market."""

from datetime import date, timedelta

import numpy as np
import psycopg
import pytest
from fixtures import TODAY, block, deed, edit, flat, rcn
from lxml import html
from openpyxl import load_workbook

from metraz.demo.town import COUNTY, TOWN
from metraz_core.price_index import price_index
from metraz_core.sales import Sales


def shifting_market(seed, count=600):
    """Prices rise 3% a quarter, while sales move to cheaper places and larger flats."""
    random = np.random.default_rng(seed)
    quarter = random.integers(0, 6, count)
    building = np.clip(random.normal(20 + 8 * quarter, 15), 0, 79).astype(int)
    level = -0.006 * np.arange(80) + random.normal(0, 0.08, 80)
    log_area = random.normal(3.8 + 0.05 * quarter, 0.25)
    log_price = 9.5 + 0.85 * log_area + level[building] + 0.03 * quarter + random.normal(0, 0.08, count)
    years = 24 + (quarter + random.random(count)) / 4
    sales = Sales.of(x=building * 100.0, y=building % 7 * 90.0, log_area=log_area, years=years, log_price=log_price)
    return np.transpose(sales).tolist(), quarter.tolist()


def test_the_index_sees_through_a_changing_mix_and_its_interval_holds():
    last = [price_index("flat", *shifting_market(seed))[-1] for seed in range(40)]
    _, index, low, high = np.transpose(last)
    true = 100 * np.exp(0.15)
    assert np.mean(index) == pytest.approx(true, abs=1.5)
    assert np.mean((low <= true) & (true <= high)) >= 0.85 and np.mean(high - low) < 10


def test_the_summary_is_the_quartiles_of_the_view_less_its_outliers(town):
    expected = town.row(
        """select count(*) as sales, percentile_cont(0.5) within group (order by price_per_m2) as median
           from metraz.flat_sales where sold_on between '2023-12-01' and %s and not flags && '{outlying_price}'""",
        TODAY,
    )
    found = town.rows("select * from metraz.market_summary('flat', %s, on_date => %s)", COUNTY, TODAY)
    assert (found[0]["sales"], float(found[0]["median"])) == pytest.approx(tuple(expected.values()), abs=0.01)
    for grouped_by in ("period", "district", "both"):
        assert sum(each["sales"] for each in found if each["grouped_by"] == grouped_by) == expected["sales"]
    assert found[0]["note"] is None and found[1]["district_name"]


@pytest.mark.parametrize("kind", ["house", "flat", "plot"])
def test_the_town_s_index_finds_its_growth(town, kind):
    query = "select * from metraz.price_index(%s, on_date => %s, sold_from => '2023-01-01', period => 'year')"
    first, _, last = town.rows(query, kind, TODAY)
    assert first["index"] == 100 and last["low"] - 1 < 100 * np.exp(0.12) < last["high"] + 1


def test_each_part_of_a_place_narrows_it(town):
    def count(place):
        return town.count(f"market_sales('flat', on_date => '{TODAY}', {place})")

    whole = count(f"county => '{COUNTY}'")
    assert whole == count("town => 'przykladowo'") == count("district => '0001'") == count("district => '149901_1'")
    circle = count("location => st_point(640000, 560000), radius_m => 150")
    assert 0 < circle == count("within => st_buffer(st_point(640000, 560000), 150, 90)") < whole
    assert count("market => 'primary'") + count("market => 'wtórny'") == whole
    assert count("town => 'Nigdzie'") == count("county => '0000'") == count("district => '2'") == 0


@pytest.mark.parametrize(
    "arguments",
    [
        "'castle'",
        "'flat', 'Łódź'",
        "'flat', radius_m => 5",
        "'flat', period => 'week', on_date => '2025-12-01'",
        "'flat', zoning => 'MN'",
    ],
)
def test_a_wrong_argument_is_named(town, arguments):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="must be"):
        town.rows(f"select * from metraz.market_summary({arguments})")


def test_the_command_writes_each_form_and_says_when_sales_are_old(town, tmp_path):
    page, book = tmp_path / "market.html", tmp_path / "market.xlsx"
    told = town.run("market", TOWN, "--kind", "flat", "--date", TODAY, "--out", page, "--out", book).stdout
    assert "2025 quarter 3" in told and "By district" in told and "may have moved" not in told
    root = html.parse(page).getroot()
    assert len(root.xpath("//svg")) == 2 and "III kw. 2025" in root.text_content()
    assert [link for _, _, link, _ in root.iterlinks() if not link.startswith(("#", "data:"))] == []
    sheets = load_workbook(book)
    assert len(sheets.sheetnames) == 4 and len(sheets.worksheets[0]._images) == 2
    assert f"{sum(cell.value for cell in sheets.worksheets[1]['B'][4:])} sales" in told

    assert "12 months before" in town.run("market", "--date", TODAY + timedelta(365)).stdout
    assert "The newest sale there is of 2025" in town.run("market", "--date", "2030-01-01", status=1).stdout
    assert "within 300 m" in town.run("market", "--near", "640000, 560000", "--radius", 300, "--date", TODAY).stdout
    assert "in a district named Bałuty" in town.refusal("market", "--district", "Bałuty")
    assert "no county 2062" in town.refusal("market", "2062")


def test_a_town_s_name_stays_text_and_a_few_sales_get_no_index(metraz, tmp_path):
    odd = "=1+1<script>"
    path = rcn(tmp_path, [deed(n, 400_000, flat(block(1), n), sold_on=date(2025, 6, n)) for n in (1, 2)])
    metraz.load(edit(path, TOWN, odd.replace("<", "&lt;"), -1))
    files = ("--out", tmp_path / "m.html", "--out", tmp_path / "m.xlsx")
    assert "There is no index" in metraz.run("market", odd, "--date", TODAY, *files).stdout
    assert not html.parse(tmp_path / "m.html").xpath("//script")
    assert load_workbook(tmp_path / "m.xlsx").worksheets[0]["A2"].data_type == "s"
