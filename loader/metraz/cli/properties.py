"""Commands about one house, flat or plot."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from metraz.appraisal.choices import ANY, COMPARABLES_RANGE, FLOOR_RANGE, RIGHTS, ROOFS, ROOMS_RANGE
from metraz.cli.common import (
    DATE,
    HOUSE_NUMBERS,
    KIND,
    LAND_SIZE,
    LANGUAGE,
    MARKET,
    OUT,
    SINCE,
    WITHIN,
    Size,
    connect,
    write_files,
)

if TYPE_CHECKING:
    from metraz.appraisal.appraise import Request
    from metraz.appraisal.results import Appraisal
    from metraz.db.connection import Connection
    from metraz.reports.report import Report

Decorator = Callable[[Any], Any]


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _subject(*, required: bool) -> Decorator:
    """An address or a list of parcels needs no quotes."""
    return click.argument("subject", nargs=-1, required=required, callback=lambda _, __, words: " ".join(words))


AREA = click.option("--area", "--usable-area", "usable_area_m2", type=Size(), help="Usable area, m².")
STOREYS = click.option("--storeys", type=Size(), help="Storeys, an attic counting as one.")
HEIGHT = click.option("--height", "height_m", type=Size(), help="Ridge height above ground, m.")
KIND_OF_SUBJECT = click.option("--kind", type=KIND, help="What the subject is, where its name does not tell.")
ROOMS, FLOOR = click.IntRange(*ROOMS_RANGE), click.IntRange(*FLOOR_RANGE)
SHAPE = _together(
    click.option("--footprint", "covered_area_m2", type=Size(), help="Covered area, m²."),
    HEIGHT,
    STOREYS,
    click.option("--knee-wall", "knee_wall_m", type=Size(zero_allowed=True), help="Knee wall, m."),
    click.option("--roof", "roof_type", type=click.Choice(ROOFS, case_sensitive=False)),
    click.option("--garage", "garage_m2", type=Size(zero_allowed=True), help="Built-in garage, m²; 0 for none."),
)
REPORT = _together(DATE, OUT, LANGUAGE, HOUSE_NUMBERS)
SEARCH = _together(
    _subject(required=True),
    KIND_OF_SUBJECT,
    AREA,
    click.option("--rooms", type=ROOMS, help="A flat's rooms, as the register counts them."),
    click.option("--floor", type=FLOOR, help="A flat's storey; 1 is the ground floor."),
    click.option("--zoning", help="A plot's zone, such as MN, U or R."),
    click.option("--plot", "plot_area_m2", type=LAND_SIZE, help="Plot area, m²."),
    SHAPE,
    click.option("--count", "max_count", type=click.IntRange(*COMPARABLES_RANGE), default=12, show_default=True),
    click.option("--max-distance", "max_distance_m", type=LAND_SIZE, help="Metres.  [default: 50000]"),
    WITHIN,
    SINCE,
    click.option("--min-area", "min_area_m2", type=Size(), help="[default: half the subject's]"),
    click.option("--max-area", "max_area_m2", type=Size(), help="[default: twice the subject's]"),
    click.option("--min-plot", "min_plot_m2", type=LAND_SIZE),
    click.option("--max-plot", "max_plot_m2", type=LAND_SIZE),
    click.option("--min-storeys", type=Size()),
    click.option("--max-storeys", type=Size()),
    click.option("--min-floor", type=FLOOR),
    click.option("--max-floor", type=FLOOR),
    click.option("--min-rooms", type=ROOMS),
    click.option("--max-rooms", type=ROOMS),
    click.option("--market", type=MARKET, help="[default: secondary; for a flat, its building's; for a plot, any]"),
    click.option(
        "--right",
        "property_right",
        type=click.Choice([*RIGHTS, ANY]),
        help="[default: ownership]",
    ),
    click.option("--estimates/--no-estimates", "allow_estimates", default=None, help="Allow estimated areas."),
    click.option("--same-fabric", is_flag=True, help="Only sales in the subject's type of neighbourhood."),
    click.option("--restore", multiple=True, metavar="SALE|REASON", help="Let a left-out sale back in."),
)


def _appraise(db: Connection, request: Request) -> Appraisal:
    from metraz.appraisal.appraise import appraise
    from metraz.errors import NotForThisKindError

    try:
        return appraise(db, request)
    except NotForThisKindError as error:
        flags = (each.opts[0] for each in click.get_current_context().command.params if each.name in error.names)
        raise click.ClickException(
            f"the subject is taken for a {error.kind}, which has no {' or '.join(flags)}. If it is none, give --kind."
        ) from None


def _as_valuation(
    db: Connection, request: Request, found: Appraisal, report: Report, *, save: bool, for_a_draft: bool
) -> Report:
    """With suggested grades and weights."""
    from metraz.appraisal.gathering import valuation_of
    from metraz.appraisal.saved import market_of, save_new
    from metraz.appraisal.working import as_appraisal

    valuation = valuation_of(request, found)
    if save:
        save_new(db, valuation)
    market = market_of(db, valuation) if for_a_draft else None
    return replace(report, comparison=as_appraisal(valuation).comparison, valuation=valuation, market=market)


def _present(subject: str | None, options: dict[str, Any], *, compare: bool = False, price: bool = False) -> None:
    """`options` are the property's own facts, the report's, and what remains, the search's."""
    from metraz.appraisal.appraise import Request
    from metraz.appraisal.overrides import Overrides
    from metraz.reports import terminal
    from metraz.reports.language import Language
    from metraz.reports.report import Report, check_destination, needs_market, needs_scenery

    said = Overrides(**{name: options.pop(name) for name in Overrides._fields if name in options})
    paths, language, with_house_numbers = (options.pop(name) for name in ("out", "lang", "house_numbers"))
    on_date, kind, save = options.pop("on_date"), options.pop("kind"), options.pop("save", False)
    for path in paths:
        check_destination(path)
    for_a_draft = any(map(needs_market, paths))
    if for_a_draft and not price:
        raise click.UsageError("only `metraz value` writes a .docx")
    with_scenery = save or any(map(needs_scenery, paths))
    request = Request(subject, on_date, said, options if compare else None, price, with_scenery, kind)
    with connect() as db:
        found = _appraise(db, request)
        report = Report(**vars(found), say=Language(language), with_house_numbers=with_house_numbers)
        if save or for_a_draft:
            report = _as_valuation(db, request, found, report, save=save, for_a_draft=for_a_draft)

    print(terminal.list_comparables(found.comparison) if found.comparison else terminal.explain_area(found.subject))
    if found.price:
        print(f"\n{terminal.explain_price(found.price)}")
    if report.valuation:
        print(f"\n{terminal.explain_value(report.valuation)}")
        if save:
            print(f"\nSaved as valuation {report.valuation.id}.")
    if found.subject.area_m2 is None:
        raise click.exceptions.Exit(1)
    write_files(report, paths)


