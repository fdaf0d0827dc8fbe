"""An appraisal is plain data."""

import json
import pickle
from dataclasses import asdict
from datetime import date
from decimal import Decimal

import pytest
from fixtures import TODAY

from metraz.appraisal.appraise import Request, appraise
from metraz.reports.language import Language
from metraz.reports.report import Report, write_report


@pytest.fixture(scope="module")
def appraisal(town):
    subject = town.value("select min(source_id) from metraz.buildings where kind = 'house' and height_source = 'lod2'")
    return appraise(town.db, Request(subject, TODAY, search={}, with_price=True, with_scenery=True))


def test_it_holds_only_what_json_can_with_dates_and_money(appraisal):
    def written(fact):
        assert isinstance(fact, date | Decimal)
        return str(fact)

    stored = json.loads(json.dumps(asdict(appraisal), default=written))
    assert len(stored["comparison"]["comparables"]) == 12 and stored["price"]["estimate"] > 0


@pytest.mark.parametrize("suffix", [".html", ".xlsx", ".gpkg", ".csv"])
def test_a_report_is_written_from_a_stored_copy(appraisal, tmp_path, suffix):
    copy = pickle.loads(pickle.dumps(appraisal))
    write_report(Report(**vars(copy), say=Language("pl"), with_house_numbers=False), path := tmp_path / f"r{suffix}")
    assert copy == appraisal and path.stat().st_size > 1000
