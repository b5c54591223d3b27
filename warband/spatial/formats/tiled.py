"""Tiled maps, as TMX or JSON. The whole map is floor, but for what is marked as wall.

Marked are the tiles and objects of a layer, and single tiles or objects, whose name, class or true property has one of
the `WALL_WORDS`; and tiles that have a collision shape. Objects of the class water, zone or trigger are volumes.
"""

import cmath
import contextlib
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.errors import LevelError, LimitError, did_you_mean
from warband.spatial.builders import Soup, copies, grid_soup, joined, prism_faces
from warband.spatial.formats.reading import WALL_HEIGHT, Reading, Request
from warband.spatial.polygons import triangulate
from warband.spatial.volumes import Volume, VolumeKind

WALL_WORDS = frozenset(
    {"wall", "walls", "solid", "solids", "obstacle", "obstacles", "blocked"}
    | {"collision", "collisions", "collide", "collides", "collider", "colliders", "collidable"}
)
MOST_CELLS = 100_000_000

_TILE_NUMBER = 0x0FFFFFFF  # the bits above say how a tile is flipped
_ELLIPSE = 0.5 + 0.5j + 0.5 * np.exp(1j * np.linspace(0, math.tau, 16, endpoint=False))
_SQUARE = np.array([0, 1, 1 + 1j, 1j])

Outline = NDArray[np.complex128]  # corners in cells, x + iy with y up


@dataclass(frozen=True)
class _Layer:
    source: Any  # of pytiled_parser
    names: tuple[str, ...]  # its own, and those of the groups round it
    is_marked: bool
    offset: complex  # pixels


def read_tiled(request: Request) -> Reading:
    tiled = _parse(request)
    try:
        return _build(tiled, request)
    except LimitError:
        raise
    except (TypeError, ValueError, OverflowError) as cause:  # the parser does not check the values in a JSON map
        raise LevelError("A size, a position or a tile in it is not a number in range. Save it again.") from cause


def _build(tiled: Any, request: Request) -> Reading:
    height = request.height or WALL_HEIGHT
    if tiled.orientation not in ("orthogonal", "isometric"):
        raise LevelError(f"It is {tiled.orientation}. Only orthogonal and isometric maps can be read.")
    layers = list(_flatten(tiled.layers, _Layer(None, (), False, 0j)))
    walls = _wall_layers(layers, request.walls)
    blocked, column, row = _blocked_cells(tiled, layers, walls)
    grid = grid_soup(blocked, height)
    soups = [grid._replace(vertices=grid.vertices + np.array([column, tiled.map_size.height - row - len(blocked), 0]))]
    volumes = []
    for layer, is_wall in zip(layers, walls, strict=True):
        for thing in getattr(layer.source, "tiled_objects", ()):
            outline = _outline(tiled, thing, layer.offset)
            if (kind := (thing.class_ or "").lower()) in list(VolumeKind):
                volumes.append(_volume(kind, thing, outline * request.scale, height))
            elif is_wall or _is_marked(thing):
                soups.append(_extruded(outline, height, is_closed=type(thing).__name__ != "Polyline"))
    soup = joined(soups)
    hint = (
        "Nothing in the map is marked as a wall, so it is all floor. Name a layer 'walls' or 'collision', give tiles "
        "a true property 'solid', or list the layers in walls."
    )
    hints = () if blocked.any() or len(soups) > 1 else (hint,)
    return Reading(soup._replace(vertices=soup.vertices * (request.scale, request.scale, 1)), 0.0, (*volumes,), hints)


def _parse(request: Request) -> Any:
    try:
        import pytiled_parser
    except ImportError:
        raise LevelError("Tiled maps need an extra: pip install 'warband[tiled]'") from None
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints as it reads a template
            return pytiled_parser.parse_map(request.path, encoding="utf-8-sig")
    except FileNotFoundError as cause:
        raise LevelError(f"It uses {cause.filename}, which is missing. Put that file there.") from cause
    except UnicodeError as cause:
        raise LevelError("It, or one of its tilesets, is not in UTF-8. Save it again from Tiled.") from cause
    except Exception as cause:  # the parser lets through whatever its parts happen to raise
        reason = cause.__context__ or cause
        raise LevelError(
            f"It cannot be read as a Tiled map ({type(reason).__name__}: {str(reason)[:200]}). Save it again."
        ) from cause


def _flatten(sources: list[Any], group: _Layer) -> Iterator[_Layer]:
    for source in sources:
        offset = group.offset + complex(*source.offset)
        layer = _Layer(source, (*group.names, source.name), group.is_marked or _is_marked(source), offset)
        yield layer
        yield from _flatten(getattr(source, "layers", None) or [], layer)


