"""What every report says of a house, its comparables and its price, in either language."""

from collections.abc import Iterator

from metraz.appraisal.results import Comparison, House, LeftOut, Sale
from metraz.reports.language import Language

Line = tuple[str, str, str]

MEAN_PRICE_NEEDS = 11
NEXT_DOOR_M = 40


def source_name(say: Language, source: str | None) -> str:
    names = {
        "bdot10k": "BDOT10k",
        "polygons": say("own layer"),
        "cadastre": say("cadastre (EGiB)"),
        "parcels": say("cadastral parcels (EGiB)"),
        "addresses": say("address points (PRG)"),
        "model": say("3D model"),
        "rcn": say("price register"),
        "register": say("price register"),
        "sales": say("own sales"),
        "lod0": say("LoD0 model"),
        "lod1": say("LoD1 model"),
        "lod2": say("LoD2 model"),
        "inferred": say("inferred from the footprint and its neighbours"),
    }
    return names.get(source or "", say("own data"))


def parcels(say: Language, house: House) -> str:
    """Empty where none is known."""
    if not house.parcel_ids:
        return ""
    named = say.counted("Parcel {ids}", "Parcels {ids}", len(house.parcel_ids), ids=", ".join(house.parcel_ids))
    return say("{parcels}, district {district}", parcels=named, district=house.district) if house.district else named


def inputs(say: Language, house: House) -> Iterator[Line]:
    if house.plot_area_m2:
        yield say("plot"), say("{m2:,.0f} m²", m2=house.plot_area_m2), source_name(say, house.plot_source)
    if house.covered_area_m2:
        dated = say(", as of {day}", day=house.outline_date) if house.outline_date else ""
        yield (
            say("footprint"),
            say("{m2:.1f} m²", m2=house.covered_area_m2),
            source_name(say, house.outline_source) + dated,
        )
    if house.storeys:
        yield say("storeys"), say.format_field(house.storeys, "g"), source_name(say, house.storeys_source)
    else:
        yield say("storeys"), say("unknown"), ""
    if height_m := house.model_height_m or house.height_m:
        scanned = say(", scanned in {year}", year=house.scan_year) if house.scan_year else ""
        reach = say(" ± {m:.1f} m", m=house.height_reach_m) if house.height_reach_m else ""
        yield say("height"), say("{m:.2f} m", m=height_m) + reach, source_name(say, house.height_source) + scanned
    else:
        yield say("height"), say("unknown"), ""
    if house.roof_type:
        faces = say(
            "LoD2 faces: pitch {pitch:.0f}°, eaves at {eaves:.1f} m", pitch=house.pitch_deg, eaves=house.eaves_m
        )
        yield say("roof"), say(house.roof_type), faces if house.eaves_m else source_name(say, None)
    if house.knee_wall_m is not None:
        yield say("knee wall"), say("{m:.2f} m", m=house.knee_wall_m), source_name(say, None)
    if house.garage_m2 is not None:
        yield say("garage"), say("{m2:.1f} m²", m2=house.garage_m2), source_name(say, None)


def steps(say: Language, house: House) -> Iterator[Line]:
    if house.height_source == "lod1" and house.height_m and house.model_height_m:
        added = say("LoD1 stops at the roof's median, so {m:.2f} m is added", m=house.height_m - house.model_height_m)
        yield say("ridge"), say("{m:.2f} m", m=house.height_m), added
    if not house.plain_estimate_m2:
        return
    yield say("area model"), say("{m2:.1f} m²", m2=house.plain_estimate_m2), say("fitted on Polish house designs")
    floors = say("halfway to the {m2:.1f} m² measured inside the solid, less the usual garage", m2=house.lod2_area_m2)
    factors = (
        (say("LoD2 floors"), house.lod2_factor, floors),
        (say("unsure height"), house.height_factor, say("an inferred height counts for less than a measured one")),
        (say("local correction"), house.local_factor, say("from the areas stated in this county")),
    )
    for name, factor, why in factors:
        if factor and factor != 1:
            yield name, "× " + say.format_field(factor, ".4f"), why


def area_verdict(say: Language, house: House) -> Iterator[str]:
    if house.usable_area_m2 is None:
        yield say("No estimate, since {why}.", why=say(house.note or ""))
    elif house.usable_area_source != "estimate":
        yield say(
            "Usable area: {m2:g} m² ({source}).",
            m2=house.usable_area_m2,
            source=source_name(say, house.usable_area_source),
        )
    else:
        yield say(
            "Usable area: {m2:.0f} m², estimated ({norm}). 90% interval: {low:.0f} to {high:.0f} m².",
            m2=house.usable_area_m2,
            norm=house.norm,
            low=house.usable_area_low_m2,
            high=house.usable_area_high_m2,
        )
        if house.is_weak_estimate:
            yield say("WEAK ESTIMATE: from the register's footprint alone, with no height or storeys.")
        if house.note:
            yield say("Note: {note}.", note=say(house.note))


def other_columns(cells: dict[str, str]) -> str:
    return "; ".join(f"{heading}: {' '.join(cell.split())}" for heading, cell in cells.items())


