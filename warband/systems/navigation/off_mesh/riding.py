"""Riding a platform: waiting for it, boarding, and getting off. Walking stops the body at every edge meanwhile."""

from warband.components.goal import Goal, Guidance
from warband.components.movement import Floor, Mode
from warband.components.navigation import Route
from warband.components.off_mesh import Dock, DockKind, OffMeshEnd, OffMeshRoute
from warband.components.ticks import TICK_MASK
from warband.ecs import Entity, Mut, Vec3, f32, f64, jit
from warband.spatial.navigation.navmesh import FAR
from warband.systems.avoidance.agent import Agent
from warband.systems.goals import give_up
from warband.systems.navigation.off_mesh.docks import TRANSFER_REACH, round_trip_seconds
from warband.systems.navigation.off_mesh.surface_paths import head_for_corner
from warband.systems.navigation.off_mesh.walking import from_platform
from warband.systems.navigation.route_state import STALL_SECONDS, OffMeshParams, set_direction

MAX_ROUND_TRIPS = 20  # for which it tries to get on, or off, before it gives up
LINE_RADII = 8.0  # a body that has a dock in sight within so many of its radii waits there, and may board

_DOCKED_DISTANCE = 0.3  # metres between a platform and its pose at a dock, within which a body crosses
_LEAD_SECONDS = 0.25  # that a crossing takes from the edge
_STANDING_TOLERANCE = 0.15  # metres
_MIN_TRIP_SECONDS = 3.0  # of a platform that stands still
_CLEAR_RADII = 3.0  # from a dock's place on its deck, at which a body is clear of the edge


@jit(inline=False)
def follow_ride(
    me: Entity,
    agent: Agent,
    floor: Floor,
    detour: Vec3,
    way: Mut[OffMeshRoute],
    goal: Mut[Goal],
    route: Mut[Route],
    params: OffMeshParams,
) -> bool:
    """Returns whether the route has ended. `detour` is the offset to its next corner on the deck, or zero."""
    position = agent.position - params.navmeshes.meshes[route.navmesh_row].origin
    dock = way.getting_off
    goal.guidance = Guidance.QUEUE
    goal.guided_speed = f32(FAR)
    route.progress_tick = params.time.tick & TICK_MASK  # to wait is not to stall
    way.waited += params.time.dt
    rows = params.terrain.platforms.rows
    trip = max(
        round_trip_seconds(rows[dock.platform]),
        round_trip_seconds(rows[dock.onto if dock.onto >= 0 else dock.platform]),
    )
    if way.waited > MAX_ROUND_TRIPS * max(trip, _MIN_TRIP_SECONDS):
        give_up(me, goal, params.failures)
        return False
    if agent.mode == Mode.FALLING:
        return False
    if agent.mode == Mode.WALKING and floor.platform == dock.platform:
        way.has_left = True
        if detour != Vec3(0, 0, 0):
            head_for_corner(detour, f32(1), goal)
            return False
        return _ride(agent, position, way, goal, route, params)
    if way.has_left and dock.kind == DockKind.PLATFORM and floor.platform == dock.onto:
        return _step_clear(agent, position, dock, goal, route, params)
    is_off = way.has_left and _is_beside(dock, position, agent) and way.end == OffMeshEnd.NAVMESH
    if (
        is_off and (position - dock.docked).flat().length() < _CLEAR_RADII * agent.radius
    ):  # it is not yet clear of the edge
        _head_for(dock.shore, position, goal)
        return False
    if is_off or way.boarding.platform < 0 or not _is_beside(way.boarding, position, agent):
        way.end = OffMeshEnd.NAVMESH
        return True
    _board(agent, position, way.boarding, goal, route, params)
    return False


@jit
def _is_beside(dock: Dock, position: Vec3, agent: Agent) -> bool:
    """Whether a body is on the floor by a dock, where a crowd may have pushed it."""
    offset = dock.shore - position
    return abs(offset.z) < 0.5 * agent.height and offset.length() < 1.5 * LINE_RADII * agent.radius


