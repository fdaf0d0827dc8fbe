"""An upgrade derives again only what its change bears on, and commands work meanwhile."""

import re
import shutil

import pytest
from fixtures import bdot10k, house, pretend_release_changed, rcn, sale

from metraz.db import definitions
from metraz.derive import digests, outdated
from metraz.derive.stages import STAGES

HOMES = [house(n, cadastral_id=f"140{n % 3 + 1}01_1.0001.{n}_BUD") for n in range(1, 46)]


@pytest.fixture
def stages_changed_by(tmp_path, monkeypatch):
    """Edits a copy of the SQL, and names the stages whose digests then differ."""
    before = {stage.name: digests.digest_of(stage) for stage in STAGES}
    monkeypatch.setattr(definitions, "SQL_DIR", shutil.copytree(definitions.SQL_DIR, tmp_path / "sql"))

    def edit(file, old, new):
        path = definitions.SQL_DIR / file
        assert old in path.read_text(encoding="utf-8")
        path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
        digests._sql_definitions.cache_clear()
        return [stage.name for stage in STAGES if digests.digest_of(stage) != before[stage.name]]

    yield edit
    digests._sql_definitions.cache_clear()


@pytest.mark.parametrize(
    ("file", "old", "new", "stages"),
    [
        ("derive/link_buildings.sql", "-- ", "-- Reworded. ", []),
        ("schema/ranking.sql", "return ", "return 0 + ", []),
        ("derive/fit_prices.sql", "select ", "select all ", ["fit prices"]),
        ("schema/register.sql", "_share_is_whole(share", "_share_is_whole(in share", ["link sales"]),
    ],
)
def test_a_stage_s_digest_follows_its_own_code_and_what_that_calls(stages_changed_by, file, old, new, stages):
    assert stages_changed_by(file, old, new) == stages


def test_the_models_belong_to_the_stages_that_estimate():
    running_models = {stage.name for stage in STAGES if digests.MODELS_MODULE in digests.code_of(stage)}
    assert {"estimate and store buildings", "infer heights", "link sales"} <= running_models
    assert "count" not in running_models


@pytest.fixture
def counties(metraz, tmp_path):
    metraz.load(bdot10k(tmp_path, HOMES), rcn(tmp_path, [sale(h, 700_000 + 997 * h.number) for h in HOMES]))
    return metraz


def writers(metraz, table):
    return set(metraz.value(f"select array(select xmin::text from metraz.{table})"))


def test_a_release_that_changes_no_stage_derives_nothing(counties):
    tables = ("derived_buildings", "derived_sales", "price_models", "county_totals")
    before = [writers(counties, table) for table in tables]
    pretend_release_changed(counties)
    assert "Bringing estimates" not in counties.run("db", "upgrade").stderr
    assert [writers(counties, table) for table in tables] == before


def test_a_change_to_prices_leaves_buildings_and_sales_alone(counties):
    buildings, sales = writers(counties, "derived_buildings"), writers(counties, "derived_sales")
    prices = counties.rows("select county, model from metraz.price_models order by county")
    counties.db.execute("update metraz.price_models set model = 'earlier', digest = 'earlier'")
    pretend_release_changed(counties, "fit prices")
    counties.run("db", "upgrade")
    assert (writers(counties, "derived_buildings"), writers(counties, "derived_sales")) == (buildings, sales)
    assert counties.rows("select county, model from metraz.price_models order by county") == prices != []


def test_a_change_to_buildings_reaches_their_sales(counties):
    before = counties.state()
    for table in ("derived_buildings", "derived_sales"):
        counties.db.execute(f"update metraz.{table} set model_area_m2 = 1, height_m = 30")
    pretend_release_changed(counties, "link buildings")
    counties.run("db", "upgrade")
    assert counties.state() == before
    assert len(writers(counties, "derived_buildings")) == 3


def test_commands_work_during_an_interrupted_upgrade_and_it_goes_on_where_it_stopped(counties, monkeypatch):
    def interrupt(message):
        if "county 2 of" in message:
            raise KeyboardInterrupt

    before = counties.state()
    pretend_release_changed(counties, "link buildings")
    with monkeypatch.context() as patch:
        patch.setattr(outdated.progress, "tell", interrupt)
        counties.run("db", "upgrade", status=1)
    assert "earlier release's estimates: 2" in counties.run("estimate", HOMES[0].id).stderr
    assert "an upgrade is unfinished" in counties.run("status", status=1).output
    assert "county 2 of 2" in counties.run("db", "upgrade").stderr
    assert counties.state() == before and "All checks pass" in counties.run("status").stdout


def test_no_stage_imports_a_module_in_a_way_that_its_digest_cannot_follow():
    unfollowed = re.compile(r"from (\.|metraz_core import|metraz_training(\.on_load)? import)")
    for stage in STAGES:
        assert [name for name, text in digests.code_of(stage).items() if unfollowed.search(text)] == []
