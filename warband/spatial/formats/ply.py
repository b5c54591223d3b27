"""PLY, binary or text: its vertices, faces and triangle strips."""

import re
import struct
from array import array
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.arguments import as_coordinates
from warband.errors import LevelError
from warband.spatial.formats.common import LevelData, ReadRequest, decode_lines, no_area_note, quoted
from warband.spatial.mesh.builders import Integers, TriangleSoup
from warband.spatial.mesh.cleaning import check_triangle_count
from warband.spatial.mesh.triangulation import triangulate_faces

# Each type's letter, in `struct` and in NumPy.
_TYPES = {
    **dict(zip(("char", "uchar", "short", "ushort", "int", "uint", "float", "double"), "bBhHiIfd", strict=True)),
    **dict(zip(("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"), "bBhHiIfd", strict=True)),
    "int64": "q",
    "uint64": "Q",
}
_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": None}
_BINARY = re.compile(rb"(?i)\s*ply[ \t]*(\r\n|\n|\r)(?:[^\r\n]*[\r\n]){0,1000}?[ \t]*format\s+binary")
_END_OF_HEADER = re.compile(rb"(?i)[\r\n][ \t]*end_header[ \t]*")


class _Property(NamedTuple):
    name: str
    type: str  # for `struct`, with its byte order
    length_type: str | None  # of a list


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


class _Column(NamedTuple):
    """A property's values in every row, end to end, and how many each row has."""

    values: NDArray[np.number]
    sizes: Integers


