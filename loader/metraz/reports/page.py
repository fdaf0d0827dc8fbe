"""The report as one HTML page that needs nothing else."""

from datetime import date
from pathlib import Path
from statistics import mean

import jinja2

from metraz.reports import drawings, explanation
from metraz.reports.report import LEFT_OUT_SHOWN, Report
from metraz_core import __version__


def write(report: Report, path: Path) -> None:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["number"] = report.say.format_field
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    page = template.render(
        report=report,
        say=report.say,
        house=report.house,
        comparison=report.comparison,
        sales=report.sales,
        price=report.price,
        explanation=explanation,
        drawings=drawings,
        mean=mean,
        left_out_shown=LEFT_OUT_SHOWN,
        made_on=date.today(),
        version=__version__,
    )
    path.write_text(page, encoding="utf-8")
