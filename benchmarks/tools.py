"""Installs the programs that Metraż is timed against, each once, under `build/`."""

import asyncio
import os
import subprocess
from pathlib import Path

import rattler
from harness import BUILD, PROJECT, built_once

from metraz.server import embedded

GDAL_VERSION = "3.13.2"
CJDB_VERSION = "2.3.0"


def _install_from_conda_forge(prefix: Path, *packages: str) -> None:
    async def install() -> None:
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    asyncio.run(install())


def _install_gdal(prefix: Path) -> None:
    _install_from_conda_forge(prefix, f"libgdal-core =={GDAL_VERSION}", f"libgdal-pg =={GDAL_VERSION}")


def gdal_environment() -> dict[str, str]:
    """The variables with which `ogr2ogr` is the pinned one, and `psql` is found."""
    prefix = built_once(BUILD / f"gdal-{GDAL_VERSION}", _install_gdal)
    return {
        **os.environ,
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}:{embedded.program('psql').parent}",
        "GDAL_DATA": str(prefix / "share" / "gdal"),
        "GDAL_DRIVER_PATH": str(prefix / "lib" / "gdalplugins"),
        "PROJ_DATA": str(prefix / "share" / "proj"),
    }


def _install_cjdb(prefix: Path) -> None:
    # It pins a NumPy that has no build for a later Python.
    _install_from_conda_forge(prefix, "python =3.12", "pip")
    pip = [prefix / "bin" / "python", "-m", "pip"]
    subprocess.run([*pip, "install", "--quiet", f"cjdb=={CJDB_VERSION}", "sqlalchemy<2.1"], check=True)


def cjdb() -> Path:
    return built_once(BUILD / f"cjdb-{CJDB_VERSION}", _install_cjdb) / "bin" / "cjdb"


def release_path(commit: str) -> str:
    """The PYTHONPATH under which `python -m metraz` is that commit's own code."""

    def unpack(folder: Path) -> None:
        archive = subprocess.check_output(["git", "archive", commit], cwd=PROJECT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for name in ("sql", "migrations"):
            (folder / name).rename(folder / "loader" / f"metraz_{name}")

    folder = built_once(BUILD / f"metraz-{commit}", unpack)
    return ":".join(str(folder / name) for name in ("loader", "plpython", "training"))
