"""Wavefront OBJ: its vertices and faces.

Read here and not by trimesh, which fills in the notches of concave faces and counts negative vertex numbers from the
end of the file. Both would change a level without a word.
"""

import re
from array import array
from collections import defaultdict

import numpy as np

from warband.errors import LevelError
from warband.spatial.arguments import Floats, numbers
from warband.spatial.builders import Integers, Soup
from warband.spatial.formats.reading import Reading, Request, quoted, read_text
from warband.spatial.mesh import check_triangle_count
from warband.spatial.polygons import triangulate

_NOT_GEOMETRY = re.compile(r"#[^\r\n]*|/\S*")  # comments, and a corner's texture and normal
_CONTINUATION = re.compile(r"\\\r?\n")


def read_obj(request: Request) -> Reading:
    lines = _CONTINUATION.sub(" ", _NOT_GEOMETRY.sub("", read_text(request.path))).splitlines()
    coordinates = array("d")
    polygons: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))  # by their number of corners
    for number, line in enumerate(lines, 1):
        words = line.split() or [""]
        try:
            if words[0] == "v":
                coordinates.extend((float(words[1]), float(words[2]), float(words[3])))
            elif words[0] == "f":
                corners = list(map(int, words[1:]))
                if "-" in line:
                    corners = [corner + len(coordinates) // 3 + 1 if corner < 0 else corner for corner in corners]
                polygons[len(corners)].extend(corners)
        except (ValueError, IndexError, OverflowError):
            wanted = "three numbers, with '.' as the decimal point" if words[0] == "v" else "whole vertex numbers"
            raise LevelError(f"Line {number} is {quoted(line)}. After {words[0]!r} it should have {wanted}.") from None
    vertices = numbers("vertices", np.array(coordinates).reshape(-1, 3), LevelError)
    groups = [np.array(corners).reshape(-1, count) - 1 for count, corners in polygons.items() if count >= 3]
    return Reading(Soup(vertices * request.scale, _triangles(vertices, groups)))


def _triangles(vertices: Floats, groups: list[Integers]) -> Integers:
    if not groups:
        raise LevelError("It has no faces: no line starts with 'f' and names three vertices. Export it as a mesh.")
    check_triangle_count(sum(group.size - 2 * len(group) for group in groups))
    for group in groups:
        if len(unknown := group[(group < 0) | (group >= len(vertices))]):
            raise LevelError(
                f"A face names vertex {unknown[0] + 1}, but there are {len(vertices):,}, numbered from 1. "
                "The file may be cut short."
            )
    return np.concatenate([triangulate(vertices, group) for group in groups])
