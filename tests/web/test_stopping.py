"""The workbench ends on the first signal, whatever it is doing."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
from workbench import client

# The signal comes just as waitress has taken its trigger's lock, which it needs again in order to close.
SIGNALLED_HOLDING_A_LOCK = """
import signal, sys
from waitress.trigger import trigger
from metraz.cli import main

def handle_read(self):
    self.recv(8192)
    self.lock.acquire()
    signal.raise_signal(int(sys.argv[1]))
    self.lock.release()

trigger.handle_read = handle_read
signal.signal(signal.SIGINT, signal.default_int_handler)
main(["serve", "--no-browser"])
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_at_the_worst_moment_stops_it(metraz, number):
    command = [sys.executable, "-c", SIGNALLED_HOLDING_A_LOCK, str(number)]
    with subprocess.Popen(command, env=os.environ | metraz.environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            # It may stop before the whole page is sent.
            with client(process.stdout.readline().strip()) as browser, suppress(httpx.TransportError):
                browser.get("pl/")
            assert process.wait(30) == 0
        finally:
            process.kill()
