"""Waking the bodies near a change: what they have cached of the level round them no longer holds."""

from warband.components.body import Body, Transform
from warband.components.movement import Floor, Movement
from warband.components.obstacles import LevelChanged
from warband.components.terrain import Terrain
from warband.ecs import Mut, Point, Reader, f64, jit, system
from warband.spatial.floor.free_region import FreeRegion

_MAX_CHANGES = 32  # with more on one tick, it is quicker to wake everyone


def has_level_changed(changes: Reader[LevelChanged]) -> bool:
    return len(changes) > 0


@system(when=has_level_changed)
def wake_bodies(
    transform: Transform,
    body: Body,
    movement: Mut[Movement],
    floor: Mut[Floor],
    changes: Reader[LevelChanged],
    terrain: Terrain,
) -> None:
    if is_near_change(changes, transform.position, terrain.floor_grid.max_region_extent() + body.radius + body.height):
        movement.resting = False
        floor.free_region = FreeRegion()


@jit
def is_near_change(changes: Reader[LevelChanged], position: Point, reach: f64) -> bool:
    """False only if no change comes within `reach` of a point along x and y."""
    if len(changes) > _MAX_CHANGES:
        return True
    for change in changes:
        low, high = change.low, change.high
        if max(low.x - position.x, position.x - high.x, low.y - position.y, position.y - high.y) <= reach:
            return True
    return False
