"""Houses and comparables as plain text."""

from collections.abc import Iterator
from statistics import mean

from tabulate import tabulate

from metraz.comparables import Comparison, Sale
from metraz.houses import House

SOURCES = {
    "bdot10k": "BDOT10k",
    "polygons": "your layer",
    "model": "3D model",
    "rcn": "price register",
    "register": "price register",
    "you": "you",
    "user": "you",
    "given": "you or your layer",
    "lod1": "LoD1 model",
    "lod2": "LoD2 model",
}
FOOTPRINT_ONLY = "register footprint"
LEFT_OUT_SHOWN = 15


def _inputs(house: House) -> Iterator[tuple[str, str, str]]:
    if house.covered_area_m2:
        dated = f", as of {house.outline_date}" if house.outline_date else ""
        yield "footprint", f"{house.covered_area_m2:.1f} m²", SOURCES[house.outline_source or ""] + dated
    if house.storeys:
        yield "storeys", f"{house.storeys:g}", SOURCES[house.storeys_source or ""]
    else:
        yield "storeys", "unknown", ""
    if height_m := house.model_height_m or house.height_m:
        scanned = f", scanned in {house.scan_year}" if house.scan_year else ""
        yield "height", f"{height_m:.2f} m", SOURCES[house.height_source or ""] + scanned
    else:
        yield "height", "unknown", ""
    if house.roof_type and house.eaves_m:
        yield (
            "roof",
            house.roof_type,
            f"LoD2 faces: pitch {house.pitch_deg:.0f}°, eaves at {house.eaves_m:.1f} m",
        )
    elif house.roof_type:
        yield "roof", house.roof_type, "you"


def _steps(house: House) -> Iterator[tuple[str, str, str]]:
    if house.height_source == "lod1" and house.height_m and house.model_height_m:
        gap_m = house.height_m - house.model_height_m
        yield (
            "ridge",
            f"{house.height_m:.2f} m",
            f"LoD1 stops at the roof's median, so {gap_m:.2f} m is added",
        )
    if house.plain_estimate_m2:
        yield "area model", f"{house.plain_estimate_m2:.1f} m²", "fitted on Polish house designs"
    if house.lod2_area_m2 and house.model_area_m2:
        yield "LoD2 floors", f"{house.lod2_area_m2:.1f} m²", "measured inside the solid, any garage included"
        yield "both together", f"{house.model_area_m2:.1f} m²", "their geometric mean, less the usual garage"
    if house.local_factor:
        yield "local correction", f"× {house.local_factor:.3f}", "from the areas stated in this county"


def _area(house: House) -> str:
    if house.usable_area_m2 is None:
        return f"No estimate, since {house.note}."
    if house.usable_area_source != "estimate":
        return (
            f"Usable area: {house.usable_area_m2:g} m², stated by "
            f"{'you' if house.usable_area_source == 'user' else 'the price register'}."
        )
    lines = [
        f"Usable area: {house.usable_area_m2:.0f} m², estimated ({house.norm}). "
        f"90% interval: {house.usable_area_low_m2:.0f} to {house.usable_area_high_m2:.0f} m²."
    ]
    if house.estimate_basis == FOOTPRINT_ONLY:
        lines.append(
            "WEAK ESTIMATE: from the register's footprint alone. Load BDOT10k and a 3D model for a better one."
        )
    if house.note:
        lines.append(f"Note: {house.note}.")
    return "\n".join(lines)


def _title(house: House) -> str:
    return ", ".join(filter(None, (house.name, house.address)))


def explain_area(house: House) -> str:
    parts = [_title(house)]
    for heading, lines in (("Inputs", _inputs(house)), ("Steps", _steps(house))):
        if table := [("", *line) for line in lines]:
            parts.append(f"{heading}\n{tabulate(table, tablefmt='plain', disable_numparse=True)}")
    return "\n\n".join([*parts, _area(house)])


def _number(amount: float | None) -> str:
    return "" if amount is None else f"{amount:,.0f}".replace(",", " ")


