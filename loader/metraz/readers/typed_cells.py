"""Numbers and dates as people type them into a spreadsheet."""

import re
from datetime import date, datetime, timedelta
from typing import Any

from dateutil import parser

from metraz.errors import AmbiguousFileError, BadFeatureError, Reason
from metraz.readers import values

FOREIGN_MONEY = re.compile(r"(?i)(?<![a-z])(usd|eur|euro|gbp|chf)(?![a-z])|[$€£]")
UNITS = re.compile(r"(?i)zł|zl|brutto|pln|usd|eur|[$€£°]|m\^?[2²]|m\s?kw\.?|,-$|[\s'’]")
OWN_UNIT = re.compile(r"(?i)(?<![a-ząę])(tys|mln|ha|ary?|a|zł|zl|pln|m\^?[2²]|m\s?kw)(?![a-ząę])\.?")
SLASHED_DATE = re.compile(r"\s*(\d\d?)/(\d\d?)/\d\d")
SHORT_DASHED_DATE = re.compile(r"\s*(\d\d)-(\d\d)-(\d\d)\s*")
FLOOR = re.compile(r"(-?\d+(?:[.,]0)?|[ivx]+)\.?\s*(?P<piętro>p\.?|pi[eę]tro)?(\s*(/|z)\s*\d+)?")
ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx".split()  # noqa: SIM905
EXCEL_EPOCH = date(1899, 12, 30)


def typed_number(cell: Any, meaning: str, usual: tuple[float, float]) -> float | None:
    """`650.000` and `146,125` can be read two ways. The one within `usual` is taken, if there is just one."""
    if isinstance(cell, int | float):
        return float(cell)
    if (written := values.text(cell)) is None:
        return None
    digits = UNITS.sub("", written).replace("−", "-")
    readings = {
        float(digits.replace(group, "").replace(point, "."))
        for group, point in (".,", ",.")
        if re.fullmatch(rf"[-+]?(\d+|[1-9]\d?\d?(\{group}\d{{3}})+)(\{point}\d*)?([eE][-+]?\d\d?)?", digits)
    }
    if not readings:
        raise BadFeatureError(Reason.BAD_VALUE, f"{meaning} is {written[:40]!r}, which is not a number")
    if len(readings) > 1:
        readings = {reading for reading in readings if usual[0] <= reading <= usual[1]}
    if len(readings) != 1:
        raise BadFeatureError(
            Reason.BAD_VALUE, f"{meaning} {written!r} has a mark that may part thousands or decimals; write it without"
        )
    return readings.pop()


def without_unit(cell: Any, units: dict[str, float]) -> tuple[Any, float | None]:
    """The figure of a cell such as `650 tys. zł` or `0,085 ha`, and its multiplier, or None if it has no unit."""
    found = [values.folded(word) for word in OWN_UNIT.findall(cell)] if isinstance(cell, str) else []
    if not found or not set(found) <= units.keys():
        return cell, None
    return OWN_UNIT.sub("", cell), max(units[word] for word in found)


def typed_floor(cell: Any, ground_floor: int) -> int | None:
    """As the register counts, from `3`, `3/10`, `III p.` or `parter`. A bare number is `ground_floor` on the ground."""
    written = (values.text(cell) or "").lower().replace("−", "-")
    if written.startswith(("parter", "wysoki parter", "ground")):
        return 1
    if not (found := FLOOR.fullmatch(written)):
        return None
    number = ROMAN.index(found[1]) + 1 if found[1] in ROMAN else values.floor(found[1])
    if number is None or number < 0:
        return number
    return number + 1 - (0 if found["piętro"] else ground_floor)


def typed_rooms(cell: Any) -> int | None:
    """From `3`, `3 pokoje` or `3-pok.`."""
    return values.rooms(re.sub(r"(?i)[\s-]*(pok|izb|room).*", "", values.text(cell) or ""))


class _PolishMonths(parser.parserinfo):
    _POLISH = (
        "sty styczeń stycznia,lut luty lutego,mar marzec marca,kwi kwiecień kwietnia,maj maja,cze czerwiec czerwca,"
        "lip lipiec lipca,sie sierpień sierpnia,wrz wrzesień września,paź październik października,"
        "lis listopad listopada,gru grudzień grudnia"
    )
    MONTHS: Any = [  # noqa: RUF012
        (*english, *polish.split(), roman)
        for english, polish, roman in zip(parser.parserinfo.MONTHS, _POLISH.split(","), ROMAN[:12], strict=True)
    ]


MONTH_NAMES = _PolishMonths()


def slashes_put_day_first(cells: list[Any]) -> bool:
    """Only the whole column can tell whether 01/02/2025 is in February or January."""
    pairs = [(int(found[1]), int(found[2])) for cell in cells if (found := SLASHED_DATE.match(str(cell)))]
    day_first, month_first = any(first > 12 for first, _ in pairs), any(second > 12 for _, second in pairs)
    if day_first == month_first and (unclear := next((pair for pair in pairs if pair[0] != pair[1]), None)):
        raise AmbiguousFileError(
            "has dates such as {:02}/{:02}, which may put the day or the month first. ".format(*unclear)
            + "Write them as 31.12.2025 or 2025-12-31."
        )
    return not month_first


def with_whole_years(cells: list[Any]) -> list[Any]:
    """Only the whole column can tell whether 25-03-14 is of 2025 or of 2014: no sale lies in the future."""
    short = [found for cell in cells if (found := SHORT_DASHED_DATE.fullmatch(str(cell)))]
    orders = [
        order
        for order, year, day in ((r"\1-\2-\3", 1, 3), (r"\3-\2-\1", 3, 1))
        if all(int(each[year]) <= date.today().year % 100 and 1 <= int(each[day]) <= 31 for each in short)
    ]
    if not short or not orders:
        return cells
    if len(orders) > 1 and (unclear := next((each for each in short if each[1] != each[3]), None)):
        raise AmbiguousFileError(
            f"has dates such as {unclear[0].strip()}, whose year may come first or last. Write it whole."
        )
    return [
        "20" + found.expand(orders[0]) if (found := SHORT_DASHED_DATE.fullmatch(str(cell))) else cell for cell in cells
    ]


def typed_date(cell: Any, slashed_day_first: bool) -> date | None:
    if isinstance(cell, date):
        return cell.date() if isinstance(cell, datetime) else cell
    if (written := values.text(cell)) is None:
        return None
    if re.fullmatch(r"\d{5}([.,]\d+)?", written):
        return EXCEL_EPOCH + timedelta(int(written[:5]))
    day_first = slashed_day_first if SLASHED_DATE.match(written) else not re.match(r"\d{4}", written)
    try:
        # With two defaults, a date that lacks its day, month or year comes out twice over.
        (day,) = {
            parser.parse(
                re.sub(r"\s*r\.?$", "", written),
                MONTH_NAMES,
                dayfirst=day_first,
                default=default,
                ignoretz=True,
            ).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
    except ValueError, OverflowError:
        raise BadFeatureError(Reason.BAD_VALUE, f"the date is {written[:40]!r}, which is not a day") from None
    # The parser swaps day and month to make a date possible, which hides a typing mistake.
    if (found := re.match(r"(\d\d?)[.-]\d\d?[.-]", written)) and int(found[1]) != day.day:
        raise BadFeatureError(Reason.BAD_VALUE, f"the date is {written[:40]!r}, which is not a day")
    return day