def _is_marked(thing: Any) -> bool:
    flags = [name for name, value in (thing.properties or {}).items() if str(value).lower() in ("true", "1")]
    for label in (getattr(thing, "name", None) or "", thing.class_ or "", *flags):
        words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", label)}
        if words & WALL_WORDS and not words & {"no", "non", "not"}:
            return True
    return False


def _wall_layers(layers: list[_Layer], wanted: tuple[str, ...] | None) -> list[bool]:
    if wanted is None:
        return [layer.is_marked for layer in layers]
    known = [layer.names[-1] for layer in layers]
    for name in wanted:
        if name not in known:
            raise LevelError(f"walls names the layer {name!r}, which it does not have. {did_you_mean(name, known)}")
    return [not set(wanted).isdisjoint(layer.names) for layer in layers]


def _blocked_cells(tiled: Any, layers: list[_Layer], walls: list[bool]) -> tuple[NDArray[np.bool_], int, int]:
    """The grid, and the column and row of its first cell. An infinite map ends where its tiles do."""
    solid_tiles = [
        first + number
        for first, tileset in tiled.tilesets.items()
        for number, tile in (tileset.tiles or {}).items()
        if _is_marked(tile) or getattr(tile.objects, "tiled_objects", None)
    ]
    used, solid = [np.empty((0, 2), int)], [np.empty((0, 2), int)]
    for layer, is_wall in zip(layers, walls, strict=True):
        for corner, tiles in _patches(tiled, layer.source):
            used.append(np.argwhere(tiles) + corner)
            solid.append(np.argwhere(tiles if is_wall else np.isin(tiles, solid_tiles)) + corner)
    first, end = np.zeros(2, int), np.array(tiled.map_size[::-1], int)
    if tiled.infinite and len(cells := np.concatenate(used)):
        first, end = cells.min(axis=0), cells.max(axis=0) + 1
    rows, columns = (end - first).tolist()
    if not (rows > 0 and 0 < rows * columns <= MOST_CELLS):
        raise LimitError(f"The map is {columns:,} by {rows:,} cells. It must have from 1 to {MOST_CELLS:,} in all.")
    blocked = np.zeros((rows, columns), bool)
    blocked[*(np.concatenate(solid) - first).T] = True
    return blocked, int(first[1]), int(first[0])


def _patches(tiled: Any, source: Any) -> Iterator[tuple[tuple[int, int], NDArray[np.int64]]]:
    """The tile numbers of a layer, in rectangles, each with the row and column where it starts."""
    patches = [(chunk.coordinates, chunk.size, chunk.data) for chunk in getattr(source, "chunks", None) or ()]
    if getattr(source, "data", None):
        patches.append(((0, 0), tiled.map_size, source.data))
    for (column, row), (width, height), data in patches:
        if len(data) != height or any(len(line) != width for line in data):
            raise LevelError(
                f"The layer {source.name!r} does not have {width} by {height} tiles. Save it again from Tiled."
            )
        yield (int(row), int(column)), np.array(data, np.int64) & _TILE_NUMBER


def _outline(tiled: Any, thing: Any, offset: complex) -> Outline:
    shape, (width, height) = type(thing).__name__, thing.size
    if shape in ("Polygon", "Polyline"):
        pixels = np.array([complex(*point) for point in thing.points])
    else:
        unit = _ELLIPSE if shape == "Ellipse" else _SQUARE - 1j * (shape == "Tile")  # a tile hangs from its bottom left
        pixels = unit.real * width + 1j * unit.imag * height
    pixels = pixels * cmath.rect(1, math.radians(thing.rotation)) + complex(*thing.coordinates) + offset
    cell_width, cell_height = (max(size, 1) for size in tiled.tile_size)
    across = pixels.real / (cell_height if tiled.orientation == "isometric" else cell_width)
    return across + 1j * (tiled.map_size.height - pixels.imag / cell_height)  # type: ignore[no-any-return]


def _extruded(outline: Outline, height: float, *, is_closed: bool) -> Soup:
    if (outline.conjugate() * np.roll(outline, -1)).imag.sum() < 0:
        outline = outline[::-1]
    bottom, top = (np.column_stack([outline.real, outline.imag, np.full(len(outline), z)]) for z in (0.0, height))
    if not is_closed or len(outline) < 3:
        return copies(np.stack([bottom[:-1], bottom[1:], top[1:], top[:-1]], axis=1), [(0, 1, 2), (0, 2, 3)])
    cap = triangulate(bottom, np.arange(len(outline))[None])
    return Soup(np.concatenate([bottom, top]), prism_faces(len(outline), cap))


def _volume(kind: str, thing: Any, outline: Outline, height: float) -> Volume:
    low, high = (outline.real.min(), outline.imag.min(), 0), (outline.real.max(), outline.imag.max(), height)
    return Volume(kind, low, high, thing.name or "", str((thing.properties or {}).get("tag", "")))
