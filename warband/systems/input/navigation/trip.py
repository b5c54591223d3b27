"""What following, planning and leaping have in common."""

from warband.components.goal import Arrived, Goal, GoalStatus, Unreachable
from warband.components.navigation import Leg, Route, Surfaces
from warband.ecs import Entity, Mut, Time, Vec3, Writer, bundle, event, f32, jit
from warband.spatial.navigation.search import SIGHT, Query

LOOK_AHEAD = 2 * SIGHT  # patches, to the next corner

_TICKS = 0xFFFF  # the bits of a tick that a route keeps


@event
class Lost:
    """A character needs a new route."""

    who: Entity
    surface: int
    query: Query
    near: f32  # it has as good as reached a corner that is this near


@bundle
class Ways:
    surfaces: Surfaces
    time: Time
    arrivals: Writer[Arrived]
    failures: Writer[Unreachable]
    lost: Writer[Lost]


@jit
def begin(route: Mut[Route], leg: Leg, time: Time) -> None:
    route.leg, route.checked = leg, time.tick & _TICKS


@jit
def seconds_on_leg(route: Route, time: Time) -> f32:
    """Since it began, or was last checked."""
    return f32((time.tick - route.checked) & _TICKS) * time.dt


@jit
def aim(goal: Mut[Goal], way: Vec3, rest: f32) -> None:
    length = way.flat().length()
    goal.direction, goal.distance = way.flat() * (1 / max(length, 1e-9)), length + rest


@jit
def glance(goal: Mut[Goal], ticks: int, time: Time) -> None:
    goal.steering.glance = (time.tick + ticks) & 0xFFFF


@jit(inline=False)
def finish(who: Entity, goal: Mut[Goal], status: GoalStatus, ways: Ways) -> None:
    goal.stop()
    goal.status = status
    if goal.announced and status == GoalStatus.ARRIVED:
        ways.arrivals.send(Arrived(who, goal.position))
    elif goal.announced:
        ways.failures.send(Unreachable(who, goal.position))
