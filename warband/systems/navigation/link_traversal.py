"""Link traversal: taking a jump or a drop with the stick and the jump button. Queue, line up, run up, take off."""

import math

from warband.components.goal import Goal, Guidance
from warband.components.intent import Action, Intent
from warband.components.movement import Mode
from warband.components.navigation import MAX_FAILED_JUMPS, Route, RoutePhase
from warband.content.movement import MovementTable
from warband.ecs import Entity, Mut, Time, Vec3, f32, jit
from warband.spatial.navigation.graph import NO_LINKS, WaypointGraph
from warband.spatial.navigation.navmesh import NavMesh, OffMeshLink
from warband.systems.avoidance.agent import Agent
from warband.systems.movement.mover_state import top_speed
from warband.systems.navigation.route_state import (
    LinkRequest,
    NavigationParams,
    begin_phase,
    seconds_since,
    set_direction,
    steer_anew,
    wake_after,
)

QUEUE_DISTANCE = 1.3  # metres from a link's start, at which it waits for its turn

_LINE_DISTANCE = 5.0  # metres from it, within which it stays behind those who wait
_RETRY_SECONDS = 0.1  # between its requests
_SPEED_STEP = 0.125  # m/s: link speeds are rounded down to this, so that similar characters share flow fields
_SLOWING_SECONDS = 0.12  # it slows so as to be this far from the start
_MIN_APPROACH_SPEED = 0.9  # m/s
_LINE_UP_TOLERANCE = 0.1  # metres
_LINE_UP_SECONDS = 1.5  # after which it makes do with less, as a wall may keep it from the very start
_MIN_SPEED_FRACTION = 0.95  # of a jump's speed; with less it does not jump, and goes back for another try
_TIMEOUT = 3.0  # seconds for lining up, and for running up beyond what that should take
_TAKE_OFF_TIMEOUT = 0.25  # seconds after which a jump that has not begun never will


@jit
def link_speed_of(agent: Agent, route: Route, table: MovementTable, graph: WaypointGraph) -> f32:
    """Which links it can take as it is now. One that cannot move at all plans for when it can."""
    if agent.mode == Mode.NAV_WALKING or agent.mode == Mode.FLYING:
        return NO_LINKS
    if route.failed_jumps >= MAX_FAILED_JUMPS:
        return 0
    rule = table.kinds[agent.kind]
    speed = top_speed(rule, Mode.WALKING, agent.height) * (agent.speed_scale if agent.speed_scale > 0 else f32(1))
    return min(f32(math.floor(speed / _SPEED_STEP)) * _SPEED_STEP, max(graph.max_link_speed, 0.0))


@jit
def is_traversing_link(route: Route) -> bool:
    phase = route.phase
    return phase in (RoutePhase.LINE_UP, RoutePhase.RUN_UP, RoutePhase.TAKE_OFF, RoutePhase.FLIGHT)


@jit(inline=False)
def approach_link(
    me: Entity,
    navmesh: NavMesh,
    agent: Agent,
    distance: f32,
    goal: Mut[Goal],
    route: Mut[Route],
    params: NavigationParams,
) -> None:
    """Ask for its turn once it is near the start, and stand there if it was refused before."""
    link = navmesh.links[route.corridor.link]
    goal.guidance = Guidance.QUEUE if distance < _LINE_DISTANCE else Guidance.ROUTE
    if (link.speed if link.is_jump else f32(0)) > route.link_speed:  # it has been slowed on the way
        route.phase = RoutePhase.UNPLANNED
        goal.direction = Vec3(0, 0, 0)
        steer_anew(goal)
    elif distance > QUEUE_DISTANCE:
        route.phase = RoutePhase.CORRIDOR
    elif agent.mode == Mode.WALKING:
        if route.phase == RoutePhase.QUEUED:
            goal.guided_speed = f32(0)
            goal.steering.update_now |= goal.steering.throttle != 0 and not goal.steering.yielding
            wake_after(goal, math.ceil(_RETRY_SECONDS / params.time.dt), params.time)
        else:
            wake_after(goal, 1, params.time)
        route.phase = RoutePhase.QUEUED
        params.link_requests.send(LinkRequest(me, agent))


