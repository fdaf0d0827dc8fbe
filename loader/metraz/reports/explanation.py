"""What every report says of comparables and a price, in either language."""

from collections.abc import Iterator
from datetime import date
from statistics import mean

from metraz.appraisal.methods import MEAN_PRICE_NEEDS
from metraz.appraisal.results import Comparison, House, LeftOut, Plot, Sale, Subject
from metraz.appraisal.working import trend_is_found
from metraz.reports.language import Language
from metraz.reports.subject_facts import plot_kind_name

NEXT_DOOR_M = 40


def other_columns(cells: dict[str, str]) -> str:
    return "; ".join(f"{heading}: {' '.join(cell.split())}" for heading, cell in cells.items())


def area_mark(sale: Sale) -> str:
    if sale["is_weak_estimate"]:
        return "**"
    return "*" if sale["usable_area_source"] == "estimate" else ""


def trend_verdict(say: Language, sale: Sale) -> str:
    if sale.get("own_trend_pct") is not None:
        return say("Trend: {pct:+g}% a year, set by the appraiser.", pct=sale["own_trend_pct"])
    if sale["trend_pct_per_year"] is None:
        return say.counted(
            "Trend: none applied. {count} sale cannot show one.",
            "Trend: none applied. The {count} sales are too few, or too close in time, to show one.",
            sale["trend_sales"],
        )
    found = say.counted(
        "{pct:+.1f}% a year (95% interval {low:+.1f} to {high:+.1f}%, from {count} sale)",
        "{pct:+.1f}% a year (95% interval {low:+.1f} to {high:+.1f}%, from {count} sales)",
        sale["trend_sales"],
        pct=sale["trend_pct_per_year"],
        low=sale["trend_low_pct"],
        high=sale["trend_high_pct"],
    )
    if trend_is_found(sale):
        return say("Trend: {found}, applied.", found=found)
    return say("Trend: none found, so none applied. The fit gives {found}.", found=found)


def _what_explains_a_price(say: Language, subject: Subject, sale: Sale) -> Iterator[str]:
    is_stated = sale["area_m2"] and sale["usable_area_source"] != "estimate"
    if is_stated and subject.area_m2 and abs(sale["area_m2"] / subject.area_m2 - 1) > 0.05:
        yield say("That was for {m2:,g} m².", m2=sale["area_m2"])
    if sale["transaction_kind"] not in (None, "open_market"):
        yield say("It was sold on special terms.")
    if "with_extras" in sale["flags"]:
        yield say("That includes a garage or other premises.")
    if sale["vat"]:
        yield say("That includes VAT.")


def own_sales(say: Language, comparison: Comparison) -> Iterator[str]:
    for sale in comparison.own_sales:
        if sale["price"]:
            told = say("Its own sale: {sold_on}, {price:,.0f} zł.", **sale)
            yield " ".join([told, *_what_explains_a_price(say, comparison.subject, sale)])
        else:
            yield say("Its own sale: {sold_on}, price not stated.", **sale)


def staleness(say: Language, newest_sale: date, on_date: date) -> str:
    return say(
        "The newest sale is of {newest}, {months} months before {day}. Prices may have moved since.",
        newest=newest_sale,
        months=round((on_date - newest_sale).days / 30.44),
        day=on_date,
    )


def _house_cautions(say: Language, house: House, sales: list[Sale]) -> Iterator[str]:
    if 2 * sum(sale["is_weak_estimate"] for sale in sales) > len(sales):
        yield say(
            "Most of these areas are weak estimates, and so are their unit prices. "
            "BDOT10k and a 3D model would firm them up."
        )
    if (house.homes_on_plot or 0) > 1:
        yield say("Other homes stand on this parcel too, so the house's own plot may be smaller.")
    if not house.outline and any(sale["distance_m"] < NEXT_DOOR_M for sale in sales):
        yield say("A sale lies within 40 m of the given point. If it is this very house, name the house by its id.")


def _flat_cautions(say: Language, sales: list[Sale]) -> Iterator[str]:
    if any(sale["market"] == "primary" for sale in sales):
        yield say(
            "Developers' prices are shown net of VAT; as paid, the mean is {zl:,.0f} zł/m². "
            "A resale bears no VAT, and is better compared with the secondary market.",
            zl=mean(sale["adjusted_price_per_m2"] for sale in sales),
        )
    if any("with_extras" in sale["flags"] for sale in sales):
        yield say("Some prices include a garage or other premises.")
    if assumed := sum("vat_assumed" in sale["flags"] for sale in sales):
        yield say.counted(
            "{count} sale states no VAT, so the statutory 8% (23% beyond 150 m²) is assumed.",
            "{count} sales state no VAT, so the statutory 8% (23% beyond 150 m²) is assumed.",
            assumed,
        )


def _plot_cautions(say: Language, plot: Plot, sales: list[Sale]) -> Iterator[str]:
    if any("vat_assumed" in sale["flags"] for sale in sales):
        yield say("Where an odd price is exactly 1.23 times a whole one, 23% VAT is assumed.")
    if not plot.zoning_source:
        yield say("This land's zoning was not given, and is assumed from the sales around it.")
    if plot.plot_kind in ("unzoned", "unzoned_farm"):
        yield say("The register states no zoning for these sales. Check each in the local plan.")