@jit
def _board(agent: Agent, position: Vec3, dock: Dock, goal: Mut[Goal], route: Route, params: OffMeshParams) -> None:
    """It sets off only if the platform will still be there when it comes to the edge."""
    gap = max((dock.docked - position).flat().length() - 1.5 * agent.radius, 0.0)
    seconds = gap / max(min(goal.speed, agent.top_speed), 0.1) + (_LEAD_SECONDS if gap > agent.radius else 0.0)
    if _is_docked(dock, seconds, route, params):
        _head_for(_on_platform(dock.platform, dock.middle, 0.0, route, params), position, goal)
    else:
        _head_for(dock.shore, position, goal)


@jit
def _ride(
    agent: Agent, position: Vec3, way: OffMeshRoute, goal: Mut[Goal], route: Route, params: OffMeshParams
) -> bool:
    """Wait by the edge, and cross when it docks; or go to a goal on the deck. Returns whether it is at that goal."""
    dock = way.getting_off
    place = _on_platform(dock.platform, dock.deck, 0.0, route, params)
    if dock.kind == DockKind.PLATFORM:
        is_bridged = _is_bridged(agent, dock, 0.0, route, params) and _is_bridged(
            agent, dock, _LEAD_SECONDS, route, params
        )
        beyond = _on_platform(
            dock.platform, dock.deck + dock.outward * (_CLEAR_RADII * agent.radius), 0.0, route, params
        )
        _head_for(beyond if is_bridged else place, position, goal)
        return False
    if way.end == OffMeshEnd.NAVMESH:
        is_docked = _is_docked(dock, _LEAD_SECONDS, route, params)
        _head_for(dock.shore if is_docked else place, position, goal)
        return False
    _head_for(place, position, goal)
    offset = (place if way.end == OffMeshEnd.DECK else way.goal) - position
    is_near = offset.flat().length() <= max(goal.within, 2 * _STANDING_TOLERANCE)
    is_held_up = (
        goal.steering.stalled_updates * params.time.dt > STALL_SECONDS
        and offset.flat().length() <= goal.within + 4 * agent.radius
    )
    return (is_near or is_held_up) and abs(offset.z - (place - position).z) <= goal.within


@jit(inline=False)
def _is_bridged(agent: Agent, dock: Dock, seconds: f64, route: Route, params: OffMeshParams) -> bool:
    """Whether the other platform will be a step from a dock in so many seconds."""
    time = params.time.seconds + seconds
    beyond = from_platform(
        params.terrain, dock.platform, dock.deck + dock.outward * (TRANSFER_REACH * agent.radius), time
    )
    step = Vec3(0, 0, params.navmeshes.sizes[route.navmesh_row].step_height)
    return params.terrain.platforms.ray(time, beyond + step, step * -2).platform == dock.onto


@jit
def _step_clear(agent: Agent, position: Vec3, dock: Dock, goal: Mut[Goal], route: Route, params: OffMeshParams) -> bool:
    """Go on from the edge of the platform that it has stepped onto. Returns whether it is as far as it needs or can."""
    place = _on_platform(dock.platform, dock.deck, 0.0, route, params)
    outward = _on_platform(dock.platform, dock.deck + dock.outward, 0.0, route, params) - place
    _head_for(position + outward, position, goal)
    is_held_up = goal.steering.stalled_updates * params.time.dt > _LEAD_SECONDS
    return is_held_up or (position - place).flat().length() >= _CLEAR_RADII * agent.radius


@jit
def _is_docked(dock: Dock, seconds: f64, route: Route, params: OffMeshParams) -> bool:
    """Whether a platform will be at a dock in so many seconds."""
    return (_on_platform(dock.platform, dock.deck, seconds, route, params) - dock.docked).length() <= _DOCKED_DISTANCE


@jit(inline=False)
def _on_platform(platform: int, point: Vec3, seconds: f64, route: Route, params: OffMeshParams) -> Vec3:
    """Where a point of a platform will be in so many seconds."""
    position = from_platform(params.terrain, platform, point, params.time.seconds + seconds)
    return position - params.navmeshes.meshes[route.navmesh_row].origin


@jit
def _head_for(place: Vec3, position: Vec3, goal: Mut[Goal]) -> None:
    offset = (place - position).flat()
    set_direction(goal, offset if offset.length() > _STANDING_TOLERANCE else Vec3(0, 0, 0), f32(0))
    goal.distance += goal.within
