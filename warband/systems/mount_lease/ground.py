"""The ground contract: the mount runs where it faces, wades, and has one jump."""

from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.mounts import GroundMount, HeadroomCache, Mount
from warband.components.movement import Floor, Mode, Movement
from warband.content.mount_table import MountRule
from warband.ecs import Mut, Span, f32, heading, jit, system
from warband.systems.mount_lease.headroom import limit_by_headroom
from warband.systems.mount_lease.spots import SWIM_DEPTH_FRACTION
from warband.systems.mount_lease.steering import LocomotionAccess, speed_scale_of, turn_mount
from warband.systems.mount_lease.yard import ZERO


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
    cells = params.terrain.floor_grid
    dt = params.time.dt
    for transform in transforms:  # for the headroom check
        cells.prefetch_cell(transform.position)
    for row in range(len(mounts)):
        rule = params.table.rule_of(bodies[row].kind)
        mount = mounts[row]
        intent = intents[row]
        movement = movements[row]
        pace = speed_scale_of(rule, mount, None) if attributes is None else speed_scale_of(rule, mount, attributes[row])
        _run_on_ground(rule, mount, intent, movement, turn_mount(rule, mount, transforms[row], intent, dt), pace)
        if movement.mode == Mode.FLYING:  # whatever has set that
            movement.mode = Mode.FALLING
        _update_jump(rule, states[row], movement, mount.controls.jump and movement.steering, dt)
        cells.prefetch_entries(cells.cell_at(transforms[row].position.x, transforms[row].position.y))
    for row in range(len(mounts)):
        if mounts[row].rider != 0:
            rule = params.table.rule_of(bodies[row].kind)
            intent = intents[row]
            foot = transforms[row].position
            direction = heading(intent.yaw) if intent.forward > 0 else ZERO
            limit_by_headroom(rule, headrooms[row], foot, floors[row].normal, direction, intent, movements[row], params)


@jit
def _run_on_ground(
    rule: MountRule, mount: Mount, intent: Mut[Intent], movement: Mut[Movement], ahead: f32, pace: f32
) -> None:
    depth = min(mount.environment.depth / (SWIM_DEPTH_FRACTION * rule.height), 1.0)
    intent.forward, intent.right, intent.up = ahead, f32(0), f32(0)
    movement.speed_scale = pace * (1 + (rule.ground.wading_pace - 1) * depth)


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
