"""Where uploaded files lie: `METRAZ_HOME/uploads/DATABASE/UPLOAD/`. They are kept, so that a reload can read them."""

import re
import shutil
from itertools import count
from pathlib import Path

from metraz import settings
from metraz.server.cluster import MAIN_DATABASE

LONGEST_NAME = 60


def _root() -> Path:
    return settings.home_dir() / "uploads"


def _set_aside(folder: Path) -> Path:
    """Where an upload waits until its newer version has loaded. No upload's name starts with a dot."""
    return folder.with_name(f".{folder.name}")


def plain_name(name: str | None) -> str:
    """A file's own name, with nothing in it that could lead to another folder. Its end tells its kind."""
    plain = re.sub(r"[^\w.() -]", "_", re.split(r"[/\\]", name or "")[-1])
    return plain[-LONGEST_NAME:].strip(". ") or "file"


def new_folder(database: str | None, name: str, *, replaces: bool) -> Path:
    """If the name is taken, it gains a number, unless it `replaces` the earlier upload."""
    uploads = _root() / (database or MAIN_DATABASE)
    uploads.mkdir(0o700, parents=True, exist_ok=True)
    if replaces and (uploads / name).exists():
        drop_earlier(uploads / name)
        (uploads / name).rename(_set_aside(uploads / name))
    names = (name if number == 1 else f"{name} ({number})" for number in count(1))
    folder = next(uploads / each for each in names if not (uploads / each).exists())
    folder.mkdir(0o700)
    return folder


def drop_earlier(folder: Path) -> None:
    """Removes the version that this upload replaced, if any."""
    shutil.rmtree(_set_aside(folder), ignore_errors=True)


def take_back(folder: Path) -> bool:
    """Removes an upload. Returns whether the version that it replaced has come back."""
    shutil.rmtree(folder, ignore_errors=True)
    if not _set_aside(folder).exists():
        return False
    _set_aside(folder).rename(folder)
    return True


def without_folders(message: str) -> str:
    """Where an upload is kept is nothing to the user."""
    return re.sub(re.escape(str(_root())) + "/[^/]+/[^/:]+/?", "", message)
