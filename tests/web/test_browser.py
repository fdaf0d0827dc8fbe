"""The workbench from end to end, in Chromium."""

import re
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import docx
import pytest
from axe_playwright_python.sync_playwright import Axe
from fixtures import EDITION, TODAY, bdot10k, house, rcn, sale, zipped
from playwright.sync_api import expect, sync_playwright
from programs import program
from workbench import a_house, on_loopback, serving

from metraz.appraisal.saved import open_valuation
from metraz.demo.official_files import bdot10k_gml

LAPTOP = {"width": 1366, "height": 680}
ODD = '<img src=x onerror="document.title=1">&amp; {{7*7}}'
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


class Orthophoto(BaseHTTPRequestHandler):
    heard = []  # noqa: RUF012

    def do_GET(self):
        self.heard.append((parse_qs(urlsplit(self.path).query), self.headers["Referer"]))
        self.send_response(200)
        self.send_header("Content-Type", "image/svg+xml")
        self.end_headers()
        self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')


@pytest.fixture(scope="module")
def address(town):
    with on_loopback(Orthophoto) as photo, serving(town, METRAZ_ORTHOPHOTO_URL=f"{photo}/wms") as printed:
        yield printed


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    """No script may fail on it, and it may ask nothing of any other machine."""
    context, faults = browser.new_context(viewport=LAPTOP), []
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    yield context.new_page()
    context.close()
    assert faults == []


def ready(page, path=""):
    page.wait_for_url(re.compile(path))
    page.wait_for_selector("body.ready")


def open_page(page, url):
    page.goto(url)
    ready(page)


def check_screen(page):
    assert [(each["id"], each["nodes"][0]["html"]) for each in Axe().run(page).response["violations"]] == []
    overflowing = "[...document.querySelectorAll('html, .panel, .scroll')].some(e => e.scrollWidth > e.clientWidth)"
    assert not page.evaluate(overflowing)


def saved(page):
    expect(page.locator("#saving")).to_have_text(re.compile("^(Saved|Zapisano)$"))


def start(page, address, name, step="property"):
    """Returns the valuation's id."""
    open_page(page, f"{address}en/")
    page.fill("#q", name)
    page.keyboard.press("Enter")
    page.fill("#found [name=date]", str(TODAY))
    page.click("#found button")
    ready(page, "property")
    open_page(page, page.url.replace("property", step))
    return int(page.url.split("/")[-2])


def test_from_an_address_to_a_draft_by_keyboard_in_polish(town, address, page):
    name = a_house(town)
    open_page(page, address)
    page.keyboard.type(name)
    expect(page.get_by_role("option").first).to_have_text(name)
    check_screen(page)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Rozpocznij wycenę")).to_be_focused()
    page.fill("#found [name=date]", str(TODAY))
    page.press("#found button", "Enter")

    ready(page, "property")
    assert page.locator("#model img").evaluate("model => model.decode().then(() => model.naturalWidth)")
    page.get_by_label("pow. użytkowa").press_sequentially("141,5")
    expect(page.locator(".heading")).to_contain_text("141,5 m²")
    expect(page.get_by_label("pow. użytkowa")).to_be_focused()
    check_screen(page)
    page.press(".next a", "Enter")

    ready(page, "sales")
    first = page.locator("#sales [type=checkbox]").first
    first.press("Space")
    expect(page.locator("#tally")).to_contain_text("11 przyjętych transakcji")
    expect(first).to_be_focused()
    expect(page.locator(".mark-taken")).to_have_count(11)
    check_screen(page)
    page.press(".bar a", "Enter")

    ready(page, "grades")
    before = [page.inner_text(f"#value-{method} b") for method in ("mean_price", "pairwise")]
    page.locator("#sale-grades select[name$=condition]").first.press("End")
    page.locator("#features select[name*=condition]").first.press("ArrowDown")
    for method, earlier in zip(("mean_price", "pairwise"), before, strict=True):
        expect(page.locator(f"#value-{method} b")).not_to_have_text(earlier)
    check_screen(page)
    page.press(".next a", "Enter")

    ready(page, "draft")
    page.get_by_label("Cel wyceny").press_sequentially(ODD)
    with page.expect_download() as download:
        page.press("[value=docx]", "Enter")
    paragraphs = [each.text for each in docx.Document(download.value.path()).paragraphs]
    assert ODD in paragraphs and page.inner_text(".lead") in paragraphs
    check_screen(page)
    page.reload()
    expect(page.get_by_label("Cel wyceny")).to_have_value(ODD)


