"""What has changed in the database since a valuation took its figures."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from metraz.appraisal.gathering import ids_today, updated
from metraz.appraisal.results import Change
from metraz.appraisal.valuation import Valuation
from metraz.appraisal.working import work_out
from metraz.db.connection import Connection

SALE_FIGURES = ("sold_on", "net_price", "area_m2")


class Figures(NamedTuple):
    subject_area: float | None
    subject_plot: float | None
    trend: float
    price_model: float | None
    value: int | None


def _figures(valuation: Valuation) -> Figures:
    """As precisely as they are shown."""
    working, price = work_out(valuation), valuation.evidence.price
    return Figures(
        valuation.subject.area_m2,
        valuation.subject.plot_area_m2 if valuation.subject.kind == "house" else None,
        round(working.trend_pct, 1),
        round(float(price["estimate"]), -3) if price and price["estimate"] else None,
        working.result and working.result.value_zl,
    )


def _changes_of_sales(valuation: Valuation, fresh: Valuation, today_ids: dict[int, int]) -> Iterator[Change]:
    for sale in valuation.sales:
        now = fresh.held(today_ids[sale.id])
        if not sale.is_chosen:
            continue
        if now and now.is_gone and not sale.is_gone:
            yield Change("sale_gone", sale.row)
        elif not (now and now.is_chosen):
            yield Change("sale_out", sale.row)
        else:
            for name in SALE_FIGURES:
                if sale.row[name] != now.row[name]:
                    yield Change(name, sale.row, sale.row[name], now.row[name])
    chosen_ids = {today_ids[sale.id] for sale in valuation.sales if sale.is_chosen}
    yield from (Change("sale_in", sale.row) for sale in fresh.sales if sale.is_chosen and sale.id not in chosen_ids)


def changes_since(db: Connection, valuation: Valuation) -> list[Change]:
    """What an update would do. It does none of it."""
    fresh = updated(db, valuation)
    figures: Iterator[tuple[str, Any, Any]] = zip(Figures._fields, _figures(valuation), _figures(fresh), strict=True)
    return [
        *_changes_of_sales(valuation, fresh, ids_today(db, valuation)),
        *(Change(name, None, before, now) for name, before, now in figures if before != now),
    ]
