"""Asks the database for a property's price, and for the model behind it."""

from datetime import date
from typing import Any

from metraz.appraisal.results import Sale, Subject
from metraz.db.connection import Connection, rows

PRICE = {
    "house": "select * from metraz.estimate_price(%(geom)s, %(usable_area_m2)s, %(plot_area_m2)s, %(on_date)s)",
    "flat": """select * from metraz.estimate_flat_price(
                   %(geom)s, %(usable_area_m2)s, %(on_date)s, %(rooms)s, %(floor)s,
                   %(market)s, %(flat)s, %(storeys)s)""",
    "plot": "select * from metraz.estimate_plot_price(%(land)s, %(plot_area_m2)s, %(on_date)s, %(plot_kind)s)",
}
MODEL = {
    "house": "select model from metraz._price_model('house', %(geom)s, %(on_date)s, metraz._own_sales(%(geom)s))",
    "flat": """select model from metraz._price_model('flat', %(geom)s, %(on_date)s, metraz._own_flat_sales(
                   %(geom)s, %(flat)s, %(usable_area_m2)s, %(floor)s, %(rooms)s))""",
    "plot": """select model from metraz._price_model(
                   metraz._land_segment(%(plot_kind)s), %(geom)s, %(on_date)s, metraz._own_plot_sales(%(land)s))""",
}


def _facts(subject: Subject, on_date: date) -> dict[str, Any]:
    return vars(subject) | {"on_date": on_date, "land": subject.plot or subject.geom}


def estimate_price(db: Connection, subject: Subject, on_date: date, market: str | None) -> Sale:
    """Only a flat's price depends on `market`."""
    return rows(db, PRICE[subject.kind], _facts(subject, on_date) | {"market": market})[0]


def price_model(db: Connection, subject: Subject, on_date: date) -> str:
    return str(rows(db, MODEL[subject.kind], _facts(subject, on_date))[0]["model"])
