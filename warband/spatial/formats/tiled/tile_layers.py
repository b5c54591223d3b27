"""The floor and the walls that the tile layers of a Tiled map make."""

import base64
import sys
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.errors import LevelError, LimitError, install_hint
from warband.spatial.formats.common import check_cell_count
from warband.spatial.formats.tiled.document import Chunk, Layer, Map
from warband.spatial.formats.tiled.files import TILE_ID_MASK
from warband.spatial.formats.tiled.projection import Projection
from warband.spatial.formats.tiled.wall_markers import PlacedLayer
from warband.spatial.mesh.builders import TriangleSoup, build_cell_boxes, build_walled_grid, merge_soups
from warband.spatial.mesh.cleaning import check_triangle_count

MAX_TILES = 400_000_000  # in all layers together, empty or not

_Cells = NDArray[np.bool_]


class Ground(NamedTuple):
    soup: TriangleSoup  # in cells, with y up
    has_walls: bool
    outside: int  # how many wall tiles an offset moved off the map


class _TrimmedChunk(NamedTuple):
    """A chunk, cut down to the rectangle that has tiles. It lies between cells if its layer's offset does."""

    column: float
    row: float
    solid: _Cells


def build_ground(
    tiled_map: Map, layers: list[PlacedLayer], projection: Projection, solid_tiles: list[int], height: float
) -> Ground:
    """An infinite map ends where its tiles do. The soup's y counts up from the last row of the map's stated size."""
    if not tiled_map.infinite:
        check_cell_count(tiled_map.width, tiled_map.height)
    chunks = [(placed, chunk) for placed in layers for chunk in _chunks(tiled_map, placed.layer)]
    if (count := sum(chunk.width * chunk.height for _, chunk in chunks)) > MAX_TILES:
        raise LimitError(f"Its layers have {count:,} cells in all, and the limit is {MAX_TILES:,}. Split the map.")
    solid = np.array([*sorted(solid_tiles), TILE_ID_MASK + 1], np.uint32)
    trimmed = [each for placed, chunk in chunks if (each := _trim_chunk(placed, chunk, projection, solid))]

    left, top, right, bottom = (
        _extent(trimmed) if tiled_map.infinite and trimmed else (0, 0, tiled_map.width, tiled_map.height)
    )
    check_cell_count(right - left, bottom - top)
    blocked = np.zeros((bottom - top, right - left), bool)
    boxes = []
    triangles = 0
    outside = 0
    walls = [each for each in trimmed if each.solid.any()]
    for column, row, cells in walls:
        if column.is_integer() and row.is_integer():
            outside += _block_cells(blocked, cells, int(column) - left, int(row) - top)
        else:
            boxes.append(_moved(build_cell_boxes(cells, height), column, tiled_map.height - row - len(cells)))
            triangles += len(boxes[-1].faces)
            check_triangle_count(triangles)
    grid = _moved(build_walled_grid(blocked, height), left, tiled_map.height - bottom)
    return Ground(merge_soups([grid, *boxes]), bool(walls), outside)


def _chunks(tiled_map: Map, layer: Layer) -> Iterator[Chunk]:
    if layer.type != "tilelayer":
        return
    yield from layer.chunks
    if layer.data:
        width, height = layer.width or tiled_map.width, layer.height or tiled_map.height
        yield Chunk(width=width, height=height, data=layer.data)
    elif not tiled_map.infinite and not layer.chunks:
        raise LevelError(f"The layer {layer.name!r} has no data. Save it again from Tiled.")


