"""Our own errors, each with a code that programs may rely on. Their messages are for people, and may be reworded.

The readers' workers import this, and so it imports no database library.
"""

from enum import StrEnum
from typing import ClassVar


class Reason(StrEnum):
    """Why one feature is rejected: `code` in metraz.rejected. The database adds `misplaced` and `conflict`."""

    NO_ID = "no_id"
    NO_GEOMETRY = "no_geometry"
    BAD_GEOMETRY = "bad_geometry"
    BAD_VALUE = "bad_value"
    MALFORMED = "malformed"
    # Its own record says that the thing is no more.
    ENDED = "ended"


class BadFeatureError(Exception):
    """One feature cannot be read. The rest of its file still loads."""

    def __init__(self, code: Reason, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class MetrazError(Exception):
    """A failure whose message tells the user the cause and, where there is one, the remedy.

    Raised as it is for a request that cannot be met as it was put.
    """

    code = "bad_request"


class DamagedFileError(MetrazError):
    code = "damaged_file"


class OverLimitError(MetrazError):
    code = "over_limit"


class AmbiguousFileError(MetrazError):
    """A file can be read in several ways, and the user must say which."""

    code = "ambiguous_file"


class CrsError(MetrazError):
    """A coordinate system is unknown, unfit, or not the one that the coordinates are in."""

    code = "wrong_crs"


class ImplausibleLossError(MetrazError):
    """A load would remove more than its source is likely to have lost."""

    code = "implausible_loss"


class NoDataError(MetrazError):
    """A source has nothing in it that could be loaded."""

    code = "no_data"


class UnknownFormatError(MetrazError):
    """A file is nothing that we load. Inside a folder or an archive, it is passed over."""

    code = "unknown_format"


class UnusableDataError(UnknownFormatError):
    """A file that was surely meant to load, and so is passed over with a warning."""

    code = "unusable_data"


class OwnExportError(UnknownFormatError):
    """A file that holds our own results."""

    code = "own_export"


class DownloadError(MetrazError):
    code = "download_failed"


class NotPublishedError(DownloadError):
    """The server has no such file, as with LoD2 for most of western Poland."""

    code = "not_published"


class ServerError(MetrazError):
    """The database server cannot be reached, installed or used with this release, or by this role."""

    code = "server"


class NotForThisKindError(MetrazError):
    """Facts or filters, by their names in `appraisal`, that mean nothing for a house, a flat or a plot."""

    def __init__(self, kind: str, names: set[str]) -> None:
        super().__init__(f"a {kind} has no {', '.join(sorted(names))}")
        self.kind, self.names = kind, names


class UnclearNameError(MetrazError):
    """A name fits no property, or several. `choices` are names to try instead, each with its address."""

    def __init__(self, message: str, choices: dict[str, str], *, is_unknown: bool = False) -> None:
        super().__init__(message)
        self.choices, self.is_unknown = choices, is_unknown


class BadValueError(MetrazError):
    """A typed value is not what its field takes. A front end may word it anew, from `wanted` and `limits`."""

    WANTED: ClassVar = {
        "number": "a number from {least:,.10g} to {most:,.12g}",
        "whole_number": "a whole number from {least} to {most}",
        "clear_number": "clear: write thousands with spaces or with nothing, and decimals to two places",
        "date": "a date such as 2025-12-31 or 31.12.2025",
        "choice": "one of {choices}",
        "too_long": "a text of at most {most:,} characters",
    }

    def __init__(self, wanted: str, typed: str, **limits: float | str) -> None:
        super().__init__(f"{typed!r} is not {self.WANTED[wanted].format(**limits)}")
        self.wanted, self.limits = wanted, limits


class NoValuationError(MetrazError):
    def __init__(self, valuation_id: int) -> None:
        super().__init__(f"there is no valuation {valuation_id}. `metraz valuation list` shows those that are saved.")


class ConflictError(MetrazError):
    code = "conflict"

    def __init__(self, valuation_id: int | None) -> None:
        super().__init__(f"valuation {valuation_id} was changed elsewhere meanwhile, so nothing was saved. Try again.")


class OutdatedError(MetrazError):
    def __init__(self, valuation_id: int) -> None:
        super().__init__(
            "the data has changed since this valuation took its figures, and a new search would bring the changes in. "
            f"See them with `metraz valuation show {valuation_id}`, "
            f"and run `metraz valuation update {valuation_id}` first."
        )
