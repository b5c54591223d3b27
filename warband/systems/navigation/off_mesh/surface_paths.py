"""Keeping a `SurfacePath` for each body that walks where there is no navmesh: on a deck, or under turned gravity.

It only bends the body's course. Whatever heads it straight for its goal, or rides it across, still ends the order.
"""

from warband.components.body import Body, Transform
from warband.components.goal import Goal
from warband.components.movement import Floor, Mode, Movement
from warband.components.navigation import Route, RoutePhase
from warband.components.neighbours import Neighbours
from warband.components.off_mesh import Medium, OffMeshRoute, SurfacePath, Walker
from warband.components.terrain import Terrain
from warband.components.ticks import TICK_MASK
from warband.ecs import Commands, Entity, Lookup, Mut, Point, Vec3, Writer, assign, f32, jit, system
from warband.systems.avoidance.agent import Agent, AvoidanceParams, agent_of
from warband.systems.navigation.off_mesh.walking import from_platform, own_point, to_platform, walk_towards
from warband.systems.navigation.route_state import (
    STALL_SECONDS,
    NavigationParams,
    OffMeshRequest,
    seconds_since,
    set_direction,
    steer_anew,
)
from warband.systems.navigation.route_validation import MAX_DRIFT

_MAX_FAILURES = 3  # after which it looks no more for a way to the same goal
_OTHER_GOAL_DISTANCE = 3.0  # metres
_CORNER_TOLERANCE = 0.5  # times the body's radius
_LOOK_PAST_DISTANCE = 2.0  # metres from a corner, within which it tests for a walk towards the next
_LOOK_PAST_TICKS = 3
_MAX_LOOK = 5.0  # metres
_CORNER_SPEED = 1.5  # m/s
_SPEED_PER_METRE = 3.0  # that it may have on top of that, before a corner


def has_surfaces(terrain: Terrain, neighbours: Neighbours) -> bool:
    return len(terrain.platforms.rows) > 0 or neighbours.frames.has_tilted


@system(when=has_surfaces)
def update_surface_paths(
    me: Entity,
    path: Mut[SurfacePath] | None,
    ride: OffMeshRoute | None,
    transform: Transform,
    body: Body,
    movement: Movement,
    goal: Mut[Goal],
    route: Mut[Route],
    floors: Lookup[Floor],
    params: AvoidanceParams,
    requests: Writer[OffMeshRequest],
    commands: Commands,
) -> None:
    is_riding = ride is not None and route.phase == RoutePhase.OFF_MESH and ride.medium == Medium.PLATFORM
    is_off_navmesh = is_riding or route.phase == RoutePhase.ON_DECK or params.neighbours.frames.is_tilted(me)
    if not (is_off_navmesh and goal.is_going() and not goal.is_new and route.has_navmesh(params.navmeshes)):
        if path is not None:
            commands.remove(me, SurfacePath)
        return
    if path is None:
        commands.add(me, SurfacePath())
        return
    agent = agent_of(me, transform.position, body, movement, params)
    platform = floors[agent.entity].platform if agent.mode == Mode.WALKING else path.platform
    target = goal.position
    can_ask = agent.mode == Mode.WALKING
    if is_riding and ride is not None:
        can_ask &= platform == ride.getting_off.platform
        target = from_platform(params.terrain, ride.getting_off.platform, ride.getting_off.deck, params.time.seconds)
    if platform != path.platform or not (can_ask or agent.mode == Mode.FALLING):
        assign(path, SurfacePath(platform))
    walker = walker_for(me, platform, route, params)
    path.goal = to_path_space(walker, params.terrain, platform, target)
    if can_ask and _needs_search(agent, walker, path, goal, route, params):
        path.is_waiting = True
        path.asked_tick = params.time.tick & TICK_MASK
        requests.send(OffMeshRequest(me))
    if path.is_waiting and path.way.count == 0 and path.failures == 0:
        route.progress_tick = params.time.tick & TICK_MASK  # to wait is not to stall
    _follow(agent, walker, path, goal, params)


