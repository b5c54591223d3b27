"""The three movement contracts, which turn a mount's controls into its `Intent`.

- Ground: the mount runs where it faces, wades, and has one jump.
- Flying: it takes off on `jump`, flies with a stick, glides without one, and lands by itself.
- Aquatic: it swims and dives, drifts with the current, floats up, and stays off the shore.
"""

from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.frames import UP, ZERO
from warband.components.intent import Intent
from warband.components.mounts.mount import AquaticMount, FlyingMount, GroundMount, HeadroomCache, Mount
from warband.components.movement import Floor, Mode, Movement
from warband.content.mounts.table import MountRule
from warband.ecs import Mut, Point, Span, Vec3, f32, heading, jit, system
from warband.spatial import Capsule
from warband.systems.mounts.headroom import limit_by_headroom
from warband.systems.mounts.steering import LocomotionAccess, set_stick, speed_scale_of, steer_to_velocity, turn_mount
from warband.systems.movement.swimming_and_flying import SWIM_START_IMMERSION

_LANDING_HEIGHT = 0.15  # metres above the floor
_FALL_SECONDS_BEFORE_FLIGHT = 0.4  # longer than a landing or a step down takes
_CEILING_EASE_SECONDS = 0.5  # near the ceiling it climbs no faster than would take it there in this time


@system
def drive_ground_mounts(
    states: Mut[Span[GroundMount]],
    headrooms: Mut[Span[HeadroomCache]],
    mounts: Span[Mount],
    transforms: Span[Transform],
    bodies: Span[Body],
    floors: Span[Floor],
    intents: Mut[Span[Intent]],
    movements: Mut[Span[Movement]],
    attributes: Span[Attributes] | None,
    params: LocomotionAccess,
) -> None:
    floor_grid = params.terrain.floor_grid
    dt = params.time.dt
    for transform in transforms:  # for the headroom check
        floor_grid.prefetch_cell(transform.position)
    for row in range(len(mounts)):
        rule = params.table.rule_of(bodies[row].kind)
        mount = mounts[row]
        intent = intents[row]
        movement = movements[row]
        if attributes is None:
            speed_scale = speed_scale_of(rule, mount, None)
        else:
            speed_scale = speed_scale_of(rule, mount, attributes[row])
        throttle = turn_mount(rule, mount, transforms[row], intent, dt)
        _run_on_ground(rule, mount, intent, movement, throttle, speed_scale)
        if movement.mode == Mode.FLYING:  # whatever has set that
            movement.mode = Mode.FALLING
        _update_jump(rule, states[row], movement, mount.controls.jump and movement.steering, dt)
        floor_grid.prefetch_entries(floor_grid.cell_at(transforms[row].position.x, transforms[row].position.y))
    for row in range(len(mounts)):
        if mounts[row].rider != 0:
            rule = params.table.rule_of(bodies[row].kind)
            intent = intents[row]
            foot = transforms[row].position
            if floors[row].platform >= 0:  # what the cache has seen moves
                headrooms[row] = HeadroomCache()
            direction = heading(intent.yaw) if intent.forward > 0 else ZERO
            limit_by_headroom(rule, headrooms[row], foot, floors[row].normal, direction, intent, movements[row], params)


@jit
def _run_on_ground(
    rule: MountRule, mount: Mount, intent: Mut[Intent], movement: Mut[Movement], throttle: f32, speed_scale: f32
) -> None:
    depth = min(mount.environment.depth / (SWIM_START_IMMERSION * rule.height), 1.0)
    intent.forward, intent.right, intent.up = throttle, f32(0), f32(0)
    movement.speed_scale = speed_scale * (1 + (rule.ground.wading_pace - 1) * depth)


@jit
def _update_jump(rule: MountRule, state: Mut[GroundMount], movement: Mut[Movement], pressed: bool, dt: f32) -> None:
    stands = movement.mode == Mode.WALKING
    state.jump_buffer_left = rule.ground.jump_buffer if pressed else max(state.jump_buffer_left - dt, -1.0)
    state.coyote_time_left = rule.ground.coyote_time if stands else max(state.coyote_time_left - dt, -1.0)
    if state.jump_buffer_left >= 0 and state.coyote_time_left >= 0 and (stands or movement.mode == Mode.FALLING):
        movement.velocity = movement.velocity.with_z(rule.jump_speed)
        movement.mode = Mode.FALLING
        state.jump_buffer_left = f32(-1)
        state.coyote_time_left = f32(-1)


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
    throttle = turn_mount(rule, mount, transform, intent, dt)
    speed_scale = speed_scale_of(rule, mount, attributes)
    state.falling_for = state.falling_for + dt if movement.mode == Mode.FALLING else f32(0)
    _take_off_or_land(rule, state, mount, foot, movement, body.alive and movement.steering, params)
    if movement.mode == Mode.FLYING:
        to_ceiling = f32(params.table.level_top - foot.z) + rule.flying.ceiling
        _fly(rule, mount, intent, movement, throttle, speed_scale, to_ceiling)
    else:
        _run_on_ground(rule, mount, intent, movement, throttle, speed_scale)
    if mount.rider != 0:
        direction = intent.stick().with_z(intent.up).normalized()
        limit_by_headroom(rule, headroom, foot, floor.normal, direction, intent, movement, params)


