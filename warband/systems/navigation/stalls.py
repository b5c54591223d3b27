"""Stalls: a character with an order that gets no nearer plans again, round what holds it up, and in the end gives up.

One that is behind others who are going too is only queueing, and waits.
"""

from warband.components.body import Blocking
from warband.components.goal import Arrived, Goal, GoalStatus, Unreachable
from warband.components.movement import Mode
from warband.components.navigation import BlockedPlaces, Route, RoutePhase
from warband.components.navmeshes import NavMeshes
from warband.components.neighbours import Neighbours
from warband.components.ticks import TICK_MASK
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Vec3,
    Writer,
    assign,
    bundle,
    code_of,
    copy,
    f32,
    i32,
    jit,
    local,
    system,
)
from warband.spatial import Neighbour
from warband.spatial.navigation.discs import MAX_DISCS, Disc
from warband.spatial.navigation.navmesh import FAR, NO_LINK
from warband.systems.avoidance.agent import Agent
from warband.systems.goals import arrive, covers_goal, give_up, makes_room
from warband.systems.navigation.link_queue import LinkLine, link_line_of
from warband.systems.navigation.route_state import (
    STALL_SECONDS,
    SWAP_SECONDS,
    NavigationParams,
    Stalled,
    seconds_since,
    steer_anew,
)
from warband.systems.navigation.squeezing import (
    SqueezeParams,
    has_waited_to_squeeze,
    slip_out_of_arch,
    squeeze_past,
)

MAX_SETBACKS = 10.0  # with no progress between them, after which it gives up

_MAX_STALLS = 255  # that `Route.stalls` holds
_PROGRESS = 0.3  # metres, or half of what its speed would cover in a second
_REAL_PROGRESS = 2.0  # metres nearer than at its first setback, which clears the count
_TOUCH_DISTANCE = 0.5  # metres between two bodies, within which one holds up the other
_CROWD_DISTANCE = 1.5  # and within which one that comes and goes may
_NOTICE_DISTANCE = 6.0  # metres within which it plans round those who stand
_BESIDE_DISTANCE = 3.0  # metres from a goal that is taken, within which it has arrived
_JOSTLING_STALLS = 15  # in a row, after which beside its goal is as near as it can get
_PRESSING_STALLS = 4  # likewise, behind others who have got as near as they can
_HEMMING_RADII = 4.0  # a goal is hemmed in if, within so many of its radii, there are so many bodies
_HEMMING_BODIES = 6
_STANDING_SPEED = 0.15  # m/s
_DISC_MARGIN = 0.03  # metres
_YIELDING_SETBACK = 0.125  # of one, if those in its way have arrived and so step aside
_STRAIGHT_SETBACK = 2.0  # for one that goes straight, and so has no other way to try


@jit
def watch_progress(me: Entity, agent: Agent, goal: Goal, route: Mut[Route], params: NavigationParams) -> None:
    """Send `Stalled` when the way that is left has not shrunk for a while, though the character could move."""
    speed = min(goal.speed * min(agent.speed_scale, 1.0), agent.top_speed)
    is_steered = agent.mode != Mode.NONE and agent.mode != Mode.CUSTOM and agent.steerable and speed > 0
    is_planning = route.phase == RoutePhase.WAITING or route.phase == RoutePhase.WAITING_OFF_MESH
    if not is_steered or (is_planning and seconds_since(route.checked_tick, params.time) > 0):
        route.progress_tick = params.time.tick & TICK_MASK
    elif route.min_distance >= FAR and not is_planning:  # the route is new, and so is what there is to beat
        route.min_distance = goal.distance
    elif goal.distance < route.min_distance - min(_PROGRESS, 0.5 * speed) and not is_planning:
        route.min_distance = goal.distance
        route.progress_tick = params.time.tick & TICK_MASK
        route.stalls = 0
    elif seconds_since(route.progress_tick, params.time) > STALL_SECONDS and agent.mode != Mode.FALLING:
        route.min_distance = min(route.min_distance, goal.distance + _REAL_PROGRESS)
        route.progress_tick = params.time.tick & TICK_MASK
        route.stalls = min(route.stalls + 1, _MAX_STALLS)
        params.stalls.send(Stalled(me, agent))


