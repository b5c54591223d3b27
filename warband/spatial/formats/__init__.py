"""Level files. The end of a file's name picks its reader."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from warband.errors import LevelError, LimitError, UsageError
from warband.spatial.arguments import number
from warband.spatial.formats.heights import read_height_array, read_height_picture
from warband.spatial.formats.meshes import read_mesh
from warband.spatial.formats.movingai import read_movingai
from warband.spatial.formats.obj import read_obj
from warband.spatial.formats.reading import Reading, Request
from warband.spatial.formats.tiled import read_tiled

LARGEST_FILE = 2**30  # bytes


class _Format(NamedTuple):
    read: Callable[[Request], Reading]
    up: str
    options: tuple[str, ...]  # besides `scale`, which all take


_FORMATS = {
    ".obj": _Format(read_obj, "y", ("up",)),
    **dict.fromkeys((".gltf", ".glb"), _Format(read_mesh, "y", ("up",))),
    **dict.fromkeys((".stl", ".ply"), _Format(read_mesh, "z", ("up",))),
    **dict.fromkeys((".png", ".r16", ".raw"), _Format(read_height_picture, "z", ("height",))),
    ".npy": _Format(read_height_array, "z", ()),
    ".map": _Format(read_movingai, "z", ("height",)),
    **dict.fromkeys((".tmx", ".tmj", ".json"), _Format(read_tiled, "z", ("height", "walls"))),
}


def read_level(
    path: Path, up: str | None, scale: float, height: float | None, walls: Iterable[str] | None
) -> tuple[Reading, str | None]:
    """A file's contents with Z up; and which of its axes that was, if there is a choice."""
    kind = _format_of(path)
    for name, value in (("up", up), ("height", height), ("walls", walls)):
        if value is not None and name not in kind.options and (name, value) != ("up", "z"):
            raise UsageError(f"{name} means nothing for a {path.suffix} file. Leave it out.")
    axis = kind.up if up is None else str(up).lower()
    if axis not in ("y", "z"):
        raise UsageError(f"up is {up!r}. It must be 'y' or 'z': the axis that points up in the file.")
    if height is not None:
        height = number("height", height, 1e-3, 1e5)
    layers = None if walls is None else (walls,) if isinstance(walls, str) else tuple(walls)
    try:
        reading = kind.read(Request(path, number("scale", scale, 1e-9, 1e6), height, layers))
    except OSError as cause:
        raise LevelError(f"It cannot be read: {cause.strerror or cause}.") from cause
    if axis == "y":
        turned = reading.soup.vertices[:, [0, 2, 1]] * (1, -1, 1) + 0.0  # adding 0 turns -0 into 0
        reading = replace(reading, soup=reading.soup._replace(vertices=turned))
    return reading, axis if "up" in kind.options else None


def _format_of(path: Path) -> _Format:
    if not os.path.isfile(path):
        raise LevelError("It is a folder, not a level file." if os.path.isdir(path) else "There is no such file.")
    if path.suffix.lower() not in _FORMATS:
        raise LevelError(f"Its name must end in one of {', '.join(_FORMATS)}. Export it in one of those formats.")
    size = path.stat().st_size
    if size > LARGEST_FILE:
        raise LimitError(f"It has {size / 2**30:.1f} GiB, and the limit is 1 GiB. Use a simpler collision mesh.")
    if size == 0:
        raise LevelError("It is empty.")
    with path.open("rb") as file:
        if file.read(23) == b"version https://git-lfs":
            raise LevelError("It is a Git LFS pointer, not the level. Run `git lfs pull`.")
    return _FORMATS[path.suffix.lower()]
