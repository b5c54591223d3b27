"""The outlines of the objects in a Tiled map."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from warband.arguments import Floats
from warband.spatial.formats.tiled.document import MapObject, Tile
from warband.spatial.formats.tiled.files import LoadedTileset
from warband.spatial.formats.tiled.projection import Projection

_FLIPPED_HORIZONTALLY, _FLIPPED_VERTICALLY = 1 << 31, 1 << 30
_SQUARE: Floats = np.array([(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)])
_ANGLES = np.arange(16) * math.tau / 16
_CIRCLE: Floats = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).round(12)


class Outline(NamedTuple):
    corners: Floats  # (n, 2), in cells with y down
    is_closed: bool


def shape_outline(thing: MapObject, projection: Projection) -> Outline:
    """Of an object that shows no tile. It is turned on the screen, about its position."""
    screen = _rotated(projection.to_screen(projection.from_objects(_corners(thing))), thing.rotation)
    return Outline(_position(thing, projection) + projection.from_screen(screen), thing.polyline is None)


def tile_outline(thing: MapObject, sheet: LoadedTileset, tile: Tile, projection: Projection) -> Outline:
    """What a tile object stands on: its rectangle, or on an isometric map a diamond as wide, at its foot."""
    corner, size, _ = _image_rectangle(thing, sheet, tile, projection)
    screen = corner + _SQUARE * size
    if projection.is_isometric:
        foot = corner + size * (0.5, 1)
        screen = foot + projection.to_screen((_SQUARE - 1) * size[0] / projection.width)
    return Outline(_position(thing, projection) + projection.from_screen(_rotated(screen, thing.rotation)), True)


def collision_outlines(
    thing: MapObject, sheet: LoadedTileset, tile: Tile, shapes: list[MapObject], projection: Projection
) -> Iterator[Outline]:
    """A tile's collision shapes, stretched, flipped and turned as the object that shows it is."""
    corner, size, native = _image_rectangle(thing, sheet, tile, projection)
    is_flipped = np.array([thing.gid & _FLIPPED_HORIZONTALLY, thing.gid & _FLIPPED_VERTICALLY], bool)
    for shape in shapes:
        pixels = _rotated(_corners(shape), shape.rotation) + np.array([shape.x, shape.y])
        if (grid := sheet.tileset.grid) and grid.orientation == "isometric":
            # They are drawn on a map of one isometric cell, at the middle of the picture's foot.
            cell = Projection(grid.width, grid.height, is_isometric=True)
            pixels = cell.to_screen(shape_outline(shape, cell).corners) + native * (0.5, 1) - (0, grid.height)
        share = np.where(is_flipped, 1 - pixels / native, pixels / native)
        screen = _rotated(corner + share * size, thing.rotation)
        yield Outline(_position(thing, projection) + projection.from_screen(screen), shape.polyline is None)


def _tile_size(sheet: LoadedTileset, tile: Tile, projection: Projection) -> Floats:
    """Of its picture, in pixels."""
    width = tile.width or tile.imagewidth or sheet.tileset.tilewidth or projection.width
    height = tile.height or tile.imageheight or sheet.tileset.tileheight or projection.height
    return np.array([width, height], np.float64)


def has_area(thing: MapObject) -> bool:
    """Whether the wall on its outline has any."""
    points = thing.polygon if thing.polyline is None else thing.polyline
    return not thing.point and bool(thing.width or thing.height if points is None else len(points) > 1)


def _image_rectangle(
    thing: MapObject, sheet: LoadedTileset, tile: Tile, projection: Projection
) -> tuple[Floats, Floats, Floats]:
    """On the screen before it is turned: its top left from the object's position, its size, and the tile's own."""
    tileset, native = sheet.tileset, _tile_size(sheet, tile, projection)
    size = np.array([thing.width or native[0], thing.height or native[1]])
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


def _position(thing: MapObject, projection: Projection) -> Floats:
    return projection.from_objects((thing.x, thing.y))


def _corners(thing: MapObject) -> Floats:
    """In pixels from its position, before it is turned."""
    points = thing.polygon if thing.polyline is None else thing.polyline
    size: Floats = np.array([thing.width, thing.height], np.float64)
    if thing.point or points == []:
        return np.zeros((1, 2))
    if points:
        return np.array([(point.x, point.y) for point in points], np.float64)
    if thing.ellipse:
        return size * (_CIRCLE + 1) / 2
    if thing.capsule:
        radius = np.abs(size).min() / 2
        quarters = [_CIRCLE[np.arange(start, start + 5) % 16] for start in (0, 4, 8, 12)]
        reach = np.abs(size) / 2 - radius  # from its middle to that of each quarter circle
        rounded: Floats = np.concatenate([radius * arc + np.sign(arc[2]) * reach for arc in quarters])
        return size / 2 + rounded
    return _SQUARE * size


def _rotated(points: Floats, degrees: float) -> Floats:
    """Clockwise, as y is down."""
    if not degrees:
        return points
    cos, sin = (round(function(math.radians(degrees)), 12) for function in (math.cos, math.sin))
    x, y = points.T
    return np.column_stack([x * cos - y * sin, x * sin + y * cos])
