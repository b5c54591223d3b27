"""Times within a tick."""

from warband.ecs import Time, f64, jit


@jit
def end_of_tick(time: Time) -> f64:
    """The time at which this tick ends. After the movement stage, bodies and platforms stand as they do then."""
    return time.seconds + f64(time.dt)
