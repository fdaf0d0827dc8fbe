"""Runs the workbench, and shows it in a browser."""

import html
import logging
import secrets
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from waitress.server import create_server

from metraz import settings
from metraz.errors import MetrazError
from metraz.web.app import create_app
from metraz.web.context import Connections
from metraz.web.data import LARGEST_UPLOAD_BYTES
from metraz.web.door import behind_door
from metraz.web.loading import Loader
from metraz.web.stopping import noting_stop_signals, serve_until_stopped

# A browser asks for six things at a time.
THREADS = 8


class Workbench(NamedTuple):
    address: str
    # Until Ctrl+C or SIGTERM.
    run: Callable[[], None]


@contextmanager
def listening(host: str, port: int, database: str | None) -> Iterator[Workbench]:
    # It would warn whenever a map's tiles queue up.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    secret, password = secrets.token_urlsafe(24), settings.workbench_password()
    with (
        noting_stop_signals() as stop_signals,
        closing(Connections(database)) as connections,
        closing(Loader(database)) as loader,
    ):
        site = behind_door(create_app(connections, loader), secret, password)
        sockets: dict[int, Any] = {}
        try:
            server: Any = create_server(
                site,
                sockets,
                host=host,
                port=port,
                threads=THREADS,
                max_request_body_size=LARGEST_UPLOAD_BYTES,
                ident="metraz",
            )
        except OSError as error:
            raise MetrazError(f"cannot listen on port {port}: {error.strerror}. Give another --port.") from None
        # The drawing and document libraries take seconds to import, which the first page should not wait for.
        threading.Thread(target=import_module, args=["metraz.reports.operat"], daemon=True).start()
        # With a password, the address goes to a log that others may read.
        origin = f"http://127.0.0.1:{server.effective_port}"
        address = f"{origin}/" if password else f"{origin}/{secret}/"
        with closing(server):
            yield Workbench(address, partial(serve_until_stopped, server, sockets, stop_signals))


@contextmanager
def browser_opened(address: str | None) -> Iterator[None]:
    """Through a file that only this user can read, since all users can read a browser's command line."""
    if address is None:
        yield
        return
    # A browser from Snap or Flatpak can read the home folder, but neither /tmp nor a hidden folder.
    with tempfile.NamedTemporaryFile("w", prefix="metraz-open-", suffix=".html", dir=Path.home()) as page:
        page.write(f'<!DOCTYPE html><meta http-equiv="refresh" content="0; url={html.escape(address)}">')
        page.flush()
        threading.Thread(target=webbrowser.open, args=[Path(page.name).as_uri()], daemon=True).start()
        yield
