import psycopg


class MetrazError(Exception):
    """A failure whose message tells the user the cause and, where there is one, the remedy."""


class BadFeatureError(Exception):
    """One feature cannot be read. The rest of its file still loads."""


class UnknownFormatError(MetrazError):
    """A file is nothing that we load. Inside a folder or an archive, it is passed over."""


class NotPublishedError(MetrazError):
    """The server has no such file, as with LoD2 for most of western Poland."""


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
