"""Crushing: a body on which an obstacle is placed is moved to the nearest free place."""

from warband.components.body import Body, Transform
from warband.components.frames import UP
from warband.components.movement import MAX_GRAZE, Crushed, Gravity, Mode, Movement
from warband.components.obstacles import LevelChanged
from warband.components.terrain import Terrain
from warband.ecs import Entity, Mut, Point, Reader, Time, Writer, bundle, jit, system
from warband.spatial import Capsule
from warband.spatial.collision.obstacle_queries import find_overlapping_obstacle
from warband.systems.movement.free_place import find_nearest_free_place
from warband.systems.movement.mover_state import is_grounded
from warband.systems.obstacles.waking import has_level_changed, is_near_change


@bundle
class CrushAccess:
    changes: Reader[LevelChanged]
    terrain: Terrain
    time: Time


@system(when=has_level_changed)
def free_crushed_bodies(
    me: Entity,
    transform: Mut[Transform],
    body: Body,
    movement: Movement,
    gravity: Gravity | None,
    access: CrushAccess,
    crushes: Writer[Crushed],
) -> None:
    if movement.mode != Mode.NONE:  # as that of a seated rider is, who goes where its mount does
        capsule = Capsule(transform.position, body.radius, body.height, UP if gravity is None else gravity.up)
        crushed = resolve_crush(me, capsule, is_grounded(movement.mode), access)
        if crushed.obstacle != 0:
            if is_worth_reporting(crushed, transform.position):
                crushes.send(crushed)
            transform.position = crushed.position


@jit
def is_worth_reporting(crushed: Crushed, start: Point) -> bool:
    return not crushed.fits or (crushed.position - start).length() > MAX_GRAZE


@jit
def resolve_crush(who: Entity, capsule: Capsule, needs_floor: bool, access: CrushAccess) -> Crushed:
    """What this tick's changes do to a capsule. Its `obstacle` is 0 if it is in none."""
    obstacle = 0
    if is_near_change(access.changes, capsule.foot, capsule.radius + capsule.height):
        obstacle = find_overlapping_obstacle(access.terrain.geometry, capsule)
    if obstacle == 0:
        return Crushed(who, capsule.foot, True)
    place = find_nearest_free_place(access.terrain, capsule, access.time.seconds, needs_floor)
    return Crushed(who, place.position if place.found else capsule.foot, place.found, obstacle)
