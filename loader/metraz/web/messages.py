"""Failures in the reader's language. Where only the cause is translated, the English detail follows it."""

import psycopg
from werkzeug.exceptions import HTTPException

from metraz.errors import BadValueError, ConflictError, NoValuationError, OutdatedError
from metraz.failures import code_of, explain
from metraz.reports.language import Language


def _bad_value(say: Language, error: BadValueError) -> str:
    limits = dict.fromkeys(("least", "most", "choices"), 0) | error.limits
    wanted = {
        "number": say("Give a number from {least:,.12g} to {most:,.12g}.", **limits),
        "whole_number": say("Give a whole number from {least} to {most}.", **limits),
        "clear_number": say("Write thousands with spaces or with nothing, and decimals to two places."),
        "date": say("Give a whole date, such as 31.12.2025."),
        "choice": say("Give one of: {choices}.", **limits),
        "too_long": say("The text may have at most {most:,} characters.", **limits),
    }
    return wanted[error.wanted]


def cause(say: Language, code: str | None) -> str:
    """By an error's code, with what to do."""
    causes = {
        "download_failed": say("The download failed. Check the connection and try again."),
        "not_published": say("GUGiK does not publish this file."),
        "unknown_format": say("This is not a kind of file that Metraż reads."),
        "unusable_data": say("The file lacks what Metraż needs of it."),
        "own_export": say("This file holds Metraż's own results, which are no evidence."),
        "damaged_file": say("The file is damaged. Get it again."),
        "no_data": say("The file holds nothing that could be loaded."),
        "wrong_crs": say("The file's coordinates do not fit this database."),
        "ambiguous_file": say("The file can be read in more than one way."),
        "implausible_loss": say("The file would remove too much of what was loaded from it, so nothing was changed."),
        "over_limit": say("This is over a limit."),
    }
    return causes.get(code or "", say("That could not be done."))


def explain_failure(say: Language, error: Exception) -> str:
    match error:
        case BadValueError():
            return _bad_value(say, error)
        case ConflictError():
            return say("This valuation was changed in another tab or window, so your last change was not saved.")
        case OutdatedError():
            return say("The data has changed, and a new search would bring the changes in. Update the figures first.")
        case NoValuationError() | HTTPException(code=404):
            return say("There is no such page or valuation. It may have been deleted.")
        case HTTPException(code=500):
            return say("Metraż has a fault here. Your saved work is safe, and the terminal shows what went wrong.")
        case HTTPException(code=413):
            return cause(say, "over_limit")
        case HTTPException():
            return cause(say, None)
        case psycopg.OperationalError():
            return say("The database did not answer. Try again, and if it still fails, run `metraz status`.")
        case psycopg.errors.InvalidParameterValue():
            advice = say("These settings do not fit together. Check that no lower limit is above its upper one.")
            return f"{advice} ({explain(error)})"
    return f"{cause(say, code_of(error))} ({explain(error)})"


def status_of(error: Exception) -> int:
    match error:
        case HTTPException():
            return error.code or 500
        case ConflictError():
            return 409
        case NoValuationError():
            return 404
        case psycopg.OperationalError():
            return 503
    return 422
