"""English and Polish. Text is written in English, and the gettext catalogue `pl.po` translates it."""

import gettext
import io
from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any

# The catalogue's context for reasons. As a reason, "plot" means a plot outside the range asked for.
REASON_CONTEXT = "why a sale is left out"


@cache
def _translations(code: str) -> gettext.NullTranslations:
    if code == "en":
        return gettext.NullTranslations()
    # Babel is slow to import, and the terminal's English does not need it.
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with Path(__file__).with_name(f"{code}.po").open("rb") as source:
        write_mo(compiled, read_po(source, abort_invalid=True))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


class Language(Formatter):
    """Translates a message and fills it in, with numbers and dates as the language writes them."""

    def __init__(self, code: str, space: str = "\N{NO-BREAK SPACE}") -> None:
        self.code, self._space = code, space

    def __call__(self, text: str, **values: Any) -> str:
        # gettext would answer an empty text with the catalogue's header.
        if not text:
            return ""
        template = _translations(self.code).gettext(text)
        return self.format(template, **values) if values else template

    def counted(self, singular: str, plural: str, count: int, **values: Any) -> str:
        """The form of a message that agrees with `count`, which also fills its {count}."""
        return self.format(_translations(self.code).ngettext(singular, plural, count), count=count, **values)

    def reason(self, label: str) -> str:
        """Why a sale is left out. A user's own words come back as they are."""
        return _translations(self.code).pgettext(REASON_CONTEXT, label)

    def format_field(self, value: Any, format_spec: str = ",.0f") -> str:
        if value is None:
            return ""
        if isinstance(value, date):
            return f"{value:%d.%m.%Y}" if self.code == "pl" else value.isoformat()
        if isinstance(value, str) or not isinstance(value, int | float | Decimal):
            return str(value)
        written = format(value, format_spec).replace(",", self._space)
        return written.replace(".", ",") if self.code == "pl" else written


PLAIN_ENGLISH = Language("en", " ")
