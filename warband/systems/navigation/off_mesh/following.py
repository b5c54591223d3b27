"""Following an `OffMeshRoute`. It sets the goal's direction on every tick, before `route_following` has it steered."""

import math

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus, Guidance
from warband.components.intent import Action, Intent
from warband.components.movement import Floor, Mode, Movement
from warband.components.navigation import Route, RoutePhase
from warband.components.off_mesh import Medium, OffMeshEnd, OffMeshRoute, SurfacePath
from warband.ecs import Commands, Entity, Lookup, Mut, Vec3, f32, jit, system
from warband.spatial import Capsule
from warband.spatial.navigation.navmesh import FAR
from warband.systems.avoidance.agent import Agent, AvoidanceParams, agent_of
from warband.systems.goals import arrive, give_up
from warband.systems.navigation.flight import LANDING_RADIUS, is_on_floor, set_flight_speed
from warband.systems.navigation.off_mesh.perches import STEP_OFF_SPEED
from warband.systems.navigation.off_mesh.riding import LINE_RADII, follow_ride
from warband.systems.navigation.off_mesh.walking import SKIN
from warband.systems.navigation.route_state import (
    OffMeshParams,
    begin_phase,
    leave_navmesh,
    seconds_since,
    set_direction,
    steer_anew,
)
from warband.systems.navigation.route_validation import MAX_DRIFT

_LOOK_PAST_DISTANCE = 1.5  # metres from a corner, within which it tests for a clear line to the next
_END_TOLERANCE = 0.25  # metres
_SURFACING_TOLERANCE = 0.5  # metres
_MAX_DRIFT_SPEED = 1.0  # m/s
_TURNING_SPEED = 1.5  # m/s
_PERCH_SPEED = 1.5  # m/s
_PERCH_TOLERANCE = 0.3  # times its radius
_MAX_OFF_COURSE = 1.0  # metres under its next corner: it has fallen off
_TAKE_OFF_SECONDS = 1.0  # after which a mount that is still on the ground cannot fly there


@system
def follow_off_mesh_routes(
    me: Entity,
    way: Mut[OffMeshRoute],
    path: SurfacePath | None,
    transform: Transform,
    body: Body,
    movement: Movement,
    goal: Mut[Goal],
    route: Mut[Route],
    intent: Mut[Intent],
    floors: Lookup[Floor],
    params: OffMeshParams,
    avoidance: AvoidanceParams,
    commands: Commands,
) -> None:
    is_current = goal.status == GoalStatus.GOING and not goal.is_new and route.has_navmesh(params.navmeshes)
    if is_current and _has_goal_moved(way, goal, route, params):
        route.off_mesh_legs = 0
        _plan_again(goal, route)
    if not (is_current and (route.phase == RoutePhase.OFF_MESH or route.is_approaching)):
        if route.phase != RoutePhase.WAITING_OFF_MESH:  # or the next may be added on this very tick
            commands.remove(me, OffMeshRoute)
    elif route.is_approaching and way.medium == Medium.PLATFORM:
        is_in_line = route.phase == RoutePhase.DIRECT and goal.distance < LINE_RADII * body.radius
        if is_in_line or floors[me].platform == way.boarding.platform:
            leave_navmesh(goal, route, params.time)
    elif route.phase == RoutePhase.OFF_MESH and goal.is_going() and body.alive:
        agent = agent_of(me, transform.position, body, movement, avoidance)
        position = agent.position - params.navmeshes.meshes[route.navmesh_row].origin
        steer_anew(goal)
        if way.medium == Medium.PLATFORM:
            detour = Vec3(0, 0, 0) if path is None else path.offset
            has_ended = follow_ride(me, agent, floors[agent.entity], detour, way, goal, route, params)
        elif way.medium == Medium.PERCH:
            has_ended = _follow_perch(agent, position, way, goal, params)
        else:
            has_ended = _follow_corners(me, agent, position, way, goal, route, intent, params)
        is_at_goal = way.end == OffMeshEnd.GOAL or way.end == OffMeshEnd.DECK
        if has_ended and is_at_goal and _drift(way, goal, route, params) <= max(goal.within, _END_TOLERANCE):
            arrive(me, goal, params.arrivals)
        elif has_ended:
            _plan_again(goal, route)


@jit
def _drift(way: OffMeshRoute, goal: Goal, route: Route, params: OffMeshParams) -> f32:
    return (goal.position - params.navmeshes.meshes[route.navmesh_row].origin - way.goal).length()


@jit
def _has_goal_moved(way: OffMeshRoute, goal: Goal, route: Route, params: OffMeshParams) -> bool:
    is_in_use = route.is_approaching or route.phase == RoutePhase.OFF_MESH
    left = goal.distance + (way.goal - way.exit()).length()
    return is_in_use and not goal.is_forced() and _drift(way, goal, route, params) > max(MAX_DRIFT * left, 1.0)


@jit
def _plan_again(goal: Mut[Goal], route: Mut[Route]) -> None:
    route.phase = RoutePhase.UNPLANNED
    route.is_approaching = False
    route.min_distance = FAR
    steer_anew(goal)


