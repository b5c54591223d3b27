"""The ground contract: the mount runs where it faces, wades, and has one jump."""

from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.mounts import Headroom, Hooves, Mount
from warband.components.movement import Floor, Mode, Movement
from warband.content.mount_table import MountRule
from warband.ecs import Mut, Span, f32, heading, jit, system
from warband.systems.mount_lease.headroom import limit_by_headroom
from warband.systems.mount_lease.spots import SWIMS_FROM
from warband.systems.mount_lease.steering import DriveParams, speed_scale_of, turn
from warband.systems.mount_lease.yard import ZERO


@system
def drive_on_the_ground(
    states: Mut[Span[Hooves]],
    headrooms: Mut[Span[Headroom]],
    mounts: Span[Mount],
    transforms: Span[Transform],
    bodies: Span[Body],
    floors: Span[Floor],
    intents: Mut[Span[Intent]],
    movements: Mut[Span[Movement]],
    attributes: Span[Attributes] | None,
    params: DriveParams,
) -> None:
    cells = params.terrain.floors
    dt = params.time.dt
    for transform in transforms:  # for the headroom check
        cells.ask_for_cell(transform.position)
    for row in range(len(mounts)):
        rule = params.table.of(bodies[row].kind)
        mount = mounts[row]
        intent = intents[row]
        movement = movements[row]
        pace = speed_scale_of(rule, mount, None) if attributes is None else speed_scale_of(rule, mount, attributes[row])
        run(rule, mount, intent, movement, turn(rule, mount, transforms[row], intent, dt), pace)
        if movement.mode == Mode.FLYING:  # whatever has set that
            movement.mode = Mode.FALLING
        _jump(rule, states[row], movement, mount.reins.jump and movement.steering, dt)
        cells.ask_for_facets(cells.cell_at(transforms[row].position.x, transforms[row].position.y))
    for row in range(len(mounts)):
        if mounts[row].rider != 0:
            rule = params.table.of(bodies[row].kind)
            intent = intents[row]
            foot = transforms[row].position
            direction = heading(intent.yaw) if intent.forward > 0 else ZERO
            limit_by_headroom(rule, headrooms[row], foot, floors[row].normal, direction, intent, movements[row], params)


@jit
def run(rule: MountRule, mount: Mount, intent: Mut[Intent], movement: Mut[Movement], ahead: f32, pace: f32) -> None:
    depth = min(mount.around.depth / (SWIMS_FROM * rule.height), 1.0)
    intent.forward, intent.right, intent.up = ahead, f32(0), f32(0)
    movement.speed_scale = pace * (1 + (rule.ground.wading_pace - 1) * depth)


@jit
def _jump(rule: MountRule, state: Mut[Hooves], movement: Mut[Movement], pressed: bool, dt: f32) -> None:
    stands = movement.mode == Mode.WALKING
    state.jump_wanted_for = rule.ground.jump_buffer if pressed else max(state.jump_wanted_for - dt, -1.0)
    state.may_jump_for = rule.ground.coyote_time if stands else max(state.may_jump_for - dt, -1.0)
    if state.jump_wanted_for >= 0 and state.may_jump_for >= 0 and (stands or movement.mode == Mode.FALLING):
        movement.velocity = movement.velocity.with_z(rule.jump_speed)
        movement.mode = Mode.FALLING
        state.jump_wanted_for = f32(-1)
        state.may_jump_for = f32(-1)
