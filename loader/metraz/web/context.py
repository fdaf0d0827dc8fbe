"""What every page has at hand: a connection, and the reader's language."""

import queue
import threading
from contextlib import suppress
from typing import Any

from flask import current_app, g, request

from metraz.appraisal import typed
from metraz.db.connection import Connection
from metraz.errors import BadValueError
from metraz.server import session

# Matplotlib keeps its fonts and settings in globals.
DRAWING = threading.Lock()


class Connections:
    """The latest used is used first, since it has its plans and models warm."""

    def __init__(self, database: str | None) -> None:
        self._database = database
        self._idle: queue.LifoQueue[Connection] = queue.LifoQueue()

    def take(self) -> Connection:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            return session.connect(self._database)

    def give_back(self, connection: Connection) -> None:
        if connection.closed:
            # The server has been restarted, so the others are dead too.
            self.close()
        else:
            self._idle.put(connection)

    def close(self) -> None:
        with suppress(queue.Empty):
            while True:
                self._idle.get_nowait().close()


def db() -> Connection:
    if "db" not in g:
        g.db = current_app.extensions["connections"].take()
    connection: Connection = g.db
    return connection


def asked(name: str, parse: typed.Parser = typed.words) -> Any:
    """A field of the address or of a form. None if it is empty."""
    found = parse(request.values.get(name, ""))
    return None if found == "" else found


def asked_figure(name: str, most: float = 1e8) -> float:
    if (figure := asked(name, typed.number(-most, most))) is None:
        raise BadValueError("number", "", least=-most, most=most)
    return float(figure)
