"""What the three contracts share: turning, asking movement for a velocity, and minding the rider's head.

A contract only writes a mount's `Intent`, pace, mode and velocity. The movement stage alone moves it.
"""

from warband.components.attributes import Attribute, Attributes
from warband.components.body import Transform
from warband.components.intent import Intent
from warband.components.mounts import Mount
from warband.components.movement import Mode, Movement
from warband.components.terrain import Terrain
from warband.content.mount_table import MountRule, MountTable
from warband.ecs import Mut, Point, Time, Vec3, bundle, clamp, f32, heading, jit, wrap_angle, yaw_of
from warband.spatial import Capsule
from warband.systems.mount_lease.yard import STILL, UP

_HEAD_GAP = 0.02  # metres that the envelope stays short of a lintel


@bundle
class Road:
    table: MountTable
    terrain: Terrain
    time: Time


@jit
def turn(rule: MountRule, mount: Mount, transform: Transform, intent: Mut[Intent], dt: f32) -> f32:
    """Turn towards the reins, more slowly at speed. Gives the share of its speed to go ahead at: none, sideways on."""
    level = mount.reins.stick.flat()
    amount = level.length()
    error = wrap_angle((yaw_of(level) if amount > 0 else mount.reins.look) - transform.yaw)
    haste = min(mount.velocity.flat().length() / (rule.top_speed * rule.sprint_pace), 1.0)
    most = (rule.standing_turn + (rule.flat_out_turn - rule.standing_turn) * haste) * mount.reins.agility * dt
    turned = clamp(error, -most, most)
    intent.yaw = wrap_angle(transform.yaw + turned)
    return amount if turned == error else amount * max(heading(error - turned).x, 0.0)


@jit
def pace_of(rule: MountRule, mount: Mount, attributes: Attributes | None) -> f32:
    pace = mount.reins.pace * (rule.sprint_pace if mount.reins.sprint else f32(1))
    return pace if attributes is None else pace * attributes.current[Attribute.MOVE_SPEED]


@jit
def set_stick(intent: Mut[Intent], stick: Vec3) -> None:
    """From world axes."""
    ahead = heading(intent.yaw)
    intent.forward, intent.right, intent.up = stick.dot(ahead), stick.x * ahead.y - stick.y * ahead.x, stick.z


@jit
def aim_for(rule: MountRule, intent: Mut[Intent], movement: Mut[Movement], velocity: Vec3) -> None:
    """Have a mount that flies or swims make for this velocity."""
    movement.speed_scale = max(velocity.length() / rule.top_speed, 1.0)
    set_stick(intent, velocity / (rule.top_speed * movement.speed_scale))


@jit
def mind_head(
    rule: MountRule, foot: Point, floor: Vec3, intent: Mut[Intent], movement: Mut[Movement], road: Road
) -> None:
    """The solver sweeps only the mount's own capsule, so keep it from going where the top of the envelope cannot."""
    dt, radius = road.time.dt, rule.envelope_radius
    reach = (movement.velocity.length() + rule.acceleration * dt) * dt + _HEAD_GAP
    middle, half = foot + UP * (rule.envelope_height - radius), radius + reach
    if not road.terrain.floors.is_clear(middle, half, half, half):
        _stop_short(rule, Capsule(middle - UP * radius, radius, 2 * radius), floor, intent, movement, road)


@jit(inline=False)
def _stop_short(
    rule: MountRule, head: Capsule, floor: Vec3, intent: Mut[Intent], movement: Mut[Movement], road: Road
) -> None:
    """Take out of the velocity and the stick whatever leads into an obstacle. In a corner that is all of both."""
    dt, stick, walks = road.time.dt, intent.stick().with_z(intent.up), movement.mode == Mode.WALKING and floor.z > 0.1
    for attempt in range(3):
        move = (movement.velocity + stick * (rule.acceleration * dt)) * dt
        if walks:
            move = move.with_z(-(move.x * floor.x + move.y * floor.y) / floor.z)
        hit = road.terrain.sweep(head, move + move.normalized() * _HEAD_GAP, road.time.seconds)
        away = (hit.normal - floor * (hit.normal.z / floor.z)).flat().normalized() if walks else hit.normal
        if not hit.found or move.dot(away) >= 0:
            return
        movement.velocity -= away * min(movement.velocity.dot(away), 0.0)
        stick -= away * min(stick.dot(away), 0.0)
        if attempt == 2:
            movement.velocity, stick = Vec3(0, 0, min(movement.velocity.z, 0.0)), STILL
        set_stick(intent, stick)
