"""Which features of a batch cannot be read, and why. A bad one is rejected, and the rest of its file still loads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute

from metraz.errors import BadFeatureError, Reason
from metraz.readers import values
from metraz.readers.batches import Batch, arrow_type, batch_of, in_batches
from metraz.readers.groups import Column, Flags, Indices, as_flags, null_unless
from metraz.readers.records import Rejected

# No word for a missing value has a digit. The letters are those of Latin scripts, which have one form each.
CLEAN_TEXT = r"^([!-~][ -~À-ž]*)?[0-9]([ -~À-ž]*[!-~])?$"


class Verdicts:
    """Features are numbered from 0 to `count`. Each keeps the first fault that is found in it."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.is_sound: Flags = np.ones(count, bool)
        self.faults: dict[int, BadFeatureError] = {}

    def _note(self, feature: int, fault: BadFeatureError) -> None:
        self.faults.setdefault(feature, fault)
        self.is_sound[feature] = False

    def reject(self, features: Indices | Flags, code: Reason, reason: str) -> None:
        for feature in np.arange(self.count)[features].tolist():
            self._note(feature, BadFeatureError(code, reason))

    def require_geometry(self, wkb: Column) -> None:
        self.reject(as_flags(wkb.is_null()), Reason.NO_GEOMETRY, "it has no geometry")

    @contextmanager
    def judging(self, feature: int) -> Iterator[None]:
        """Around work on one feature alone, which may raise BadFeatureError."""
        try:
            yield
        except BadFeatureError as fault:
            self._note(feature, fault)

    def read(
        self, cells: Column, rule: Callable[[Any], Any], gives: Any = str, owners: Indices | None = None
    ) -> Column:
        """Applies `rule` once to each distinct cell. A cell that it refuses becomes null, and rejects its feature.

        There is a cell for each feature, unless `owners` says whose each cell is.
        """
        encoded = cells.dictionary_encode(null_encoding="encode")
        results, faults = [], {}
        for place, cell in enumerate(encoded.dictionary.to_pylist()):
            try:
                results.append(rule(cell))
            except BadFeatureError as fault:
                results.append(None)
                faults[place] = fault
        if faults:
            places = encoded.indices.to_numpy()
            for row in np.flatnonzero(np.isin(places, list(faults))):
                self._note(int(row if owners is None else owners[row]), faults[places[row]])
        return pyarrow.array(results, arrow_type(gives)).take(encoded.indices)

    def texts(self, cells: Column) -> Column:
        """As `read` with `values.text`, but quick for ids, which are all distinct and need no cleaning."""
        if not pyarrow.types.is_string(cells.type):
            return self.read(cells, values.text)
        is_clean = as_flags(pyarrow.compute.match_substring_regex(cells, CLEAN_TEXT))
        is_clean &= as_flags(pyarrow.compute.less_equal(pyarrow.compute.binary_length(cells), values.MAX_TEXT_LENGTH))
        return pyarrow.compute.if_else(is_clean, cells, self.read(null_unless(~is_clean, cells), values.text))

    def accepted(self, kind: Any, /, **fields: Any) -> Batch:
        """The sound features' records. The fields, as for `batch_of`, are those of all features."""
        columns = batch_of(kind, self.count, **fields).columns
        return Batch(kind, columns.filter(self.is_sound) if self.faults else columns)

    def rejections(self, name_of: Callable[[int], str | None]) -> Iterator[Batch]:
        faults = sorted(self.faults.items())
        return in_batches(Rejected(name_of(feature), fault.code, str(fault)) for feature, fault in faults)
