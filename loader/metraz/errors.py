"""Our own errors. The readers' workers import this, and so it imports no database library."""


class MetrazError(Exception):
    """A failure whose message tells the user the cause and, where there is one, the remedy."""


class BadFeatureError(Exception):
    """One feature cannot be read. The rest of its file still loads."""


class UnknownFormatError(MetrazError):
    """A file is nothing that we load. Inside a folder or an archive, it is passed over."""


class NotPublishedError(MetrazError):
    """The server has no such file, as with LoD2 for most of western Poland."""
