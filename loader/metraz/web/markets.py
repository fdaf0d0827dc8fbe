"""The page of market analysis."""

import io
import tempfile
from datetime import date
from pathlib import Path
from typing import Any

from flask import Blueprint, g, render_template, send_file

from metraz.appraisal import typed
from metraz.appraisal.choices import KINDS, MARKETS, PERIODS, USUAL_PERIOD, USUAL_RADIUS_M
from metraz.appraisal.market import analyse_market, counties_with_sales
from metraz.appraisal.results import Market, MarketRequest
from metraz.reports import market_tables
from metraz.web.context import DRAWING, asked, db
from metraz.web.places import kind_names

PAGES = Blueprint("markets", __name__)


def _request(counties: dict[str, str]) -> MarketRequest:
    near = asked("near")
    return MarketRequest(
        asked("date", typed.day) or date.today(),
        asked("kind", typed.one_of(KINDS)),
        county=None if near else asked("county") or next(iter(counties)),
        town=asked("town"),
        near=near,
        radius_m=near and (asked("radius", typed.number(10, 100_000)) or USUAL_RADIUS_M),
        sold_from=asked("since", typed.day),
        market=asked("market", typed.one_of(MARKETS)),
        period=asked("period", typed.one_of(PERIODS)) or USUAL_PERIOD,
    )


def _drawings(market: Market) -> dict[str, str | None]:
    from metraz.reports import market_drawings
    from metraz.reports.figures import as_svg

    if not market.total["sales"]:
        return {}
    with DRAWING:
        price_map = market_drawings.price_map(g.say, market)
        return {"chart": as_svg(market_drawings.chart(g.say, market)), "map": as_svg(price_map) if price_map else None}


def _as_file(market: Market, suffix: str) -> Any:
    from metraz.reports.market_files import write_market

    with tempfile.TemporaryDirectory() as folder, DRAWING:
        write_market(g.say, market, path := Path(folder, f"{g.say('market')}.{suffix}"))
        return send_file(io.BytesIO(path.read_bytes()), as_attachment=True, download_name=path.name)


@PAGES.get("/market")
def show() -> Any:
    if not (counties := counties_with_sales(db())):
        return render_template("market.html", market=None)
    market = analyse_market(db(), _request(counties), for_a_file=True)
    if market.total["sales"] and (suffix := asked("format", typed.one_of(("xlsx", "html")))):
        return _as_file(market, suffix)
    return render_template(
        "market.html",
        market=market,
        counties=counties,
        kinds=kind_names(),
        tables=market_tables,
        drawings=_drawings(market),
    )
