"""The outlines of the objects in a Tiled map."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from warband.arguments import Floats
from warband.kernel import libm
from warband.spatial.formats.tiled.document import MapObject, Tile
from warband.spatial.formats.tiled.files import LoadedTileset
from warband.spatial.formats.tiled.projection import Projection

_FLIPPED_HORIZONTALLY, _FLIPPED_VERTICALLY = 1 << 31, 1 << 30
_SQUARE: Floats = np.array([(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)])
_ANGLES = np.arange(16) * math.tau / 16
_CIRCLE: Floats = np.array([(libm.cos(angle), libm.sin(angle)) for angle in _ANGLES.tolist()]).round(12)


class Outline(NamedTuple):
    corners: Floats  # (n, 2), in cells with y down
    is_closed: bool


def shape_outline(map_object: MapObject, projection: Projection) -> Outline:
    """The outline of an object that shows no tile. It is rotated on the screen, about its position."""
    screen = _rotated(projection.to_screen(projection.from_objects(_corners(map_object))), map_object.rotation)
    return Outline(_position(map_object, projection) + projection.from_screen(screen), map_object.polyline is None)


def tile_outline(map_object: MapObject, loaded: LoadedTileset, tile: Tile, projection: Projection) -> Outline:
    """What a tile object stands on: its rectangle, or on an isometric map a diamond as wide, at its foot."""
    corner, size, _ = _image_rectangle(map_object, loaded, tile, projection)
    screen = corner + _SQUARE * size
    if projection.is_isometric:
        foot = corner + size * (0.5, 1)
        screen = foot + projection.to_screen((_SQUARE - 1) * size[0] / projection.width)
    return Outline(
        _position(map_object, projection) + projection.from_screen(_rotated(screen, map_object.rotation)), True
    )


def collision_outlines(
    map_object: MapObject, loaded: LoadedTileset, tile: Tile, shapes: list[MapObject], projection: Projection
) -> Iterator[Outline]:
    """A tile's collision shapes, stretched, flipped and turned as the object that shows it is."""
    corner, size, native = _image_rectangle(map_object, loaded, tile, projection)
    is_flipped = np.array([map_object.gid & _FLIPPED_HORIZONTALLY, map_object.gid & _FLIPPED_VERTICALLY], bool)
    for shape in shapes:
        pixels = _rotated(_corners(shape), shape.rotation) + np.array([shape.x, shape.y])
        if (grid := loaded.tileset.grid) and grid.orientation == "isometric":
            # They are drawn on a map of one isometric cell, at the middle of the picture's foot.
            cell = Projection(grid.width, grid.height, is_isometric=True)
            pixels = cell.to_screen(shape_outline(shape, cell).corners) + native * (0.5, 1) - (0, grid.height)
        fraction = np.where(is_flipped, 1 - pixels / native, pixels / native)
        screen = _rotated(corner + fraction * size, map_object.rotation)
        yield Outline(_position(map_object, projection) + projection.from_screen(screen), shape.polyline is None)


def _tile_size(loaded: LoadedTileset, tile: Tile, projection: Projection) -> Floats:
    """The size of a tile's picture, in pixels."""
    width = tile.width or tile.imagewidth or loaded.tileset.tilewidth or projection.width
    height = tile.height or tile.imageheight or loaded.tileset.tileheight or projection.height
    return np.array([width, height], np.float64)


def has_area(map_object: MapObject) -> bool:
    """Whether a wall along its outline would have any area."""
    points = map_object.polygon if map_object.polyline is None else map_object.polyline
    return not map_object.point and bool(map_object.width or map_object.height if points is None else len(points) > 1)


def _image_rectangle(
    map_object: MapObject, loaded: LoadedTileset, tile: Tile, projection: Projection
) -> tuple[Floats, Floats, Floats]:
    """On the screen before it is turned: its top left from the object's position, its size, and the tile's own."""
    tileset = loaded.tileset
    native = _tile_size(loaded, tile, projection)
    size = np.array([map_object.width or native[0], map_object.height or native[1]])
    alignment: str = tileset.objectalignment
    if alignment == "unspecified":
        alignment = "bottom" if projection.is_isometric else "bottomleft"
    across = 0 if "left" in alignment else 1 if "right" in alignment else 0.5
    down = 0 if "top" in alignment else 1 if "bottom" in alignment else 0.5
    corner = -size * (across, down)
    if tileset.fillmode == "preserve-aspect-fit":
        fitted = native * (size / native).min()
        corner += (size - fitted) / 2
        size = fitted
    if tileset.tileoffset:
        corner += size / native * (tileset.tileoffset.x, tileset.tileoffset.y)
    return corner, size, native


def _position(map_object: MapObject, projection: Projection) -> Floats:
    return projection.from_objects((map_object.x, map_object.y))


def _corners(map_object: MapObject) -> Floats:
    """An object's corners, in pixels from its position, before it is rotated."""
    points = map_object.polygon if map_object.polyline is None else map_object.polyline
    size: Floats = np.array([map_object.width, map_object.height], np.float64)
    if map_object.point or points == []:
        return np.zeros((1, 2))
    if points:
        return np.array([(point.x, point.y) for point in points], np.float64)
    if map_object.ellipse:
        return size * (_CIRCLE + 1) / 2
    if map_object.capsule:
        radius = np.abs(size).min() / 2
        quarters = [_CIRCLE[np.arange(start, start + 5) % 16] for start in (0, 4, 8, 12)]
        reach = np.abs(size) / 2 - radius  # from its middle to that of each quarter circle
        rounded: Floats = np.concatenate([radius * arc + np.sign(arc[2]) * reach for arc in quarters])
        return size / 2 + rounded
    return _SQUARE * size


def _rotated(points: Floats, degrees: float) -> Floats:
    """The points rotated clockwise, as y is down."""
    if not degrees:
        return points
    cos, sin = (round(function(math.radians(degrees)), 12) for function in (libm.cos, libm.sin))
    x, y = points.T
    return np.column_stack([x * cos - y * sin, x * sin + y * cos])