def cautions(say: Language, comparison: Comparison) -> Iterator[str]:
    """What the regulation of 5 September 2023 asks an appraiser to mind."""
    sales = comparison.comparables
    if 0 < len(sales) < MEAN_PRICE_NEEDS:
        yield say(
            "Mean-price correction takes at least 11 sales, and pairwise comparison 3 (Dz.U. 2023 poz. 1832, § 8)."
        )
    if comparison.is_stale and comparison.latest_sale:
        yield staleness(say, comparison.latest_sale, comparison.on_date)
    match comparison.subject:
        case House() as house:
            yield from _house_cautions(say, house, sales)
        case Plot() as plot:
            yield from _plot_cautions(say, plot, sales)
        case _:
            yield from _flat_cautions(say, sales)
    if with_land := sum("with_minor_land" in sale["flags"] for sale in sales):
        yield say.counted(
            "{count} price includes a strip of land or a share of a road.",
            "{count} prices include a strip of land or a share of a road.",
            with_land,
        )
    if comparison.filters.get("property_right") == "perpetual_usufruct":
        yield say("The comparables are in perpetual usufruct, but the price model is fitted on ownership.")
    if any((comparison.on_date - sale["sold_on"]).days > 731 for sale in sales):
        yield say("Some sales are over two years old, which must be justified (Dz.U. 2023 poz. 1832, § 5).")


def net_estimate(price: Sale, figure: str = "estimate") -> float:
    """That, or an end of its interval. Only a flat's holds any VAT."""
    return float(price[figure] * (1 - price.get("vat", 0) / price["estimate"]))


def price_verdict(say: Language, price: Sale) -> Iterator[str]:
    if price["estimate"] is None:
        yield say("The price model gives no figure, since {why}.", why=say(price["note"]))
        return
    low, estimate, high = (round(price[name], -3) for name in ("low", "estimate", "high"))
    yield say(
        "Price model: {estimate:,.0f} zł. 90% interval: {low:,.0f} to {high:,.0f} zł.",
        low=low,
        estimate=estimate,
        high=high,
    )
    if price.get("vat"):
        yield say("That is a developer's price. Net of VAT, it is {zl:,.0f} zł.", zl=round(net_estimate(price), -3))
    if price["note"]:
        yield say("Note: {note}.", note=say(price["note"]))


def price_terms(say: Language, price: Sale) -> Iterator[tuple[str, str]]:
    yield say("a typical property here"), say("{zl:,.0f} zł", zl=round(price["base_price"], -3))
    names = {
        "area": say("area"),
        "plot": say("plot"),
        "floor": say("storey"),
        "rooms": say("rooms"),
        "storeys": say("the building's storeys"),
        "market": say("market"),
        "zoning": say("zoning"),
        "location": say("location"),
        "date": say("date"),
        "neighbours": say("near, similar sales"),
    }
    for term, name in names.items():
        if f"{term}_factor" not in price:
            continue
        change = price[f"{term}_factor"] - 1
        yield name, say.format_field(100 * change, "+z.1f") + "%" if abs(change) > 1e-5 else say("no effect")
    yield say("for comparison: a straight line on area"), say("{zl:,.0f} zł", zl=round(price["line_estimate"], -3))


def market_name(say: Language, market: str) -> str:
    return {"secondary": say("secondary or unstated"), "primary": say("primary"), "any": say("any")}[market]


def criteria(say: Language, comparison: Comparison) -> str:
    asked, subject = comparison.filters, comparison.subject
    rights = {"ownership": say("ownership"), "perpetual_usufruct": say("perpetual usufruct"), "any": say("any")}
    since = say("from {day}", day=asked["sold_from"]) if asked.get("sold_from") else say("two years")
    parts = [
        {
            "house": say("open-market sales of whole houses"),
            "flat": say("open-market sales of whole flats"),
            "plot": say("open-market sales of whole plots"),
        }[subject.kind],
        say("period: {since} to {day}", since=since, day=comparison.on_date),
        say("market: {name}", name=market_name(say, asked["market"])),
    ]
    if subject.kind != "flat":
        parts.append(say("right: {name}", name=rights[asked.get("property_right", "ownership")]))
    if isinstance(subject, Plot):
        parts.append(say("land: {name}", name=plot_kind_name(say, subject.plot_kind)))
    ranges = {
        "area_m2": say("area, m²"),
        "plot_m2": say("plot, m²"),
        "storeys": say("storeys"),
        "floor": say("storey"),
        "rooms": say("rooms"),
    }
    for name, label in ranges.items():
        limits = [asked.get(f"{end}_{name}") for end in ("min", "max")]
        if any(limit is not None for limit in limits):
            parts.append(f"{label}: " + "–".join(say.format_field(limit, "g") or "…" for limit in limits))
    if asked.get("within"):
        parts.append(say("within a given polygon"))
    if asked.get("same_fabric"):
        parts.append(say("the same type of neighbourhood"))
    if asked.get("max_distance_m"):
        parts.append(say("within {m:,.0f} m", m=asked["max_distance_m"]))
    if not asked.get("allow_estimates", True):
        parts.append(say("stated areas only"))
    if restored := [say.reason(label) for label in comparison.restored_reasons] + comparison.restored_ids:
        parts.append(say("let in by the appraiser: {names}", names=", ".join(restored)))
    return say("Selection: {parts}.", parts="; ".join(parts))


def why_left_out(say: Language, sale: Sale) -> str:
    reason = say.reason(sale["left_out"])
    if sale["left_out_code"] == LeftOut.EXCLUDED:
        return f"{reason}: {say.reason(sale['excluded_because'])}"
    return reason


def disclaimer(say: Language) -> str:
    return say(
        "An estimated area is not a survey, and the register does not record a property's condition. "
        "This analysis supports a valuation and is not one."
    )


def attribution(say: Language) -> str:
    return say(
        "Based on materials of the state geodetic and cartographic resource: the price register (RCN) kept by the "
        "county, and BDOT10k, the cadastre, addresses and 3D building models from GUGiK (the models under CC BY 4.0), "
        "as far as they are listed here."
    )
