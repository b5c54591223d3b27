"""Route state: the path request, the parameters and the small updates that navigation's systems share."""

from warband.components.goal import Arrived, Goal, Unreachable
from warband.components.navigation import Route, RoutePhase
from warband.components.navmeshes import NavMeshes
from warband.components.ticks import TICK_MASK
from warband.ecs import Entity, Mut, Time, Vec3, Writer, bundle, event, f32, jit
from warband.spatial.navigation.search import MAX_SIGHT_POLYGONS, PathQuery

LOOK_AHEAD_POLYGONS = 2 * MAX_SIGHT_POLYGONS  # that a line-of-sight test past the next corner may cross


@event
class PathRequest:
    """A request for a full path search, for a character that needs a new route."""

    who: Entity
    navmesh_row: int
    query: PathQuery
    corner_tolerance: f32  # a corner that is this near counts as reached


@bundle
class NavigationParams:
    """What navigation reads, and the events that it sends."""

    navmeshes: NavMeshes
    time: Time
    arrivals: Writer[Arrived]
    failures: Writer[Unreachable]
    requests: Writer[PathRequest]


@jit
def begin_phase(route: Mut[Route], phase: RoutePhase, time: Time) -> None:
    route.phase = phase
    route.checked_tick = time.tick & TICK_MASK


@jit
def seconds_in_phase(route: Route, time: Time) -> f32:
    """Seconds since the route's phase began, or was last checked."""
    return f32((time.tick - route.checked_tick) & TICK_MASK) * time.dt


@jit
def set_direction(goal: Mut[Goal], offset: Vec3, remaining: f32) -> None:
    """Point `Goal.direction` along an offset, after which `remaining` metres are left."""
    length = offset.flat().length()
    goal.direction = offset.flat() * (1 / max(length, 1e-9))
    goal.distance = length + remaining


@jit
def wake_after(goal: Mut[Goal], ticks: int, time: Time) -> None:
    """Have the character processed after so many ticks, even if no avoidance update is due by then."""
    goal.steering.wake_tick = (time.tick + ticks) & TICK_MASK