@jit(inline=False)
def _follow_perch(agent: Agent, position: Vec3, way: Mut[OffMeshRoute], goal: Mut[Goal], params: OffMeshParams) -> bool:
    """Returns whether the route has ended."""
    if agent.mode == Mode.FALLING:
        goal.direction = Vec3(0, 0, 0)
        way.end = OffMeshEnd.NAVMESH
        way.has_left = True
        return False
    if way.has_left or agent.mode != Mode.WALKING or abs(way.corner().z - position.z) > _MAX_OFF_COURSE + goal.distance:
        way.end = OffMeshEnd.NAVMESH
        return True
    tolerance = max(_PERCH_TOLERANCE * agent.radius, _PERCH_SPEED * params.time.dt)
    while way.current < way.count and (way.corner() - position).flat().length() <= tolerance:
        way.current += 1
    if way.current < way.count:
        set_direction(goal, (way.corner() - position).flat(), way.remaining() + 1)
        goal.guidance = Guidance.QUEUE
        goal.guided_speed = min(_PERCH_SPEED, STEP_OFF_SPEED + goal.distance - 1)
        return False
    goal.direction = way.way_off
    goal.distance = f32(1)
    goal.guidance = Guidance.LEAP if way.end == OffMeshEnd.DROP else Guidance.ROUTE
    goal.guided_speed = STEP_OFF_SPEED
    return way.end != OffMeshEnd.DROP or (position - way.corner()).dot(way.way_off) > 3 * agent.radius


@jit(inline=False)
def _follow_corners(
    me: Entity,
    agent: Agent,
    position: Vec3,
    way: Mut[OffMeshRoute],
    goal: Mut[Goal],
    route: Mut[Route],
    intent: Mut[Intent],
    params: OffMeshParams,
) -> bool:
    """Fly or swim from corner to corner. Returns whether the route has ended."""
    navmesh = params.navmeshes.meshes[route.navmesh_row]
    while way.current + 1 < way.count and _may_turn(agent, position, way, route, params):
        way.current += 1
    offset = way.corner() - position
    is_last = way.current + 1 >= way.count
    set_direction(goal, offset, way.remaining())
    goal.guidance = Guidance.STRAIGHT if route.stalls else Guidance.QUEUE  # no detours, unless it is held up
    rule = params.table.kinds[agent.kind]
    if way.medium == Medium.AIR and rule.takes_off:
        is_landing = is_last and way.has_left and is_on_floor(navmesh, way.corner())
        if is_landing and (agent.mode != Mode.FLYING or offset.flat().length() < LANDING_RADIUS):
            way.end = OffMeshEnd.NAVMESH  # it lands as any flying mount does, and walks the rest
            return True
        if agent.mode != Mode.FLYING:
            _take_off(me, goal, route, intent, params)
            return False
        way.has_left = True
        begin_phase(route, RoutePhase.OFF_MESH, params.time)
    elif way.medium == Medium.AIR and agent.mode != Mode.FLYING:
        way.end = OffMeshEnd.NAVMESH
        return True
    set_flight_speed(offset.length(), params.movement_table.kinds[agent.kind], rule, goal)
    if not route.is_carried:
        _correct_drift(agent.velocity, goal)
    if way.end == OffMeshEnd.GOAL:
        return is_last and offset.length() <= max(goal.within, _END_TOLERANCE)
    return is_last and offset.length() <= (_SURFACING_TOLERANCE if way.medium == Medium.WATER else _END_TOLERANCE)


@jit
def _correct_drift(velocity: Vec3, goal: Mut[Goal]) -> None:
    """Air and water give little grip, so it steers against its sideways speed, and gains none until that is gone."""
    ahead = velocity.dot(goal.direction)
    drift = velocity - goal.direction * ahead
    if drift.length() > _MAX_DRIFT_SPEED:
        goal.guided_speed = min(goal.guided_speed, _TURNING_SPEED + 0.5 * max(ahead, 0.0))
    goal.direction = (goal.direction * max(ahead, _TURNING_SPEED) - drift.limited(_TURNING_SPEED)).normalized()


@jit
def _may_turn(agent: Agent, position: Vec3, way: OffMeshRoute, route: Route, params: OffMeshParams) -> bool:
    """Whether it is at its corner, or near it with a clear line to the next."""
    distance = (way.corner() - position).length()
    if distance <= max(0.15 * agent.radius, 0.75 * agent.velocity.length() * params.time.dt):
        return True
    if distance > _LOOK_PAST_DISTANCE + agent.height and way.current > 0:
        return False
    size = params.navmeshes.sizes[route.navmesh_row]
    skin = 0.1 * size.radius + SKIN  # it slides round what it only grazes
    capsule = Capsule(agent.position + Vec3(0, 0, skin), size.radius - skin, size.height - 2 * skin)
    return not params.terrain.geometry.sweep(capsule, way.corners[way.current + 1] - position).found


@jit
def _take_off(me: Entity, goal: Mut[Goal], route: Route, intent: Mut[Intent], params: OffMeshParams) -> None:
    intent.press(Action.JUMP)
    goal.direction = Vec3(0, 0, 1)
    goal.guidance = Guidance.ROUTE
    goal.guided_speed = math.inf
    if seconds_since(route.checked_tick, params.time) > _TAKE_OFF_SECONDS:
        give_up(me, goal, params.failures)
