"""Writing a file so that a crash at any moment leaves either the old one or the new one, whole."""

import os
import shutil
import uuid
from pathlib import Path


def replace_file(path: Path, data: bytes) -> None:
    path = Path(os.path.realpath(path))  # a link keeps pointing at the file
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