@click.command()
@_subject(required=False)
@KIND_OF_SUBJECT
@SHAPE
@click.option("--norm", help="1970, 1997 or 2015.  [default: PN-ISO 9836:1997]")
@REPORT
def estimate(subject: str | None, **options: Any) -> None:
    """Explain one house's usable area, or show what is known of a flat or a plot.

    SUBJECT is an address, a building's or a flat's id, parcels (whole ids, or "obręb NAME, dz. 12/3"), or coordinates.
    The options override its facts. With --footprint, it may be left out.
    """
    if not subject and not options["covered_area_m2"]:
        raise click.UsageError("name a house, or describe one with --footprint")
    _present(subject, options)


@click.command()
@SEARCH
@REPORT
def comparables(subject: str, **options: Any) -> None:
    """List sales comparable to one house, flat or plot. SUBJECT is as for `estimate`."""
    _present(subject, options, compare=True)


@click.command()
@SEARCH
@REPORT
@click.option("--save", is_flag=True, help="Keep it as a valuation, for `metraz valuation` and `metraz serve`.")
def value(subject: str, **options: Any) -> None:
    """Value one house, flat or plot: comparables, trend and the price model. SUBJECT is as for `estimate`.

    With --save or a .docx, it also suggests grades and weights, and works out both methods. Every file then has those.
    """
    _present(subject, options, compare=True, price=True)


@click.command()
@_subject(required=True)
@AREA
@STOREYS
@HEIGHT
@click.option("--note", help="Where the figures come from.")
@click.option("--clear", is_flag=True, help="Remove this house's corrections.")
def correct(subject: str, clear: bool, **facts: Any) -> None:
    """Store what you know of a house. It wins over every source, and survives reloads."""
    from metraz.appraisal import decisions
    from metraz.appraisal.houses import find_house
    from metraz.reports.terminal import explain_area

    if clear == bool(facts["usable_area_m2"] or facts["storeys"] or facts["height_m"]):
        raise click.UsageError("give --area, --storeys or --height, or else --clear")
    with connect() as db:
        if clear and decisions.clear_unfitted(db, "correction", subject):
            print("The correction fitted no house, and is removed.")
            return
        house = find_house(db, subject)
        if clear:
            decisions.clear_correction(db, house)
        else:
            decisions.correct(db, house, subject, facts)
        print(explain_area(find_house(db, subject)))


@click.command()
@click.argument("sale")
@click.option("--reason", help="Why it is no comparable. Reports print it.")
@click.option("--clear", is_flag=True, help="Take the exclusion back.")
def exclude(sale: str, reason: str | None, clear: bool) -> None:
    """Keep a sale out of all comparables. SALE is its id, its transaction's, or the cadastral id of what it sold."""
    from metraz.appraisal.decisions import clear_unfitted, exclude_sale
    from metraz.appraisal.results import NO_REASON_GIVEN

    with connect() as db:
        if clear and clear_unfitted(db, "exclusion", sale):
            print("The exclusion fitted no sale, and is removed.")
            return
        found = exclude_sale(db, sale, None if clear else reason or NO_REASON_GIVEN)
    print(f"Sale {found['id']}, of {found['sold_on']}, is {'no longer ' if clear else ''}excluded.")


COMMANDS = (estimate, comparables, value, correct, exclude)
