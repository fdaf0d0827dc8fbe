"""The workbench in Chromium, on a county of Warsaw's size. Times run from an action to the frame that shows it.

python benchmarks/workbench.py [BUILDINGS]
"""

import shutil
import sys
from collections import defaultdict
from random import Random
from statistics import quantiles

from harness import TODAY, cached_county, cached_land, metraz, seconds_of, serving, settle, show, workspace
from playwright.sync_api import Page, sync_playwright

from metraz.db.connection import value
from metraz.server import session

WARSAW_BUILDINGS, SUBJECTS = 167_000, 20
# The generated streets run to house numbers of five digits, which no real address has.
ADDRESSES = """select array(select format('%%s, %%s %%s', town, street, house_number)
                            from metraz.addresses as a join metraz.buildings as b on b.id = building_id
                            where usable_area_m2 is not null and length(house_number) <= 4
                            order by md5(a.id::text) limit %s)"""
# Timed inside the page, since each call from Python costs milliseconds of its own.
STOPWATCH = """async ([action, isDone]) => {
    const frame = () => new Promise(requestAnimationFrame), $ = (name) => document.querySelector(name);
    const set = (name, value) => {
        $(name).value = value;
        for (const type of ["input", "change"]) $(name).dispatchEvent(new Event(type, { bubbles: true }));
    };
    const run = (code) => new Function("$", "set", code)($, set);
    await frame();
    const start = performance.now();
    run(action);
    do await frame(); while (!run(`return ${isDone}`));
    return performance.now() - start;
}"""
SALES_ARE_PAINTED = "document.querySelector('#sales') && performance.getEntriesByName('first-contentful-paint').length"
IS_SAVED = "$('#saving').textContent === 'Saved'"
TILES_ARE_IN = "!$('.leaflet-tile:not(.leaflet-tile-loaded)')"


def visit(page: Page, url: str) -> None:
    page.goto(url)
    page.wait_for_selector("body.ready")
    page.wait_for_load_state("networkidle")


def one_valuation(page: Page, address: str, name: str, random: Random) -> dict[str, float]:
    def in_page(action: str, is_done: str) -> float:
        return page.evaluate(STOPWATCH, [action, is_done])

    times = {}
    visit(page, f"{address}en/")
    prefix = name[: random.randint(3, len(name))]
    times["suggestions"] = in_page(f"set('#q', {prefix!r})", "$('#suggested li')")
    # To a part of the county that this browser has not seen.
    east_m, north_m = (random.choice([-1, 1]) * random.uniform(1000, 3000) for _ in "xy")
    move = f"""const [x, y] = JSON.parse($('#map').dataset.place);
               import('{address}static/map.js').then((map) => {{
                   map.goTo([x + {east_m}, y + {north_m}], {{}});
                   window.moved = true;
               }})"""
    times["a moved map"] = in_page(move, f"window.moved && {TILES_ARE_IN}")

    def start_and_show_sales() -> None:
        started = page.request.post(
            f"{address}en/valuations/", form={"name": name, "date": str(TODAY)}, max_redirects=0
        )
        page.goto(
            address.rsplit("/", 2)[0] + started.headers["location"].replace("property", "sales"), wait_until="commit"
        )
        page.wait_for_function(SALES_ARE_PAINTED)

    times["comparables"] = 1000 * seconds_of(start_and_show_sales)
    visit(page, page.url)
    times["a changed filter"] = in_page("set('[name=\"filter.max_count\"]', '14')", IS_SAVED)
    visit(page, page.url.replace("sales", "grades"))
    times["a changed grade"] = in_page("set('[name=\"feature.condition.grade\"]', '3')", IS_SAVED)
    times["the DOCX"] = 1000 * seconds_of(lambda: page.request.get(page.url.replace("grades", "file")).body())
    return times


def time_workbench(subjects: int = SUBJECTS) -> None:
    with session.connect() as db:
        names = value(db, ADDRESSES, subjects + 1)
    times, random = defaultdict(list), Random(3)
    with serving() as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        # The stopwatch runs code given as text, which the pages' own policy forbids.
        page = browser.new_page(viewport={"width": 1366, "height": 680}, bypass_csp=True)
        for name in names:
            for action, ms in one_valuation(page, address, name, random).items():
                times[action].append(ms)
    rows = [
        (action, f"{first:.0f}", *(f"{quantiles(later, n=20, method='inclusive')[place]:.0f}" for place in (9, 18)))
        for action, (first, *later) in times.items()
    ]
    show(f"{subjects} houses, in ms", ("", "the first time", "median", "95th percentile"), rows)


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else WARSAW_BUILDINGS
    with workspace():
        metraz("load", *(cached_county(size) | cached_land(size)).values())
        settle()
        time_workbench()