def test_a_click_on_the_map_finds_a_property(address, page):
    open_page(page, f"{address}en/")
    page.click("#map")
    expect(page.get_by_role("button", name="Start the valuation")).to_be_visible()
    page.fill("#q", "Atlantyda 1")
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_contain_text("Nothing loaded has that name")


def test_sales_are_sorted_filtered_drawn_around_and_taken_from_the_map(town, address, page):
    number = start(page, address, a_house(town), "sales")
    page.click("#sort-distance_m")
    expect(page.locator("[aria-sort=ascending]")).to_be_visible()
    distances = [int(re.sub(r"\D", "", each)) for each in page.locator("#sales td:nth-child(4)").all_inner_texts()]
    assert distances == sorted(distances)

    page.click("#show-filters")
    page.get_by_label("sales to find").fill("many")
    expect(page.locator("#notice")).to_contain_text("Give a whole number from 1 to 100")
    page.get_by_label("sales to find").fill("15")
    expect(page.locator("#tally")).to_contain_text("15 sales taken")
    expect(page.locator("#notice")).to_be_hidden()
    page.keyboard.press("Escape")

    page.click("#draw")
    for x, y in ((20, 130), (250, 130), (250, 520), (20, 520)):
        page.click("#map", position={"x": x, "y": y})
    page.click("#draw")
    expect(page.locator("#sales")).to_contain_text("outside the polygon")
    page.click("#clear-area")
    expect(page.locator("#clear-area")).to_be_hidden()

    page.locator("#sales tr", has_text="less similar").first.locator("td").nth(1).click()
    page.locator(".mark-left.lit span").click()
    expect(page.locator(".leaflet-popup")).to_contain_text("Not taken: less similar")
    page.locator(".sold", has_text="less similar").get_by_role("button").first.click()
    expect(page.locator("#tally")).to_contain_text("16 sales taken")

    page.locator("tr.taken [popovertarget].small").first.click()
    page.locator(":popover-open").get_by_label("why you take").fill(ODD)
    page.locator(":popover-open").get_by_label("price net of VAT").fill("500 000")
    expect(page.locator(".corrected")).to_have_text(re.compile(r"500\s000"))
    assert [(each.price_zl, each.reason) for each in open_valuation(town.db, number).sales if each.reason] == [
        (500_000, ODD)
    ]


def test_typing_goes_on_while_its_row_moves_and_a_refused_value_holds_the_page(town, address, page):
    number = start(page, address, a_house(town), "sales?sort=net_price")
    page.locator("tr.taken [popovertarget].small").last.click()
    page.locator(":popover-open").get_by_label("price net of VAT").press_sequentially("850")
    expect(page.locator("#sales .corrected")).to_have_text("850")
    page.keyboard.type("000")
    expect(page.locator("#sales .corrected")).to_have_text(re.compile(r"850\s000"))
    assert [each.price_zl for each in open_valuation(town.db, number).sales if each.price_zl] == [850_000]

    open_page(page, page.url.replace("sales", "grades"))
    page.get_by_label("factor K").fill("1,15")
    page.click(".next a")
    expect(page.locator("#saving")).to_have_text("Not saved")
    assert "grades" in page.url


def test_two_tabs_never_overwrite_each_other(town, address, page):
    number = start(page, address, a_house(town), "draft")
    open_page(other := page.context.new_page(), page.url)
    page.get_by_label("Purpose").fill("first")
    saved(page)
    other.get_by_label("Purpose").fill("second")
    expect(other.locator("#notice")).to_contain_text("changed in another tab")
    expect(other.get_by_label("Purpose")).to_have_value("second")
    assert open_valuation(town.db, number).texts == {"purpose": "first"}
    other.get_by_role("button", name="Show the latest version").click()
    expect(other.get_by_label("Purpose")).to_have_value("first")


