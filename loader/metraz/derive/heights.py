"""Infers the heights that no source measured, from each county's measured buildings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from metraz.db import arrays
from metraz.db.connection import Connection, rows, value
from metraz.errors import MetrazError

if TYPE_CHECKING:
    from metraz_training.on_load.height_features import Neighbourhoods

FEWEST_MEASURED = 200
# A smaller change leaves the model alone, so that it moves only the heights near it.
REFIT_SHARE = 0.05
# In another town, a model errs up to twice as much as its intervals say, or more.
BORROWED_WIDENING = 2
IMPORTED = "imported"


class Tally(NamedTuple):
    measured: int
    unmeasured: int


def tally_heights(db: Connection, county: str) -> Tally:
    query = """select count(*) filter (where height_source <> 'inferred') as measured,
                      count(*) filter (where coalesce(height_source, 'inferred') = 'inferred') as unmeasured
               from metraz.derived_buildings where county = %s"""
    return Tally(**rows(db, query, [county])[0])


def county_town(db: Connection, county: str) -> tuple[Any, Any, Neighbourhoods]:
    """The ids of a county's buildings and of those just over its border, which are its own, and their features."""
    import shapely

    from metraz_training.on_load.height_features import Buildings, Neighbourhoods

    def as_arrays(batch: dict[str, Any]) -> dict[str, Any]:
        outlines = shapely.from_wkb(batch.pop("outline"))
        return {"outlines": outlines, **arrays.as_numbers(batch)}

    batches = arrays.batches(db, "select * from metraz._buildings_around(%s)", [county])
    columns = arrays.joined_columns(list(map(as_arrays, batches)))
    ids, is_own = columns.pop("id").astype("int64"), columns.pop("is_own").astype(bool)
    return ids, is_own, Neighbourhoods(Buildings(**columns))


def _store_model(db: Connection, county: str, onnx: bytes, measured: int) -> None:
    db.execute("delete from metraz.height_models where county = %s", [county])
    db.execute("insert into metraz.height_models values (%s, %s, %s, now())", [county, onnx, measured])


def _lender(db: Connection, county: str) -> str | None:
    """Whose model it uses: its own, or else an imported one, or else the one that has seen the most buildings."""
    query = """select county from metraz.height_models
               order by county = %s desc, county = %s desc, measured desc, county limit 1"""
    lender: str | None = value(db, query, county, IMPORTED)
    return lender


def _infer_county(db: Connection, county: str, tally: Tally, changed: int) -> None:
    fitted_on = value(db, "select measured from metraz.height_models where county = %s", county) or 0
    must_fit = (
        tally.measured >= FEWEST_MEASURED and max(changed, abs(tally.measured - fitted_on)) > REFIT_SHARE * fitted_on
    )
    if not tally.unmeasured:
        return
    if not must_fit and _lender(db, county) is None:
        take_back = """insert into inferred_heights (id)
                       select id from metraz.derived_buildings where county = %s and height_source = 'inferred'"""
        db.execute(take_back, [county])
        return

    import numpy as np

    from metraz_core.runtime import open_model
    from metraz_training.on_load.height_model import fit_height_model, infer_heights, is_height_model

    ids, is_own, town = county_town(db, county)
    known = ~np.isnan(town.buildings.height_m)
    if must_fit:
        _store_model(db, county, fit_height_model(town, known), tally.measured)
    onnx = value(db, "select onnx from metraz.height_models where county = %s", _lender(db, county))
    # A loader may have written anything to the table, and a superuser's upgrade runs it.
    if not is_height_model(onnx):
        raise MetrazError("metraz.height_models holds something that is not a height model. Delete that row.")
    model = open_model(onnx)
    height_m, reach_m = infer_heights(model, town, is_own & ~known, known)
    widening = 1 if must_fit or fitted_on else BORROWED_WIDENING
    arrays.write_columns(db, "inferred_heights", id=ids[is_own & ~known], height_m=height_m, reach_m=widening * reach_m)


def modules_ahead(db: Connection) -> list[str]:
    """What inferring will probably import, by the size of the change."""
    fitted_on = value(db, "select min(measured) from metraz.height_models")
    touched = value(db, "select count(*) from touched where not is_official_footprint or %s", fitted_on is not None)
    may_fit = touched > max(FEWEST_MEASURED, REFIT_SHARE * (fitted_on or 0))
    return ["metraz_training.on_load.height_model"] * (touched > FEWEST_MEASURED) + ["xgboost"] * may_fit


def infer_missing_heights(db: Connection) -> None:
    """Fills `inferred_heights` for the counties in `height_counties`."""
    changed = dict(
        db.execute("select county, sum(changed)::int from height_counties group by county order by county").fetchall()
    )
    tallies = {county: tally_heights(db, county) for county in changed}
    refit = value(db, "select exists (select from height_refits)")
    general_lender = _lender(db, IMPORTED)
    # A model must not outlive what taught it.
    outdated = [county for county, tally in tallies.items() if refit or tally.measured < FEWEST_MEASURED]
    db.execute("delete from metraz.height_models where county = any (%s)", [outdated])
    # Counties that can fit a model go first, since the others borrow one.
    for county in sorted(changed, key=lambda county: tallies[county].measured < FEWEST_MEASURED):
        _infer_county(db, county, tallies[county], changed[county])
    # The first model fills every county's gaps, and one that goes is taken back from those that borrowed it.
    # A later one waits until a county changes, or one load would redo the whole country.
    is_first = general_lender is None and _lender(db, IMPORTED) is not None
    if is_first or general_lender in outdated:
        fitted = value(db, "select array(select county from metraz.height_models)")
        for county in set(value(db, "select metraz._counties()")) - {*changed, *fitted}:
            _infer_county(db, county, tally_heights(db, county), 0)


def export_model(db: Connection, path: Path, county: str | None) -> int:
    """Fits on one county, by default the best measured, and returns how many buildings it saw."""
    import numpy as np

    from metraz_training.on_load.height_model import fit_height_model

    counties = [county] if county else value(db, "select metraz._counties()")
    measured, county = max(((tally_heights(db, each).measured, each) for each in counties), default=(0, ""))
    if measured < FEWEST_MEASURED:
        raise MetrazError(
            f"a height model takes {FEWEST_MEASURED} measured buildings in one county; there are {measured}"
        )
    town = county_town(db, county)[2]
    path.write_bytes(fit_height_model(town, ~np.isnan(town.buildings.height_m)))
    return measured


def import_model(db: Connection, path: Path) -> None:
    """Inside `deriving`."""
    from metraz_training.on_load.height_model import is_height_model

    if path.stat().st_size > 64 << 20 or not is_height_model(onnx := path.read_bytes()):
        raise MetrazError(f"{path} is not a height model from this release's `metraz heights export`")
    _store_model(db, IMPORTED, onnx, 0)
    db.execute("insert into height_counties select unnest(metraz._counties()), 0")
