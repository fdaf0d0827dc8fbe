"""English and Polish. Text is written in English, and `polish.json` translates it."""

import json
from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any


@cache
def polish() -> dict[str, str]:
    return dict(json.loads(Path(__file__).with_name("polish.json").read_text(encoding="utf-8")))


class Language(Formatter):
    def __init__(self, code: str, space: str = "\N{NO-BREAK SPACE}") -> None:
        self.code, self._space = code, space

    def __call__(self, text: str, **values: Any) -> str:
        template = polish().get(text, text) if self.code == "pl" else text
        return self.format(template, **values) if values else template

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
