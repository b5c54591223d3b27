"""Wavefront OBJ: its vertices and faces."""

import re
from array import array
from collections.abc import Iterator

import numpy as np

from warband.arguments import as_coordinates
from warband.errors import LevelError
from warband.spatial.formats.common import LevelData, ReadRequest, decode_lines, no_area_note, quoted
from warband.spatial.mesh.builders import TriangleSoup
from warband.spatial.mesh.cleaning import check_triangle_count
from warband.spatial.mesh.triangulation import triangulate_faces

_NAME_KEYWORDS = frozenset({"g", "o", "usemtl", "mtllib", "usemap", "maplib", "shadow_obj", "trace_obj"})
_IGNORED_KEYWORDS = _NAME_KEYWORDS | {
    "vt",
    "vn",
    "vp",
    "vc",
    "s",
    "mg",
    "lod",
    "bevel",
    "c_interp",
    "d_interp",
    "ctech",
    "stech",
}
_CURVE_SETTINGS = frozenset({"cstype", "deg", "bmat", "step", "parm", "trim", "hole", "scrv", "sp", "end", "con"})
_NO_AREA_KEYWORDS = frozenset({"p", "l", "curv", "curv2", "cdc"})
_UNSUPPORTED_KEYWORDS = {
    **dict.fromkeys(("surf", "bsp", "bzp", "cdp"), "a free-form surface. Export it as polygons"),
    "call": "a call of another file. Export the level as one file",
    "csh": "a shell command. Remove it",
}
_TEXTURE_AND_NORMAL = re.compile(r"/\S*")


def read_obj(request: ReadRequest) -> LevelData:
    check_triangle_count(request.data.count(b"\nf "))  # there are at least so many
    xyz_values = array("d")
    corners = array("q")
    sizes = array("q")
    without_area = 0
    unknown = []
    for number, line in _statements(decode_lines(request.data)):
        keyword, *words = line.split()
        keyword = keyword.lower()
        try:
            if keyword == "v":
                x, y, z, *_ = map(float, words)  # a weight or a colour may follow
                xyz_values.extend((x, y, z))
            elif keyword in ("f", "fo"):
                face = list(map(int, _TEXTURE_AND_NORMAL.sub("", line).split()[1:] if "/" in line else words))
                if "-" in line:
                    face = [corner + len(xyz_values) // 3 + 1 if corner < 0 else corner for corner in face]
                corners.extend(face)
                sizes.append(len(face))
                without_area += len(face) < 3
            elif keyword in _NO_AREA_KEYWORDS:
                without_area += 1
            elif keyword in _UNSUPPORTED_KEYWORDS:
                raise LevelError(f"Line {number} is {quoted(line)}: {_UNSUPPORTED_KEYWORDS[keyword]}.")
            elif keyword not in _IGNORED_KEYWORDS and keyword not in _CURVE_SETTINGS:
                unknown.append((number, line))
        except (ValueError, OverflowError):
            wanted = "three numbers, with '.' as the decimal point" if keyword == "v" else "whole vertex numbers"
            raise LevelError(f"Line {number} is {quoted(line)}. After {keyword!r} it should have {wanted}.") from None
    vertices = as_coordinates(np.array(xyz_values).reshape(-1, 3), "vertices", LevelError)
    faces = triangulate_faces(vertices, np.array(corners, np.intp), np.array(sizes, np.intp), first_number=1)
    if not len(faces):
        raise LevelError("It has no faces: no line starts with 'f' and names three vertices. Export it as a mesh.")
    hints = tuple(
        f"Line {number} is {quoted(line)}, which is not OBJ. Such lines were left out: {len(unknown):,}."
        for number, line in unknown[:1]
    )
    return LevelData(
        TriangleSoup(vertices * request.scale, faces), hints=hints, notes=no_area_note("Points and lines", without_area)
    )


def _statements(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The statements without comments, each with its first line's number. A final backslash joins the next line."""
    parts: list[str] = []
    for number, whole in enumerate([*lines, ""], 1):
        line = whole.partition("#")[0].strip(" \t\x1a\ufeff")
        if line.endswith("\\") and not _ends_a_name(line):
            parts.append(line[:-1])
            continue
        if parts:
            number -= len(parts)
            line = " ".join([*parts, line])
            parts.clear()
        if line and not line.isspace():
            yield number, line


def _ends_a_name(line: str) -> bool:
    """Whether the last backslash belongs to a Windows path, or to a letter in Shift JIS."""
    words = line.split()
    return words[0] in _NAME_KEYWORDS and words[-1] != "\\"