def test_gugik_hears_nothing_until_the_orthophoto_is_turned_on_and_never_the_secret(town, address, page):
    number = start(page, address, a_house(town))
    page.wait_for_load_state("networkidle")
    assert Orthophoto.heard == []
    page.check("#photo")
    expect(page.locator(".leaflet-tile-loaded[src*=GetMap]").first).to_be_attached()
    query, referrer = Orthophoto.heard[0]
    x, y = open_valuation(town.db, number).evidence.point_xy
    south, west, _, _ = map(float, query["BBOX"][0].split(","))
    assert abs(south - y) < 500 and abs(west - x) < 500
    assert (query["CRS"], query["LAYERS"], referrer) == (["EPSG:2180"], ["Raster"], None)


def test_a_flat_asks_for_its_area_and_a_plot_is_valued_as_land(town, address, page):
    block = town.value(
        "select format('%s, %s %s', town, street, house_number) from metraz.flat_sales order by 1 limit 1"
    )
    start(page, address, f"{block} m. 999", "sales")
    page.get_by_role("link", name="Describe the property").click()
    ready(page, "property")
    page.get_by_label("usable area").fill("52")
    expect(page.locator("#result")).to_contain_text("zł")
    for step in ("sales", "grades"):
        open_page(page, re.sub(r"\w+$", step, page.url))
        check_screen(page)

    start(page, address, town.value("select min(cadastral_id) from metraz.plot_sales where is_building_plot"), "grades")
    expect(page.locator("#features")).to_contain_text("utilities")
    check_screen(page)


def test_the_market_is_browsed(address, page):
    open_page(page, f"{address}en/market?date={TODAY}")
    page.select_option("[name=kind]", "house")
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.locator("h1")).to_have_text("The market in houses")
    check_screen(page)
    with page.expect_download() as download:
        page.click("[value=xlsx]")
    assert download.value.suggested_filename == "market.xlsx"


def test_from_an_empty_database_through_loads_a_restart_and_an_update(metraz, page, tmp_path):
    (folder := tmp_path / "bdot10k" / "schemat2021" / "12").mkdir(parents=True)
    zipped(folder / "1262_GML.zip", {EDITION: "".join(bdot10k_gml([house(0)]))})
    sales = [
        sale(house(n, street=ODD.replace("&", "&amp;").replace("<", "&lt;")), 700_000 + 9000 * n, stated=130)
        for n in range(1, 13)
    ]
    home = {"METRAZ_HOME": str(tmp_path / "home")}
    with (
        on_loopback(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as gugik,
        serving(metraz, METRAZ_BASE_URL=gugik, **home) as address,
    ):
        open_page(page, f"{address}en/")
        check_screen(page)
        page.get_by_role("link", name="Load data").click()
        ready(page, "data")
        page.fill("#county-name", "nowy sacz")
        page.keyboard.press("Enter")
        expect(page.locator("#job")).to_contain_text("Finished: Nowy Sącz")
        expect(page.locator("#job")).to_contain_text(re.compile("added 1,.*GUGiK does not publish", re.DOTALL))
        page.set_input_files("[name=files]", rcn(tmp_path, sales))
        expect(page.locator("#job")).to_contain_text(re.compile("Finished: rcn.gml.*added 12", re.DOTALL))
        check_screen(page)
        page.get_by_role("link", name="Find a property").click()
        ready(page, "en/$")
        page.fill("#q", "przykładowo 12")
        expect(page.get_by_role("option")).to_contain_text(ODD)
        start(page, address, house(0).id, "sales")
        expect(page.locator("#sales")).to_contain_text(ODD)
        value = page.inner_text("#result b")
    page.locator("#sales [type=checkbox]").first.uncheck()
    expect(page.locator("#notice")).to_contain_text("Metraż does not answer")

    metraz.load(bdot10k(tmp_path, [house(0, recorded_storeys=3, version="2025-08-01T12:00:00")]))
    page = page.context.new_page()
    with serving(metraz, **home) as address:
        open_page(page, f"{address}en/")
        page.click(".saved a")
        expect(page.locator("#changes")).to_contain_text("the property's area")
        assert page.inner_text("#result b") == value
        page.get_by_role("button", name="Update the figures").click()
        expect(page.locator("#result b")).not_to_have_text(value)
        expect(page.locator("#changes")).to_be_empty()
