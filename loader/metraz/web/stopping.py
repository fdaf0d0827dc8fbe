"""Stops the server between two turns of its loop, on Ctrl+C or SIGTERM.

A signal's handler runs between any two steps of the main thread. An exception raised from it can leave one of
waitress's locks held, and closing the server then waits for that lock for ever. So the handler only takes a note.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from waitress import wasyncore

LONGEST_TURN_S = 0.25


@contextmanager
def noting_stop_signals() -> Iterator[list[int]]:
    """Gives the list of those that have come. Unlike an Event, a list takes no lock."""
    noted: list[int] = []
    earlier_handlers = {}
    for number in (signal.SIGINT, signal.SIGTERM):
        # A script's background job is meant to ignore Ctrl+C.
        if signal.getsignal(number) != signal.SIG_IGN:
            earlier_handlers[number] = signal.signal(number, lambda received, _frame: noted.append(received))
    try:
        yield noted
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)


def serve_until_stopped(server: Any, sockets: dict[int, Any], stop_signals: list[int]) -> None:
    """In place of `server.run`, which only an exception ends. Requests under way get a few seconds to finish."""
    while not stop_signals:
        wasyncore.loop(LONGEST_TURN_S, map=sockets, count=1)
    server.task_dispatcher.shutdown()
