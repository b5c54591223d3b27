"""Taking turns at off-mesh links: a character may go when nobody is on its line, or on a line that crosses it."""

from warband.components.body import Blocking
from warband.components.goal import GoalStatus, Guidance
from warband.components.movement import StartMotion
from warband.components.navigation import Route, RoutePhase
from warband.components.navmeshes import NavMeshes
from warband.ecs import Entity, Lookup, Mut, Point, Vec3, clamp, code_of, f32, jit, struct, system
from warband.spatial import Neighbour
from warband.systems.avoidance.agent import Agent
from warband.systems.avoidance.giving_way import STEP_ASIDE_SECONDS, GiveWayParams, is_at_rest, step_aside
from warband.systems.navigation.link_traversal import QUEUE_DISTANCE, is_traversing_link
from warband.systems.navigation.route_state import LinkRequest, begin_phase, steer_anew
from warband.systems.navigation.squeezing import SqueezeParams, has_waited_to_squeeze, may_be_squeezed

_MARGIN = 0.05  # metres between two bodies
_LANDING_ROOM = 0.4  # metres past the landing, to stop in
_OTHERS_REACH = 4.0  # metres beyond its line from which others' lines may come
_CLEARING_SPEED = 0.8  # m/s along the line, at which one who is ahead will be out of the way in time
_SQUEEZE_SECONDS = 1.5  # to line up and run up
_SAME_WAY_COSINE = 0.7


@struct
class LinkLine:
    """The line of a move: from a link's start to a little past its landing, or the way up to that start."""

    start: Point = Point(0, 0, 0)
    end: Point = Point(0, 0, 0)

    @jit
    def offset_to(self, point: Point) -> Vec3:
        """From the line's nearest point, horizontally."""
        move = (self.end - self.start).flat()
        offset = (point - self.start).flat()
        return offset - move * clamp(offset.dot(move) / max(move.length_squared(), 1e-9), 0, 1)

    @jit
    def direction(self) -> Vec3:
        return (self.end - self.start).flat().normalized()

    @jit
    def touches(self, agent: Agent, other: Neighbour) -> bool:
        low, high = min(self.start.z, self.end.z), max(self.start.z, self.end.z)
        is_solid = other.alive and other.blocking != code_of(Blocking.NOBODY) and other.entity != agent.entity
        is_at_height = low - other.height < other.position.z < high + agent.height
        return (
            is_solid
            and is_at_height
            and self.offset_to(other.position).length() < agent.radius + other.radius + _MARGIN
        )


@jit
def link_line_of(route: Route, navmeshes: NavMeshes) -> LinkLine:
    navmesh = navmeshes.meshes[route.navmesh_row]
    link = navmesh.links[route.corridor.link]
    room = (link.landing.position - link.start.position).flat().normalized() * _LANDING_ROOM
    return LinkLine(navmesh.origin + link.start.position, navmesh.origin + (link.landing.position + room))


@system
def grant_links(request: LinkRequest, params: GiveWayParams, squeezing: SqueezeParams) -> None:
    """One that has waited long in a packed crowd may squeeze past those on its line, if there is room to land."""
    who, agent = request.who, request.agent
    routes = squeezing.routes
    route = routes[who]
    if route.phase != RoutePhase.QUEUED:
        return
    line = link_line_of(route, params.navmeshes)
    is_clear = True
    may_squeeze = has_waited_to_squeeze(agent, route, squeezing)
    half = (line.end - line.start).flat() * 0.5
    for other in params.neighbours.grid.near(
        line.start + half, half.length() + _OTHERS_REACH if agent.solid else f32(0)
    ):
        if other.entity == who or not agent.solid:
            continue
        if other.entity in routes and _is_on_link(other, routes[other.entity], params.navmeshes, params):
            if _conflicts(line, agent, other, routes[other.entity], params.navmeshes):
                return
        elif line.touches(agent, other) and not _is_clearing(line, other):
            is_clear = False
            is_on_landing = (other.position - line.end).length() < agent.radius + _LANDING_ROOM
            may_squeeze &= may_be_squeezed(other.entity, squeezing) and not is_on_landing
            _ask_to_leave(who, line, other, routes, params)
    if is_clear or may_squeeze:
        begin_phase(route, RoutePhase.LINE_UP, params.time)
        steer_anew(params.goals[who])
        if agent.solid and not (_clear_approach(who, agent, line.start, params) and is_clear) and may_squeeze:
            squeezing.motions.send(StartMotion(who, _SQUEEZE_SECONDS, additive=True, through_bodies=True))


