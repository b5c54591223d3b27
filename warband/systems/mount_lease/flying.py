"""The flying contract: it takes off on `jump`, flies with a stick, glides without one, and lands by itself."""

from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.mounts import Headroom, Mount, Wings
from warband.components.movement import Floor, Mode, Movement
from warband.content.mount_table import MountRule
from warband.ecs import Mut, Point, Vec3, f32, heading, jit, system
from warband.spatial import Capsule
from warband.systems.mount_lease.ground import run
from warband.systems.mount_lease.headroom import mind_head
from warband.systems.mount_lease.steering import Road, aim_for, pace_of, turn
from warband.systems.mount_lease.yard import UP

_LANDS_FROM = 0.15  # metres above the floor
_OPENS_WINGS_AFTER = 0.4  # seconds of falling: longer than a landing or a step down takes
_CEILING_EASE = 0.5  # seconds: near the ceiling it climbs no faster than would take it there in this time


@system
def drive_in_the_air(
    wings: Mut[Wings],
    headroom: Mut[Headroom],
    mount: Mount,
    transform: Transform,
    body: Body,
    floor: Floor,
    intent: Mut[Intent],
    movement: Mut[Movement],
    attributes: Attributes | None,
    road: Road,
) -> None:
    rule, dt, foot = road.table.of(body.kind), road.time.dt, transform.position
    ahead, pace = turn(rule, mount, transform, intent, dt), pace_of(rule, mount, attributes)
    wings.falling_for = wings.falling_for + dt if movement.mode == Mode.FALLING else f32(0)
    _change_medium(rule, wings, mount, foot, movement, body.alive and movement.steering, road)
    if movement.mode == Mode.FLYING:
        _fly(rule, mount, intent, movement, ahead, pace, f32(road.table.summit - foot.z) + rule.flying.ceiling)
    else:
        run(rule, mount, intent, movement, ahead, pace)
    if mount.rider != 0:
        mind_head(
            rule, headroom, foot, floor.normal, intent.stick().with_z(intent.up).normalized(), intent, movement, road
        )


@jit
def _change_medium(
    rule: MountRule, wings: Wings, mount: Mount, foot: Point, movement: Mut[Movement], able: bool, road: Road
) -> None:
    if movement.mode == Mode.FLYING:
        climbs = movement.velocity.z > 0 or (mount.reins.climb > 0 and not mount.around.no_fly)
        if not able or (not climbs and _is_low(rule, foot, movement, road)):
            movement.mode = Mode.FALLING
    elif able and mount.reins.jump and not mount.around.no_fly and movement.mode != Mode.SWIMMING:
        movement.velocity, movement.mode = movement.velocity.with_z(rule.flying.take_off_speed), Mode.FLYING
    elif able and wings.falling_for > _OPENS_WINGS_AFTER:
        movement.mode = Mode.FLYING


@jit
def _is_low(rule: MountRule, foot: Point, movement: Movement, road: Road) -> bool:
    down = movement.velocity * (2 * road.time.dt) - UP * _LANDS_FROM
    below = road.terrain.sweep(Capsule(foot, rule.radius, rule.height), down, road.time.seconds)
    return below.found and below.normal.z >= rule.walkable


@jit
def _fly(
    rule: MountRule, mount: Mount, intent: Mut[Intent], movement: Mut[Movement], ahead: f32, pace: f32, to_ceiling: f32
) -> None:
    """In a no-fly zone it can only glide."""
    flying, reins = rule.flying, mount.reins
    speed, climb = flying.glide_speed, -flying.sink_speed
    if (reins.push > 0 or reins.climb != 0) and not mount.around.no_fly:
        speed, climb = rule.top_speed * pace * ahead, reins.climb * flying.climb_speed
    most = to_ceiling / _CEILING_EASE
    movement.velocity = movement.velocity.with_z(min(movement.velocity.z, max(most, 0.0)))
    aim_for(
        rule, intent, movement, heading(intent.yaw) * speed + Vec3(0, 0, min(climb, max(most, -flying.climb_speed)))
    )
