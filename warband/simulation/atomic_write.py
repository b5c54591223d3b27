"""Atomic file replacement: a crash at any moment leaves either the old file or the new one, whole."""

import os
import shutil
import uuid
from pathlib import Path


def replace_file(path: Path, data: bytes) -> None:
    path = Path(os.path.realpath(path))  # a link keeps pointing at the file
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, temporary)
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
