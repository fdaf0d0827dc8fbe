"""How library code tells of its progress. It is silent until a front end listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[int], object]


class Listener:
    """A front end overrides what it wants to show."""

    def tell(self, news: str) -> None:
        pass

    def warn(self, doubt: str) -> None:
        pass

    @contextmanager
    def counting(self, unit: str, total: int | None, done: int) -> Iterator[Advance]:
        yield lambda _: None


_listener = Listener()


def listen(listener: Listener) -> None:
    """For the whole process, since a load reports from several threads."""
    global _listener
    _listener = listener


def tell(news: str) -> None:
    _listener.tell(news)


def warn(doubt: str) -> None:
    _listener.warn(doubt)


def counting(unit: str, total: int | None = None, done: int = 0) -> AbstractContextManager[Advance]:
    """Gives a function to call with each further amount of work that is done."""
    return _listener.counting(unit, total, done)
