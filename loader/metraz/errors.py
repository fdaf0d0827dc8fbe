"""Our own errors. The readers' workers import this, and so it imports no database library."""


class MetrazError(Exception):
    """A failure whose message tells the user the cause and, where there is one, the remedy."""


class BadFeatureError(Exception):
    """One feature cannot be read. The rest of its file still loads."""


class EndedFeatureError(BadFeatureError):
    """Its own record says that the thing is no more."""


class UnknownFormatError(MetrazError):
    """A file is nothing that we load. Inside a folder or an archive, it is passed over."""


class UnusableDataError(UnknownFormatError):
    """A file that was surely meant to load, and so is passed over with a warning."""


class OwnExportError(UnknownFormatError):
    """A file that holds our own results."""


class NotPublishedError(MetrazError):
    """The server has no such file, as with LoD2 for most of western Poland."""
