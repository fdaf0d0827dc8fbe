"""How well this database's areas do on the stated ones, each hidden in turn, and where the error lies."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from metraz.db.connection import Connection, rows
from metraz.derive.local_areas import estimated_houses
from metraz_core.runtime import Floats
from metraz_training.evaluation import breakdown, local
from metraz_training.evaluation.table import Table
from metraz_training.on_load.local_model import Houses

FEWEST_TO_SCORE = 10
ROOFS_AND_HEIGHTS = """
    select coalesce(b.roof_type, 'unknown') as roof, coalesce(s.height_source, b.height_source, 'none') as height
    from unnest(%s::boolean[], %s::bigint[]) with ordinality as house (is_sale, id, place)
    left join metraz.derived_sales as s on house.is_sale and s.id = house.id
    left join metraz.derived_buildings as b on b.id = case when house.is_sale then s.building_id else house.id end
    order by place
"""


class CountyTrial(NamedTuple):
    lesson: dict[str, Any]
    house_count: int
    known: Houses
    # Rows of low, estimate and high.
    ranges: Floats
    facts: list[dict[str, str]]


def _trial(db: Connection, lesson: dict[str, Any]) -> CountyTrial:
    is_sale, ids, recorded = estimated_houses(db, lesson["county"])
    is_known = ~np.isnan(recorded.houses.known_m2)
    facts = rows(db, ROOFS_AND_HEIGHTS, [is_sale[is_known].tolist(), ids[is_known].tolist()])
    ranges = local.cross_validated(recorded, lesson["borrowed_line"])
    return CountyTrial(lesson, len(ids), recorded.houses.known, ranges, facts)


def _county_row(trial: CountyTrial) -> tuple[str, ...]:
    known = len(trial.known.x)
    scores: tuple[str, ...] = ("too few known areas", *[""] * (len(local.HEADINGS) - 1))
    if known >= FEWEST_TO_SCORE:
        scores = local.scores(trial.known, trial.ranges)
    return trial.lesson["county"] or "none", f"{trial.house_count:,}", f"{known:,}", *scores


def _lessons_table(trials: list[CountyTrial]) -> Table:
    return Table(
        "This database: what each county has learned",
        (
            "county",
            "room for an attic above one recorded storey",
            "above two",
            "lived in",
            "borrows from",
            "their areas",
        ),
        [
            (
                lesson["county"] or "none",
                *(f"{share:.0%}" for share in lesson["attic_shares"]),
                ", ".join(lender or "none" for lender in lesson["lenders"]),
                f"{lesson['borrowed_areas']:,}",
            )
            for lesson, *_ in trials
        ],
        "With no measured height and no stated area, the shares are the assumed ones.",
    )


def _breakdown_table(trials: list[CountyTrial]) -> Table:
    known = Houses(*map(np.concatenate, zip(*(trial.known for trial in trials), strict=True)))
    facts = [each for trial in trials for each in trial.facts]
    groupings = {
        "recorded storeys": breakdown.storey_groups(known.storeys),
        "roof": [each["roof"] for each in facts],
        "footprint": breakdown.size_groups(known.covered_m2),
        "source of height": [each["height"] for each in facts],
    }
    tested = breakdown.Tested.joined([trial.ranges for trial in trials], known.known_m2)
    return Table(
        "This database: where the error of usable area lies",
        breakdown.HEADINGS,
        list(breakdown.breakdown_rows(tested, groupings)),
        "The same folds, with all counties together. A positive bias means that estimates run high.",
    )


def area_tables(db: Connection) -> Iterator[Table]:
    trials = [_trial(db, lesson) for lesson in rows(db, "select * from metraz.county_lessons order by county")]
    yield Table(
        "This database: usable area",
        ("county", "houses", "known areas", *local.HEADINGS),
        list(map(_county_row, trials)),
        f"Each stated area is compared with an estimate made without it, in {local.FOLDS} folds. "
        f"With under {FEWEST_TO_SCORE}, quote the shipped model's figures instead."
        if trials
        else "No house is loaded yet.",
    )
    if sum(len(trial.known.x) for trial in trials) >= FEWEST_TO_SCORE:
        yield _breakdown_table(trials)
    if trials:
        yield _lessons_table(trials)