@jit(inline=False)
def traverse_link(
    navmesh: NavMesh, agent: Agent, goal: Mut[Goal], route: Mut[Route], intent: Mut[Intent], time: Time
) -> bool:
    """Advance a traversal by one tick. Returns False once it has ended, whether it succeeded or not."""
    link = navmesh.links[route.corridor.link]
    position = agent.position - navmesh.origin
    out = (link.landing.position - link.start.position).flat().normalized()
    if route.phase == RoutePhase.LINE_UP:
        _line_up(link, position, out, agent, goal, route, time)
    if route.phase != RoutePhase.LINE_UP:
        _update_phase(navmesh, link, position, out, agent, route, time)
        if route.phase == RoutePhase.RUN_UP and link.is_jump:
            _take_off(link, position, out, agent, route, intent, time)
        to_landing = (link.landing.position - position).flat()
        is_steering = route.phase == RoutePhase.RUN_UP and link.is_jump
        goal.direction = to_landing.normalized() if is_steering else out
        goal.distance = max(route.corridor.remaining - (position - link.start.position).dot(out), navmesh.cell)
        goal.guided_speed = link.speed
        goal.guidance = Guidance.LEAP if route.phase == RoutePhase.FLIGHT or not link.is_jump else Guidance.RUN_UP
    goal.steering.update_now = True
    return route.phase != RoutePhase.UNPLANNED


@jit
def _line_up(
    link: OffMeshLink, position: Vec3, out: Vec3, agent: Agent, goal: Mut[Goal], route: Mut[Route], time: Time
) -> None:
    offset = (link.start.position - position).flat()
    set_direction(goal, offset, route.corridor.remaining)
    goal.guidance = Guidance.RUN_UP
    goal.guided_speed = _MIN_APPROACH_SPEED + offset.length() / _SLOWING_SECONDS
    goal.guided_speed = min(goal.guided_speed, max(link.speed, min(goal.speed, 3.0), _MIN_APPROACH_SPEED))
    if agent.mode != Mode.WALKING or seconds_since(route.checked_tick, time) > _TIMEOUT:
        route.phase = RoutePhase.UNPLANNED
    elif offset.length() <= max(_LINE_UP_TOLERANCE, 0.5 * agent.velocity.length() * time.dt) or (
        offset.length() <= agent.radius and seconds_since(route.checked_tick, time) > _LINE_UP_SECONDS
    ):
        begin_phase(route, RoutePhase.RUN_UP, time)


@jit
def _update_phase(
    navmesh: NavMesh, link: OffMeshLink, position: Vec3, out: Vec3, agent: Agent, route: Mut[Route], time: Time
) -> None:
    if route.phase == RoutePhase.UNPLANNED:
        return
    seconds = seconds_since(route.checked_tick, time)
    to_landing = link.landing.position - position
    length = (link.landing.position - link.start.position).flat().length()
    if agent.mode == Mode.FALLING:
        route.phase = RoutePhase.FLIGHT
    elif route.phase == RoutePhase.TAKE_OFF and seconds > _TAKE_OFF_TIMEOUT:
        route.phase = RoutePhase.UNPLANNED
        route.failed_jumps += 1
    elif route.phase == RoutePhase.FLIGHT:
        is_short = to_landing.dot(out) > navmesh.snap_distance or to_landing.z > navmesh.snap_distance / 2
        route.phase = RoutePhase.UNPLANNED
        route.here = link.landing  # so that, on the very edge of that floor, it is not taken to be where it came from
        route.failed_jumps = route.failed_jumps + 1 if is_short and link.is_jump else 0
    elif (
        agent.mode != Mode.WALKING
        or seconds > _TIMEOUT + length / link.speed
        or (to_landing.dot(out) < 0 and to_landing.z > -0.5 * navmesh.storey_height)
    ):
        route.phase = RoutePhase.UNPLANNED


@jit
def _take_off(
    link: OffMeshLink, position: Vec3, out: Vec3, agent: Agent, route: Mut[Route], intent: Mut[Intent], time: Time
) -> None:
    speed = agent.velocity.dot(out)
    if (position - link.start.position).dot(out) + 0.5 * speed * time.dt > link.run_up:
        if speed < _MIN_SPEED_FRACTION * link.speed:
            route.phase = RoutePhase.UNPLANNED
        else:
            intent.press(Action.JUMP)
            begin_phase(route, RoutePhase.TAKE_OFF, time)
