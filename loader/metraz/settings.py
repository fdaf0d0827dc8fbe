"""What the environment says about where things live."""

import os
from pathlib import Path

import platformdirs

POLISH_SRID = 2180
WGS84 = 4326
DEMO_DATABASE = "metraz_demo"
ORTHOPHOTO_URL = "https://mapy.geoportal.gov.pl/wss/service/PZGIK/ORTO/WMS/StandardResolution"


def home_dir() -> Path:
    return Path(os.environ.get("METRAZ_HOME") or platformdirs.user_data_dir("metraz")).expanduser().resolve()


def programs_dir() -> Path:
    """Shared by all of a user's homes. Root's is outside its home, which the server's account cannot read."""
    default = "/var/cache/metraz" if os.geteuid() == 0 else platformdirs.user_cache_dir("metraz")
    return Path(os.environ.get("METRAZ_PROGRAMS") or default).expanduser().resolve()


def database_url() -> str | None:
    return os.environ.get("METRAZ_DATABASE_URL") or None


def requested_srid() -> str | None:
    return os.environ.get("METRAZ_SRID") or None


def workbench_password() -> str | None:
    return os.environ.get("METRAZ_WORKBENCH_PASSWORD") or None


def orthophoto_url() -> str:
    return os.environ.get("METRAZ_ORTHOPHOTO_URL") or ORTHOPHOTO_URL
