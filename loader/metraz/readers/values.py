"""Numbers, dates and names as official files write them."""

import math
import re
import unicodedata
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

from metraz.errors import BadFeatureError, Reason

MISSING = {
    *("", "-", "–", "—", "?", "null", "none", "nan", "n/a", "na", "unknown"),
    *("brak", "brak danych", "brak uprawnień", "brak_uprawnień", "b/d", "b.d.", "bd", "nieznana", "nieznany"),
}
# Zero, -1, a run of nines, or the least number that a column can hold.
UNKNOWN_SIZE = re.compile(r"(0|-1|-99+|9999+|-32768|-2147483648)([.,](0*|9+))?|-?3\.40\d*e\+?38", re.IGNORECASE)
_UNITS = {
    1.0: "m meter meters metre metres metr 9001",
    0.01: "cm centimeter centimetre",
    0.001: "mm millimeter millimetre",
    0.3048: "ft foot feet fti 9002",
    1200 / 3937: "ftus usft 9003",
}
LENGTH_UNITS_M = {"": 1.0} | {name: unit_m for unit_m, names in _UNITS.items() for name in names.split()}
MAX_TEXT_LENGTH = 500
NOT_A_DIGIT = re.compile(r"\D")
# A version with a mistyped century would shut out every later one.
FARTHEST_YEAR = date.today().year + 20
POLISH_MIDNIGHT_IN_UTC = re.compile(r"[12]\d{3}-\d\d-\d\d[T ]2[23]:00:00(\.0+)?(Z|\+00(:?00)?)")
# An id that names its county does so within this many letters.
COUNTY_PREFIX_LENGTH = 9
COUNTY_CODE = re.compile(r"^(\d{3,4})$|^(\d{4})\d\d_\d\.|^ID-(\d{4})-|\.(\d{4})_+OT_|^(\d{4})_", re.IGNORECASE)


def text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    cleaned = unicodedata.normalize("NFC", str(value).strip())
    if not cleaned.isprintable():
        # PostgreSQL's text holds neither NUL nor half a surrogate pair.
        cleaned = cleaned.replace("\0", "").replace("\N{NO-BREAK SPACE}", " ").strip().encode(errors="replace").decode()
    return None if cleaned.lower() in MISSING else cleaned[:MAX_TEXT_LENGTH]


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """Lower-case letters and digits without Polish marks, so that spellings of one name compare equal."""
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", name.lower().replace("ł", "l")))


def number(value: Any, meaning: str, most: float = 1e13) -> float | None:
    if isinstance(value, float) and 0 <= value <= most:
        return value
    if (written := text(value)) is None:
        return None
    try:
        parsed = float("".join(written.split()).replace(",", "."))
    except ValueError:
        parsed = math.nan
    if not 0 <= parsed <= most:
        raise BadFeatureError(Reason.BAD_VALUE, f"{meaning} is {written[:40]!r}, not a number from 0 to {most:,.0f}")
    return parsed


def money(value: Any, meaning: str) -> Decimal | None:
    amount = number(value, meaning)
    return None if amount is None else Decimal(f"{amount:.2f}")


def price(value: Any) -> Decimal | None:
    return money(value, "the price")


def vat(value: Any) -> Decimal | None:
    return money(value, "the VAT")


def area(value: Any) -> float | None:
    return number(value, "the area")


def land_area(value: Any) -> float | None:
    return number(value, "the land area")


def _whole_within(value: Any, least: int, most: int) -> int | None:
    found = re.fullmatch(r"([-+]?\d{1,3})([.,]0*)?", text(value) or "")
    return int(found[1]) if found and least <= int(found[1]) <= most else None


def rooms(value: Any) -> int | None:
    """This and the next two are None for what cannot be read, since a sale is evidence without them."""
    return _whole_within(value, 1, 50)


def floor(value: Any) -> int | None:
    return _whole_within(value, -5, 60)


def ancillary_area(value: Any) -> float | None:
    try:
        return area(value)
    except BadFeatureError:
        return None


def known_number(value: Any, meaning: str, most: float = 1e13) -> float | None:
    """None for what files write in place of a size that they do not know."""
    if UNKNOWN_SIZE.fullmatch(text(value) or "0"):
        return None
    return number(value, meaning, most) or None


def storeys(value: Any) -> float | None:
    return None if text(value) in ("99", "999") else known_number(value, "the storey count", 200)


def height_m(value: Any, unit: str | None = None) -> float | None:
    """`unit` is a name, a URN or a URL."""
    height = None if text(value) == "999" else known_number(value, "the height")
    if height is None:
        return None
    name = folded(re.split("[:/#]", unit or "")[-1])
    if name not in LENGTH_UNITS_M:
        raise BadFeatureError(Reason.BAD_VALUE, f"its height is in {unit!r}, which is not a known unit")
    return number(round(height * LENGTH_UNITS_M[name], 3), "the height", 1000)


def version(value: Any) -> datetime | None:
    """The clock time as written: formats add a zone to the same instant, or leave it out."""
    digits = NOT_A_DIGIT.sub("", str(value or "").strip()[:19])
    try:
        when = datetime.fromisoformat(f"{digits[:8]}T{digits[8:14]:0<6}")
    except ValueError:
        return None
    return when if when.year < FARTHEST_YEAR else None


@lru_cache(maxsize=16384)
def deed_date(value: Any) -> date | None:
    """None if it is not a date. Any time and zone are dropped, as converting loses a day."""
    written = text(value) or ""
    day_first = re.sub(r"^(\d\d)[.-](\d\d)[.-](\d{4})", r"\3-\2-\1", written)
    try:
        day = date.fromisoformat(re.sub(r"[./]", "-", day_first[:10]))
    except ValueError:
        return None
    return day + timedelta(1) if POLISH_MIDNIGHT_IN_UTC.fullmatch(written) else day


def unreadable_date(value: Any) -> str | None:
    """What stands in place of a deed's date, if it is not one."""
    return None if deed_date(value) else text(value)


def county(*names: Any) -> str | None:
    """The TERYT code in the first of these columns, ids or file names that holds one."""
    for name in names:
        if name is not None and (found := COUNTY_CODE.search(text(name) or "")):
            code = found[found.lastindex or 0].zfill(4)
            if int(code[:2]) in range(2, 33, 2):
                return code
    return None
