"""STL, binary or text. The order of a facet's corners gives its side, and its normal is not read."""

from array import array

import numpy as np

from warband.arguments import as_coordinates
from warband.errors import LevelError
from warband.spatial.formats.common import LevelData, ReadRequest, decode_lines, quoted
from warband.spatial.mesh.builders import TriangleSoup
from warband.spatial.mesh.cleaning import check_triangle_count
from warband.spatial.mesh.triangulation import triangulate_faces

_HEADER_BYTES = 84  # a title, and the number of facets
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
# The keywords that may come next, after each.
_NEXT_KEYWORDS = {
    "": ("solid",),
    "solid": ("facet", "endsolid"),
    "facet": ("outer",),
    "outer": ("vertex",),
    "vertex": ("vertex", "endloop"),
    "endloop": ("endfacet",),
    "endfacet": ("facet", "endsolid"),
    "endsolid": ("solid",),
}


def read_stl(request: ReadRequest) -> LevelData:
    soup = _read_text(request.data) if _is_text(request.data) else _read_binary(request.data)
    return LevelData(soup._replace(vertices=soup.vertices * request.scale))


def _is_text(data: bytes) -> bool:
    """The title of a binary file may start with "solid" too, but its count of facets has a NUL byte."""
    is_utf_16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return (is_utf_16 or b"\0" not in data[:_HEADER_BYTES]) and b"solid" in data[:1000].replace(b"\0", b"").lower()


def _read_binary(data: bytes) -> TriangleSoup:
    if len(data) < _HEADER_BYTES:
        raise LevelError("It cannot be read as STL: it does not start with 'solid', and is too short to be binary.")
    count = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    held = (len(data) - _HEADER_BYTES) // _FACET.itemsize
    if held < count or (held > count and data[_HEADER_BYTES + count * _FACET.itemsize :].strip(b"\0 \r\n\x1a")):
        raise LevelError(
            f"As binary STL its header gives {count:,} triangles, and its size is that of {held:,}, so no triangles "
            "were read. It may be cut short. Export it again."
        )
    check_triangle_count(count)
    corners = np.frombuffer(data, _FACET, count, _HEADER_BYTES)["corners"].reshape(-1, 3)
    return TriangleSoup(corners.astype(np.float64), np.arange(3 * count).reshape(-1, 3))


def _read_text(data: bytes) -> TriangleSoup:
    check_triangle_count(data.count(b"endfacet"))
    xyz_values = array("d")
    sizes = array("q")
    last = ""
    for number, line in enumerate(decode_lines(data), 1):
        keyword, *words = line.lower().replace("end ", "end").split() or ["#"]
        if keyword[0] in "#\x1a" or (keyword == "color" and last in ("solid", "endfacet")):
            continue
        if keyword not in _NEXT_KEYWORDS[last]:
            wanted = " or ".join(map(repr, _NEXT_KEYWORDS[last]))
            raise LevelError(f"Line {number} is {quoted(line)}. In STL it should start with {wanted}.")
        if keyword == "outer":
            sizes.append(0)
        elif keyword == "vertex":
            xyz_values.extend(_parse_vertex(words, number, line))
            sizes[-1] += 1
        elif keyword == "endloop" and sizes[-1] < 3:
            raise LevelError(f"The facet that ends on line {number} has fewer than three vertices. Export it again.")
        last = keyword
    if last != "endsolid":
        raise LevelError("It does not end with 'endsolid', so it may be cut short. Export it again.")
    vertices = as_coordinates(np.array(xyz_values).reshape(-1, 3), "vertices", LevelError)
    return TriangleSoup(vertices, triangulate_faces(vertices, np.arange(len(vertices)), np.array(sizes, np.intp)))


def _parse_vertex(words: list[str], number: int, line: str) -> tuple[float, float, float]:
    try:
        x, y, z = map(float, words)
    except ValueError:
        raise LevelError(
            f"Line {number} is {quoted(line)}. After 'vertex' it should have three numbers, with '.' as the decimal "
            "point."
        ) from None
    return x, y, z