@jit
def _clear_approach(who: Entity, agent: Agent, start: Point, params: GiveWayParams) -> bool:
    """Have those who wait between a character and the start make way. Returns whether there are none."""
    approach = LinkLine(agent.position, start)
    is_clear = True
    for other in params.neighbours.grid.near(agent.position, QUEUE_DISTANCE + agent.radius):
        is_ahead = (other.position - agent.position).dot(approach.direction()) > 0
        if is_ahead and approach.touches(agent, other) and other.entity != who and other.entity in params.goals:
            theirs = params.goals[other.entity]
            if theirs.guidance == Guidance.QUEUE or is_at_rest(theirs):
                is_clear = False
                offset = approach.offset_to(other.position)
                step_aside(other.entity, theirs, offset, approach.direction(), STEP_ASIDE_SECONDS, params)
    return is_clear


@jit
def _is_on_link(other: Neighbour, route: Route, navmeshes: NavMeshes, params: GiveWayParams) -> bool:
    """Its route is out of date if its goal has ended, or its navmesh has been baked anew."""
    if not (is_traversing_link(route) and other.entity in params.goals and route.has_navmesh(navmeshes)):
        return False
    goal = params.goals[other.entity]
    return goal.status == GoalStatus.GOING and not goal.is_new


@jit
def _conflicts(line: LinkLine, agent: Agent, other: Neighbour, route: Route, navmeshes: NavMeshes) -> bool:
    """Whether another that has been given its turn will come too near. It may follow one that is running up."""
    theirs = link_line_of(route, navmeshes)
    is_same_way = theirs.direction().dot(line.direction()) > _SAME_WAY_COSINE
    if other.blocking == code_of(Blocking.NOBODY) or (is_same_way and route.phase != RoutePhase.LINE_UP):
        return False
    if abs(theirs.start.z - line.start.z) > agent.height and abs(theirs.end.z - line.end.z) > agent.height:
        return abs(theirs.end.z - line.start.z) <= agent.height and _is_near(line, theirs, agent.radius + other.radius)
    return _is_near(line, theirs, agent.radius + other.radius)


@jit
def _is_near(one: LinkLine, other: LinkLine, separation: f32) -> bool:
    steps = int((other.end - other.start).length() / separation) + 1
    for step in range(steps + 1):
        point = other.start + (other.end - other.start) * (f32(step) / f32(steps))
        if one.offset_to(point).length() < separation + _MARGIN:
            return True
    return False


@jit
def _is_clearing(line: LinkLine, other: Neighbour) -> bool:
    """Whether it is on the far half of the line, and moving on."""
    is_far = (other.position - line.end).length() < (other.position - line.start).length()
    return (
        is_far
        and other.approximate_velocity().length() > _CLEARING_SPEED
        and other.approximate_velocity().dot(line.direction()) >= 0
    )


@jit
def _ask_to_leave(
    who: Entity, line: LinkLine, other: Neighbour, routes: Lookup[Mut[Route]], params: GiveWayParams
) -> None:
    """Of two that wait on each other's lines, the one that is further from its start steps aside."""
    if other.entity not in params.goals:
        return
    mine, theirs = params.goals[who], params.goals[other.entity]
    is_going = theirs.status == GoalStatus.GOING
    offset = line.offset_to(other.position)
    is_waiting = is_going and other.entity in routes and routes[other.entity].phase == RoutePhase.QUEUED
    is_in_line = is_going and theirs.guidance == Guidance.QUEUE and theirs.steering.stalled_updates > 0
    lead = mine.distance - routes[who].corridor.remaining
    lead -= theirs.distance - routes[other.entity].corridor.remaining if is_waiting else f32(0)
    goes_first = lead > 0 or (lead == 0 and other.entity < who)
    may_ask = not goes_first if is_waiting else is_in_line or is_at_rest(theirs)
    if may_ask and not theirs.steering.yielding:
        step_aside(other.entity, theirs, offset, line.direction(), STEP_ASIDE_SECONDS, params)
