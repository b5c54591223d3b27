"""Following a route in three dimensions: a flier's, and the last leg of a swimmer's."""

import math

from warband.components.goal import Goal, Guidance
from warband.components.movement import Mode
from warband.components.navigation import Corridor, CorridorEnd, Route, RoutePhase
from warband.components.terrain import Terrain
from warband.content.movement import MovementRule
from warband.content.navigation.table import NavigationRule
from warband.ecs import Entity, Mut, Vec3, f32, jit
from warband.spatial.navigation.graph import NO_LINKS
from warband.spatial.navigation.navmesh import NO_POLYGON, NavMesh, NavPoint
from warband.systems.avoidance.agent import Agent
from warband.systems.goals import arrive
from warband.systems.navigation.flight_planning import HOVER
from warband.systems.navigation.route_state import (
    ENTRY_DISTANCE,
    NavigationParams,
    begin_phase,
    destination_of,
    leave_navmesh,
    request_path,
    seconds_since,
    set_direction,
    wake_after,
)
from warband.systems.navigation.route_validation import MAX_DRIFT, follow_goal

LANDING_RADIUS = 1.0  # metres

_REPLAN_SECONDS = 2.0
_CORNER_TOLERANCE = 0.25  # metres
_CORNER_DISTANCE = 3.0  # metres within which it is steered on every tick
_HOVER_SPEED = 0.01  # m/s
_MIN_CORNER_SPEED = 1.0  # m/s
_LOOK_AHEAD = 0.7  # metres along the ground, for the floor's height


@jit(inline=False)
def follow_flight(
    me: Entity,
    agent: Agent,
    navmesh: NavMesh,
    movement: MovementRule,
    goal: Mut[Goal],
    route: Mut[Route],
    params: NavigationParams,
) -> None:
    """No line is checked on the way. It plans again every few seconds, and so flies straight as soon as it can."""
    position = agent.position - navmesh.origin
    target = destination_of(me, goal, route, params) - navmesh.origin
    corridor = route.corridor
    goal.guidance = Guidance.STRAIGHT
    goal.guided_speed = math.inf
    route.here = NavPoint(position, route.here.polygon)
    route.link_speed = NO_LINKS
    if not follow_goal(navmesh, target, route) or route.phase != RoutePhase.CORRIDOR:
        if route.phase != RoutePhase.WAITING:
            begin_phase(route, RoutePhase.WAITING, params.time)
        request_path(me, route, params)
        hold_still(agent, goal, route)
        goal.distance = (target - position).length()
        return
    tolerance = max(agent.velocity.length() * params.time.dt, _CORNER_TOLERANCE)
    offset = _offset_to_corner(corridor, position)
    while offset.length() <= tolerance and not corridor.is_on_last_leg():
        corridor.advance()
        offset = _offset_to_corner(corridor, position)
        goal.steering.update_now = True
    set_direction(goal, offset, corridor.remaining)
    if route.is_approaching and (target - position).length() <= ENTRY_DISTANCE:
        leave_navmesh(goal, route, params.time)
        return
    is_ending = not route.is_approaching and corridor.is_on_last_leg() and corridor.end == CorridorEnd.GOAL
    if is_ending and route.is_carried and is_on_floor(navmesh, corridor.corner()):
        # A mount cannot hover, so it lands, and walks the rest.
        is_ending = False
        goal.direction = Vec3(0, 0, -1) if offset.flat().length() < LANDING_RADIUS else goal.direction
    if (
        is_ending
        and goal.distance <= max(goal.within, _CORNER_TOLERANCE)
        and route.drift <= max(goal.within, navmesh.cell)
    ):
        arrive(me, goal, params.arrivals)
        return
    is_used_up = corridor.is_on_last_leg() and offset.length() <= tolerance
    if (
        is_used_up
        or route.drift > MAX_DRIFT * goal.distance
        or seconds_since(route.checked_tick, params.time) > _REPLAN_SECONDS
    ):
        request_path(me, route, params)
    if not corridor.is_airborne:
        _hover(navmesh, position, goal, route)
    set_flight_speed(offset.length(), movement, params.table.kinds[agent.kind], goal)
    goal.steering.update_now |= offset.length() < _CORNER_DISTANCE or goal.guided_speed < agent.velocity.length()
    wake_after(
        goal,
        1 + int(max(offset.length() - goal.within - 2, 0.0) / (max(agent.top_speed, 1.0) * params.time.dt * 2)),
        params.time,
    )


@jit
def set_flight_speed(distance: f32, movement: MovementRule, rule: NavigationRule, goal: Mut[Goal]) -> None:
    """Slow for a corner, at half its rate of braking. A mount climbs slowly, and so is steered more steeply."""
    stick = goal.direction.with_z(goal.direction.z / rule.climb_ratio)
    speed = _MIN_CORNER_SPEED + math.sqrt(min(movement.braking, movement.acceleration) * distance)
    goal.direction = stick.normalized()
    goal.guided_speed = speed * stick.length()


@jit
def hold_still(agent: Agent, goal: Mut[Goal], route: Route) -> None:
    """A flying mount with no stick would glide off."""
    hovers = route.is_carried and agent.mode == Mode.FLYING
    direction = Vec3(0, 0, hovers)
    goal.steering.update_now |= goal.direction != direction
    goal.direction = direction
    goal.distance = max(goal.distance, _CORNER_TOLERANCE)
    goal.guided_speed = f32(_HOVER_SPEED)


@jit
def is_on_floor(navmesh: NavMesh, point: Vec3) -> bool:
    floor = navmesh.locate(point)
    return floor.polygon != NO_POLYGON and navmesh.is_at(floor.position, point, navmesh.cell)


@jit
def _offset_to_corner(corridor: Corridor, position: Vec3) -> Vec3:
    offset = corridor.corner() - position
    return offset if corridor.is_airborne else offset.flat()


@jit
def _hover(navmesh: NavMesh, position: Vec3, goal: Mut[Goal], route: Mut[Route]) -> None:
    """Keep just above the floor, where the navmesh says that there is room."""
    below = navmesh.locate(position, route.here.polygon)
    if below.polygon != NO_POLYGON:
        route.here = NavPoint(position, below.polygon)
        ahead = navmesh.raycast(below, position + goal.direction * _LOOK_AHEAD, 8).position
        rise = max(below.position.z, ahead.z) + HOVER - position.z
        goal.direction = (goal.direction * _LOOK_AHEAD).with_z(rise).normalized()


@jit(inline=False)
def dive(agent: Agent, offset: Vec3, goal: Mut[Goal], terrain: Terrain) -> None:
    """Turn a swimmer's last leg down to a goal that is under water, or up to one that it is under."""
    rise = f32(goal.position.z - agent.position.z)
    head = agent.position + Vec3(0, 0, agent.height)
    is_submerged = terrain.volumes.water_surface(goal.position + Vec3(0, 0, agent.height)) >= goal.position.z
    if (is_submerged and abs(rise) > 0.5 * agent.height) or rise > 1.5 * agent.height:
        set_direction(goal, offset.with_z(rise), f32(0))
    elif rise > 0.5 * agent.height and terrain.volumes.water_surface(head) > head.z:
        set_direction(goal, offset.with_z(min(rise, agent.height)), f32(0))
