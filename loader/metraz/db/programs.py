"""Installs the embedded server's programs, and our extension for it, in the shared cache."""

import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from metraz import settings
from metraz.db import definitions
from metraz.errors import MetrazError

POSTGRES_MAJOR = "18"
PACKAGES = (f"postgresql {POSTGRES_MAJOR}.*", "postgis 3.6.*", "postgresql-plpython", "numpy", "onnxruntime")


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
        with readable_by_all():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.parent / "install.lock"):
                if not done.exists():
                    shutil.rmtree(folder, ignore_errors=True)
                    install(folder)
                    done.touch()
    return folder


def _install_postgres(prefix: Path) -> None:
    import asyncio

    import rattler

    async def install() -> None:
        gateway = rattler.Gateway(cache_dir=prefix.parent / "index")
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], PACKAGES, gateway=gateway, virtual_packages=system)
        await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)

    print(f"Downloading PostgreSQL and PostGIS (about 170 MB, once) to {prefix}", file=sys.stderr)
    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no base class
        raise MetrazError(
            f"could not install the embedded server from conda-forge: {error}\n"
            "Check the network, or name a server of your own in METRAZ_DATABASE_URL."
        ) from error


def postgres_prefix() -> Path:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise MetrazError(
            "the embedded server needs Linux on x86-64. Run Metraż in Docker or WSL, "
            "or name a server of your own in METRAZ_DATABASE_URL."
        )
    return _once(settings.programs_dir() / f"postgresql-{POSTGRES_MAJOR}", _install_postgres)


def extension_dir() -> Path:
    """One folder for each release's content, so that homes on different releases do not disturb each other."""

    def install(folder: Path) -> None:
        definitions.write_extension(folder / "extension")
        definitions.write_core(folder / "python")

    return _once(settings.programs_dir() / f"metraz-{definitions.fingerprint()}", install)
