"""The input and the result that all level file readers share, and their common helpers."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from warband.arguments import as_number
from warband.errors import LevelError, LimitError
from warband.files import FileTooLargeError, decode, read_bytes
from warband.spatial.mesh.builders import TriangleSoup
from warband.spatial.volumes import Volume

WALL_HEIGHT = 3.0  # metres, for the formats that are flat
MAX_FILE_BYTES = 2**30
MAX_MAP_CELLS = 100_000_000


@dataclass(frozen=True)
class ReadRequest:
    """A file, and the arguments of `Level.load` that say how to read it."""

    path: Path
    data: bytes
    scale: float
    height: float | None
    walls: tuple[str, ...] | None
    is_unit_given: bool  # or else `scale` is the default


@dataclass(frozen=True)
class LevelData:
    soup: TriangleSoup  # in metres, with the file's own up axis
    highest_floor: float = math.inf  # the tops of a flat map's walls are no place to start
    volumes: tuple[Volume, ...] = ()
    hints: tuple[str, ...] = ()  # why it may not be as its maker meant
    notes: tuple[str, ...] = ()  # what was left out, and needs no action


def as_scale(scale: float | None) -> float:
    """The metres in one unit of a level's source."""
    return 1.0 if scale is None else as_number(scale, "scale", 1e-9, 1e6)


def read_file(path: Path) -> bytes:
    try:
        data = read_bytes(path, MAX_FILE_BYTES)
    except FileTooLargeError:
        raise LimitError(f"It is over the limit of {MAX_FILE_BYTES // 2**30} GiB. Use a simpler level.") from None
    except OSError as cause:
        raise LevelError(f"It cannot be read: {cause.strerror or cause}.") from cause
    if not data:
        raise LevelError("It is empty.")
    if data.startswith(b"version https://git-lfs"):
        raise LevelError("It is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    return data


@contextmanager
def read_linked_file(path: Path) -> Iterator[bytes]:
    """The contents of a file that a level refers to. An error within the block is given that file's name."""
    if not os.path.isfile(path):
        raise LevelError(f"It uses {path}, which is missing. Put that file there.")
    try:
        yield read_file(path)
    except (LevelError, LimitError) as error:
        raise type(error)(f"{path}: {error}") from error.__cause__


def decode_text(data: bytes, *, strict: bool = True) -> str:
    try:
        return decode(data, strict=strict)
    except UnicodeError as error:
        raise LevelError(f"It cannot be read as text: {error}. Save it as UTF-8.") from None


def decode_lines(data: bytes) -> list[str]:
    """For a format in which only ASCII has a meaning. `splitlines` would also split at letters in a comment."""
    return decode_text(data, strict=False).replace("\r\n", "\n").replace("\r", "\n").split("\n")


def check_cell_count(columns: int, rows: int) -> None:
    if not (rows > 0 and 0 < rows * columns <= MAX_MAP_CELLS):
        raise LimitError(f"The map is {columns:,} by {rows:,} cells. It must have from 1 to {MAX_MAP_CELLS:,} in all.")


def no_area_note(what: str, count: int) -> tuple[str, ...]:
    """The note, if there is a need for one, about parts of a file that have no area."""
    return (f"{what} left out, as they have no area: {count:,}.",) if count else ()


def quoted(line: str) -> str:
    return repr(line.strip() if len(line) <= 60 else line[:60] + "...")
