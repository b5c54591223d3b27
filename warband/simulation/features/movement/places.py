"""The places at which characters and items are put, from the (x, y, z) or the (x, y) that users give."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.arguments import Floats
from warband.components.terrain import DEFAULT_WALKABLE_COSINE, Terrain
from warband.content import KINDS
from warband.content.movement import MovementTable
from warband.ecs import Point, Time
from warband.errors import UsageError
from warband.simulation.batch_arguments import as_places
from warband.simulation.context import Context
from warband.simulation.features.movement import places_outside_solids
from warband.simulation.features.obstacles.queries import cast_rays, current_terrain, move_out_of_obstacles
from warband.spatial.sampling import DEFAULT_HEIGHT
from warband.spatial.vector_arrays import lengths_of
from warband.systems.obstacles.settling import ITEM_RADIUS

_DOWN = (0, 0, -1)


def find_spawn_places(context: Context, kind: str, at: ArrayLike) -> Floats:
    """(n, 3) places outside all solids. An (x, y) is the lowest floor there that the kind can stand on."""
    kinds = context.content[KINDS]
    places = as_places(at, "at")
    if places.shape[1] == 2:
        places = floor_points(context, kind, places)
        _require_floors(context, places, "at", f"a {kind!r}")
    return places_outside_solids(context.world, kinds[kind], places)


def places_for_bodies(context: Context, kind_rows: NDArray[np.integer], value: ArrayLike, name: str) -> Floats:
    """(n, 3) places, from one for all or one for each. An (x, y) is the lowest floor there for that body's kind."""
    given = as_places(value, name, len(kind_rows))
    places = np.zeros((len(kind_rows), 3))
    places[:, : given.shape[-1]] = given
    if given.shape[-1] == 2:
        for row in np.unique(kind_rows):
            kind = context.content[KINDS].names[row]
            is_of_kind = kind_rows == row
            places[is_of_kind] = floor_points(context, kind, places[is_of_kind, :2])
            _require_floors(context, places[is_of_kind], name, f"a {kind!r}")
    return places


def place_for_item(context: Context, at: ArrayLike) -> Point:
    """The place given, or the nearest free one if an obstacle is there. An (x, y) is where a person can stand."""
    world = context.world
    places = np.array(as_places(at, "at", 1), order="C", ndmin=2)
    if places.shape[1] == 2:
        places = _lowest_floors(context, places, DEFAULT_HEIGHT, DEFAULT_WALKABLE_COSINE)
        _require_floors(context, places, "at", "a person")
    terrain = current_terrain(world)
    if terrain.geometry.obstacles.digest:
        move_out_of_obstacles(terrain, world.resource(Time).seconds, ITEM_RADIUS, 0, places)
    return Point(*places[0])


def floor_points(context: Context, kind: str, places: Floats) -> Floats:
    """The lowest floor that a kind can stand on at each (x, y), as (n, 3). Its height is NaN where there is none."""
    kinds = context.content[KINDS]
    walkable = context.world.resource(MovementTable).kinds[kinds.row(kind)].walkable
    return _lowest_floors(context, places, kinds[kind].height, walkable)


def _lowest_floors(context: Context, places: Floats, headroom: float, walkable: float) -> Floats:
    """Where the level has no floor, the top of an obstacle or a platform is taken, as of a bridge or a ferry."""
    heights = context.level._floor_finder.lowest_heights(places, headroom, walkable)
    if (has_none := np.isnan(heights)).any():
        heights[has_none] = _top_heights(context, current_terrain(context.world), places[has_none])
    return np.column_stack([places, heights])


def _require_floors(context: Context, places: Floats, name: str, body: str) -> None:
    if (has_none := np.isnan(places[:, 2])).any():
        x, y, _ = places[has_none][0]
        (left, bottom), (right, top) = context.level.bounds[:, :2]
        raise UsageError(
            f"`{name}` has ({x:g}, {y:g}), where there is no floor with room for {body}. Give a place outside the "
            f"walls, within x {left:g} to {right:g} and y {bottom:g} to {top:g}; or give (x, y, z)."
        )


def _top_heights(context: Context, terrain: Terrain, places: Floats) -> Floats:
    """The height of what is seen from above at each place, if that is an obstacle or a platform; or else NaN."""
    low, high = context.level.bounds
    sky = high[2] + lengths_of(high - low)
    origins = np.column_stack([places, np.full(len(places), sky)])
    drops = cast_rays(context, terrain, origins, _DOWN, np.inf)
    return np.where(drops < context.level.raycast(origins, _DOWN), sky - drops, np.nan)
