"""What every report says of the property itself, and of where each fact came from, in either language."""

from collections.abc import Iterator

from metraz.appraisal.results import Flat, House, Plot, Subject
from metraz.reports.language import Language

Line = tuple[str, str, str]


def source_name(say: Language, source: str | None) -> str:
    names = {
        "bdot10k": "BDOT10k",
        "polygons": say("own layer"),
        "cadastre": say("cadastre (EGiB)"),
        "parcels": say("cadastral parcels (EGiB)"),
        "addresses": say("address points (PRG)"),
        "streets": say("streets (PRG)"),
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


def parcels(say: Language, subject: Subject) -> str:
    """Empty where none is known."""
    ids, district = subject.parcel_ids, subject.district
    if not ids:
        return ""
    named = say.counted("Parcel {ids}", "Parcels {ids}", len(ids), ids=", ".join(ids))
    return say("{parcels}, district {district}", parcels=named, district=district) if district else named


def plot_kind_name(say: Language, plot_kind: str | None) -> str:
    names = {
        "single_family": say("zoned for houses"),
        "multi_family": say("zoned for blocks of flats"),
        "commercial": say("zoned for services"),
        "industrial": say("zoned for industry"),
        "permit": say("with a planning decision"),
        "mixed": say("of mixed zoning"),
        "unzoned": say("no zoning stated"),
        "unzoned_farm": say("no zoning stated; farm use, under 0.3 ha"),
        "farmland": say("farmland"),
        "forest": say("forest"),
        "road": say("road"),
        "sliver": say("sliver"),
    }
    return names.get(plot_kind or "", say("other land"))


def shape_name(say: Language, shape: str | None) -> str:
    names = {
        "compact": say("compact"),
        "elongated": say("elongated"),
        "irregular": say("irregular"),
        "in_pieces": say("in several pieces"),
    }
    return names.get(shape or "", "")


def _figure_line(say: Language, name: str, figure: float | None, source: str | None) -> Line:
    return (
        (name, say("unknown"), "")
        if figure is None
        else (name, say.format_field(figure, "g"), source_name(say, source))
    )


def _flat_inputs(say: Language, flat: Flat) -> Iterator[Line]:
    yield _figure_line(say, say("rooms"), flat.rooms, flat.rooms_source)
    yield _figure_line(say, say("storey (1 is the ground floor)"), flat.floor, flat.floor_source)
    if flat.ancillary_area_m2:
        yield say("ancillary rooms"), say("{m2:g} m²", m2=flat.ancillary_area_m2), source_name(say, "rcn")
    yield _figure_line(say, say("the building's storeys"), flat.storeys, flat.storeys_source)
    if flat.height_m:
        yield say("the building's height"), say("{m:.1f} m", m=flat.height_m), source_name(say, flat.height_source)


def _plot_inputs(say: Language, plot: Plot) -> Iterator[Line]:
    if plot.zoning:
        yield say("zoning"), plot.zoning, source_name(say, plot.zoning_source)
    source = source_name(say, plot.zoning_source) if plot.zoning_source else say("assumed, from the sales around it")
    yield say("compared as land"), plot_kind_name(say, plot.plot_kind), source
    if plot.width_m:
        yield say("shape"), shape_name(say, plot.shape), say("its outline")
        yield say("width"), say("{m:.1f} m", m=plot.width_m), say("its outline")


def inputs(say: Language, subject: Subject) -> Iterator[Line]:
    match subject:
        case Flat():
            yield from _flat_inputs(say, subject)
        case Plot():
            yield from _plot_inputs(say, subject)
        case House():
            yield from _house_inputs(say, subject)


def _house_inputs(say: Language, house: House) -> Iterator[Line]:
    if house.plot_area_m2:
        yield say("plot"), say("{m2:,.0f} m²", m2=house.plot_area_m2), source_name(say, house.plot_source)
    if house.covered_area_m2:
        dated = say(", as of {day}", day=house.outline_date) if house.outline_date else ""
        yield (
            say("footprint"),
            say("{m2:.1f} m²", m2=house.covered_area_m2),
            source_name(say, house.outline_source) + dated,
        )
    yield _figure_line(say, say("storeys"), house.storeys, house.storeys_source)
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
        inferred = say("as on like houses that have both models") if house.lod1_pairs else source_name(say, None)
        yield say("roof"), say(house.roof_type), faces if house.eaves_m else inferred
    if house.party_wall_m:
        yield say("party wall"), say("{m:.1f} m", m=house.party_wall_m), say("the neighbours' outlines")
    if house.has_garage_apart and house.garage_m2 is None:
        yield say("garage"), say("apart"), say("one stands on the same parcel, so a built-in one is less likely")
    if house.knee_wall_m is not None:
        yield say("knee wall"), say("{m:.2f} m", m=house.knee_wall_m), source_name(say, None)
    if house.garage_m2 is not None:
        yield say("garage"), say("{m2:.1f} m²", m2=house.garage_m2), source_name(say, None)


def _lessons(say: Language, house: House) -> str:
    if not house.borrowed_areas:
        return say("from the areas stated in this county")
    if not house.stated_areas:
        return say("from the areas stated in like counties")
    return say("from the areas stated in this county and in like ones")


def _stated_areas_used(say: Language, house: House) -> str:
    if not house.local_factor:
        return say("It rests on no stated area, only on the shipped model.")
    here, elsewhere = house.stated_areas or 0, house.borrowed_areas or 0
    if not elsewhere:
        return say("Stated areas that it rests on: {here:,}, in this county.", here=here)
    return say(
        "Stated areas that it rests on: {here:,} in this county, {elsewhere:,} in like ones.",
        here=here,
        elsewhere=elsewhere,
    )


def steps(say: Language, house: Subject) -> Iterator[Line]:
    """Only a house's area is estimated."""
    if not isinstance(house, House):
        return
    if house.height_source == "lod1" and house.height_m and house.model_height_m:
        added = say("LoD1 stops at the roof's median, so {m:.2f} m is added", m=house.height_m - house.model_height_m)
        if house.lod1_pairs:
            added += say(" (buildings with both models that taught this: {count:,})", count=house.lod1_pairs)
        yield say("ridge"), say("{m:.2f} m", m=house.height_m), added
    if not house.plain_estimate_m2:
        return
    yield (
        say("area model"),
        say("{m2:.1f} m²", m2=house.plain_estimate_m2),
        say("shape from Polish designs, level from built houses"),
    )
    floors = say("halfway to the {m2:.1f} m² measured inside the solid, less the usual garage", m2=house.lod2_area_m2)
    attic = say("{chance:.0%} likely, by its shape and this county's records", chance=house.attic_probability)
    if house.height_source in (None, "inferred"):
        attic = say(
            "{chance:.0%} likely, as in any house so recorded; no measured height tells more",
            chance=house.attic_probability,
        )
    factors = (
        (say("LoD2 floors"), house.lod2_factor, floors),
        (say("unsure height"), house.height_factor, say("an inferred height counts for less than a measured one")),
        (say("unrecorded attic"), house.attic_factor, attic),
        (say("local correction"), house.local_factor, _lessons(say, house)),
    )
    for name, factor, why in factors:
        if factor and factor != 1:
            yield name, "× " + say.format_field(factor, ".4f"), why


def area_verdict(say: Language, subject: Subject) -> Iterator[str]:
    if isinstance(subject, House) and subject.usable_area_source in (None, "estimate"):
        yield from _estimate_verdict(say, subject)
    elif subject.area_m2 is None:
        yield say("Its area is not known.")
    elif isinstance(subject, Plot):
        yield say("Area: {m2:,.0f} m² ({source}).", m2=subject.area_m2, source=source_name(say, subject.plot_source))
    else:
        source = source_name(say, subject.usable_area_source)
        yield say("Usable area: {m2:g} m² ({source}).", m2=subject.area_m2, source=source)


def _estimate_verdict(say: Language, house: House) -> Iterator[str]:
    if house.usable_area_m2 is None:
        yield say("No estimate, since {why}.", why=say(house.note or ""))
    else:
        yield say(
            "Usable area: {m2:.0f} m², estimated ({norm}). 90% interval: {low:.0f} to {high:.0f} m².",
            m2=house.usable_area_m2,
            norm=house.norm,
            low=house.usable_area_low_m2,
            high=house.usable_area_high_m2,
        )
        yield _stated_areas_used(say, house)
        if house.is_weak_estimate:
            yield say("WEAK ESTIMATE: from the register's footprint alone, with no height or storeys.")
        if house.note:
            yield say("Note: {note}.", note=say(house.note))
