"""A valuation as JSON.

This is a stored format: a field may be added with a default, and any other change needs a migration.
"""

import json
from dataclasses import fields, is_dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from metraz.appraisal.results import Appraisal, Comparison, Flat, House, Market, MarketRequest, Plot, Scenery
from metraz.appraisal.valuation import Feature, Grade, HeldSale

# No heading of a user's table starts with a space, so none can pass for this.
TYPE = " type"
RECORDS = (Appraisal, Comparison, Flat, House, Market, MarketRequest, Plot, Scenery, Feature, Grade, HeldSale)
BUILDERS: dict[str, Any] = {
    **{record.__name__: record for record in RECORDS},
    "date": lambda text: date.fromisoformat(text),
    "decimal": lambda text: Decimal(text),
    "by_date": lambda items: dict(items),
}


def _plain(thing: Any) -> Any:
    if thing is None or isinstance(thing, str | int | float):
        return thing
    if isinstance(thing, date | Decimal):
        return {TYPE: "date" if isinstance(thing, date) else "decimal", "text": str(thing)}
    if isinstance(thing, RECORDS):
        names = [field.name for field in fields(thing)] if is_dataclass(thing) else thing._fields
        return {TYPE: type(thing).__name__} | {name: _plain(getattr(thing, name)) for name in names}
    if not isinstance(thing, dict):
        return list(map(_plain, thing))
    if any(isinstance(key, date) for key in thing):
        return {TYPE: "by_date", "items": _plain(thing.items())}
    return {key: _plain(each) for key, each in thing.items()}


def _built(plain: dict[str, Any]) -> Any:
    return BUILDERS[plain.pop(TYPE)](**plain) if TYPE in plain else plain


def to_json(thing: Any) -> str:
    return json.dumps(_plain(thing), ensure_ascii=False, allow_nan=False)


def from_json(text: str) -> Any:
    return json.loads(text, object_hook=_built)
