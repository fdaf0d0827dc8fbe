"""The SQL that this release installs, assembled from the files in `sql/`."""

import shutil
from functools import cache
from pathlib import Path

import metraz_migrations
import metraz_sql

import metraz_core
import metraz_training

SQL_DIR = Path(metraz_sql.__file__).parent
MIGRATIONS_DIR = Path(metraz_migrations.__file__).parent
CORE_DIR = Path(metraz_core.__file__).parent

# In the order in which they depend on each other.
EXTENSION_TOPICS = (
    "arguments",
    "footprints",
    "heights",
    "usable_area",
    "area_ranges",
    "lod2",
    "paper",
    "prices",
    "upkeep",
)
UPDATE_TOPICS = (*EXTENSION_TOPICS, "updated")
EARLIER_VERSIONS = ("0.1.0", "0.2.0", "0.3.0", "0.4.0")
SCHEMA_TOPICS = (
    "upkeep",
    "geometry",
    "addresses",
    "statements",
    "fabric",
    "register",
    "sales",
    "decisions",
    "heights",
    "linking",
    "land",
    "lod1_gaps",
    "areas",
    "learning",
    "views",
    "flats",
    "plots",
    "own_sales",
    "sites",
    "subjects",
    "other_subjects",
    "suggestions",
    "eligibility",
    "outliers",
    "trend",
    "ranking",
    "search",
    "comparables",
    "price_models",
    "prices",
    "market",
    "grants",
)

CONTROL = f"""\
comment = 'Usable area of houses from footprint, height and storeys'
default_version = '{metraz_core.__version__}'
requires = 'postgis, plpython3u'
encoding = 'UTF8'
relocatable = false
"""


def script(folder: str, *topics: str) -> bytes:
    return b"\n".join((SQL_DIR / folder / f"{topic}.sql").read_bytes() for topic in topics)


def write_extension(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metraz.control").write_text(CONTROL, encoding="utf-8")
    version = metraz_core.__version__
    (folder / f"metraz--{version}.sql").write_bytes(script("extension", *EXTENSION_TOPICS))
    for earlier in EARLIER_VERSIONS:
        (folder / f"metraz--{earlier}--{version}.sql").write_bytes(script("extension", *UPDATE_TOPICS))


def write_core(folder: Path) -> None:
    shutil.copytree(
        CORE_DIR,
        folder / "metraz_core",
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
        dirs_exist_ok=True,
    )
    # The server's account must read them, whatever modes the source has.
    for path in (folder / "metraz_core", *(folder / "metraz_core").rglob("*/")):
        path.chmod(0o755)


@cache
def fingerprint() -> str:
    """Changes with any definition or model, and so tells when a database needs an upgrade."""
    fitting, deriving = Path(metraz_training.__file__).with_name("on_load"), Path(__file__).parents[1] / "derive"
    return metraz_core.digest(SQL_DIR, MIGRATIONS_DIR, fitting, deriving)