def area_mark(sale: Sale) -> str:
    if sale["is_weak_estimate"]:
        return "**"
    return "*" if sale["usable_area_source"] == "estimate" else ""


def area_legend(say: Language) -> str:
    return say("* estimated area, with its 90% interval; ** weak estimate, from the register's footprint alone.")


def trend_is_applied(sale: Sale) -> bool:
    return sale["trend_pct_per_year"] is not None and not sale["trend_low_pct"] <= 0 <= sale["trend_high_pct"]


def trend_verdict(say: Language, sale: Sale) -> str:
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
    if trend_is_applied(sale):
        return say("Trend: {found}, applied.", found=found)
    return say("Trend: none found, so none applied. The fit gives {found}.", found=found)


def own_sales(say: Language, comparison: Comparison) -> Iterator[str]:
    for sale in comparison.own_sales:
        yield (
            say("Its own sale: {sold_on}, {price:,.0f} zł.", **sale)
            if sale["price"]
            else say("Its own sale: {sold_on}, price not stated.", **sale)
        )


def cautions(say: Language, comparison: Comparison) -> Iterator[str]:
    """What the regulation of 5 September 2023 asks an appraiser to mind."""
    sales = comparison.comparables
    if 0 < len(sales) < MEAN_PRICE_NEEDS:
        yield say(
            "Mean-price correction takes at least 11 sales, and pairwise comparison 3 (Dz.U. 2023 poz. 1832, § 8)."
        )
    if 2 * sum(sale["is_weak_estimate"] for sale in sales) > len(sales):
        yield say(
            "Most of these areas are weak estimates, and so are their unit prices. "
            "BDOT10k and a 3D model would firm them up."
        )
    if with_land := sum("with_minor_land" in sale["flags"] for sale in sales):
        yield say.counted(
            "{count} price includes a strip of land or a share of a road.",
            "{count} prices include a strip of land or a share of a road.",
            with_land,
        )
    if (comparison.house.homes_on_plot or 0) > 1:
        yield say("Other homes stand on this parcel too, so the house's own plot may be smaller.")
    if not comparison.house.outline and any(sale["distance_m"] < NEXT_DOOR_M for sale in sales):
        yield say("A sale lies within 40 m of the given point. If it is this very house, name the house by its id.")
    if comparison.filters.get("property_right") == "perpetual_usufruct":
        yield say("The comparables are in perpetual usufruct, but the price model is fitted on ownership.")
    if any((comparison.on_date - sale["sold_on"]).days > 731 for sale in sales):
        yield say("Some sales are over two years old, which must be justified (Dz.U. 2023 poz. 1832, § 5).")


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
    if price["note"]:
        yield say("Note: {note}.", note=say(price["note"]))


def price_terms(say: Language, price: Sale) -> Iterator[tuple[str, str]]:
    yield say("a typical house here"), say("{zl:,.0f} zł", zl=round(price["base_price"], -3))
    names = {
        "area": say("usable area"),
        "plot": say("plot"),
        "location": say("location"),
        "date": say("date"),
        "neighbours": say("near, similar sales"),
    }
    for term, name in names.items():
        change = price[f"{term}_factor"] - 1
        yield name, say.format_field(100 * change, "+z.1f") + "%" if abs(change) > 1e-5 else say("not used")
    yield say("for comparison: a straight line on area"), say("{zl:,.0f} zł", zl=round(price["line_estimate"], -3))


def criteria(say: Language, comparison: Comparison) -> str:
    asked = comparison.filters
    markets = {"secondary": say("secondary or unstated"), "primary": say("primary"), "any": say("any")}
    rights = {"ownership": say("ownership"), "perpetual_usufruct": say("perpetual usufruct"), "any": say("any")}
    since = say("from {day}", day=asked["sold_from"]) if asked.get("sold_from") else say("two years")
    parts = [
        say("open-market sales of whole houses"),
        say("period: {since} to {day}", since=since, day=comparison.on_date),
        say("market: {name}", name=markets[asked.get("market", "secondary")]),
        say("right: {name}", name=rights[asked.get("property_right", "ownership")]),
    ]
    ranges = {"area_m2": say("usable area, m²"), "plot_m2": say("plot, m²"), "storeys": say("storeys")}
    for name, label in ranges.items():
        if any(limits := [asked.get(f"{end}_{name}") for end in ("min", "max")]):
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
        "An estimated area is not a survey, and the register does not record a house's condition. "
        "This analysis supports a valuation and is not one."
    )


def basis(say: Language) -> str:
    return say(
        "Prices are for the house with its plot, net of VAT: stated VAT is deducted, "
        "and a secondary sale is otherwise taken to bear none."
    )


def attribution(say: Language) -> str:
    return say(
        "Based on materials of the state geodetic and cartographic resource: the price register (RCN) kept by the "
        "county, and BDOT10k, the cadastre, addresses and 3D building models from GUGiK (the models under CC BY 4.0), "
        "as far as they are listed here."
    )
