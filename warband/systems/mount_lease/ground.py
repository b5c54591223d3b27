"""The ground contract: it runs where it faces, wades, and has one jump."""

from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.mounts import Headroom, Hooves, Mount
from warband.components.movement import Floor, Mode, Movement
from warband.content.mount_table import MountRule
from warband.ecs import Mut, Span, f32, heading, jit, system
from warband.systems.mount_lease.headroom import mind_head
from warband.systems.mount_lease.spots import SWIMS_FROM
from warband.systems.mount_lease.steering import Road, pace_of, turn
from warband.systems.mount_lease.yard import STILL


@system
def drive_on_the_ground(
    hooves: Mut[Span[Hooves]],
    headrooms: Mut[Span[Headroom]],
    mounts: Span[Mount],
    transforms: Span[Transform],
    bodies: Span[Body],
    floors: Span[Floor],
    intents: Mut[Span[Intent]],
    movements: Mut[Span[Movement]],
    attributes: Span[Attributes] | None,
    road: Road,
) -> None:
    cells, dt = road.terrain.floors, road.time.dt
    for transform in transforms:  # for the look at its headroom
        cells.ask_for_cell(transform.position)
    for row in range(len(mounts)):
        rule, mount, intent, movement = road.table.of(bodies[row].kind), mounts[row], intents[row], movements[row]
        pace = pace_of(rule, mount, None) if attributes is None else pace_of(rule, mount, attributes[row])
        run(rule, mount, intent, movement, turn(rule, mount, transforms[row], intent, dt), pace)
        if movement.mode == Mode.FLYING:  # whatever has set that
            movement.mode = Mode.FALLING
        _jump(rule, hooves[row], movement, mount.reins.jump and movement.steering, dt)
        cells.ask_for_facets(cells.cell_at(transforms[row].position.x, transforms[row].position.y))
    for row in range(len(mounts)):
        if mounts[row].rider != 0:
            rule, intent = road.table.of(bodies[row].kind), intents[row]
            foot, way = transforms[row].position, heading(intent.yaw) if intent.forward > 0 else STILL
            mind_head(rule, headrooms[row], foot, floors[row].normal, way, intent, movements[row], road)


@jit
def run(rule: MountRule, mount: Mount, intent: Mut[Intent], movement: Mut[Movement], ahead: f32, pace: f32) -> None:
    depth = min(mount.around.depth / (SWIMS_FROM * rule.height), 1.0)
    intent.forward, intent.right, intent.up = ahead, f32(0), f32(0)
    movement.speed_scale = pace * (1 + (rule.ground.wading_pace - 1) * depth)


@jit
def _jump(rule: MountRule, hooves: Mut[Hooves], movement: Mut[Movement], pressed: bool, dt: f32) -> None:
    stands = movement.mode == Mode.WALKING
    hooves.jump_wanted_for = rule.ground.jump_buffer if pressed else max(hooves.jump_wanted_for - dt, -1.0)
    hooves.may_jump_for = rule.ground.coyote_time if stands else max(hooves.may_jump_for - dt, -1.0)
    if hooves.jump_wanted_for >= 0 and hooves.may_jump_for >= 0 and (stands or movement.mode == Mode.FALLING):
        movement.velocity, movement.mode = movement.velocity.with_z(rule.jump_speed), Mode.FALLING
        hooves.jump_wanted_for, hooves.may_jump_for = f32(-1), f32(-1)
