"""Waking the bodies near a change: what they have cached of the level round them no longer holds."""

from warband.components.body import Body, Transform
from warband.components.movement import Floor, Movement
from warband.components.obstacles import LevelChanged
from warband.components.terrain import Terrain
from warband.ecs import Mut, Reader, f64, system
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
    position = transform.position
    reach = terrain.floor_grid.max_region_extent() + body.radius + body.height
    is_near = len(changes) > _MAX_CHANGES
    for row in range(0 if is_near else len(changes)):
        low, high = changes[row].low, changes[row].high
        gap: f64 = max(low.x - position.x, position.x - high.x, low.y - position.y, position.y - high.y)
        is_near |= gap <= reach
    if is_near:
        movement.resting = False
        floor.free_region = FreeRegion()
