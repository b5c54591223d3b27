"""Tiled maps, as TMX or JSON. The whole map is floor, but for what is marked as wall.

Marked are the tiles and objects of a layer, and single tiles or objects, whose name, class or true property has one of
the `WALL_WORDS`; and tiles that have a collision shape. Objects of the class water, zone or trigger are volumes.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from warband.arguments import Floats, as_coordinates
from warband.errors import LevelError, LimitError
from warband.spatial.formats.common import WALL_HEIGHT, LevelData, ReadRequest, no_area_note
from warband.spatial.formats.tiled.document import Map, MapObject, Tile
from warband.spatial.formats.tiled.files import TILE_ID_MASK, FileCache, LoadedTileset, merge_properties, parse_file
from warband.spatial.formats.tiled.outlines import Outline, collision_outlines, has_area, shape_outline, tile_outline
from warband.spatial.formats.tiled.projection import Projection
from warband.spatial.formats.tiled.tile_layers import build_ground
from warband.spatial.formats.tiled.wall_markers import PlacedLayer, flatten_layers, is_marked_as_wall
from warband.spatial.mesh.builders import TriangleSoup, build_instances, merge_soups, prism_faces
from warband.spatial.mesh.cleaning import check_triangle_count
from warband.spatial.mesh.triangulation import triangulate
from warband.spatial.volumes import Volume, VolumeKind

MAX_OUTLINES = 250_000  # of objects that block; each collision shape of a tile object is one

_NO_WALLS_HINT = (
    "Nothing in the map is marked as a wall, so it is all floor. Name a layer 'walls' or 'collision', give tiles "
    "a true property 'solid', or list the layers in walls."
)


def read_tiled(request: ReadRequest) -> LevelData:
    tiled_map = parse_file(request.data, Map)
    if tiled_map.orientation not in ("orthogonal", "isometric"):
        raise LevelError(f"It is {tiled_map.orientation:.40}. Only orthogonal and isometric maps can be read.")
    height = request.height or WALL_HEIGHT
    layers = flatten_layers(tiled_map.layers, request.walls)
    collector = _ObjectCollector(tiled_map, request.path.parent)
    for placed in layers:
        for map_object in placed.layer.objects:
            collector.add(map_object, placed)
    ground = build_ground(tiled_map, layers, collector.projection, collector.solid_tiles(), height)
    walls = [_extruded(corners, height, is_closed=is_closed) for corners, is_closed in collector.walls()]
    soup = merge_soups([ground.soup, *walls])
    volumes = tuple(
        _build_volume(map_object, corners * request.scale, height) for map_object, corners in collector.volumes
    )

    hints = [] if ground.has_walls or walls else [_NO_WALLS_HINT]
    hints += [
        f"The layer {placed.layer.name!r} is a picture, which makes no walls. Draw them as tiles or objects."
        for placed in layers
        if placed.is_wall and placed.layer.type == "imagelayer"
    ]
    notes = no_area_note("Walls that are points", collector.skipped_points)
    if ground.outside:
        notes += (f"Wall tiles left out, as their layer's offset puts them off the map: {ground.outside:,}.",)
    soup = soup._replace(vertices=soup.vertices * (request.scale, request.scale, 1))
    return LevelData(soup, 0.0, volumes, tuple(hints), notes)


class _ObjectCollector:
    """Sorts a map's objects into walls and volumes. Walls are counted as they come, and drawn only if they fit."""

    def __init__(self, tiled_map: Map, folder: Path) -> None:
        self.projection = Projection(tiled_map.tilewidth, tiled_map.tileheight, tiled_map.orientation == "isometric")
        self.volumes: list[tuple[MapObject, Floats]] = []
        self.skipped_points = 0
        self._rows = tiled_map.height
        self._folder = folder
        self._files = FileCache()
        self._gids = self._files.build_gid_table(tiled_map.tilesets, folder)
        self._walls: list[tuple[Iterable[Outline], PlacedLayer]] = []
        self._outlines = 0
        self._triangles = 0
        self._tile_shapes: dict[tuple[int, int], list[MapObject]] = {}

    def solid_tiles(self) -> list[int]:
        described = self._gids.described_tiles()
        return [
            gid for gid, loaded, tile in described if is_marked_as_wall(tile) or self._collision_shapes(loaded, tile)
        ]

    def add(self, instance: MapObject, placed: PlacedLayer) -> None:
        map_object, gids = self._files.apply_template(instance, self._folder, self._gids)
        shown_tile = gids.find(map_object.gid) if map_object.gid & TILE_ID_MASK else None
        if shown_tile:
            _, tile = shown_tile
            properties = merge_properties(tile.properties, map_object.properties)
            map_object = map_object.model_copy(
                update={"class_": map_object.class_ or tile.class_, "properties": properties}
            )
        if map_object.class_.lower() in list(VolumeKind):
            self._count_against_limits([map_object])
            self.volumes.append(
                (map_object, self._to_level_space(next(self._own_outline(map_object, shown_tile)), placed))
            )
        elif placed.is_wall or is_marked_as_wall(map_object):
            if shown_tile or has_area(map_object):
                self._count_against_limits([map_object])
                self._walls.append((self._own_outline(map_object, shown_tile), placed))
            else:
                self.skipped_points += 1
        elif shown_tile and (shapes := self._collision_shapes(*shown_tile)):
            self._count_against_limits(shapes)
            self._walls.append((collision_outlines(map_object, *shown_tile, shapes, self.projection), placed))

    def walls(self) -> Iterator[Outline]:
        for outlines, placed in self._walls:
            yield from (Outline(self._to_level_space(outline, placed), outline.is_closed) for outline in outlines)

    def _own_outline(self, map_object: MapObject, shown_tile: tuple[LoadedTileset, Tile] | None) -> Iterator[Outline]:
        yield (
            tile_outline(map_object, *shown_tile, self.projection)
            if shown_tile
            else shape_outline(map_object, self.projection)
        )

    def _count_against_limits(self, shapes: list[MapObject]) -> None:
        self._outlines += len(shapes)
        if self._outlines > MAX_OUTLINES:
            raise LimitError(f"More than {MAX_OUTLINES:,} of its shapes are walls or volumes. Draw them as tiles.")
        self._triangles += sum(2 * len(shape.polyline or ()) + 4 * len(shape.polygon or ()) for shape in shapes)
        check_triangle_count(self._triangles)

    def _collision_shapes(self, loaded: LoadedTileset, tile: Tile) -> list[MapObject]:
        """A tile's collision shapes. A point on a tile only marks a place."""
        if (key := (id(loaded), tile.id)) not in self._tile_shapes:
            drawn = tile.objectgroup.objects if tile.objectgroup else []
            shapes = (self._files.apply_template(shape, loaded.folder, self._gids)[0] for shape in drawn)
            self._tile_shapes[key] = list(filter(has_area, shapes))
        return self._tile_shapes[key]

    def _to_level_space(self, outline: Outline, placed: PlacedLayer) -> Floats:
        """Its corners with y up. Rounding makes the walls that meet in the map meet exactly."""
        cells = outline.corners + self.projection.from_screen(placed.offset)
        return (cells * (1, -1) + (0, self._rows)).round(9)


def _extruded(corners: Floats, height: float, *, is_closed: bool) -> TriangleSoup:
    x, y = (corners - corners[0]).T
    if (x[:-1] * y[1:] - y[:-1] * x[1:]).sum() < 0:
        corners = corners[::-1]
    bottom, top = (np.column_stack([corners, np.full(len(corners), z)]) for z in (0.0, height))
    if not is_closed or len(corners) < 3:
        return build_instances(np.stack([bottom[:-1], bottom[1:], top[1:], top[:-1]], axis=1), [(0, 1, 2), (0, 2, 3)])
    cap = triangulate(bottom, np.arange(len(corners))[None])
    return TriangleSoup(np.concatenate([bottom, top]), prism_faces(len(corners), cap))


def _build_volume(map_object: MapObject, corners: Floats, height: float) -> Volume:
    corners = as_coordinates(corners, f"The outline of the volume {map_object.name!r}", LevelError)
    low, high = (*corners.min(axis=0), 0), (*corners.max(axis=0), height)
    return Volume(map_object.class_.lower(), low, high, map_object.name, str(map_object.properties.get("tag", "")))
