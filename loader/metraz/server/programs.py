"""Installs the embedded server's programs, and our extension for it, in the shared cache."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from metraz import progress, settings
from metraz.db import definitions
from metraz.errors import ServerError

# Data opens only under the major version that wrote it, so each that a release has used stays here.
# New data gets the last.
MAJORS = ("18",)


def pinned_packages(major: str) -> list[str]:
    """Every package with its build, as `python -m metraz.server.pins` last solved them."""
    return pins_file(major).read_text(encoding="utf-8").splitlines()


def pins_file(major: str) -> Path:
    return Path(__file__).with_name(f"postgresql-{major}.txt")


@contextmanager
def readable_by_all() -> Iterator[None]:
    """The server may run under another account than the one that installs its files."""
    previous = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(previous)


def _once(folder: Path, install: Callable[[Path], None]) -> Path:
    """Conda packages hold their own path, so they are installed in place and marked when whole."""
    done = folder / ".complete"
    if not done.exists():
        from filelock import FileLock

        with readable_by_all():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.parent / "install.lock"):
                if not done.exists():
                    shutil.rmtree(folder, ignore_errors=True)
                    install(folder)
                    done.touch()
    return folder


def _install_postgres(major: str, prefix: Path) -> None:
    import asyncio

    import rattler

    packages = pinned_packages(major)

    async def install() -> None:
        gateway = rattler.Gateway(cache_dir=prefix.parent / "index")
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, gateway=gateway, virtual_packages=system)
        await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)

    progress.tell(f"Downloading PostgreSQL and PostGIS (about 170 MB, once) to {prefix}")
    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no base class
        raise ServerError(
            f"could not install the embedded server from conda-forge: {error}\n"
            "Check the network, or name a server of your own in METRAZ_DATABASE_URL."
        ) from error


def postgres_prefix(data_dir: Path) -> Path:
    """The programs that open `data_dir`, or that create it."""
    written = data_dir / "PG_VERSION"
    major = written.read_text().strip() if written.exists() else MAJORS[-1]
    if major not in MAJORS:
        raise ServerError(
            f"{data_dir} was written by PostgreSQL {major}, which this release cannot run. It is left as it is. "
            "Install the release of Metraż that made it, or choose another METRAZ_HOME."
        )
    # A folder for each set of pins, so that a new set replaces what an earlier release installed.
    pins = hashlib.sha256(pins_file(major).read_bytes()).hexdigest()[:8]
    return _once(settings.programs_dir() / f"postgresql-{major}-{pins}", partial(_install_postgres, major))


def extension_dir() -> Path:
    """One folder for each release's content, so that homes on different releases do not disturb each other."""

    def install(folder: Path) -> None:
        definitions.write_extension(folder / "extension")
        definitions.write_core(folder / "python")

    return _once(settings.programs_dir() / f"metraz-{definitions.fingerprint()}", install)
