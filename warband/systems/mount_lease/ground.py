"""The ground contract: it runs where it faces, wades, and has one jump."""

from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.mounts import Headroom, Hooves, Mount
from warband.components.movement import Floor, Mode, Movement
from warband.content.mount_table import MountRule
from warband.ecs import Mut, f32, heading, jit, system
from warband.systems.mount_lease.headroom import mind_head
from warband.systems.mount_lease.spots import SWIMS_FROM
from warband.systems.mount_lease.steering import Road, pace_of, turn
from warband.systems.mount_lease.yard import STILL


@system
def drive_on_the_ground(
    hooves: Mut[Hooves],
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
    rule, dt = road.table.of(body.kind), road.time.dt
    run(rule, mount, intent, movement, turn(rule, mount, transform, intent, dt), pace_of(rule, mount, attributes))
    if movement.mode == Mode.FLYING:  # whatever has set that
        movement.mode = Mode.FALLING
    _jump(rule, hooves, movement, mount.reins.jump and movement.steering, dt)
    if mount.rider != 0:
        way = heading(intent.yaw) if intent.forward > 0 else STILL
        mind_head(rule, headroom, transform.position, floor.normal, way, intent, movement, road)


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
