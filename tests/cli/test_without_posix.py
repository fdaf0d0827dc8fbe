"""The client, on a Python that lacks what Windows lacks. This stands in for Windows, and is no run on it."""

import gzip
import os
import subprocess
import sys

from fixtures import TODAY, bdot10k, house, rcn, sale

# Libraries that ask sys.platform still take this for Linux, so only our own code is denied these.
CLIENT = """
import builtins, os, platform, sys

def is_ours(frame):
    return frame.f_globals.get("__name__", "").startswith("metraz")

def importing(name, *arguments, real=builtins.__import__, **options):
    if name in ("pwd", "grp", "fcntl", "resource", "termios") and is_ours(sys._getframe(1)):
        raise ModuleNotFoundError(name)
    return real(name, *arguments, **options)

def os_attribute(name, hidden={name: vars(os).pop(name) for name in ("geteuid", "getuid", "pread", "chown", "fork")}):
    if name not in hidden or is_ours(sys._getframe(1)):
        raise AttributeError(name)
    return hidden[name]

builtins.__import__, os.__getattr__, platform.machine = importing, os_attribute, lambda: "AMD64"
from metraz.cli import run
run()
"""


def client(environment, *arguments):
    command = [sys.executable, "-c", CLIENT, *map(str, arguments)]
    return subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True)


def test_the_client_works_against_a_user_s_own_server(metraz, tmp_path):
    homes = [house(n) for n in range(1, 15)]
    packed = tmp_path / "rcn.gml.gz"
    packed.write_bytes(gzip.compress(rcn(tmp_path, map(sale, homes)).read_bytes()))
    for arguments in (
        ("load", bdot10k(tmp_path, homes), packed),
        ("reload",),
        ("correct", homes[1].id, "--area", 150),
        ("value", homes[0].id, "--date", TODAY, "--out", tmp_path / "r.html", "--out", tmp_path / "r.xlsx"),
        ("status",),
    ):
        result = client(metraz.environment, *arguments)
        assert result.returncode == 0, result.stderr
    assert metraz.count("house_sales") == 14


def test_the_embedded_server_is_refused_with_a_remedy(tmp_path):
    result = client({"METRAZ_DATABASE_URL": "", "METRAZ_HOME": str(tmp_path)}, "status")
    assert "METRAZ_DATABASE_URL" in result.stderr and "Traceback" not in result.stderr
