"""What every report says of a market, in either language."""

from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

from metraz.appraisal.results import Market, Row
from metraz.reports import explanation
from metraz.reports.language import Language

QUARTILES = ("lower_quartile", "median", "upper_quartile")


class Table(NamedTuple):
    title: str
    headings: list[str]
    # The format of each column's numbers, or "" for text.
    formats: list[str]
    rows: list[list[Any]]


def title(say: Language, market: Market) -> str:
    titles = {
        "house": say("The market in houses"),
        "flat": say("The market in flats"),
        "plot": say("The market in plots"),
    }
    return titles[market.request.kind or "house"]


def scope(say: Language, market: Market) -> str:
    """The place and the period, as they were asked for."""
    asked, parts = market.request, []
    if asked.county:
        parts.append(" ".join(filter(None, (market.county_name, f"(TERYT {asked.county})"))))
    if asked.town:
        parts.append(asked.town)
    if asked.district:
        parts.append(say("district {name}", name=asked.district))
    if asked.near:
        parts.append(say("within {m:,.0f} m of {place}", m=asked.radius_m, place=asked.near))
    if asked.within:
        parts.append(say("within a given polygon"))
    parts = parts or [say("all that is loaded")]
    parts.append(say("{since} to {day}", since=asked.sold_from, day=asked.on_date))
    if asked.market:
        parts.append(say("market: {name}", name=explanation.market_name(say, asked.market)))
    if asked.kind == "plot":
        parts.append(say("land: {name}", name=asked.zoning or say("any that may be built on")))
    return "; ".join(parts)


def period_name(say: Language, start: date, period: str) -> str:
    numerals = ("I", "II", "III", "IV") if say.code == "pl" else "1234"
    names = {
        "month": f"{start:%Y-%m}",
        "quarter": say("{year} quarter {number}", year=str(start.year), number=numerals[(start.month - 1) // 3]),
        "half": say("{year} half {number}", year=str(start.year), number=numerals[(start.month - 1) // 6]),
        "year": str(start.year),
    }
    return names[period]


def district_name(say: Language, row: Row) -> str:
    if not row["district_id"]:
        return say("unknown")
    return f"{row['district_name']} ({row['district_id']})" if row["district_name"] else row["district_id"]


def summary(say: Language, market: Market) -> str:
    total = market.total
    if not total["sales"]:
        newest = say("The newest sale there is of {day}.", day=market.newest_ever) if market.newest_ever else ""
        return f"{say('No open-market sale was found for this place and period.')} {newest}".strip()
    return say.counted(
        "{count:,} sale. Median {median:,.0f} zł/m²; half lie between {low:,.0f} and {high:,.0f}.",
        "{count:,} sales. Median {median:,.0f} zł/m²; half lie between {low:,.0f} and {high:,.0f}.",
        total["sales"],
        median=total["median"],
        low=total["lower_quartile"],
        high=total["upper_quartile"],
    )


def cautions(say: Language, market: Market) -> Iterator[str]:
    if market.total["note"]:
        yield explanation.staleness(say, market.total["last_sale"], market.request.on_date)
    if market.total["sales"] and not any(row["index"] for row in market.index.values()):
        yield say("There is no index: it takes 12 sales with a known place, and 5 in a period.")


def method(say: Language, market: Market) -> Iterator[str]:
    if market.request.kind == "flat":
        yield say("Prices are as paid, with any VAT.")
    else:
        yield say("Prices are net of VAT. A secondary sale is taken to bear none, unless it is stated.")
    if market.request.kind == "house":
        yield say("Most houses' areas are estimates.")
    yield say("Open-market sales only. Outlying prices left out: {count:,}.", count=market.total["outliers"])
    yield say(
        "The index holds size, place, storey, rooms, market and zoning fixed, which the median does not. "
        "Its 95% interval is for the change since the period at 100."
    )


def _figures(row: Row) -> list[Any]:
    return [row["sales"], *(row[name] for name in QUARTILES), row["median_area_m2"]]


def _figure_headings(say: Language) -> list[str]:
    return [say("sales"), say("lower quartile"), say("median, zł/m²"), say("upper quartile"), say("median area, m²")]


def by_period(say: Language, market: Market) -> Table:
    rows = []
    for row in market.periods:
        index = market.index.get(row["period_start"], {})
        name = period_name(say, row["period_start"], market.request.period)
        rows.append([name, *_figures(row), *map(index.get, ("index", "low", "high"))])
    headings = [say("period"), *_figure_headings(say), say("index"), say("95% from"), say("95% to")]
    return Table(say("By period"), headings, ["", *[",.0f"] * 5, *[".1f"] * 3], rows)


def by_district(say: Language, market: Market) -> Table:
    """The busiest first. It has no rows where no sale's district is known."""
    districts = market.districts if any(row["district_id"] for row in market.districts) else []
    rows = [[district_name(say, row), *_figures(row)] for row in sorted(districts, key=lambda row: -row["sales"])]
    return Table(say("By district"), [say("cadastral district"), *_figure_headings(say)], ["", *[",.0f"] * 5], rows)


def by_both(say: Language, market: Market) -> Table:
    rows = [
        [district_name(say, row), period_name(say, row["period_start"], market.request.period), *_figures(row)]
        for row in sorted(market.districts_by_period, key=lambda row: row["district_id"] or "~")
    ]
    headings = [say("cadastral district"), say("period"), *_figure_headings(say)]
    return Table(say("By district and period"), headings, ["", "", *[",.0f"] * 5], rows)
