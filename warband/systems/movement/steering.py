"""How the stick, friction and braking change a velocity. The same rule serves on the ground, in water and in flight."""

from warband.ecs import Mut, Vec3, clamp, f32, jit
from warband.systems.movement.mover import Mover

_OVER = 1.0001  # a speed that is no further above its limit than this has only been rounded


@jit(inline=False)
def steer(mover: Mover, velocity: Vec3, stick: Vec3, friction: f32, dt: f32) -> Vec3:
    """The velocity after `dt` seconds of a stick that is at most 1 long."""
    return steer_along(mover, velocity, stick.normalized(), stick.length(), friction, dt)


@jit
def steer_along(mover: Mover, velocity: Vec3, way: Vec3, push: f32, friction: f32, dt: f32) -> Vec3:
    tuning, speed, limit = mover.tuning, velocity.length(), mover.top_speed() * push
    if speed > limit * _OVER:
        slower = _braked(speed, friction * tuning.braking_friction_factor, tuning.braking, dt)
        limit, slower = max(limit, slower), max(slower, limit if velocity.dot(way) > 0 else f32(0))
        velocity, speed = velocity * (slower / speed), slower
    if push == 0:
        return velocity
    turn = friction * dt * _mean_decay(friction * dt)
    velocity = velocity * (1 - turn) + way * (speed * turn + tuning.acceleration * dt)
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
def keep_to(mover: Mut[Mover], wanted: Vec3, made: Vec3, dt: f32) -> None:
    """Cut the level velocity to what is left of it after something turned a move aside. It never grows."""
    if (wanted - made).length_squared() > 1e-12 + 1e-10 * wanted.length_squared():
        way, level = made.normalized(), mover.level(mover.velocity)
        mover.velocity += way * clamp(level.dot(way), 0, made.length() / dt) - level
