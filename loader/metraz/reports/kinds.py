"""All that a report shows differently for a house, a flat and a plot."""

from typing import NamedTuple

from metraz.appraisal.results import Sale
from metraz.reports import explanation, subject_facts
from metraz.reports.language import Language


class Words(NamedTuple):
    name: str
    # The heading of the section about the subject.
    section: str
    area: str
    # The headings of what tables of sales show besides the area, by column.
    figures: dict[str, str]
    # The heading over remarks().
    remarks: str
    legend: str
    basis: str


def _of_houses(say: Language) -> Words:
    return Words(
        name=say("House"),
        section=say("The house and its area"),
        area=say("usable area, m²"),
        figures={"plot_area_m2": say("plot, m²")},
        remarks=say("source of the area"),
        legend=say("* estimated area, with its 90% interval; ** weak estimate, from the register's footprint alone."),
        basis=say(
            "Prices are for the house with its plot, net of VAT: stated VAT is deducted, "
            "and a secondary sale is otherwise taken to bear none."
        ),
    )


def _of_flats(say: Language) -> Words:
    return Words(
        name=say("Flat"),
        section=say("The flat and its building"),
        area=say("usable area, m²"),
        figures={"floor": say("storey"), "rooms": say("rooms")},
        remarks=say("remarks"),
        legend=say("Storey 1 is the ground floor."),
        basis=say("Prices are net of VAT. A secondary sale is taken to bear none, unless it is stated."),
    )


def _of_plots(say: Language) -> Words:
    return Words(
        name=say("Plot"),
        section=say("The plot"),
        area=say("area, m²"),
        figures={"width_m": say("width, m"), "zoning": say("zoning")},
        remarks=say("remarks"),
        legend="",
        basis=say("Prices are net of VAT. A secondary sale is taken to bear none, unless it is stated."),
    )


def words_for(say: Language, kind: str) -> Words:
    return {"house": _of_houses, "flat": _of_flats, "plot": _of_plots}[kind](say)


def remarks(say: Language, kind: str, sale: Sale) -> str:
    """What else an appraiser needs to grade a sale."""
    if kind == "plot":
        return "; ".join(filter(None, (sale["zoning"], subject_facts.shape_name(say, sale["shape"]))))
    if kind == "flat":
        facts = {
            say("rooms"): sale["rooms"],
            say("the building's storeys"): sale["storeys"],
            say("ancillary rooms"): sale["ancillary_area_m2"],
        }
        return "; ".join(f"{name}: {say.format_field(fact, 'g')}" for name, fact in facts.items() if fact)
    if mark := explanation.area_mark(sale):
        low, high = sale["usable_area_low_m2"], sale["usable_area_high_m2"]
        return f"{mark} " + say("estimate; 90%: {low:,.0f}–{high:,.0f}", low=low, high=high)
    return subject_facts.source_name(say, sale["usable_area_source"])
