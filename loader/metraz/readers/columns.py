"""Which of a layer's columns holds what, by its name."""

import re
from collections.abc import Iterable, Mapping, Sequence

from metraz.errors import OwnExportError
from metraz.readers.values import folded

SHAPEFILE_NAME_BYTES = 10
OUR_OWN_RESULTS = "was written from Metraż's own results, which are no evidence"


def _stem_if_cut(column: str) -> str | None:
    """What the whole name starts with, if a shapefile may have cut it. Names that then clash end in _1, _2…"""
    spare_bytes = SHAPEFILE_NAME_BYTES - len(column.encode())
    # A Polish letter takes two bytes, and is never cut in half.
    if spare_bytes == 0 or (spare_bytes == 1 and not column.isascii()):
        return folded(re.sub(r"_\d$", "", column))
    return None


def find_columns(columns: Sequence[str], names: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The column that holds each meaning. `names` gives each meaning's names, best first.

    Cut names that clash are told apart by their order, so `names` must be in the order of the format's own columns.
    """
    by_name = {folded(column): column for column in reversed(columns)}
    found = {}
    for meaning, spellings in names.items():
        if matches := [by_name[name] for name in map(folded, spellings) if name in by_name]:
            found[meaning] = matches[0]
    for column in columns:
        stem = _stem_if_cut(column)
        if not stem or column in found.values():
            continue
        for meaning, spellings in names.items():
            if meaning not in found and any(folded(name).startswith(stem) for name in spellings):
                found[meaning] = column
                break
    return found


def unused_note(columns: Iterable[str], used: Iterable[str]) -> list[str]:
    taken = set(used)
    unused = [column for column in columns if column and column not in taken]
    return [f"not using the columns {', '.join(unused)}"] if unused else []


def refuse_our_own_export(columns: Sequence[str]) -> None:
    """Loaded, an estimate would pass for a stated area, and then teach other estimates."""
    # Only Metraż writes these names, whether to a report or to a view that the user then exports.
    whole_names = set(map(folded, columns))
    if whole_names & {"usableareasource", "plotkind", "adjustednetpriceperm2"} or "basis" in find_columns(
        columns, {"basis": ["estimate_basis"]}
    ):
        raise OwnExportError(OUR_OWN_RESULTS)
