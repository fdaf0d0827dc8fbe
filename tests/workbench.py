"""The workbench as its user meets it: a process, and a browser."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

import httpx


@contextmanager
def serving(metraz, *options, **environment):
    """Gives the address that it prints."""
    command = [sys.executable, "-m", "metraz", "serve", "--no-browser", *map(str, options)]
    with subprocess.Popen(
        command, env=os.environ | metraz.environment | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


@contextmanager
def on_loopback(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def client(address):
    return httpx.Client(base_url=address, trust_env=False, timeout=60, follow_redirects=True)


def a_house(town):
    """The address of an unsold one with a LoD2 model."""
    return town.value(
        """select format('%s, %s %s', town, street, house_number)
           from metraz.addresses join metraz.buildings as b on b.id = building_id
           where height_source = 'lod2' and usable_area_source = 'estimate' and storeys = 2
             and not exists (select from metraz.house_sales where building_id = b.id) order by 1 limit 1"""
    )
