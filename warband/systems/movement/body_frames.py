"""Working out a body's frame of reference, and turning a body whose gravity has changed."""

from warband.components.body import Body, Transform
from warband.components.frames import ZERO, BodyFrame
from warband.components.movement import Floor, Gravity, Mode, Movement
from warband.components.terrain import Terrain
from warband.content.movement import MovementTable
from warband.ecs import Entity, Mut, Time, Vec3, bundle, f32, jit, system
from warband.spatial import Capsule
from warband.systems.clock import end_of_tick
from warband.systems.platform_riding import platform_under_body

_SHALLOW_OVERLAP = 0.5  # times the radius: more than feet that are on a walkable slope sink into it


@bundle
class FrameAccess:
    terrain: Terrain
    table: MovementTable
    time: Time


@jit(inline=False)
def find_frame(
    access: FrameAccess,
    me: Entity,
    capsule: Capsule,
    kind: int,
    movement: Movement,
    floor: Floor,
    inherited: Vec3,
    has_moved: bool,
) -> BodyFrame:
    """The frame of a body in a level that has platforms. `has_moved` says that the movement stage has run."""
    dt = access.time.dt
    if movement.mode == Mode.FALLING or movement.mode == Mode.NONE:
        return BodyFrame(me, capsule.up, inherited, inherited * dt, f32(0), movement.mode == Mode.FALLING)
    start, end = access.time.seconds, end_of_tick(access.time)
    now = end if has_moved else start
    platform = floor.platform if movement.mode == Mode.WALKING else -1
    if movement.mode == Mode.WALKING and not (floor.hit and capsule.foot == movement.last_position):
        platform = platform_under_body(access.terrain, capsule, access.table.kinds[kind].step_height, now)
    if platform < 0:
        return BodyFrame(me, capsule.up, ZERO)
    platforms = access.terrain.platforms
    drift = platforms.carry(platform, capsule.foot, now, end) - platforms.carry(platform, capsule.foot, now, start)
    turn = f32(platforms.rows[platform].spin) * dt
    return BodyFrame(me, capsule.up, platforms.velocity_at(platform, capsule.foot, now), drift, turn)


@system
def turn_bodies(
    gravity: Mut[Gravity], transform: Mut[Transform], body: Body, movement: Movement, terrain: Terrain, time: Time
) -> None:
    """A body turns about its feet, or about its centre if that would put it into or through the level."""
    if gravity.up == gravity.last_up or movement.mode == Mode.NONE:
        return
    before = Capsule(transform.position, body.radius, body.height, gravity.last_up)
    after = Capsule(transform.position, body.radius, body.height, gravity.up)
    swing = after.centre() - before.centre()
    gravity.last_up = gravity.up
    passes_through = movement.has_run and terrain.ray(before.centre(), swing, time.seconds).found
    depth = _SHALLOW_OVERLAP * body.radius
    is_blocked = passes_through or terrain.overlap(after, time.seconds).depth > depth
    had_room = terrain.overlap(before, time.seconds).depth <= depth and not terrain.is_in_solid(before, time.seconds)
    if is_blocked and had_room:
        transform.position -= swing