@jit(inline=False)
def watch_return(me: Entity, agent: Agent, goal: Goal, route: Mut[Route], params: NavigationParams) -> None:
    """As `watch_progress`, for one that is going back to its place. It may have to squeeze past too."""
    if goal.distance > goal.within + 0.5 * agent.radius:
        watch_progress(me, agent, goal, route, params)
    else:
        route.progress_tick = params.time.tick & TICK_MASK
        route.min_distance = FAR
        route.stalls = 0


@jit
def watch_for_loops(me: Entity, agent: Agent, route: Mut[Route], params: NavigationParams) -> None:
    """Call it after each link. The mark moves on at each power of two, which finds a loop of any length."""
    link = route.corridor.link
    if link == route.marked_link:
        params.stalls.send(Stalled(me, agent, i32(link)))
    route.links_taken += 1
    if route.links_taken & (route.links_taken - 1) == 0:
        route.marked_link = link


@bundle
class StallParams:
    goals: Lookup[Mut[Goal]]
    routes: Lookup[Mut[Route]]
    blocked_places: Lookup[BlockedPlaces]
    navmeshes: NavMeshes
    neighbours: Neighbours
    arrivals: Writer[Arrived]
    failures: Writer[Unreachable]
    commands: Commands


@system
def handle_stalls(stalled: Stalled, params: StallParams, squeezing: SqueezeParams) -> None:
    who, agent = stalled.who, stalled.agent
    goal, route = params.goals[who], params.routes[who]
    is_tilted = params.neighbours.frames.is_tilted(who)
    if goal.returning and not is_tilted and _has_place_to_itself(who, agent, goal, params):
        _try_squeezing(who, agent, goal, route, squeezing)
    if goal.status != GoalStatus.GOING:
        return
    navmesh = params.navmeshes.meshes[route.navmesh_row]
    position = agent.position - navmesh.origin
    idle, arrived, moving = _count_in_the_way(who, agent, goal, route, params) if stalled.link == NO_LINK else (0, 0, 0)
    if idle + arrived + moving > 0 and _is_as_near_as_can_be(agent, goal, route, idle + arrived > 0):
        arrive(who, goal, params.arrivals)
        return
    if moving > 0 and not is_tilted and slip_out_of_arch(who, agent, squeezing):
        return
    if moving + arrived > 0 and not is_tilted and _try_squeezing(who, agent, goal, route, squeezing):
        return
    if moving > 0 or (idle + arrived == 0 and route.phase == RoutePhase.QUEUED and stalled.link == NO_LINK):
        return
    if (
        idle + arrived > 0
        and goal.distance <= _BESIDE_DISTANCE
        and not route.is_approaching
        and _is_goal_taken(who, agent, goal, True, params)
    ):
        arrive(who, goal, params.arrivals)
        return
    setback = f32(_STRAIGHT_SETBACK if is_tilted or route.phase == RoutePhase.ON_DECK else 1)
    blocked = local(
        _with_setback(who, goal, route, _YIELDING_SETBACK if arrived > 0 and idle == 0 else setback, params)
    )
    if blocked.setbacks > MAX_SETBACKS:
        if goal.or_nearest or (
            goal.distance <= 2 * _NOTICE_DISTANCE and _is_goal_taken(who, agent, goal, False, params)
        ):
            arrive(who, goal, params.arrivals)
        else:
            give_up(who, goal, params.failures)
        return
    if stalled.link != NO_LINK:
        _add_disc(blocked, Disc(navmesh.links[stalled.link].start.position, navmesh.cell))
    elif idle + arrived == 0:  # by the level, which the navmesh has wrong there, or by a platform
        _add_disc(blocked, Disc(position + goal.direction.flat() * (2 * agent.radius), 1.5 * agent.radius))
    elif idle == 0 and _is_goal_hemmed_in(agent, goal, params):  # there is no way round, so it presses on
        blocked.places.count = 0
        blocked.oldest = 0
    elif idle > 0 or blocked.setbacks > 2 * _YIELDING_SETBACK:
        _add_standing_bodies(blocked, who, agent, position, params)
    params.commands.add(who, copy(blocked))
    route.is_blocked = True
    route.planned_length = FAR
    route.phase = RoutePhase.ON_DECK if route.phase == RoutePhase.ON_DECK else RoutePhase.UNPLANNED
    steer_anew(goal)


