"""The mathematics and the ONNX models. Runs inside PostgreSQL, on NumPy and onnxruntime alone."""

import hashlib
from pathlib import Path

__version__ = "0.5.0"


def digest(*other_folders: Path) -> str:
    """Changes with any code or model here or in `other_folders`."""
    found = hashlib.sha256()
    for folder in (Path(__file__).parent, *other_folders):
        for path in sorted(folder.rglob("*")):
            if path.suffix in {".sql", ".py", ".onnx", ".json"}:
                found.update(path.read_bytes())
    return found.hexdigest()[:16]
