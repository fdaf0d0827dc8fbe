"""The page of what is loaded, where more is brought in."""

import re
from datetime import timedelta
from typing import Any

from flask import Blueprint, abort, current_app, g, render_template, request

from metraz.errors import MetrazError
from metraz.server import health
from metraz.sources import counties
from metraz.web import uploads
from metraz.web.context import asked, db
from metraz.web.loading import Loader
from metraz.web.messages import cause

PAGES = Blueprint("data", __name__, url_prefix="/data")
LARGEST_UPLOAD_BYTES = 1 << 30
MOST_FILES = 50
STALE_AFTER = timedelta(days=7)


def _loader() -> Loader:
    loader: Loader = current_app.extensions["loader"]
    return loader


@PAGES.get("/")
def show() -> str:
    return render_template(
        "data.html",
        totals=health.totals(db()),
        datasets=health.datasets(db()),
        faults=list(health.faults(db(), STALE_AFTER)),
        counties=counties.counties(),
        job=_loader().job,
        cause=cause,
        largest_upload_bytes=LARGEST_UPLOAD_BYTES,
    )


@PAGES.post("/county")
def load_county() -> Any:
    name = asked("county") or ""
    # The list offers each with its code in brackets.
    code = re.search(r"\((\d{4})\)", name)
    try:
        county = counties.find_county(code[1] if code else name)
    except MetrazError:
        return {"message": g.say("Choose one county from the list.")}, 422
    _loader().start(county.name, "county", county.code)
    return show()


@PAGES.post("/reload")
def reload() -> str:
    _loader().start(g.say("All sources"), "reload")
    return show()


@PAGES.post("/files")
def load_files() -> str:
    """Files that come together load together, as a shapefile's parts must."""
    request.max_content_length = LARGEST_UPLOAD_BYTES
    files = request.files.getlist("files")
    if not 0 < len(files) <= MOST_FILES:
        abort(413 if files else 400)
    names = [uploads.plain_name(file.filename) for file in files]
    with _loader().reserved():
        folder = uploads.new_folder(_loader().database, min(names), replaces="replaces" in request.form)
        for name, file in zip(names, files, strict=True):
            file.save(folder / name)
        _loader().start(", ".join(names), "folder", str(folder))
    return show()
