"""What has changed in the database since a valuation took its figures."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

from metraz.appraisal.gathering import gather_again
from metraz.appraisal.results import Change
from metraz.appraisal.valuation import HeldSale, Valuation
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


def _changes_of_sale(then: HeldSale, now: HeldSale) -> Iterator[Change]:
    if now.is_gone and not then.is_gone:
        yield Change("sale_gone", then.row)
    elif not now.is_chosen:
        yield Change("sale_out", then.row)
    else:
        for name in SALE_FIGURES:
            if then.row[name] != now.row[name]:
                yield Change(name, then.row, then.row[name], now.row[name])


def changes_since(db: Connection, valuation: Valuation, *, with_price: bool = True) -> list[Change]:
    """What an update would do. It is done to a copy."""
    copies = [replace(sale, grades=dict(sale.grades)) for sale in valuation.sales]
    fresh = replace(valuation, sales=list(copies), features=deepcopy(valuation.features))
    gather_again(db, fresh, with_price=with_price)

    chosen = [(then, now) for then, now in zip(valuation.sales, copies, strict=True) if then.is_chosen]
    changes = [change for then, now in chosen for change in _changes_of_sale(then, now)]
    chosen_ids = {now.id for _, now in chosen}
    changes += [Change("sale_in", sale.row) for sale in fresh.sales if sale.is_chosen and sale.id not in chosen_ids]
    figures: Iterator[tuple[str, Any, Any]] = zip(Figures._fields, _figures(valuation), _figures(fresh), strict=True)
    return changes + [Change(name, None, before, now) for name, before, now in figures if before != now]
