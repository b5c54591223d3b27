"""Route state: the events, the parameters and the small updates that route following's modules share."""

from warband.components.goal import Arrived, Goal, Unreachable
from warband.components.navigation import Route, RoutePhase
from warband.components.navmeshes import NavMeshes, NavMeshNeeded
from warband.components.off_mesh import OffMeshRoute, SurfacePath
from warband.components.terrain import Terrain
from warband.components.ticks import TICK_MASK
from warband.content.movement import MovementTable
from warband.content.navigation.table import NavigationTable
from warband.ecs import Entity, Lookup, Mut, Point, Time, Vec3, Writer, bundle, event, f32, i32, jit
from warband.spatial.navigation.navmesh import FAR, NO_LINK
from warband.systems.avoidance.agent import Agent

ENTRY_DISTANCE = 0.5  # metres from the entry of an `OffMeshRoute`, within which it is there
STALL_SECONDS = 2.0  # with no progress, after which a character has stalled
SWAP_SECONDS = 0.4  # that squeezing past another takes


@event
class PathRequest:
    """A character joins the path queue. Its `Route` has the question, as it stands when its turn comes."""

    who: Entity


@event
class OffMeshRequest:
    """A character joins the queue for ways that the navmesh does not hold."""

    who: Entity


@event
class LinkRequest:
    """A character that is near the start of a link asks whether it may go."""

    who: Entity
    agent: Agent


@event
class Stalled:
    """A character with an order has got no nearer for a while, or has come round to a link again."""

    who: Entity
    agent: Agent
    link: i32 = NO_LINK


@bundle
class OffMeshParams:
    """What following an `OffMeshRoute` reads, and the events that it sends."""

    table: NavigationTable
    movement_table: MovementTable
    navmeshes: NavMeshes
    terrain: Terrain
    time: Time
    arrivals: Writer[Arrived]
    failures: Writer[Unreachable]


@bundle
class NavigationParams:
    """What route following reads, and the events that it sends."""

    table: NavigationTable
    off_mesh_routes: Lookup[OffMeshRoute]
    surface_paths: Lookup[SurfacePath]
    navmeshes: NavMeshes
    terrain: Terrain
    time: Time
    arrivals: Writer[Arrived]
    failures: Writer[Unreachable]
    path_requests: Writer[PathRequest]
    off_mesh_requests: Writer[OffMeshRequest]
    link_requests: Writer[LinkRequest]
    stalls: Writer[Stalled]
    navmesh_needs: Writer[NavMeshNeeded]


@jit
def begin_phase(route: Mut[Route], phase: RoutePhase, time: Time) -> None:
    route.phase = phase
    route.checked_tick = time.tick & TICK_MASK


@jit
def seconds_since(tick: int, time: Time) -> f32:
    return f32((time.tick - tick) & TICK_MASK) * time.dt


@jit
def is_squeezing(route: Route, time: Time) -> bool:
    return route.swap_tick != 0 and seconds_since(route.swap_tick, time) <= SWAP_SECONDS


@jit
def request_path(me: Entity, route: Mut[Route], params: NavigationParams) -> None:
    if not route.is_queued:
        route.is_queued = True
        params.path_requests.send(PathRequest(me))


@jit
def destination_of(me: Entity, goal: Goal, route: Route, params: NavigationParams) -> Point:
    """Where its way along the navmesh leads: its goal, or where it leaves the navmesh."""
    if route.is_approaching and me in params.off_mesh_routes:
        return params.navmeshes.meshes[route.navmesh_row].origin + params.off_mesh_routes[me].entry
    return goal.position


@jit
def leave_navmesh(goal: Mut[Goal], route: Mut[Route], time: Time) -> None:
    """Go on along its `OffMeshRoute`, at whose entry it is."""
    route.is_approaching = False
    route.min_distance = FAR
    begin_phase(route, RoutePhase.OFF_MESH, time)
    steer_anew(goal)


@jit
def set_direction(goal: Mut[Goal], offset: Vec3, remaining: f32) -> None:
    """Point `Goal.direction` along an offset, after which `remaining` metres are left."""
    length = offset.length()
    goal.direction = offset * (1 / max(length, 1e-9))
    goal.distance = length + remaining


@jit
def wake_after(goal: Mut[Goal], ticks: int, time: Time) -> None:
    """Have the character processed after so many ticks, even if no avoidance update is due by then."""
    goal.steering.wake_tick = (time.tick + ticks) & TICK_MASK


@jit
def steer_anew(goal: Mut[Goal]) -> None:
    """Have the character processed and steered as soon as can be."""
    goal.steering.update_now = True
    goal.steering.dirty = True