@jit
def _is_as_near_as_can_be(agent: Agent, goal: Goal, route: Route, meets_standing: bool) -> bool:
    """Whether one whom others hold up has done what `or_nearest` asks.

    The ways to different goals in a wall may all end on one spot, which is nobody's own to fight for.
    """
    if not goal.or_nearest or goal.chasing or route.is_approaching or route.phase == RoutePhase.QUEUED:
        return False
    ends_short = (goal.position - agent.position).length() > goal.distance + agent.radius
    if goal.distance <= _BESIDE_DISTANCE:
        return ends_short or route.stalls >= _JOSTLING_STALLS
    return ends_short and meets_standing and goal.distance <= 2 * _NOTICE_DISTANCE and route.stalls >= _PRESSING_STALLS


@jit
def _try_squeezing(who: Entity, agent: Agent, goal: Goal, route: Mut[Route], params: SqueezeParams) -> bool:
    """A change of places is no progress of its own, and it may go on to the next without waiting so long."""
    if route.phase == RoutePhase.QUEUED or not has_waited_to_squeeze(agent, route, params):
        return False
    gain = squeeze_past(who, agent, params)
    if gain > 0:
        route.min_distance = goal.distance - gain
        route.progress_tick = (
            params.time.tick - int((STALL_SECONDS - 1.5 * SWAP_SECONDS) / params.time.dt)
        ) & TICK_MASK
    return gain > 0


@jit
def _with_setback(who: Entity, goal: Goal, route: Route, setback: f32, params: StallParams) -> BlockedPlaces:
    blocked = local(BlockedPlaces(distance=goal.distance))
    if route.is_blocked and who in params.blocked_places:
        assign(blocked, params.blocked_places[who])
    if goal.distance < blocked.distance - _REAL_PROGRESS:
        blocked.setbacks = f32(0)
        blocked.distance = goal.distance
    blocked.last_setback = setback
    blocked.setbacks += setback
    return copy(blocked)


@jit
def _is_solid(who: Entity, agent: Agent, other: Neighbour) -> bool:
    rise = other.position.z - agent.position.z
    is_other = other.entity != who and other.entity != agent.entity and other.alive
    return (
        is_other
        and agent.solid
        and other.blocking != code_of(Blocking.NOBODY)
        and -2 * other.height < rise < agent.height
    )


@jit
def _status_of(other: Neighbour, params: StallParams) -> GoalStatus:
    """GOING for any body that may move on by itself, ARRIVED for one that would step aside, and else NONE."""
    status = params.goals[other.entity].status if other.entity in params.goals else GoalStatus.NONE
    if status != GoalStatus.NONE:
        return status if status == GoalStatus.GOING else GoalStatus.ARRIVED
    return GoalStatus.GOING if other.approximate_velocity().length() > _STANDING_SPEED else GoalStatus.NONE


