"""Puts the extension and its Python code where a user's own server finds them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from metraz.db import definitions
from metraz.errors import ServerError
from metraz.server.programs import readable_by_all
from metraz.server.versions import NO_PLPYTHON, require_supported

# Ours would come first on the path, and break the server's other functions that were built for the system's.
HAS_NUMPY = "import numpy; assert numpy.lib.NumpyVersion(numpy.__version__) >= '1.24.0'"
# Python reads a .pth file of the account's own at start-up, so no restart is needed and no other account sees it.
WRITE_PATH_FILE = """
import pathlib, site, sys
folder = pathlib.Path(site.getusersitepackages())
folder.mkdir(parents=True, exist_ok=True)
(folder / "metraz.pth").write_text(sys.argv[1] + "\\n")
"""


def _output(*command: object, **options: Any) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    if result.returncode:
        raise ServerError(f"{command[0]} failed: {' '.join(result.stderr.splitlines()[-2:])}")
    return str(result.stdout).strip()


def _only_server() -> str:
    """The pg_config on the PATH often belongs to a client library of another version."""
    folders = [*Path("/usr").glob("lib/postgresql/*/bin"), *Path("/usr").glob("pgsql-*/bin")]
    if not folders and shutil.which("pg_config"):
        folders = [Path(_output("pg_config", "--bindir"))]
    servers = sorted({str(folder.resolve() / "pg_config") for folder in folders if (folder / "postgres").exists()})
    if not servers:
        raise ServerError(f"no PostgreSQL server was found here. Run this on the server's machine. {NO_PLPYTHON}")
    if len(servers) > 1:
        raise ServerError(f"several servers are installed. Choose with --pg-config: {', '.join(servers)}")
    return servers[0]


def _python_of(plpython: Path) -> str:
    if found := re.search(r"=> (\S*?)/lib(?:64)?/(?:[\w-]+/)?lib(python3\.\d+)", _output("ldd", plpython)):
        return f"{found[1] or '/usr'}/bin/{found[2]}"
    raise ServerError(f"cannot tell which Python {plpython} uses. Name it with --python.")


def _as_account(name: str) -> dict[str, Any]:
    import pwd

    try:
        account = pwd.getpwnam(name)
    except KeyError:
        raise ServerError(f"there is no account {name}. Name the one that runs the server with --account.") from None
    identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return {"env": {}, "cwd": "/", **(identity if account.pw_uid != os.geteuid() else {})}


def install(pg_config: str | None, python: str | None, account: str) -> Path:
    """The folder of the Python code. The system's own Python gains and loses nothing."""
    if sys.platform == "win32":
        raise ServerError(
            "the server's side cannot be installed on Windows. Use Docker, or run this on a Linux server."
        )
    pg_config = pg_config or _only_server()
    major = int(re.findall(r"\d+", _output(pg_config, "--version"))[0])
    require_supported(major)
    extensions, modules = Path(_output(pg_config, "--sharedir"), "extension"), Path(_output(pg_config, "--pkglibdir"))
    if missing := [name for name in ("postgis", "plpython3u") if not (extensions / f"{name}.control").exists()]:
        raise ServerError(
            f"PostgreSQL {major} here lacks {' and '.join(missing)}. On Debian or Ubuntu: "
            f"apt-get install postgresql-{major}-postgis-3 postgresql-plpython3-{major}"
        )
    if not (os.access(extensions, os.W_OK) and os.access(modules, os.W_OK)):
        raise ServerError(f"you may not write to {extensions}. Run: sudo {Path(sys.argv[0]).absolute()} db install")
    python, as_server = python or _python_of(modules / "plpython3.so"), _as_account(account)
    if _output(python, "-c", "import sys; print(sys.version_info >= (3, 11))") != "True":
        raise ServerError(f"PL/Python here uses {python}, and Metraż needs 3.11 or later. Use the embedded server.")

    # Built aside and tried first, so that a failure leaves a working server as it was.
    libraries, building = modules / "metraz", modules / "metraz.new"
    shutil.rmtree(building, ignore_errors=True)
    with readable_by_all():
        pip = (sys.executable, "-m", "pip", "--python", python, "install", "--only-binary=:all:", "--no-deps")
        has_numpy = not subprocess.run([python, "-I", "-c", HAS_NUMPY], capture_output=True, check=False).returncode
        _output(*pip, "--target", building, "onnxruntime>=1.22", *([] if has_numpy else ["numpy>=2.0"]))
        definitions.write_core(building)
        _output(
            python,
            "-c",
            "import metraz_core.area as a; a.shipped_model('usable_area')",
            **as_server | {"cwd": building},
        )
        _output(python, "-c", WRITE_PATH_FILE, libraries, **as_server)
        shutil.rmtree(libraries, ignore_errors=True)
        building.rename(libraries)
        definitions.write_extension(extensions)
    return libraries
