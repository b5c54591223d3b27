"""How the stick, friction and braking change a velocity. The same rule serves on the ground, in water and in flight."""

import math

from warband.content.movement import Tuning
from warband.ecs import Mut, Vec3, clamp, f32, heading, jit, struct
from warband.systems.movement.mover import Mover

_OVER = 1.0001  # a speed that is no further above its limit than this has only been rounded


@struct
class Grip:
    """All that steering needs to know of a body and of what it moves on or in."""

    top_speed: f32
    acceleration: f32
    friction: f32
    braking: f32
    braking_friction: f32


@jit
def grip_of(tuning: Tuning, top_speed: f32, friction: f32) -> Grip:
    return Grip(top_speed, tuning.acceleration, friction, tuning.braking, friction * tuning.braking_friction_factor)


@jit
def read_stick(forward: f32, right: f32, yaw: f32) -> tuple[Vec3, f32]:
    """Its way in world axes, of length 1 unless it is at rest; and how far it is pushed, from 0 to 1."""
    push, ahead = math.sqrt(forward * forward + right * right), heading(yaw)
    forward, right = forward / max(push, 1e-9), right / max(push, 1e-9)
    return Vec3(ahead.x * forward + ahead.y * right, ahead.y * forward - ahead.x * right, 0), min(push, 1.0)


@jit(inline=False)
def steer(mover: Mover, velocity: Vec3, stick: Vec3, friction: f32, dt: f32) -> Vec3:
    """The velocity after `dt` seconds of a stick that is at most 1 long."""
    grip = grip_of(mover.tuning, mover.top_speed(), friction)
    return steer_along(grip, velocity, stick.normalized(), stick.length(), dt)


@jit
def steer_along(grip: Grip, velocity: Vec3, way: Vec3, push: f32, dt: f32) -> Vec3:
    speed, limit = velocity.length(), grip.top_speed * push
    if speed > limit * _OVER:
        slower = _braked(speed, grip.braking_friction, grip.braking, dt)
        limit, slower = max(limit, slower), max(slower, limit if velocity.dot(way) > 0 else f32(0))
        velocity, speed = velocity * (slower / speed), slower
    if push == 0:
        return velocity
    turn = grip.friction * dt * _mean_decay(grip.friction * dt)
    velocity = velocity * (1 - turn) + way * (speed * turn + grip.acceleration * dt)
    return velocity * (limit / max(velocity.length(), limit, 1e-9))  # no branch: at top speed it could go either way


@jit
def _braked(speed: f32, friction: f32, braking: f32, dt: f32) -> f32:
    """Integrated over the tick, so that any tick rate gives the same speeds. Below 0 once it has stopped."""
    return speed - (friction * speed + braking) * dt * _mean_decay(friction * dt)


@jit
def _mean_decay(x: f32) -> f32:
    """(1 - exp(-x)) / x, by a series that is the same on every machine, and that never overshoots."""
    series = 1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24)))
    return series / (1 + x * series)


@jit
def kept(level: Vec3, wanted: Vec3, made: Vec3, dt: f32) -> Vec3:
    """What is left of a level velocity after something turned a move aside. It never grows."""
    if (wanted - made).length_squared() <= 1e-12 + 1e-10 * wanted.length_squared():
        return level
    way = made.normalized()
    return way * clamp(level.dot(way), 0, made.length() / dt)


@jit
def keep_to(mover: Mut[Mover], wanted: Vec3, made: Vec3, dt: f32) -> None:
    level = mover.level(mover.velocity)
    mover.velocity += kept(level, wanted, made, dt) - level
