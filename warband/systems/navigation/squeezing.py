"""Squeezing past: the last way out of a jam. Two who have long been in each other's way change places.

Capsules cannot turn sideways as people do, so a packed crowd that flows both ways would otherwise never clear.
Nor would an arch of pedestrians round a narrow door, out of which one slips to the free floor ahead.
"""

from warband.components.goal import Goal, GoalStatus
from warband.components.movement import Mode, MotionEnd, MotionShape, Movement, StartMotion
from warband.components.navigation import Route, RoutePhase
from warband.components.navmeshes import NavMeshes
from warband.components.neighbours import Neighbours
from warband.components.ticks import TICK_MASK
from warband.content.avoidance import AvoidanceModel, AvoidanceTable
from warband.ecs import Entity, Lookup, Mut, Point, Time, Vec3, Writer, bundle, clamp, f32, jit
from warband.spatial import Neighbour
from warband.spatial.navigation.graph import is_straight_walk
from warband.spatial.navigation.navmesh import NO_LINK, NO_POLYGON, NavMesh
from warband.systems.avoidance.agent import Agent
from warband.systems.avoidance.giving_way import is_at_rest, remember_place
from warband.systems.navigation.route_state import STALL_SECONDS, SWAP_SECONDS, seconds_since

_MAX_GAP = 0.45  # metres between the two
_MIN_GAIN = 0.6  # how much nearer their goals the two come together, over how far each moves
_MAX_SIZE_RATIO = 1.25
_MAX_SLIP_RADII = 4.5
_NEVER_SECONDS = 500.0  # a longer `squeeze_after` means never
_SLIP_INTERVAL = 4 * STALL_SECONDS  # so that one whose slips fail leaves turns for the others
_ARCH_RADII = 6.0  # it is in an arch only if nobody within so many of its radii gets on


@bundle
class SqueezeParams:
    goals: Lookup[Mut[Goal]]
    routes: Lookup[Mut[Route]]
    movements: Lookup[Movement]
    table: AvoidanceTable
    navmeshes: NavMeshes
    neighbours: Neighbours
    time: Time
    motions: Writer[StartMotion]


@jit
def has_waited_to_squeeze(agent: Agent, route: Route, params: SqueezeParams) -> bool:
    return route.stalls * STALL_SECONDS >= params.table.kinds[agent.kind].squeeze_after


@jit(inline=False)
def squeeze_past(who: Entity, agent: Agent, params: SqueezeParams) -> f32:
    """Change places with the neighbour for whom that does most good, if any. Returns the metres that it gains."""
    goal, route = params.goals[who], params.routes[who]
    if agent.entity != who or not _can_swap(who, params):
        return 0
    navmesh = params.navmeshes.meshes[route.navmesh_row]
    partner = 0
    place = agent.position
    best_gain = f32(_MIN_GAIN)
    for other in params.neighbours.grid.near(agent.position, (1 + _MAX_SIZE_RATIO) * agent.radius + _MAX_GAP):
        if other.entity != who and _fits(agent, other) and _can_swap(other.entity, params):
            toward = (other.position - agent.position).flat().normalized()
            theirs = params.goals[other.entity]
            gain = toward.dot(goal.direction) - _loss_of(theirs, other, toward, agent, goal)
            if (
                gain > best_gain
                and not _is_queueing_with(agent, goal, theirs, params)
                and toward.dot(goal.direction) > 0
                and _is_open(navmesh, agent.position, other.position)
            ):
                partner = other.entity
                place = other.position
                best_gain = gain
    if partner == 0:
        return _squeeze_between(who, agent, navmesh, params)
    remember_place(params.goals[partner], place)
    _start_swap(who, place, params)
    _start_swap(partner, agent.position, params)
    return (place - agent.position).dot(goal.direction)


@jit(inline=False)
def slip_out_of_arch(who: Entity, agent: Agent, params: SqueezeParams) -> bool:
    """Have a pedestrian in a crowd at a standstill slip to the first free place on its route. Returns whether it does.

    Whoever is furthest on has such a place, so a crowd that is bound one way cannot lock.
    """
    settings = params.table.kinds[agent.kind]
    is_able = settings.model == AvoidanceModel.PEDESTRIAN and agent.entity == who and _can_swap(who, params)
    goal, route = params.goals[who], params.routes[who]
    is_able &= seconds_since(route.swap_tick, params.time) > _SLIP_INTERVAL
    if not (is_able and settings.squeeze_after <= _NEVER_SECONDS and _is_at_standstill(agent, route, params)):
        return False
    navmesh = params.navmeshes.meshes[route.navmesh_row]
    for radii in range(2, int(_MAX_SLIP_RADII) + 1):
        move = _along_route(agent.position - navmesh.origin, goal, route, f32(radii) * agent.radius)
        if move.length() > agent.radius and _may_slip(who, agent, move, params):
            _start_swap(who, agent.position + move, params)
            return True
    return False


@jit
def _is_at_standstill(agent: Agent, route: Route, params: SqueezeParams) -> bool:
    """Whether all around it have stalled, and none has just squeezed past. After a long wait, others may be moving."""
    has_waited = has_waited_to_squeeze(agent, route, params)
    for other in params.neighbours.grid.near(agent.position, _ARCH_RADII * agent.radius):
        is_near = other.alive and abs(other.position.z - agent.position.z) < agent.height
        if is_near and other.entity in params.routes and params.goals[other.entity].has_order():
            theirs = params.routes[other.entity]
            if not (theirs.stalls > 0 or has_waited) or seconds_since(theirs.swap_tick, params.time) < STALL_SECONDS:
                return False
    return True


