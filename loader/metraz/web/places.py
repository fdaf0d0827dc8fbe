"""The first page, finding a property, and the map."""

from datetime import date
from typing import Any

from flask import Blueprint, Response, abort, g, render_template, request, url_for

from metraz import settings
from metraz.appraisal import map_layers, typed
from metraz.appraisal.appraise import place_of
from metraz.appraisal.choices import KINDS
from metraz.appraisal.coordinates import name_of_point
from metraz.appraisal.overrides import Overrides
from metraz.appraisal.saved import list_valuations
from metraz.appraisal.subjects import find_subject
from metraz.crs import says_northing_first
from metraz.db.facts import database_srid
from metraz.errors import UnclearNameError
from metraz.reports.kinds import words_for
from metraz.web.context import asked, asked_figure, db

PAGES = Blueprint("places", __name__)
LONGEST_NAME = 300
TILES_KEPT_S = 60


def map_settings(kind: str | None = None) -> dict[str, Any]:
    """For map.js."""
    srid = database_srid(db())
    return {
        "tiles": url_for("site.places.home") + "tiles/{z}/{x}/{y}.svg" + (f"?kind={kind}" if kind else ""),
        "tilePx": map_layers.TILE_PX,
        "metreZoom": map_layers.METRE_ZOOM,
        "minZoom": map_layers.LEAST_ZOOM,
        "maxZoom": map_layers.MOST_ZOOM,
        "orthophoto": settings.orthophoto_url(),
        "crs": f"EPSG:{srid}",
        "isNorthingFirst": says_northing_first(f"urn:ogc:def:crs:EPSG::{srid}"),
    }


def kind_names() -> dict[str, str]:
    return {kind: words_for(g.say, kind).name for kind in KINDS}


@PAGES.get("/")
def home() -> str:
    return render_template(
        "home.html",
        valuations=list_valuations(db()),
        start=map_layers.start_place(db()),
        map=map_settings(),
        kinds=kind_names(),
    )


@PAGES.get("/suggestions")
def suggestions() -> list[dict[str, Any]]:
    return map_layers.completions(db(), (asked("q") or "")[:LONGEST_NAME])


@PAGES.get("/found")
def found() -> str:
    """The card of the property that a name or a point stands for."""
    name = name_of_point(asked_figure("x"), asked_figure("y")) if "x" in request.args else asked("q") or ""
    name, kind = name[:LONGEST_NAME], asked("kind", typed.one_of(KINDS))
    try:
        subject = find_subject(db(), name, kind, Overrides(), date.today(), is_to_value=True)
    except UnclearNameError as error:
        return render_template("unclear.html", error=error)
    place = place_of(db(), subject)
    return render_template(
        "found.html", name=name, subject=subject, place=place, kinds=kind_names(), today=date.today()
    )


@PAGES.get("/tiles/<int:zoom>/<int(signed=True):column>/<int(signed=True):row>.svg")
def tile(zoom: int, column: int, row: int) -> Response:
    if not map_layers.LEAST_ZOOM <= zoom <= map_layers.MOST_ZOOM or max(abs(column), abs(row)) > 1e7:
        abort(404)
    kind = asked("kind", typed.one_of(KINDS))
    shapes = map_layers.tile(db(), zoom, column, row, [kind] if kind else list(KINDS))
    drawn = render_template("tile.svg", tile=shapes, side=map_layers.TILE_PX, is_over_photo="photo" in request.args)
    return Response(drawn, mimetype="image/svg+xml", headers={"Cache-Control": f"private, max-age={TILES_KEPT_S}"})
