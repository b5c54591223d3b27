"""What every reader of a level file is given, and what it gives back."""

import math
from dataclasses import dataclass
from pathlib import Path

from warband.errors import LevelError
from warband.spatial.builders import Soup
from warband.spatial.volumes import Volume

WALL_HEIGHT = 3.0  # metres, for the formats that are flat


@dataclass(frozen=True)
class Request:
    """A file, and the arguments of `Level.load` that say how to take it."""

    path: Path
    scale: float
    height: float | None
    walls: tuple[str, ...] | None


@dataclass(frozen=True)
class Reading:
    soup: Soup  # in metres, with the file's own up axis
    highest_floor: float = math.inf  # the tops of a flat map's walls are no place to start
    volumes: tuple[Volume, ...] = ()
    hints: tuple[str, ...] = ()


def read_text(path: Path) -> str:
    """In any encoding, as a wrong guess can garble only comments and names. Content, whose text counts, allows few."""
    from charset_normalizer import from_bytes

    text = from_bytes(path.read_bytes()).best()
    if text is None:
        raise LevelError(f"It is not text, which a {path.suffix} file should be.")
    return str(text)


def quoted(line: str) -> str:
    return repr(line.strip() if len(line) <= 60 else line[:60] + "...")
