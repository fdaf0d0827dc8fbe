"""The command that analyses a market."""

import sys
from pathlib import Path
from typing import Any

import click

from metraz.appraisal.choices import PERIODS, USUAL_PERIOD, USUAL_RADIUS_M
from metraz.cli.common import DATE, KIND, LAND_SIZE, LANGUAGE, MARKET, SINCE, WITHIN, connect

SUFFIXES = (".html", ".htm", ".xlsx")


@click.command()
@click.argument("place", nargs=-1, callback=lambda _, __, words: " ".join(words) or None)
@click.option("--kind", type=KIND, help="[default: the kind of which most were sold]")
@click.option("--county", help="Its code or name.")
@click.option("--town")
@click.option("--district", help="A cadastral district's name, number or id.")
@click.option("--near", help="An address, a parcel or coordinates.")
@click.option("--radius", "radius_m", type=LAND_SIZE, help=f"Metres around --near.  [default: {USUAL_RADIUS_M}]")
@WITHIN
@DATE
@SINCE
@click.option("--period", type=click.Choice(PERIODS), default=USUAL_PERIOD, show_default=True)
@click.option("--market", type=MARKET, help="[default: any]")
@click.option("--zoning", help="For plots: a zone, such as MN or R.  [default: land that may be built on]")
@click.option(
    "--out",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a .html or .xlsx file, with a chart and a map. May be repeated.",
)
@LANGUAGE
def market(out: tuple[Path, ...], lang: str, **asked: Any) -> None:
    """Prices by period and district, and a price index, for a kind of property and a place.

    PLACE is a county or a town. Each option about the place narrows it.
    """
    from metraz.appraisal.market import analyse_market
    from metraz.appraisal.results import MarketRequest
    from metraz.reports.language import Language
    from metraz.reports.report import check_destination
    from metraz.reports.terminal import describe_market

    if asked["near"]:
        asked["radius_m"] = asked["radius_m"] or USUAL_RADIUS_M
    elif asked["radius_m"]:
        raise click.UsageError("--radius needs --near")
    for path in out:
        check_destination(path, SUFFIXES)
    with connect() as db:
        found = analyse_market(db, MarketRequest(**asked), for_a_file=bool(out))
    print(describe_market(found))
    if not found.total["sales"]:
        raise click.exceptions.Exit(1)
    for path in out:
        from metraz.reports.market_files import write_market

        write_market(Language(lang), found, path)
        print(f"Wrote {path}", file=sys.stderr)


COMMANDS = (market,)
