"""Solves the embedded server's packages anew, and writes them down: `python -m metraz.server.pins`."""

import asyncio

import rattler

from metraz.server.programs import MAJORS, pins_file

WANTED = (
    "postgis 3.6.*",
    "postgresql-plpython",
    "numpy",
    "onnxruntime",
    # Left to itself the solver may take a `sqlite` of 2020, whose library overwrites the one that GDAL needs.
    "sqlite >=3.45",
)
# Those of the oldest systems that are still supported, such as Debian 10 and RHEL 8.
SYSTEM = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


async def _solve(major: str) -> list[str]:
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in SYSTEM.items()
    ]
    records = await rattler.solve(
        ["conda-forge"], [f"postgresql {major}.*", *WANTED], platforms=["linux-64", "noarch"], virtual_packages=system
    )
    return sorted(f"{record.name.normalized} =={record.version} {record.build}" for record in records)


if __name__ == "__main__":
    newest = MAJORS[-1]
    pins_file(newest).write_text("\n".join(asyncio.run(_solve(newest))) + "\n", encoding="utf-8")
