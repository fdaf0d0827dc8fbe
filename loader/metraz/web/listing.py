"""The table of sales that a valuation has before it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from metraz.appraisal.results import Sale
from metraz.appraisal.valuation import DROPPED, REFUSED, HeldSale, Valuation
from metraz.appraisal.working import Working, unit_price
from metraz.reports import explanation
from metraz.reports.language import Language


class Listed(NamedTuple):
    sale: HeldSale
    # Among those that count.
    number: int | None
    unit_price: float | None
    why: str

    @property
    def place(self) -> str:
        row = self.sale.row
        address = " ".join(filter(None, (row["street"] or row["town"], row["house_number"])))
        # Bare land seldom has one, and goes by its district's and its parcel's numbers.
        return address or (row["cadastral_id"] or "").partition(".")[2]


def why_not_counted(say: Language, sale: HeldSale, searched: Sale | None) -> str:
    """`searched` is its row in the search, if that reached it."""
    if sale.use == REFUSED:
        return ": ".join(filter(None, (say("refused by you"), sale.reason)))
    if sale.is_chosen:
        return "" if sale.is_counted else say("give its price and area")
    if searched is None:
        return say("beyond the search")
    if searched["left_out_code"] is None:
        return say.reason("less similar")
    return explanation.why_left_out(say, searched)


def _sort_key(column: str) -> Callable[[Listed], Any]:
    keys: dict[str, Callable[[Listed], Any]] = {
        "number": lambda each: each.number,
        "place": lambda each: each.place.lower(),
        "area_m2": lambda each: each.sale.sold_area_m2,
        "net_price": lambda each: each.sale.net_price_zl,
        "unit_price": lambda each: each.unit_price,
        "why": lambda each: each.why,
        **{
            name: lambda each, name=name: each.sale.row.get(name)
            for name in ("sold_on", "distance_m", "plot_area_m2", "floor", "rooms", "width_m", "zoning")
        },
    }
    return keys.get(column, lambda _: 0)


def listed_sales(say: Language, valuation: Valuation, working: Working, order: str) -> list[Listed]:
    """`order` is a column, after a hyphen for the reverse. By default, taking a sale does not move it."""
    searched = {row["id"]: row for row in valuation.searched_rows}
    from_afar = [sale for sale in valuation.sales if sale.id not in searched]
    sales = from_afar + [valuation.held(sale_id) or HeldSale(row, DROPPED) for sale_id, row in searched.items()]
    numbers = {sale.id: number for number, sale in enumerate(working.sales, 1)}
    listed = [
        Listed(
            sale,
            numbers.get(sale.id),
            unit_price(sale, valuation, working.trend_pct),
            why_not_counted(say, sale, searched.get(sale.id)),
        )
        for sale in sales
    ]
    key = _sort_key(order.removeprefix("-"))
    known = sorted((each for each in listed if key(each) is not None), key=key, reverse=order.startswith("-"))
    return known + [each for each in listed if key(each) is None]