@jit
def _take_off_or_land(
    rule: MountRule,
    state: FlyingMount,
    mount: Mount,
    foot: Point,
    movement: Mut[Movement],
    can_steer: bool,
    params: LocomotionAccess,
) -> None:
    if movement.mode == Mode.FLYING:
        climbs = movement.velocity.z > 0 or (mount.controls.climb > 0 and not mount.environment.no_fly)
        if not can_steer or (not climbs and _is_near_floor(rule, foot, movement, params)):
            movement.mode = Mode.FALLING
    elif can_steer and mount.controls.jump and not mount.environment.no_fly and movement.mode != Mode.SWIMMING:
        movement.velocity = movement.velocity.with_z(rule.flying.take_off_speed)
        movement.mode = Mode.FLYING
    elif can_steer and state.falling_for > _FALL_SECONDS_BEFORE_FLIGHT:
        movement.mode = Mode.FLYING


@jit
def _is_near_floor(rule: MountRule, foot: Point, movement: Movement, params: LocomotionAccess) -> bool:
    down = movement.velocity * (2 * params.time.dt) - UP * _LANDING_HEIGHT
    below = params.terrain.sweep(Capsule(foot, rule.radius, rule.height), down, params.time.seconds)
    return below.found and below.normal.z >= rule.walkable


@jit
def _fly(
    rule: MountRule,
    mount: Mount,
    intent: Mut[Intent],
    movement: Mut[Movement],
    throttle: f32,
    speed_scale: f32,
    to_ceiling: f32,
) -> None:
    """Set the velocity to fly at. In a no-fly zone it can only glide."""
    flying = rule.flying
    controls = mount.controls
    speed = flying.glide_speed
    climb = -flying.sink_speed
    if (controls.throttle > 0 or controls.climb != 0) and not mount.environment.no_fly:
        speed = rule.top_speed * speed_scale * throttle
        climb = controls.climb * flying.climb_speed
    max_climb = to_ceiling / _CEILING_EASE_SECONDS
    movement.velocity = movement.velocity.with_z(min(movement.velocity.z, max(max_climb, 0.0)))
    velocity = heading(intent.yaw) * speed + Vec3(0, 0, min(climb, max(max_climb, -flying.climb_speed)))
    steer_to_velocity(rule, intent, movement, velocity)


@system
def drive_aquatic_mounts(
    state: Mut[AquaticMount],
    headroom: Mut[HeadroomCache],
    mount: Mount,
    transform: Transform,
    body: Body,
    intent: Mut[Intent],
    movement: Mut[Movement],
    attributes: Attributes | None,
    params: LocomotionAccess,
) -> None:
    rule = params.table.rule_of(body.kind)
    dt = params.time.dt
    foot = transform.position
    throttle = turn_mount(rule, mount, transform, intent, dt)
    if movement.mode != Mode.SWIMMING:
        state.dry_for += dt
        movement.mode = Mode.FALLING if movement.mode == Mode.FLYING else movement.mode
        set_stick(intent, ZERO)
        return
    state.dry_for = 0
    stroke = (heading(intent.yaw) * throttle).with_z(mount.controls.climb).limited(1)
    wanted = stroke * (rule.top_speed * speed_scale_of(rule, mount, attributes)) + mount.environment.current
    if not _is_navigable(rule, foot, movement.velocity, params):
        movement.velocity = Vec3(0, 0, movement.velocity.z)
    if not _is_navigable(rule, foot, wanted, params):
        wanted = Vec3(0, 0, wanted.z)
    steer_to_velocity(rule, intent, movement, wanted)
    if mount.rider != 0:
        limit_by_headroom(rule, headroom, foot, UP, wanted.normalized(), intent, movement, params)


@jit(inline=False)
def _is_navigable(rule: MountRule, foot: Point, velocity: Vec3, params: LocomotionAccess) -> bool:
    """Whether there is water of its draught just beyond where a tick at this velocity would take its nose."""
    horizontal = velocity.flat()
    if horizontal == ZERO:
        return True
    nose = foot + horizontal.normalized() * (rule.radius + 0.05) + horizontal * params.time.dt
    surface = params.terrain.volumes.water_surface(nose + UP * (0.25 * rule.height))
    if surface < nose.z:
        return False
    top = nose + UP * (rule.height + rule.step_height + 0.05)  # above any ledge that movement would have it climb
    down = f32(top.z - surface) + rule.aquatic.draught
    return down <= 0 or not params.terrain.ray(top, UP * -down, params.time.seconds).found