@jit
def _count_in_the_way(who: Entity, agent: Agent, goal: Goal, route: Route, params: StallParams) -> tuple[int, int, int]:
    """Of the bodies in its way, how many are idle, at rest, and moving. If none is ahead, those nearby count."""
    idle = arrived = moving = beside = 0
    is_queued = route.phase == RoutePhase.QUEUED
    line = link_line_of(route, params.navmeshes) if is_queued else LinkLine()
    reach = ((line.end - agent.position).length() if is_queued else f32(0)) + _CROWD_DISTANCE
    grid = params.neighbours.grid
    for other in grid.near(agent.position, agent.radius + grid.max_radius + reach):
        offset = params.neighbours.frames.to_own_axes(who, other.position - agent.position).flat()
        if _is_solid(who, agent, other):
            status = _status_of(other, params)
            is_ahead = (
                offset.length() <= agent.radius + other.radius + _TOUCH_DISTANCE and offset.dot(goal.direction) >= 0
            )
            if not (line.touches(agent, other) if is_queued else is_ahead):
                beside += status == GoalStatus.GOING or (
                    status == GoalStatus.ARRIVED and params.goals[other.entity].steering.active
                )
                continue
            idle += status == GoalStatus.NONE
            arrived += status == GoalStatus.ARRIVED
            moving += status == GoalStatus.GOING
    return idle, arrived, moving if idle + arrived + moving > 0 else beside


@jit
def _is_goal_taken(who: Entity, agent: Agent, goal: Goal, for_good: bool, params: StallParams) -> bool:
    """With `for_good`, a body that only leans over from a place of its own does not count."""
    grid = params.neighbours.grid
    for other in grid.near(goal.position, agent.radius + grid.max_radius):
        is_standing = _is_solid(who, agent, other) and _status_of(other, params) != GoalStatus.GOING
        is_away = other.entity in params.goals and params.goals[other.entity].returning
        if for_good and other.entity in params.goals:
            is_away |= makes_room(goal, params.goals[other.entity], agent.radius + other.radius, other.position)
        if is_standing and not is_away and covers_goal(goal, agent.radius + other.radius, other.position):
            return True
    return False


@jit
def _has_place_to_itself(who: Entity, agent: Agent, goal: Goal, params: StallParams) -> bool:
    """Whether nobody nearby was sent to a place that overlaps its own."""
    for other in params.neighbours.grid.near(goal.position, _BESIDE_DISTANCE):
        if other.entity in params.goals and _is_solid(who, agent, other):
            apart = (params.goals[other.entity].position - goal.position).length()
            if apart < agent.radius + other.radius:
                return False
    return True


@jit
def _is_goal_hemmed_in(agent: Agent, goal: Goal, params: StallParams) -> bool:
    """Whether its goal is near, and inside a block of others who have been sent there."""
    around = 0
    for other in params.neighbours.grid.near(goal.position, _HEMMING_RADII * agent.radius):
        around += other.entity in params.goals and params.goals[other.entity].announced
    return around >= _HEMMING_BODIES and (goal.position - agent.position).length() <= 2 * _NOTICE_DISTANCE


@jit
def _add_standing_bodies(
    blocked: Mut[BlockedPlaces], who: Entity, agent: Agent, position: Vec3, params: StallParams
) -> None:
    """Add the nearest of those who stand, in rings that widen, until they would take half the list."""
    added = 0
    for ring in range(int(_NOTICE_DISTANCE)):
        for other in params.neighbours.grid.near(agent.position, f32(ring + 1)):
            offset = other.position - agent.position
            is_standing = _is_solid(who, agent, other) and _status_of(other, params) != GoalStatus.GOING
            if is_standing and added < MAX_DISCS // 2 and offset.flat().length() >= ring:
                added += _add_disc(blocked, Disc(position + offset, agent.radius + other.radius + _DISC_MARGIN))


@jit
def _add_disc(blocked: Mut[BlockedPlaces], disc: Disc) -> bool:
    """Returns whether it is new."""
    places = blocked.places
    for known in places.discs[: places.count]:
        if (known.centre - disc.centre).length() < 0.25 * disc.radius:
            return False
    if places.count < MAX_DISCS:
        places.discs[places.count] = disc
        places.count += 1
    else:
        places.discs[blocked.oldest] = disc
        blocked.oldest = (blocked.oldest + 1) % MAX_DISCS
    return True
