"""The pages of one valuation: its property, its sales, its grades and its draft."""

import io
import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, g, redirect, render_template, request, send_file, url_for
from werkzeug.exceptions import BadRequest

from metraz.appraisal import edits, map_layers, saved, typed
from metraz.appraisal.changes import changes_since
from metraz.appraisal.choices import KINDS
from metraz.appraisal.gathering import start_valuation
from metraz.appraisal.results import Appraisal
from metraz.appraisal.valuation import DROPPED, HeldSale, Valuation
from metraz.appraisal.working import as_appraisal, paired_sales, search_facts
from metraz.readers.values import folded
from metraz.reports import calculation, kinds, scales
from metraz.reports.report import Report, needs_market, write_report
from metraz.web.context import DRAWING, asked, asked_figure, db
from metraz.web.listing import Listed, listed_sales, why_not_counted
from metraz.web.places import map_settings

PAGES = Blueprint("valuing", __name__, url_prefix="/valuations")
ONE = "/<int(max=9000000000):valuation_id>"
STEP = f"{ONE}/<any(property, sales, grades, draft):step>"
MOST_REACH_M = 2000
TREND_SIZE_IN = (6.6, 2.6)


def _in_a_file_name(title: str) -> str:
    return "-".join(filter(None, map(folded, title.split())))[:60]


def _report(valuation: Valuation, appraisal: Appraisal, *, with_house_numbers: bool = True) -> Report:
    return Report(**vars(appraisal), say=g.say, with_house_numbers=with_house_numbers, valuation=valuation)


def _step_page(valuation: Valuation, step: str) -> str:
    report = _report(valuation, as_appraisal(valuation))
    assert report.calculation
    working = report.calculation.working
    order = request.args.get("sort", "")
    return render_template(
        f"{step}.html",
        step=step,
        valuation=valuation,
        subject=valuation.subject,
        report=report,
        working=working,
        calculation=report.calculation,
        search=search_facts(valuation),
        paired=paired_sales(working.sales),
        order=order,
        listed=listed_sales(g.say, valuation, working, order) if step == "sales" else [],
        map=map_settings(valuation.subject.kind),
        scales=scales,
        kinds=kinds,
        method_name=calculation.method_name,
        in_words=calculation.in_words,
    )


@PAGES.post("/")
def start() -> Any:
    on_date = asked("date", typed.day) or date.today()
    valuation = start_valuation(db(), asked("name") or "", asked("kind", typed.one_of(KINDS)), on_date)
    return redirect(url_for(".show", valuation_id=saved.save_new(db(), valuation), step="property"), 303)


@PAGES.get(STEP)
def show(valuation_id: int, step: str) -> str:
    return _step_page(saved.open_valuation(db(), valuation_id), step)


@PAGES.post(STEP)
def change(valuation_id: int, step: str) -> str:
    """Saves one field, and answers with the page as it then is."""
    match request.get_json():
        case {"revision": int(revision), "field": "update"}:
            return _step_page(edits.update(db(), valuation_id, revision), step)
        case {"revision": int(revision), "field": str(field), "text": str(text)}:
            return _step_page(edits.edit(db(), valuation_id, [(field, text)], revision), step)
    raise BadRequest


@PAGES.post(f"{ONE}/delete")
def delete(valuation_id: int) -> Any:
    saved.delete_valuation(db(), valuation_id)
    return redirect(url_for("site.places.home"), 303)


@PAGES.get(f"{ONE}/changes")
def changes(valuation_id: int) -> str:
    valuation = saved.open_valuation(db(), valuation_id)
    lines = [calculation.change_text(g.say, change) for change in changes_since(db(), valuation)]
    return render_template("changes.html", valuation=valuation, lines=lines)


@PAGES.get(f"{ONE}/sales-at")
def sales_at(valuation_id: int) -> str:
    """What was sold at a point of the map, and why it does not count."""
    valuation, listed = saved.open_valuation(db(), valuation_id), []
    point = asked_figure("x"), asked_figure("y"), asked_figure("reach", MOST_REACH_M)
    for row in map_layers.sales_at(db(), valuation, *point):
        sale = valuation.held(row["id"]) or HeldSale(row, DROPPED)
        listed.append(Listed(sale, None, None, why_not_counted(g.say, sale, row if "search_radius_m" in row else None)))
    return render_template("sales_at.html", listed=listed)


@PAGES.get(f"{ONE}/<any(model, trend):name>.svg")
def drawing(valuation_id: int, name: str) -> Response:
    from metraz.reports import drawings

    valuation = saved.open_valuation(db(), valuation_id)
    report, stream = _report(valuation, as_appraisal(valuation)), io.StringIO()
    with DRAWING:
        if name == "model":
            figure = drawings.subject_drawing(report, asked("turn", typed.number(-360, 360)) or 0)
        else:
            figure = drawings.trend_drawing(report) if report.sales else None
            if figure:
                figure.set_size_inches(TREND_SIZE_IN)
        (figure or abort(404)).savefig(stream, format="svg", transparent=True)
    return Response(stream.getvalue(), mimetype="image/svg+xml")


@PAGES.get(f"{ONE}/file")
def file(valuation_id: int) -> Response:
    suffix = asked("format", typed.one_of(("docx", "xlsx", "html"))) or "docx"
    valuation = saved.open_valuation(db(), valuation_id)
    report = _report(valuation, saved.for_a_report(db(), valuation), with_house_numbers="house_numbers" in request.args)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{g.say('valuation')}-{valuation_id}-{_in_a_file_name(valuation.title)}.{suffix}")
        if needs_market(path):
            report = replace(report, market=saved.market_of(db(), valuation))
        with DRAWING:
            write_report(report, path)
        return send_file(io.BytesIO(path.read_bytes()), as_attachment=True, download_name=path.name)
