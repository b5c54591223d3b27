"""C++, called once for the batch: `findNearestPoly`, `findPath` and `findStraightPath`, with enough nodes for whole
paths. Recast bakes one tile with cells of 0.25 m, which rounds a soldier's radius up to 0.5 m."""

from ctypes import POINTER, c_float, c_void_p
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import warband as wb
from benchmarks.peers.cpp import build_driver, find_headers
from benchmarks.scenes.maps import Floats
from benchmarks.scenes.walks import Walks

NAME = "Detour"
INSTALL = "Run `apt install librecast-dev`, or set RECAST_INCLUDE to the folder that holds `recastnavigation/Recast.h`."

TO_Y_UP = [1, 2, 0]  # a rotation, so that triangles keep their winding
TO_Z_UP = [2, 0, 1]

_HEADERS = find_headers("Recast", "recastnavigation/Recast.h", "RECAST_INCLUDE")
_LIBRARIES = _HEADERS.parent / "lib"
_LINK_FLAGS = [f"-L{_LIBRARIES}", f"-Wl,-rpath,{_LIBRARIES}", "-lRecast", "-lDetour"]
DRIVER, _HOW_COMPILED = build_driver(Path(__file__).with_suffix(".cpp"), _HEADERS, _LINK_FLAGS)
DRIVER.create.restype = c_void_p
DRIVER.find_paths.restype = POINTER(c_float)
VERSION = f"The installed libraries, with a driver {_HOW_COMPILED}"


def to_y_up(points: Floats) -> NDArray[np.float32]:
    return np.ascontiguousarray(points[:, TO_Y_UP], np.float32)


class Entry:
    def __init__(self, level: wb.Level) -> None:
        vertices = to_y_up(level.vertices)
        faces = np.ascontiguousarray(level.faces, np.int32)
        agent = (c_float * 4)(Walks.RADIUS, Walks.HEIGHT, Walks.STEP_HEIGHT, Walks.SLOPE_DEG)
        self.finder = c_void_p(DRIVER.create(vertices.ctypes, len(vertices), faces.ctypes, len(faces), agent))
        assert self.finder, "Recast could not bake the level."

    def __del__(self) -> None:
        DRIVER.destroy(self.finder)

    def find(self, starts: Floats, goals: Floats) -> None:
        self.counts = np.empty(len(starts), np.int32)
        ends = to_y_up(starts).ctypes, to_y_up(goals).ctypes
        self.corners = DRIVER.find_paths(self.finder, *ends, len(starts), self.counts.ctypes)

    def paths(self) -> list[Floats | None]:
        assert (self.counts >= 0).all(), "A search ran out of nodes."
        corners = np.reshape(self.corners[: 3 * self.counts.sum()], (-1, 3))[:, TO_Z_UP]
        return [path if len(path) else None for path in np.split(corners, np.cumsum(self.counts)[:-1])]