def read_ply(request: ReadRequest) -> LevelData:
    elements, body = _split_header_and_body(request.data)
    tables: dict[str, dict[str, _Column]] = {}
    at = 0
    for element in elements:
        tables[element.name], at = _read_element(element, body, at)
    if bytes(body[at:]).strip(b"\r\n \x1a"):
        raise LevelError("It has more data than its header gives. Make the counts in the header agree with it.")
    columns = tables.get("vertex", {})
    if not all(axis in columns and (columns[axis].sizes == 1).all() for axis in "xyz"):
        raise LevelError("It has no element 'vertex' with the properties x, y and z. Export it as a mesh.")
    vertices = as_coordinates(np.column_stack([columns[axis].values for axis in "xyz"]), "vertices", LevelError)
    corners, sizes = _vertex_indices(tables, "face")
    strips = _strip_corners(*_vertex_indices(tables, "tristrips"))
    sizes = np.concatenate([sizes, np.full(len(strips) // 3, 3)])
    faces = triangulate_faces(vertices, np.concatenate([corners, strips]), sizes)
    if not len(faces):
        raise LevelError("It has no triangles, only points or lines. Export it as a mesh.")
    lines = int((sizes < 3).sum()) + sum(element.count for element in elements if element.name == "edge")
    others = sorted(tables.keys() - {"vertex", "face", "tristrips", "edge"})
    notes = no_area_note("Points and lines", lines) + ((f"Elements not read: {', '.join(others)}.",) if others else ())
    return LevelData(TriangleSoup(vertices * request.scale, faces), notes=notes)


def _split_header_and_body(data: bytes) -> tuple[list[_Element], memoryview]:
    """The header's elements, and the data. That of a text file is given as binary doubles."""
    binary = _BINARY.match(data)
    end = _END_OF_HEADER.search(data)
    if binary and end:
        # The data may begin with a line feed, so the header's last line is taken to end as its first does.
        newline = binary[1] if data.startswith(binary[1], end.end()) else b"\n"
        return _parse_header(decode_lines(data[: end.end()]))[0], memoryview(data)[end.end() + len(newline) :]
    lines = decode_lines(data)
    elements, length = _parse_header(lines)
    values = array("d")
    for number, line in enumerate(lines[length:], length + 1):
        try:
            values.extend(map(float, line.rstrip("\x1a").split()))
        except ValueError:
            if not line.lstrip().startswith("comment"):
                wanted = "only numbers, with '.' as the decimal point"
                raise LevelError(f"Line {number} is {quoted(line)}. It should have {wanted}.") from None
    return elements, memoryview(values).cast("B")


def _parse_header(lines: list[str]) -> tuple[list[_Element], int]:
    """The elements, and how many lines the header has."""
    elements: list[_Element] = []
    order = None

    def type_of(name: str) -> str:
        return order + _TYPES[name] if order else "=d"

    if next((line.strip().lower() for line in lines if line.strip()), "") != "ply":
        raise LevelError("It cannot be read as PLY: its first line is not 'ply'.")
    for number, line in enumerate(lines, 1):
        match line.lower().split():
            case ["end_header"]:
                return elements, number
            case ["format", form, "1.0" | "1"] if form in _BYTE_ORDERS and not elements:
                order = _BYTE_ORDERS[form]
            case ["element", name, count] if re.fullmatch("[0-9]{1,18}", count):
                if name in ("vertex", "face", "tristrips") and any(each.name == name for each in elements):
                    raise LevelError(f"Its header has the element {name!r} twice. Export it as one mesh.")
                check_triangle_count(int(count) if name == "face" else 0)
                elements.append(_Element(name, int(count)))
            case ["property", "list", length, item, name] if elements and {length, item} <= _TYPES.keys():
                elements[-1].properties.append(_Property(name, type_of(item), type_of(length)))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties.append(_Property(name, type_of(kind), None))
            case ["format" | "element" | "property", *_]:
                raise LevelError(f"It cannot be read as PLY: line {number} of its header is {quoted(line)}.")
    raise LevelError("It cannot be read as PLY: its header has no 'end_header'.")


def _read_element(element: _Element, body: memoryview, start: int) -> tuple[dict[str, _Column], int]:
    """Its columns, and the offset at which it ends."""
    properties = element.properties
    if not properties or not element.count:
        return {each.name: _Column(np.empty(0), np.empty(0, np.intp)) for each in properties}, start
    if start + element.count * sum(struct.calcsize(each.length_type or each.type) for each in properties) > len(body):
        raise _truncation_error(element)
    offsets, sizes, end = _scan_rows(element, 1, body, start)
    stride = end - start
    end = start + element.count * stride

    def strided(kind: str, offset: int, size: int) -> NDArray[np.number]:
        return np.ndarray((element.count, size), kind, body, offset, (stride, struct.calcsize(kind)))

    # In most files every row is as long as the first, and nothing needs a loop.
    layout = list(zip(properties, offsets[0].tolist(), sizes[0].tolist(), strict=True))
    if end <= len(body) and all(
        (strided(each.length_type, offset - struct.calcsize(each.length_type), 1) == size).all()
        for each, offset, size in layout
        if each.length_type
    ):
        return {
            each.name: _Column(strided(each.type, offset, size).reshape(-1), np.broadcast_to(size, element.count))
            for each, offset, size in layout
        }, end

    offsets, sizes, end = _scan_rows(element, element.count, body, start)
    columns = zip(properties, offsets.T, sizes.T, strict=True)
    return {each.name: _Column(_gather(body, each.type, at, size), size) for each, at, size in columns}, end


def _scan_rows(element: _Element, rows: int, body: memoryview, at: int) -> tuple[Integers, Integers, int]:
    """For each row and property, the offset and the number of its values; and the offset after the last row."""
    steps = [
        (struct.Struct(each.length_type) if each.length_type else None, struct.calcsize(each.type))
        for each in element.properties
    ]
    offsets, sizes = array("q"), array("q")
    try:
        for row in range(rows):
            for length, width in steps:
                size = 1
                if length:
                    (size,) = length.unpack_from(body, at)
                    at += length.size
                    if not 0 <= size <= len(body) or size % 1:
                        raise LevelError(
                            f"The {element.name} {row:,} has a list of {size:g} items. Its header may not agree with "
                            "its data. Export it again."
                        )
                offsets.append(at)
                sizes.append(int(size))
                at += int(size) * width
    except struct.error:
        raise _truncation_error(element) from None
    if at > len(body):
        raise _truncation_error(element)
    return np.array(offsets, np.intp).reshape(rows, -1), np.array(sizes, np.intp).reshape(rows, -1), at


def _gather(body: memoryview, kind: str, offsets: Integers, sizes: Integers) -> NDArray[np.number]:
    width = struct.calcsize(kind)
    at_every_byte: NDArray[np.number] = np.ndarray(max(len(body) - width + 1, 0), kind, body, 0, (1,))
    values: NDArray[np.number] = at_every_byte[np.repeat(offsets, sizes) + width * _positions_in_lists(sizes)]
    return values


def _positions_in_lists(sizes: Integers) -> Integers:
    """0, 1, ... along each of some lists that are laid end to end."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def _truncation_error(element: _Element) -> LevelError:
    plural = {"vertex": "vertices", "face": "faces"}.get(element.name, f"of {element.name!r}")
    return LevelError(f"Its header gives {element.count:,} {plural}, and fewer follow. The file may be cut short.")


def _vertex_indices(tables: dict[str, dict[str, _Column]], name: str) -> tuple[Integers, Integers]:
    columns = tables.get(name)
    if not columns:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    column = columns.get("vertex_indices") or columns.get("vertex_index")
    if column is None:
        raise LevelError(f"Its element {name!r} has no list 'vertex_indices'. Export it again.")
    corners = column.values.astype(np.intp)
    if len(wrong := column.values[corners != column.values]):
        raise LevelError(f"A face names vertex {wrong[0]:g}. Its header may not agree with its data. Export it again.")
    return corners, column.sizes


def _strip_corners(indices: Integers, sizes: Integers) -> Integers:
    """The corners of the triangles in strips. The index -1 starts a new strip."""
    indices = np.insert(indices, np.cumsum(sizes) - sizes, -1)
    at = np.arange(len(indices))
    place = at - np.maximum.accumulate(np.where(indices == -1, at, 0))  # 1 for a strip's first vertex
    last = at[place >= 3]
    check_triangle_count(len(last))
    is_flipped = (place[last] + 1) % 2
    return indices[np.column_stack([last - 2 + is_flipped, last - 1 - is_flipped, last])].reshape(-1)
