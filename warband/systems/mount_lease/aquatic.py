"""The aquatic contract: it swims and dives, drifts with the current, floats up when left alone, and shuns the shore."""

from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.mounts import Fins, Headroom, Mount
from warband.components.movement import Mode, Movement
from warband.content.mount_table import MountRule
from warband.ecs import Mut, Point, Vec3, f32, heading, jit, system
from warband.systems.mount_lease.headroom import mind_head
from warband.systems.mount_lease.steering import Road, aim_for, pace_of, set_stick, turn
from warband.systems.mount_lease.yard import STILL, UP


@system
def drive_in_the_water(
    fins: Mut[Fins],
    headroom: Mut[Headroom],
    mount: Mount,
    transform: Transform,
    body: Body,
    intent: Mut[Intent],
    movement: Mut[Movement],
    attributes: Attributes | None,
    road: Road,
) -> None:
    rule, dt, foot = road.table.of(body.kind), road.time.dt, transform.position
    ahead = turn(rule, mount, transform, intent, dt)
    if movement.mode != Mode.SWIMMING:
        fins.dry_for += dt
        movement.mode = Mode.FALLING if movement.mode == Mode.FLYING else movement.mode
        set_stick(intent, STILL)
        return
    fins.dry_for = 0
    stroke = (heading(intent.yaw) * ahead).with_z(mount.reins.climb).limited(1)
    wanted = stroke * (rule.top_speed * pace_of(rule, mount, attributes)) + mount.around.current
    if not _is_navigable(rule, foot, movement.velocity, road):
        movement.velocity = Vec3(0, 0, movement.velocity.z)
    if not _is_navigable(rule, foot, wanted, road):
        wanted = Vec3(0, 0, wanted.z)
    aim_for(rule, intent, movement, wanted)
    if mount.rider != 0:
        mind_head(rule, headroom, foot, UP, wanted.normalized(), intent, movement, road)


@jit(inline=False)
def _is_navigable(rule: MountRule, foot: Point, velocity: Vec3, road: Road) -> bool:
    """Whether there is water of its draught just beyond where a tick at this velocity would take its nose."""
    level = velocity.flat()
    if level == STILL:
        return True
    nose = foot + level.normalized() * (rule.radius + 0.05) + level * road.time.dt
    surface = road.terrain.volumes.water_surface(nose + UP * (0.25 * rule.height))
    if surface < nose.z:
        return False
    top = nose + UP * (rule.height + rule.step_height + 0.05)  # above any ledge that movement would have it climb
    down = f32(top.z - surface) + rule.aquatic.draught
    return down <= 0 or not road.terrain.ray(top, UP * -down, road.time.seconds).found
