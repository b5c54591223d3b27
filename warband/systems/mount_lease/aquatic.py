"""The aquatic contract: the mount swims and dives, drifts with the current, floats up, and stays off the shore."""

from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.mounts import AquaticMount, HeadroomCache, Mount
from warband.components.movement import Mode, Movement
from warband.content.mount_table import MountRule
from warband.ecs import Mut, Point, Vec3, f32, heading, jit, system
from warband.systems.mount_lease.headroom import limit_by_headroom
from warband.systems.mount_lease.steering import (
    LocomotionAccess,
    set_stick,
    speed_scale_of,
    steer_to_velocity,
    turn_mount,
)
from warband.systems.mount_lease.yard import UP, ZERO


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
    ahead = turn_mount(rule, mount, transform, intent, dt)
    if movement.mode != Mode.SWIMMING:
        state.dry_for += dt
        movement.mode = Mode.FALLING if movement.mode == Mode.FLYING else movement.mode
        set_stick(intent, ZERO)
        return
    state.dry_for = 0
    stroke = (heading(intent.yaw) * ahead).with_z(mount.controls.climb).limited(1)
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
