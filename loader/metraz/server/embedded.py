"""The embedded server: a PostgreSQL that only its owner can reach, through a socket and no port."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from metraz import settings
from metraz.errors import ServerError
from metraz.server import programs

ROLE = "metraz"
PORT = 5432
# PostgreSQL refuses to run as root, so root's server runs under this system account.
ACCOUNT = "metraz"
# That account may be barred from the folders above the data, as from root's home. Its programs start
# inside the data folder and name it this way, which passes through none of them.
HERE = "/proc/self/cwd"
SOCKET_PATH_LIMIT = 107

OPTIONS = {
    "listen_addresses": "",
    "port": PORT,
    "unix_socket_directories": HERE,
    "shared_buffers": "256MB",
    "work_mem": "32MB",
    "temp_buffers": "128MB",
    "max_wal_size": "4GB",
    "random_page_cost": 1.1,
    "jit": "off",
    # The role shares its name with our schema, where "$user" would put the user's own tables.
    "search_path": "public",
    "default_toast_compression": "lz4",
}


def data_dir() -> Path:
    """Every use of the embedded server starts here."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise ServerError(
            "the embedded server needs Linux on x86-64. Run Metraż in Docker or WSL, "
            "or name a server of your own in METRAZ_DATABASE_URL."
        )
    return settings.home_dir() / "postgresql"


def program(name: str) -> Path:
    return programs.postgres_prefix(data_dir()) / "bin" / name


def url(database: str) -> str:
    return f"postgresql://{ROLE}@/{database}?host={quote(str(_socket_dir()))}&port={PORT}"


def _socket_dir() -> Path:
    """The data folder, which PostgreSQL keeps private; or a short link to it, if its path will not do."""
    data = data_dir()
    if len(os.fsencode(data / f".s.PGSQL.{PORT}")) <= SOCKET_PATH_LIMIT and "," not in str(data):
        return data
    links = Path(f"/tmp/metraz-{os.geteuid()}")
    links.mkdir(mode=0o700, exist_ok=True)
    if links.lstat().st_uid != os.geteuid():
        raise ServerError(f"{links} belongs to another user. Remove it, or choose a shorter METRAZ_HOME.")
    link = links / hashlib.sha256(os.fsencode(data)).hexdigest()[:16]
    if not link.is_symlink():
        link.symlink_to(data)
    return link


def _create_account() -> None:
    """Under a lock, since the first commands in two homes may come here together."""
    import pwd

    from filelock import FileLock

    with programs.readable_by_all(), FileLock(settings.programs_dir() / "account.lock"):
        if ACCOUNT in {entry.pw_name for entry in pwd.getpwall()}:
            return
        useradd = ["/usr/sbin/useradd", "--system", "--no-create-home", "--shell", "/usr/sbin/nologin", ACCOUNT]
        result = subprocess.run(useradd, capture_output=True, text=True, check=False)
    if result.returncode:
        raise ServerError(f"could not create the account {ACCOUNT} to run the server: {result.stderr}")


def _identity() -> dict[str, Any]:
    import pwd

    if os.geteuid() != 0:
        return {}
    try:
        account = pwd.getpwnam(ACCOUNT)
    except KeyError:
        _create_account()
        account = pwd.getpwnam(ACCOUNT)
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _run(folder: Path, program: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    prefix = programs.postgres_prefix(folder)
    environment = {
        **{name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")},
        "PATH": f"{prefix / 'bin'}:/usr/bin:/bin",
        "PROJ_DATA": str(prefix / "share" / "proj"),
        "PYTHONPATH": str(programs.extension_dir() / "python"),
        "PYTHONNOUSERSITE": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    return subprocess.run(
        [prefix / "bin" / program, "--pgdata", HERE, *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
        **_identity(),
    )


def _create() -> None:
    """Built aside and renamed, so that an interrupted first run leaves nothing half made."""
    building = data_dir().with_suffix(".new")
    shutil.rmtree(building, ignore_errors=True)
    building.mkdir(mode=0o700)
    if identity := _identity():
        os.chown(building, identity["user"], identity["group"])
    result = _run(
        building,
        "initdb",
        *("--username", ROLE, "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C"),
        *("--locale-provider=builtin", "--builtin-locale=C.UTF-8"),
        *(f"--set={name}={value}" for name, value in OPTIONS.items()),
    )
    if result.returncode:
        raise ServerError(f"could not create the embedded database: {result.stderr.strip()}")
    building.rename(data_dir())


@contextmanager
def _alone() -> Iterator[None]:
    from filelock import FileLock

    settings.home_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(settings.home_dir() / "server.lock"):
        yield


def extension_path() -> str:
    return f"{programs.extension_dir()}:$system"


def is_running() -> bool:
    return data_dir().exists() and _run(data_dir(), "pg_ctl", "status").returncode == 0


def start() -> None:
    with _alone():
        if not data_dir().exists():
            _create()
        if is_running():
            return
        # Given at each start, since it names this release's folder.
        option = "-c 'extension_control_path={}'".format(extension_path().replace("'", "'\\''"))
        result = _run(data_dir(), "pg_ctl", "start", "--wait", "--timeout=600", "--log=server.log", "-o", option)
        if result.returncode:
            log = data_dir() / "server.log"
            last_lines = log.read_text(errors="replace").splitlines()[-3:] if log.exists() else [result.stderr]
            remedy = f"Check that the disk has room, and see {log}."
            raise ServerError("\n".join(["the embedded server did not start:", *last_lines, remedy]))


def stop() -> bool:
    """Whether it was running."""
    with _alone():
        if not is_running():
            return False
        result = _run(data_dir(), "pg_ctl", "stop", "--wait", "--timeout=600", "--mode=fast")
        if result.returncode:
            raise ServerError(f"the embedded server did not stop: {result.stderr.strip()}")
        return True