def _sale_area(sale: Sale) -> str:
    if sale["usable_area_source"] != "estimate":
        return _number(sale["usable_area_m2"])
    mark = "??" if sale["estimate_basis"] == FOOTPRINT_ONLY else "~"
    return f"{mark}{sale['usable_area_m2']:.0f} ({sale['usable_area_low_m2']:.0f}-{sale['usable_area_high_m2']:.0f})"


def _sales_table(sales: list[Sale], last_heading: str, last_cells: list[str]) -> str:
    table = [
        (
            *(sale["id"], sale["sold_on"], sale["street"] or sale["town"], _number(sale["distance_m"])),
            *(
                _number(sale["plot_area_m2"]),
                _sale_area(sale),
                _number(sale["price"]),
                _number(sale["price_per_m2"]),
                last,
            ),
        )
        for sale, last in zip(sales, last_cells, strict=True)
    ]
    headings = (
        "id",
        "sold on",
        "street",
        "away, m",
        "plot, m²",
        "usable, m²",
        "price, zł",
        "zł/m²",
        last_heading,
    )
    align = ("right", "left", "left", *["right"] * 5, "left" if last_heading == "why" else "right")
    return tabulate(table, headings, disable_numparse=True, colalign=align)


def _trend(sale: Sale) -> str:
    if sale["trend_pct_per_year"] is None:
        return f"Trend: none applied; {sale['trend_sales']} sales are too few, or too close in time, to show one."
    found = (
        "{trend_pct_per_year:+.1f}% a year (95% interval {trend_low_pct:+.1f} to {trend_high_pct:+.1f}%, "
        "{trend_sales} sales)"
    ).format(**sale)
    if sale["trend_low_pct"] <= 0 <= sale["trend_high_pct"]:
        return f"Trend: none found, so none applied. The fit gives {found}."
    return f"Trend: {found}, applied."


def _found(comparison: Comparison) -> Iterator[str]:
    sales = comparison.comparables
    if not sales:
        latest = f" The county's latest sale is of {comparison.latest_sale}." if comparison.latest_sale else ""
        yield f"No comparable sale for {comparison.on_date}.{latest} Try --date, --since or --restore."
        return
    prices = [sale["adjusted_price_per_m2"] for sale in sales]
    yield (
        f"{len(sales)} comparable sales for {comparison.on_date}, best first, "
        f"from a search of {_number(sales[0]['search_radius_m'])} m:"
    )
    yield _sales_table(sales, "adjusted", list(map(_number, prices)))
    yield (
        f"Adjusted zł/m² (net of VAT, at the valuation date): lowest {_number(min(prices))}, "
        f"mean {_number(mean(prices))}, highest {_number(max(prices))}.\n{_trend(sales[0])}"
    )


def list_comparables(comparison: Comparison) -> str:
    house = comparison.house
    plot = f" Plot: {house.plot_area_m2:.0f} m²." if house.plot_area_m2 else ""
    parts = [f"{_title(house)}.{plot}\n{_area(house)}"]
    parts += [
        f"Its own sale: {sale['sold_on']}, "
        + (f"{_number(sale['price'])} zł." if sale["price"] else "price not stated.")
        for sale in comparison.own_sales
    ]
    parts += _found(comparison)
    left_out = [sale for sale in comparison.left_out if sale["left_out"] != "less similar"]
    if shown := left_out[:LEFT_OUT_SHOWN]:
        parts.append(
            f"Left out, nearest first ({len(shown)} of {len(left_out)}; let one back in with --restore ID):\n\n"
            + _sales_table(shown, "why", [sale["left_out"] for sale in shown])
        )
    if passed := len(comparison.left_out) - len(left_out) + comparison.out_of_period:
        parts.append(f"{passed} more sales in that radius are less similar or outside the period.")
    if any(sale["usable_area_source"] == "estimate" for sale in comparison.comparables + shown):
        parts.append("~ estimated area (90% interval)    ?? weak estimate, from the register's footprint alone")
    return "\n\n".join(parts)
