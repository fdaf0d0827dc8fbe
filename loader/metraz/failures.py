"""Which errors are the user's to mend, and how each is put in words."""

import psycopg

from metraz.errors import MetrazError, ServerError

# What bad input, a full disk or a lost server raises. Anything else is a fault in Metraż, and shows its traceback.
USER_ERRORS = (MetrazError, OSError, psycopg.Error)


def explain(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "it was interrupted"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, psycopg.Error) and error.diag.message_primary:
        return ". ".join(filter(None, (error.diag.message_primary, error.diag.message_hint)))
    if isinstance(error, psycopg.OperationalError):
        return f"the connection to the server failed: {str(error).splitlines()[0]}"
    return str(error)


def code_of(error: BaseException) -> str:
    if isinstance(error, MetrazError):
        return error.code
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, OSError):
        return "file_system"
    return ServerError.code if isinstance(error, psycopg.Error) else "internal"
