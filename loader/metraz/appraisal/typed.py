"""Values as people type them into a field or an option. An empty text is None."""

import math
import re
from collections.abc import Callable, Collection
from datetime import date
from typing import Any

from metraz.errors import BadValueError

Parser = Callable[[str], Any]
LONGEST_TEXT = 20_000
FIRST_YEAR, LAST_YEAR = 1950, 2200


def number(least: float, most: float, *, whole: bool = False) -> Parser:
    def parse(text: str) -> float | None:
        if not text.strip():
            return None
        bare = re.sub(r"\s|%|zł|m²|m2", "", text).replace(",", ".").replace("−", "-")
        if most >= 1000 and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", bare):
            raise BadValueError("clear_number", text)
        try:
            figure = float(bare)
        except ValueError:
            figure = math.nan
        if not least <= figure <= most or (whole and not figure.is_integer()):
            raise BadValueError("whole_number" if whole else "number", text, least=least, most=most)
        return int(figure) if whole else figure

    return parse


def day(text: str) -> date | None:
    if not text.strip():
        return None
    year_first = re.sub(r"^(\d\d?)[.-](\d\d?)[.-](\d{4})$", lambda d: f"{d[3]}-{d[2]:0>2}-{d[1]:0>2}", text.strip())
    try:
        found = date.fromisoformat(year_first)
    except ValueError:
        raise BadValueError("date", text) from None
    if not FIRST_YEAR <= found.year <= LAST_YEAR:
        raise BadValueError("date", text)
    return found


def one_of(choices: Collection[str]) -> Parser:
    def parse(text: str) -> str | None:
        if (choice := text.strip().lower()) and choice not in choices:
            raise BadValueError("choice", text, choices=", ".join(choices))
        return choice or None

    return parse


def yes_or_no(text: str) -> bool | None:
    answer = one_of(("yes", "no"))(text)
    return None if answer is None else answer == "yes"


def words(text: str) -> str:
    """Without the control characters that neither the database nor a document can hold."""
    if len(text) > LONGEST_TEXT:
        raise BadValueError("too_long", text[:20], most=LONGEST_TEXT)
    text = re.sub(r"\r\n?|[\v\f]", "\n", text)
    return re.sub("[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "", text).strip()
