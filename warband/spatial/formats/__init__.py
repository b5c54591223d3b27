"""Level files. The end of a file's name picks its reader."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from warband.arguments import as_number
from warband.errors import LevelError, UsageError
from warband.spatial.formats.common import LevelData, ReadRequest, as_scale, read_file


class _Format(NamedTuple):
    reader: str  # a function from a `ReadRequest` to `LevelData`, in a module that is imported when it is needed
    up: str
    options: tuple[str, ...]  # besides `scale`, which all take


_FORMATS = {
    ".obj": _Format("obj:read_obj", "y", ("up",)),
    **dict.fromkeys((".gltf", ".glb"), _Format("gltf:read_gltf", "y", ("up",))),
    ".stl": _Format("stl:read_stl", "z", ("up",)),
    ".ply": _Format("ply:read_ply", "z", ("up",)),
    ".png": _Format("png:read_png", "z", ("height",)),
    **dict.fromkeys((".r16", ".raw"), _Format("heights:read_raw", "z", ("height",))),
    ".npy": _Format("heights:read_height_array", "z", ()),
    ".map": _Format("movingai:read_movingai", "z", ("height",)),
    ".wkt": _Format("plans:read_wkt", "z", ("height",)),
    ".geojson": _Format("plans:read_geojson", "z", ("height",)),
    **dict.fromkeys((".tmx", ".tmj", ".json"), _Format("tiled:read_tiled", "z", ("height", "walls"))),
}


def read_level(
    path: Path, up: str | None, scale: float | None, height: float | None, walls: Iterable[str] | None
) -> tuple[LevelData, str | None]:
    """A file's contents with Z up; and which of its axes that was, if there is a choice."""
    file_format = _find_format(path)
    for name, value in (("up", up), ("height", height), ("walls", walls)):
        if value is not None and name not in file_format.options and (name, value) != ("up", "z"):
            raise UsageError(f"{name} means nothing for a {path.suffix} file. Leave it out.")
    axis = file_format.up if up is None else str(up).lower()
    if axis not in ("y", "z"):
        raise UsageError(f"up is {up!r}. It must be 'y' or 'z': the axis that points up in the file.")
    if height is not None:
        height = as_number(height, "height", 1e-3, 1e5)
    layers = None if walls is None else (walls,) if isinstance(walls, str) else tuple(walls)
    unit = as_scale(scale)
    data = read_file(path)
    if path.suffix.lower() == ".json" and b'"coordinates"' in data and b'"tilewidth"' not in data:
        file_format = _FORMATS[".geojson"]
    read = resolve_name(f"{__name__}.{file_format.reader}")
    try:
        with np.errstate(all="ignore"):  # a number that overflows is refused when the mesh is checked
            level_data: LevelData = read(ReadRequest(path, data, unit, height, layers, scale is not None))
    except RecursionError:
        raise LevelError("It is nested too deeply to be read.") from None
    if axis == "y":
        z_up = level_data.soup.vertices[:, [0, 2, 1]] * (1, -1, 1) + 0.0  # adding 0 turns -0 into 0
        level_data = replace(level_data, soup=level_data.soup._replace(vertices=z_up))
    return level_data, axis if "up" in file_format.options else None


def _find_format(path: Path) -> _Format:
    if not os.path.isfile(path):
        raise LevelError("It is a folder, not a level file." if os.path.isdir(path) else "There is no such file.")
    if path.suffix.lower() not in _FORMATS:
        raise LevelError(f"Its name must end in one of {', '.join(_FORMATS)}. Export it in one of those formats.")
    return _FORMATS[path.suffix.lower()]
