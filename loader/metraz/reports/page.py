"""The report as one HTML page that needs nothing else."""

from datetime import date
from pathlib import Path
from statistics import mean
from typing import Any

import jinja2
from markupsafe import Markup

from metraz.reports import drawings, explanation, subject_facts
from metraz.reports.calculation import in_words, method_name
from metraz.reports.figures import as_svg
from metraz.reports.language import Language
from metraz.reports.report import LEFT_OUT_SHOWN, Report
from metraz_core import __version__


def render(template: str, say: Language, path: Path, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = say.format_field
    environment.filters["svg"] = lambda figure: Markup(as_svg(figure))
    page = environment.get_template(template).render(
        say=say,
        explanation=explanation,
        subject_facts=subject_facts,
        made_on=date.today(),
        version=__version__,
        **values,
    )
    path.write_text(page, encoding="utf-8")


def write(report: Report, path: Path) -> None:
    render(
        "page.html",
        report.say,
        path,
        report=report,
        subject=report.subject,
        words=report.words,
        comparison=report.comparison,
        sales=report.sales,
        price=report.price,
        drawings=drawings,
        mean=mean,
        calculation=report.calculation,
        method_name=method_name,
        in_words=in_words,
        left_out_shown=LEFT_OUT_SHOWN,
    )
