"""Puts the extension's files where a user's own server finds them."""

import subprocess
import sys
from pathlib import Path

from metraz.db import definitions
from metraz.db.programs import readable_by_all
from metraz.errors import MetrazError


def _output(*command: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise MetrazError(f"{command[0]} failed: {result.stderr.strip()}")
    return result.stdout.strip()


def install(pg_config: str, python: str) -> Path:
    """The folder that the server's PYTHONPATH must name. The system's own packages are left alone."""
    libraries = Path(_output(pg_config, "--pkglibdir")) / "metraz"
    with readable_by_all():
        definitions.write_extension(Path(_output(pg_config, "--sharedir")) / "extension")
        definitions.write_core(libraries)
        pip = (sys.executable, "-m", "pip", "--python", python, "install", "--upgrade", "--only-binary=:all:")
        _output(*pip, "--target", str(libraries), "numpy>=2.0", "onnxruntime>=1.22")
    return libraries
