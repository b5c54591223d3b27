"""Acceleration and braking: how the stick and friction change a velocity, on the ground, in water and in flight."""

import math

from warband.content.movement import MovementRule
from warband.ecs import Mut, Vec3, clamp, f32, heading, jit, struct
from warband.systems.movement.mover_state import Mover

_SPEED_TOLERANCE = 1.0001  # a speed that is no further above its limit than this has only been rounded


@struct
class AccelerationRates:
    """The limits and rates of one body on the ground or in the fluid that it moves through."""

    top_speed: f32
    acceleration: f32
    friction: f32
    braking: f32
    braking_friction: f32


@jit
def acceleration_rates_of(tuning: MovementRule, top_speed: f32, friction: f32) -> AccelerationRates:
    return AccelerationRates(
        top_speed, tuning.acceleration, friction, tuning.braking, friction * tuning.braking_friction_factor
    )


@jit
def read_stick(forward: f32, right: f32, yaw: f32) -> tuple[Vec3, f32]:
    """The stick's direction in world axes, of length 1 unless it is centred; and its throttle, from 0 to 1."""
    throttle = math.sqrt(forward * forward + right * right)
    ahead = heading(yaw)
    forward, right = forward / max(throttle, 1e-9), right / max(throttle, 1e-9)
    return Vec3(ahead.x * forward + ahead.y * right, ahead.y * forward - ahead.x * right, 0), min(throttle, 1.0)


@jit(inline=False)
def steer(mover: Mover, velocity: Vec3, stick: Vec3, friction: f32, dt: f32) -> Vec3:
    """The velocity after `dt` seconds of a stick that is at most 1 long."""
    rates = acceleration_rates_of(mover.tuning, mover.top_speed(), friction)
    return accelerate(rates, velocity, stick.normalized(), stick.length(), dt)


@jit
def accelerate(rates: AccelerationRates, velocity: Vec3, direction: Vec3, throttle: f32, dt: f32) -> Vec3:
    """The velocity after `dt` seconds: braked if over the limit, then turned by friction and accelerated."""
    speed = velocity.length()
    limit = rates.top_speed * throttle
    if speed > limit * _SPEED_TOLERANCE:
        slower = _speed_after_braking(speed, rates.braking_friction, rates.braking, dt)
        min_speed = limit if velocity.dot(direction) > 0 else f32(0)
        limit = max(limit, slower)
        slower = max(slower, min_speed)
        velocity *= slower / speed
        speed = slower
    if throttle == 0:
        return velocity
    turn = rates.friction * dt * _mean_decay(rates.friction * dt)
    velocity = velocity * (1 - turn) + direction * (speed * turn + rates.acceleration * dt)
    return velocity * (limit / max(velocity.length(), limit, 1e-9))  # no branch: at top speed it could go either way


@jit
def _speed_after_braking(speed: f32, friction: f32, braking: f32, dt: f32) -> f32:
    """The speed after braking, below 0 once stopped. It is integrated over the tick, so all tick rates agree."""
    return speed - (friction * speed + braking) * dt * _mean_decay(friction * dt)


@jit
def _mean_decay(x: f32) -> f32:
    """(1 - exp(-x)) / x, by a series that is the same on every machine, and that never overshoots."""
    series = 1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24)))
    return series / (1 + x * series)


@jit
def clip_velocity(horizontal: Vec3, wanted: Vec3, made: Vec3, dt: f32) -> Vec3:
    """What is left of a horizontal velocity after a collision turned a move aside. It never grows."""
    if (wanted - made).length_squared() <= 1e-12 + 1e-10 * wanted.length_squared():
        return horizontal
    direction = made.normalized()
    return direction * clamp(horizontal.dot(direction), 0, made.length() / dt)


@jit
def clip_mover_velocity(mover: Mut[Mover], wanted: Vec3, made: Vec3, dt: f32) -> None:
    horizontal = mover.horizontal(mover.velocity)
    mover.velocity += clip_velocity(horizontal, wanted, made, dt) - horizontal
