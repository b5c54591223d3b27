"""The flying contract: the mount takes off on `jump`, flies with a stick, glides without one, and lands by itself."""

from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.mounts import FlyingMount, HeadroomCache, Mount
from warband.components.movement import Floor, Mode, Movement
from warband.content.mount_table import MountRule
from warband.ecs import Mut, Point, Vec3, f32, heading, jit, system
from warband.spatial import Capsule
from warband.systems.mount_lease.ground import _run_on_ground
from warband.systems.mount_lease.headroom import limit_by_headroom
from warband.systems.mount_lease.steering import LocomotionAccess, speed_scale_of, steer_to_velocity, turn_mount
from warband.systems.mount_lease.yard import UP

_LANDING_HEIGHT = 0.15  # metres above the floor
_FALL_SECONDS_BEFORE_FLIGHT = 0.4  # seconds of falling: longer than a landing or a step down takes
_CEILING_EASE_SECONDS = 0.5  # seconds: near the ceiling it climbs no faster than would take it there in this time


@system
def drive_flying_mounts(
    state: Mut[FlyingMount],
    headroom: Mut[HeadroomCache],
    mount: Mount,
    transform: Transform,
    body: Body,
    floor: Floor,
    intent: Mut[Intent],
    movement: Mut[Movement],
    attributes: Attributes | None,
    params: LocomotionAccess,
) -> None:
    rule = params.table.rule_of(body.kind)
    dt = params.time.dt
    foot = transform.position
    ahead = turn_mount(rule, mount, transform, intent, dt)
    pace = speed_scale_of(rule, mount, attributes)
    state.falling_for = state.falling_for + dt if movement.mode == Mode.FALLING else f32(0)
    _take_off_or_land(rule, state, mount, foot, movement, body.alive and movement.steering, params)
    if movement.mode == Mode.FLYING:
        _fly(rule, mount, intent, movement, ahead, pace, f32(params.table.level_top - foot.z) + rule.flying.ceiling)
    else:
        _run_on_ground(rule, mount, intent, movement, ahead, pace)
    if mount.rider != 0:
        limit_by_headroom(
            rule, headroom, foot, floor.normal, intent.stick().with_z(intent.up).normalized(), intent, movement, params
        )


@jit
def _take_off_or_land(
    rule: MountRule,
    state: FlyingMount,
    mount: Mount,
    foot: Point,
    movement: Mut[Movement],
    able: bool,
    params: LocomotionAccess,
) -> None:
    if movement.mode == Mode.FLYING:
        climbs = movement.velocity.z > 0 or (mount.controls.climb > 0 and not mount.environment.no_fly)
        if not able or (not climbs and _is_near_floor(rule, foot, movement, params)):
            movement.mode = Mode.FALLING
    elif able and mount.controls.jump and not mount.environment.no_fly and movement.mode != Mode.SWIMMING:
        movement.velocity = movement.velocity.with_z(rule.flying.take_off_speed)
        movement.mode = Mode.FLYING
    elif able and state.falling_for > _FALL_SECONDS_BEFORE_FLIGHT:
        movement.mode = Mode.FLYING


@jit
def _is_near_floor(rule: MountRule, foot: Point, movement: Movement, params: LocomotionAccess) -> bool:
    down = movement.velocity * (2 * params.time.dt) - UP * _LANDING_HEIGHT
    below = params.terrain.sweep(Capsule(foot, rule.radius, rule.height), down, params.time.seconds)
    return below.found and below.normal.z >= rule.walkable


@jit
def _fly(
    rule: MountRule, mount: Mount, intent: Mut[Intent], movement: Mut[Movement], ahead: f32, pace: f32, to_ceiling: f32
) -> None:
    """Set the velocity to fly at. In a no-fly zone it can only glide."""
    flying = rule.flying
    controls = mount.controls
    speed, climb = flying.glide_speed, -flying.sink_speed
    if (controls.throttle > 0 or controls.climb != 0) and not mount.environment.no_fly:
        speed, climb = rule.top_speed * pace * ahead, controls.climb * flying.climb_speed
    max_climb = to_ceiling / _CEILING_EASE_SECONDS
    movement.velocity = movement.velocity.with_z(min(movement.velocity.z, max(max_climb, 0.0)))
    steer_to_velocity(
        rule,
        intent,
        movement,
        heading(intent.yaw) * speed + Vec3(0, 0, min(climb, max(max_climb, -flying.climb_speed))),
    )