def _trim_chunk(
    placed: PlacedLayer, chunk: Chunk, projection: Projection, solid: NDArray[np.uint32]
) -> _TrimmedChunk | None:
    """`solid` is the tiles that block on any layer, in order, and then one that is beyond them all."""
    tiles = _decode_gids(placed.layer, chunk) & TILE_ID_MASK
    rows, columns = np.flatnonzero(tiles.any(axis=1)), np.flatnonzero(tiles.any(axis=0))
    if not len(rows):
        return None
    tiles = tiles[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    across, down = projection.from_screen(placed.offset).round(9).tolist()
    column = placed.layer.x + chunk.x + int(columns[0]) + across
    row = placed.layer.y + chunk.y + int(rows[0]) + down
    return _TrimmedChunk(column, row, tiles != 0 if placed.is_wall else solid[np.searchsorted(solid, tiles)] == tiles)


def _extent(trimmed: list[_TrimmedChunk]) -> tuple[int, int, int, int]:
    return (
        min(round(each.column) for each in trimmed),
        min(round(each.row) for each in trimmed),
        max(round(each.column) + each.solid.shape[1] for each in trimmed),
        max(round(each.row) + each.solid.shape[0] for each in trimmed),
    )


def _block_cells(blocked: _Cells, cells: _Cells, column: int, row: int) -> int:
    """Block the cells from a corner on. Returns how many of them are off the grid."""
    rows, columns = blocked.shape
    within = cells[max(-row, 0) : max(rows - row, 0), max(-column, 0) : max(columns - column, 0)]
    blocked[max(row, 0) :, max(column, 0) :][: within.shape[0], : within.shape[1]] |= within
    return int(np.count_nonzero(cells) - np.count_nonzero(within))


def _moved(soup: TriangleSoup, x: float, y: float) -> TriangleSoup:
    return soup._replace(vertices=soup.vertices + np.array([x, y, 0]))


def _decode_gids(layer: Layer, chunk: Chunk) -> NDArray[np.uint32]:
    """The gids of a chunk, in rows."""
    count = chunk.width * chunk.height
    data = chunk.data
    try:
        if isinstance(data, str) and layer.encoding == "base64":
            packed = base64.b64decode("".join(data.split()), validate=True)
            gids = np.frombuffer(_decompress(packed, layer.compression, 4 * count), "<u4")
        else:
            listed = list(map(int, data.rstrip(", \t\r\n").split(","))) if isinstance(data, str) else data
            gids = _checked_gids(np.asarray(listed))
    except (ValueError, zlib.error) as error:
        raise LevelError(f"The tiles of the layer {layer.name!r} cannot be read: {error}. Save it again.") from None
    if len(gids) != count:
        raise LevelError(
            f"The layer {layer.name!r} does not have {chunk.width} by {chunk.height} tiles. Save it again from Tiled."
        )
    return gids.reshape(chunk.height, chunk.width)


def _checked_gids(values: NDArray[np.float64]) -> NDArray[np.uint32]:
    if values.ndim != 1 or values.dtype.kind not in "iuf":
        raise ValueError("one of them is not a number")
    gids = values.astype(np.uint32)
    if len(wrong := values[gids != values]):
        raise ValueError(f"{wrong[0]} is not a number of a tile")
    return gids


def _decompress(packed: bytes, compression: str, size: int) -> bytes:
    """Decompress just past `size` bytes at most, which is enough to show that there are too many."""
    if not compression:
        return packed
    if compression == "zstd":
        return _decompress_zstd(packed, size)
    stream = zlib.decompressobj(zlib.MAX_WBITS + 32)  # takes the header of zlib or of gzip
    data = stream.decompress(packed, size + 4)
    if len(data) <= size and not stream.eof:
        raise ValueError("they are cut short")
    return data


def _decompress_zstd(packed: bytes, size: int) -> bytes:
    try:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
    except ImportError:
        raise LevelError(f"Layers compressed with Zstandard need an extra. {install_hint('tiled')}") from None
    stream = zstd.ZstdDecompressor()
    try:
        data = stream.decompress(packed, size + 4)
    except zstd.ZstdError as error:
        raise ValueError(error) from None
    if len(data) <= size and not stream.eof:
        raise ValueError("they are cut short")
    return data
