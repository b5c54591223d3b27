"""The `.map` grids of the Moving AI pathfinding benchmarks."""

import re

import numpy as np

from warband.errors import LevelError
from warband.spatial.formats.common import WALL_HEIGHT, LevelData, ReadRequest, check_cell_count, decode_lines, quoted
from warband.spatial.formats.grids import build_grid

_OPEN, _BLOCKED = ".GS", "@OTW"  # ground and swamp; out of bounds, trees and water
_UNKNOWN = re.compile(f"[^{_OPEN}{_BLOCKED}]")


def read_movingai(request: ReadRequest) -> LevelData:
    lines = [(number, line.strip()) for number, line in enumerate(decode_lines(request.data), 1)]
    lines = [(number, line) for number, line in lines if line]
    header = {words[0]: words[-1] for _, line in lines[:4] if (words := line.lower().split())}
    if "map" not in header or not all(re.fullmatch("[0-9]{1,9}", header.get(key, "")) for key in ("height", "width")):
        raise LevelError("It is not a Moving AI map, which starts with the lines 'type', 'height N', 'width N', 'map'.")
    height = int(header["height"])
    width = int(header["width"])
    rows = lines[list(header).index("map") + 1 :]
    if len(rows) != height or not height:
        raise LevelError(f"Its header gives a height of {height}, and {len(rows)} rows follow. Make them agree.")
    check_cell_count(width, height)
    for number, row in rows:
        if unknown := _UNKNOWN.search(row):
            raise LevelError(
                f"Line {number} has {quoted(unknown[0])} in column {unknown.start() + 1}. "
                f"Use one of {_OPEN} for an open cell, and one of {_BLOCKED} for a blocked one."
            )
        if len(row) != width:
            raise LevelError(f"Line {number} has {len(row)} cells, and the header gives a width of {width}.")
    cells = np.frombuffer("".join(row for _, row in rows).encode(), np.uint8).reshape(height, width)
    return build_grid(np.isin(cells, list(_BLOCKED.encode())), request.scale, request.height or WALL_HEIGHT)