@jit
def walker_for(who: Entity, platform: int, route: Route, params: AvoidanceParams) -> Walker:
    origin, size = params.navmeshes.meshes[route.navmesh_row].origin, params.navmeshes.sizes[route.navmesh_row]
    return Walker(origin, params.neighbours.frames.up_of(who), size, params.time.seconds, platform >= 0)


@jit
def to_path_space(walker: Walker, terrain: Terrain, platform: int, point: Point) -> Vec3:
    return point - walker.origin if platform < 0 else to_platform(terrain, platform, point, walker.seconds)


@jit(inline=False)
def from_path_space(walker: Walker, terrain: Terrain, platform: int, place: Vec3) -> Vec3:
    """A point of a path, as a position of a walker."""
    point = walker.origin + place if platform < 0 else from_platform(terrain, platform, place, walker.seconds)
    return own_point(walker, point)


@jit
def _needs_search(
    agent: Agent, walker: Walker, path: Mut[SurfacePath], goal: Goal, route: Route, params: AvoidanceParams
) -> bool:
    """A way to quite another goal is dropped at once. One who is held up only by others keeps its way."""
    way = path.way
    drift = (path.goal - way.goal).length()
    if path.is_waiting:
        return False
    if drift > max(MAX_DRIFT * goal.distance, 1.0):
        path.failures = 0
        way.count = way.count if drift < max(_OTHER_GOAL_DISTANCE, 2 * MAX_DRIFT * goal.distance) else 0
        return True
    if way.current >= way.count and path.failures == 0:
        return True
    is_held_up = goal.steering.stalled_updates > 0 or route.stalls > 0
    if not is_held_up or path.failures >= _MAX_FAILURES or seconds_since(path.asked_tick, params.time) <= STALL_SECONDS:
        return False
    path.asked_tick = params.time.tick & TICK_MASK
    place = way.corner() if path.has_corner_ahead() else path.goal
    return way.count == 0 or not _may_head_for(place, agent, walker, path, params)


@jit(inline=False)
def _may_head_for(place: Vec3, agent: Agent, walker: Walker, path: SurfacePath, params: AvoidanceParams) -> bool:
    """Whether the first few metres of a straight walk to a point of its path are clear."""
    position = own_point(walker, agent.position)
    ahead = from_path_space(walker, params.terrain, path.platform, place) - position
    return walk_towards(walker, params.terrain, position, position + ahead.limited(_MAX_LOOK), True)[0]


@jit(inline=False)
def _follow(agent: Agent, walker: Walker, path: Mut[SurfacePath], goal: Mut[Goal], params: AvoidanceParams) -> None:
    """Turn the corners that it has come to, and set the offset to the next."""
    way = path.way
    position = own_point(walker, agent.position)
    path.offset = Vec3(0, 0, 0)
    while path.has_corner_ahead():
        offset = (from_path_space(walker, params.terrain, path.platform, way.corner()) - position).flat()
        is_near = offset.length() < _LOOK_PAST_DISTANCE or way.current == 0
        is_looking = is_near and (params.time.tick % _LOOK_PAST_TICKS == 0 or way.current == 0)
        has_turned = offset.length() <= max(_CORNER_TOLERANCE * agent.radius, _CORNER_SPEED * params.time.dt)
        if is_looking and not has_turned and way.current + 1 < way.count:
            has_turned = _may_head_for(way.corners[way.current + 1], agent, walker, path, params)
        if is_looking or has_turned:
            steer_anew(goal)
        if not has_turned:
            path.offset = offset
            path.remaining = way.remaining()
            return
        way.current += 1


@jit
def head_for_corner(offset: Vec3, remaining: f32, goal: Mut[Goal]) -> None:
    set_direction(goal, offset, remaining + goal.within)
    goal.guided_speed = _CORNER_SPEED + _SPEED_PER_METRE * offset.length()


@jit(inline=False)
def follow_surface_path(me: Entity, goal: Mut[Goal], params: NavigationParams) -> None:
    """Turn one that heads straight for its goal towards its next corner, if it has one."""
    if me in params.surface_paths and goal.is_going():
        path = params.surface_paths[me]
        if path.offset != Vec3(0, 0, 0):
            head_for_corner(path.offset, path.remaining, goal)
