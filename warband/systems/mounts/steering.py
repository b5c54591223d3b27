"""What the three contracts share: turning, and asking movement for a velocity.

A contract only writes a mount's `Intent`, speed scale, mode and velocity. The movement stage alone moves it.
"""

from warband.components.attributes import Attribute, Attributes
from warband.components.body import Transform
from warband.components.intent import Intent
from warband.components.mounts.mount import Mount
from warband.components.movement import Movement
from warband.components.terrain import Terrain
from warband.content.mounts.table import MountRule, MountTable
from warband.ecs import Mut, Time, Vec3, bundle, clamp, f32, heading, jit, wrap_angle


@bundle
class LocomotionAccess:
    table: MountTable
    terrain: Terrain
    time: Time


@jit
def turn_mount(rule: MountRule, mount: Mount, transform: Transform, intent: Mut[Intent], dt: f32) -> f32:
    """Turn towards the input's yaw, more slowly at speed. Returns the forward throttle, which is 0 side-on."""
    throttle = mount.controls.throttle
    error = wrap_angle(mount.controls.yaw - transform.yaw)
    speed_fraction = min(mount.velocity.flat().length() / (rule.top_speed * rule.sprint_factor), 1.0)
    max_turn = (
        (rule.standing_turn + (rule.top_speed_turn - rule.standing_turn) * speed_fraction)
        * mount.controls.turn_scale
        * dt
    )
    turned = clamp(error, -max_turn, max_turn)
    intent.yaw = wrap_angle(transform.yaw + turned)
    return throttle if turned == error else throttle * max(heading(error - turned).x, 0.0)


@jit
def speed_scale_of(rule: MountRule, mount: Mount, attributes: Attributes | None) -> f32:
    speed_scale = mount.controls.speed_scale * (rule.sprint_factor if mount.controls.sprint else f32(1))
    return speed_scale if attributes is None else speed_scale * attributes.current[Attribute.MOVE_SPEED]


@jit
def set_stick(intent: Mut[Intent], stick: Vec3) -> None:
    """Set the stick from a vector in world axes."""
    ahead = heading(intent.yaw)
    intent.forward, intent.right, intent.up = stick.dot(ahead), stick.x * ahead.y - stick.y * ahead.x, stick.z


@jit
def steer_to_velocity(rule: MountRule, intent: Mut[Intent], movement: Mut[Movement], velocity: Vec3) -> None:
    """Set the stick and speed scale of a mount that flies or swims, so that it accelerates to this velocity."""
    movement.speed_scale = max(velocity.length() / rule.top_speed, 1.0)
    set_stick(intent, velocity / (rule.top_speed * movement.speed_scale))