@jit
def _along_route(position: Vec3, goal: Goal, route: Route, distance: f32) -> Vec3:
    """The move to the point that is so far along its route, or to the link or the end that comes before that."""
    if route.phase == RoutePhase.DIRECT:
        return goal.direction * min(distance, goal.distance)
    point = position
    if route.phase == RoutePhase.CORRIDOR:
        for row in range(route.corridor.current, route.corridor.count):
            leg = (route.corridor.corners[row] - point).limited(distance)
            point += leg
            distance = max(distance - leg.length(), 0.0)
            if route.corridor.links[row] != NO_LINK:
                break
    return point - position


@jit
def _may_slip(who: Entity, agent: Agent, move: Vec3, params: SqueezeParams) -> bool:
    """Whether the place is free, and the way there only brushes others, all of whom may be squeezed."""
    for other in params.neighbours.grid.near(agent.position, move.length() + 2 * params.neighbours.grid.max_radius):
        offset = other.position - agent.position
        if other.entity != who and other.alive and abs(offset.z) < agent.height:
            touching = agent.radius + other.radius
            nearest = move * clamp(offset.dot(move) / move.dot(move), 0.0, 1.0)
            closest = (offset - nearest).flat().length()
            if (offset - move).flat().length() < touching or closest < 0.5 * touching:
                return False
            if closest < touching and offset.dot(move) > 0 and not may_be_squeezed(other.entity, params):
                return False
    return True


@jit
def _is_queueing_with(agent: Agent, mine: Goal, theirs: Goal, params: SqueezeParams) -> bool:
    """Whether it is a pedestrian, and the other is bound the same way. Then it waits its turn, however long."""
    bearing = (mine.position - agent.position).normalized().dot((theirs.position - agent.position).normalized())
    is_alike = theirs.status == GoalStatus.GOING and bearing > 0.8 and mine.direction.dot(theirs.direction) > -0.8
    return is_alike and params.table.kinds[agent.kind].model == AvoidanceModel.PEDESTRIAN


@jit
def _squeeze_between(who: Entity, agent: Agent, navmesh: NavMesh, params: SqueezeParams) -> f32:
    """Slip into its own place, if that is close and free, between others who have arrived. Returns the metres."""
    goal = params.goals[who]
    move = (goal.position - agent.position).flat()
    place = agent.position + move
    if not 0 < move.length() <= _MAX_SLIP_RADII * agent.radius or not _is_open(navmesh, agent.position, place):
        return 0
    for other in params.neighbours.grid.near(place, move.length() + agent.radius):
        if other.entity != who and other.alive:
            is_on_place = (other.position - place).length() < 0.5 * (agent.radius + other.radius)
            if is_on_place or not (may_be_squeezed(other.entity, params) and is_at_rest(params.goals[other.entity])):
                return 0
    _start_swap(who, place, params)
    return move.length()


@jit
def _loss_of(theirs: Goal, other: Neighbour, toward: Vec3, agent: Agent, goal: Goal) -> f32:
    """What a change of places costs the other. One that has arrived minds only if its own place lies further on.

    So no change undoes another, and a block whose members are in each other's places sorts itself out.
    """
    if not is_at_rest(theirs):
        return toward.dot(theirs.direction)
    their_place = theirs.position if theirs.returning else other.position
    onward = agent.position + goal.direction * goal.distance - their_place
    return f32(0) if onward.dot(toward) > 0.5 * agent.radius else f32(1)


@jit
def _fits(agent: Agent, other: Neighbour) -> bool:
    gap = (other.position - agent.position).length() - agent.radius - other.radius
    is_alike = max(agent.radius, other.radius) <= _MAX_SIZE_RATIO * min(agent.radius, other.radius)
    return other.alive and is_alike and gap <= _MAX_GAP and abs(other.height - agent.height) < 0.25 * agent.height


@jit
def may_be_squeezed(who: Entity, params: SqueezeParams) -> bool:
    """Only those who were sent somewhere may be: one that holds its ground is not passed."""
    if who not in params.goals:
        return False
    goal = params.goals[who]
    return (goal.announced or goal.chasing) and goal.status != GoalStatus.NONE


@jit
def _can_swap(who: Entity, params: SqueezeParams) -> bool:
    if not may_be_squeezed(who, params) or who not in params.routes or params.goals[who].is_forced():
        return False
    movement = params.movements[who]
    is_free = movement.mode == Mode.WALKING and movement.steering and movement.speed_scale > 0
    return is_free and seconds_since(params.routes[who].swap_tick, params.time) > 1.25 * SWAP_SECONDS


@jit
def _is_open(navmesh: NavMesh, one: Point, other: Point) -> bool:
    """Whether there is floor, and no wall, between two bodies."""
    start, end = navmesh.locate(one - navmesh.origin), navmesh.locate(other - navmesh.origin)
    if start.polygon == NO_POLYGON or end.polygon == NO_POLYGON:
        return False
    is_on_mesh = navmesh.is_at(start.position, one - navmesh.origin, navmesh.cell)
    is_on_mesh &= navmesh.is_at(end.position, other - navmesh.origin, navmesh.cell)
    return is_on_mesh and is_straight_walk(navmesh, start, end)


@jit
def _start_swap(who: Entity, place: Point, params: SqueezeParams) -> None:
    goal = params.goals[who]
    goal.steering.yielding |= goal.returning  # or it might count itself back in its place as it is carried past
    params.routes[who].swap_tick = params.time.tick & TICK_MASK
    params.motions.send(
        StartMotion(who, SWAP_SECONDS, MotionShape.TO_POINT, point=place, through_bodies=True, end=MotionEnd.SET)
    )
