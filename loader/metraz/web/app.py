"""Puts the pages together."""

from importlib.metadata import distribution
from typing import Any
from urllib.parse import urlsplit

import jinja2
from flask import Blueprint, Flask, g, redirect, render_template, request, send_from_directory, url_for
from werkzeug.exceptions import HTTPException

from metraz import settings
from metraz.failures import USER_ERRORS
from metraz.reports import explanation, subject_facts
from metraz.reports.language import Language
from metraz.web import data, markets, places, valuing
from metraz.web.context import Connections
from metraz.web.door import guard
from metraz.web.loading import Loader
from metraz.web.messages import explain_failure, status_of

LARGEST_REQUEST_BYTES = 1 << 20
LEAFLET_DIR = distribution("xstatic-leaflet").locate_file("xstatic/pkg/leaflet/data")


def _in_either_language() -> Blueprint:
    site = Blueprint("site", __name__, url_prefix="/<any(pl, en):lang>")

    @site.url_value_preprocessor
    def take_language(_endpoint: str | None, values: dict[str, Any] | None) -> None:
        assert values is not None
        g.say = Language(values.pop("lang"))

    @site.url_defaults
    def keep_language(_endpoint: str, values: dict[str, Any]) -> None:
        values.setdefault("lang", _say().code)

    for pages in (places.PAGES, valuing.PAGES, markets.PAGES, data.PAGES):
        site.register_blueprint(pages)
    return site


def _say() -> Language:
    say: Language = g.setdefault("say", Language("pl"))
    return say


def _failure_page(error: Exception) -> Any:
    """A script asks for the bare message."""
    message, status = explain_failure(_say(), error), status_of(error)
    if request.headers.get("X-Requested-With"):
        return {"message": message}, status
    return render_template("failure.html", message=message), status


def create_app(connections: Connections, loader: Loader) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST_BYTES
    app.extensions |= {"connections": connections, "loader": loader}
    app.jinja_options = {"undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters["number"] = lambda figure, spec=",.0f": _say().format_field(figure, spec)
    app.context_processor(lambda: {"say": _say(), "explanation": explanation, "subject_facts": subject_facts})
    app.context_processor(lambda: {"is_generated": loader.database == settings.DEMO_DATABASE})
    orthophoto = urlsplit(settings.orthophoto_url())
    guard(app, f"{orthophoto.scheme}://{orthophoto.netloc}")

    app.register_blueprint(_in_either_language())
    app.add_url_rule("/", "start", lambda: redirect(url_for("site.places.home")))
    app.add_url_rule(
        "/leaflet/<any('leaflet.js', 'leaflet.css'):name>",
        "leaflet",
        lambda name: send_from_directory(str(LEAFLET_DIR), name),
    )
    for failure in (*USER_ERRORS, HTTPException):
        app.register_error_handler(failure, _failure_page)

    @app.teardown_request
    def give_connection_back(_error: BaseException | None) -> None:
        if "db" in g:
            connections.give_back(g.pop("db"))

    return app
