"""Giving way: when one character has held up another, the second counts as arrived, or the first steps aside."""

import math

from warband.components.avoidance import Obstructed
from warband.components.body import Body, Transform
from warband.components.frames import rotate_to_up
from warband.components.goal import MAX_SLIDE, Arrived, Goal, GoalStatus, Guidance
from warband.components.navmeshes import NavMeshes
from warband.components.neighbours import Neighbours
from warband.content.avoidance import AvoidanceModel, AvoidanceRule, AvoidanceTable
from warband.content.movement import MovementTable
from warband.ecs import Entity, Lookup, Mut, Point, Time, Vec3, Writer, bundle, f32, heading, jit, system, yaw_of
from warband.spatial.navigation.navmesh import NO_NAVMESH, NO_POLYGON
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.avoidance.update import update_avoidance
from warband.systems.goals import arrive, covers_goal, makes_room

STEP_ASIDE_SECONDS = 0.3
_STEP_ASIDE_SPEED = 1.0  # m/s
_HEAD_ON_COSINE = -0.2
_RIGHT_OF_WAY_PERIOD = 40.0  # seconds
_BACK_OFF_SECONDS = 0.8
_CLEARING_RADII = 4.0  # it has those back off who are in a circle of this many of its radii, in front of it
_STALLED_WITH_RIGHT_OF_WAY = 2  # avoidance updates: so few that it tries no wide detours
_PRESSING_SPEED = 0.15  # m/s: a pedestrian that only waits its turn asks for less
_EASING_RADII = 7.0  # those within this many radii of one that is wedged make room
_EASING_FRACTION = 0.25  # of the speed of a step aside
_QUEUE_REACH = 3.0  # metres
_RETURN_DELAY = 1.0  # seconds
_CENTRING = 0.2  # metres
_MAX_RETURN_STALL = 20.0  # seconds, after which it stays where it is
_MAX_RETURN_DISTANCE = 10.0  # metres: one that is further off has been moved by something else
_MAX_DIRECT_RATIO = 1.25  # the longest path that counts as direct, over the straight line


@bundle
class GiveWayParams:
    goals: Lookup[Mut[Goal]]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    table: AvoidanceTable
    movement_table: MovementTable
    navmeshes: NavMeshes
    neighbours: Neighbours
    time: Time


@system
def give_way(obstructed: Obstructed, params: GiveWayParams, arrivals: Writer[Arrived]) -> None:
    who, other = obstructed.who, obstructed.by
    if who not in params.goals or other not in params.bodies:
        return
    mine = params.goals[who]
    is_going = mine.status == GoalStatus.GOING
    if is_going and _may_stop_here(who, mine, other, params):
        arrive(who, mine, arrivals)
    elif (is_going or mine.returning) and other in params.goals:
        theirs = params.goals[other]
        separation = params.bodies[who].radius + params.bodies[other].radius
        if mine.returning and is_at_rest(theirs) and (mine.position - theirs.position).length() < separation:
            mine.end(GoalStatus.ARRIVED)  # there is no room for both, and they would jostle for ever
        elif is_going and mine.has_order() and _is_head_on(mine, theirs):
            _clear_oncoming(who, mine, theirs, params)
        elif is_going and _is_wedged(who, mine, theirs, params):
            _make_room(who, params)
        elif _has_right_of_way(who, mine, other, theirs) and not theirs.steering.yielding:
            offset = params.transforms[other].position - params.transforms[who].position
            path = rotate_to_up(mine.direction, params.neighbours.frames.up_of(who))
            step_aside(other, theirs, offset, path, STEP_ASIDE_SECONDS, params)


@jit
def _is_head_on(mine: Goal, theirs: Goal) -> bool:
    is_held_up = theirs.steering.stalled_updates > 0 and theirs.status == GoalStatus.GOING and not theirs.is_forced()
    return is_held_up and theirs.guidance != Guidance.QUEUE and mine.direction.dot(theirs.direction) < _HEAD_ON_COSINE


@jit(inline=False)
def _clear_oncoming(who: Entity, mine: Mut[Goal], theirs: Goal, params: GiveWayParams) -> None:
    """Of two streams that block each other, the one that heads nearer a compass direction has the other back off.

    The direction is the same for all, so that they take a door in batches, and it turns, so that each has its turn.
    """
    favoured = heading(f32(params.time.seconds % _RIGHT_OF_WAY_PERIOD) * (2 * math.pi / _RIGHT_OF_WAY_PERIOD))
    if (mine.direction - theirs.direction).dot(favoured) <= 0:
        return
    mine.steering.stalled_updates = min(mine.steering.stalled_updates, _STALLED_WITH_RIGHT_OF_WAY)
    position = params.transforms[who].position
    radius = params.bodies[who].radius
    up = params.neighbours.frames.up_of(who)
    path = rotate_to_up(mine.direction, up)
    centre, reach = position + path * (_CLEARING_RADII * radius), (_CLEARING_RADII + 1) * radius
    for other in params.neighbours.grid.near(centre, reach):
        offset = other.position - position
        is_near = up.z == 1 or (other.position - centre).length() <= reach  # the grid sees from above
        if other.entity != who and other.entity in params.goals and is_near and abs(offset.dot(up)) < other.height:
            goal = params.goals[other.entity]
            is_oncoming = (
                goal.status == GoalStatus.GOING and goal.direction.dot(mine.direction) < 0 and not goal.is_forced()
            )
            if (is_oncoming or is_at_rest(goal)) and not goal.steering.yielding:
                step_aside(other.entity, goal, offset, path, _BACK_OFF_SECONDS, params)


@jit
def _is_wedged(who: Entity, mine: Goal, theirs: Goal, params: GiveWayParams) -> bool:
    """Whether a pedestrian has empty floor in front, and yet is held by one beside it: they form an arch at a door."""
    body = params.bodies[who]
    is_held = theirs.status == GoalStatus.GOING and theirs.steering.stalled_updates > 0 and not mine.steering.yielding
    is_pressing = mine.steering.throttle * params.movement_table.kinds[body.kind].walk_speed > _PRESSING_SPEED
    if not (params.table.kinds[body.kind].model == AvoidanceModel.PEDESTRIAN and is_held and is_pressing):
        return False
    front = params.transforms[who].position + mine.direction * (3 * body.radius)
    for other in params.neighbours.grid.near(front, 2.25 * body.radius):
        if other.alive and abs(other.position.z - front.z) < other.height:
            return False
    return True


@jit(inline=False)
def _make_room(who: Entity, params: GiveWayParams) -> None:
    """Have those who are held up around it ease away. The nearest can only do so if those behind them do too."""
    position = params.transforms[who].position
    for other in params.neighbours.grid.near(position, _EASING_RADII * params.bodies[who].radius):
        offset = other.position - position
        if other.entity != who and other.entity in params.goals and abs(offset.z) < other.height:
            goal = params.goals[other.entity]
            is_held_up = goal.status == GoalStatus.GOING and goal.steering.stalled_updates > 0
            if is_held_up and offset.dot(goal.direction) < 0 and not (goal.steering.yielding or goal.is_forced()):
                _yield_along(other.entity, goal, offset, STEP_ASIDE_SECONDS, params)
                goal.steering.throttle *= _EASING_FRACTION


@jit
def is_at_rest(goal: Goal) -> bool:
    """Whether its goal has ended. One that has never had a goal, or was stopped, is never moved."""
    return goal.status == GoalStatus.ARRIVED or goal.status == GoalStatus.UNREACHABLE


@jit
def _move_queue_back(first: Entity, goal: Goal, params: GiveWayParams) -> None:
    """Those who wait behind one that steps aside must make room for it."""
    position = params.transforms[first].position
    course = heading(goal.steering.course)
    for other in params.neighbours.grid.near(position, _QUEUE_REACH):
        if other.entity in params.goals and (other.position - position).dot(course) > 0:
            theirs = params.goals[other.entity]
            if theirs.guidance == Guidance.QUEUE and not theirs.steering.yielding:
                _yield_along(other.entity, theirs, course, STEP_ASIDE_SECONDS, params)


@jit
def _may_stop_here(who: Entity, mine: Goal, other: Entity, params: GiveWayParams) -> bool:
    """Whether it may stop beside one that has arrived at its goal, or stands on it: not with a wall to go round."""
    radius = params.bodies[who].radius
    straight = (mine.position - params.transforms[who].position).length()
    if mine.distance > straight * _MAX_DIRECT_RATIO + radius:
        return False
    place = params.transforms[other].position
    if other in params.goals:
        theirs = params.goals[other]
        if theirs.status == GoalStatus.GOING or makes_room(mine, theirs, radius + params.bodies[other].radius, place):
            return False
        if theirs.status == GoalStatus.ARRIVED and (mine.position - theirs.position).length() <= max(
            mine.within, radius
        ):
            return True
        place = theirs.position if theirs.returning else place
    return covers_goal(mine, radius + params.bodies[other].radius, place)


@jit
def _has_right_of_way(who: Entity, mine: Goal, other: Entity, theirs: Goal) -> bool:
    """Of two that are stuck, the one nearer its goal has right of way, so that the front of a jam clears."""
    if theirs.status != GoalStatus.GOING:
        return is_at_rest(theirs)
    if theirs.guidance == Guidance.QUEUE:
        return True
    if theirs.steering.stalled_updates == 0 or theirs.is_forced() or mine.returning:
        return False
    return mine.distance < theirs.distance or (mine.distance == theirs.distance and who < other)


@jit(inline=False)
def step_aside(who: Entity, goal: Mut[Goal], offset: Vec3, path: Vec3, seconds: f32, params: GiveWayParams) -> None:
    """Steer away from the character at `-offset`, off that one's `path`, and back along its own."""
    steering = goal.steering
    offset = params.neighbours.frames.to_own_axes(who, offset)
    path = params.neighbours.frames.to_own_axes(who, path)
    left = Vec3(-path.y, path.x, 0)
    own_way = Vec3(0, 0, 0) if goal.returning else goal.direction
    if not steering.active:
        steering.facing = params.transforms[who].yaw
    remember_place(goal, params.transforms[who].position)
    aside = left if offset.dot(left) >= 0 else -left
    away = offset.flat().normalized() - own_way
    course = away + aside
    if goal.guidance != Guidance.STRAIGHT and not _has_room(who, course, params):
        course = away - aside * 0.5 if _has_room(who, away - aside * 0.5, params) else course
    _yield_along(who, goal, course, seconds, params)
    if goal.guidance == Guidance.QUEUE:
        _move_queue_back(who, goal, params)


@jit
def remember_place(goal: Mut[Goal], position: Point) -> None:
    """Have one that is about to be moved from where it was sent go back afterwards."""
    is_there = (goal.position - position).flat().length() <= goal.within + MAX_SLIDE
    if goal.status == GoalStatus.ARRIVED and goal.announced and is_there and not goal.returning:
        goal.returning = True
        goal.steering.yielding = True
        goal.steering.update_now = True
        goal.steering.dirty = True


@jit
def _yield_along(who: Entity, goal: Mut[Goal], course: Vec3, seconds: f32, params: GiveWayParams) -> None:
    steering = goal.steering
    steering.course = yaw_of(course)
    walk_speed = params.movement_table.kinds[params.bodies[who].kind].walk_speed
    steering.throttle = _STEP_ASIDE_SPEED / max(walk_speed, _STEP_ASIDE_SPEED)
    steering.yielding = True
    steering.hold_for(params.time.tick, math.ceil(seconds / params.time.dt))


@jit(inline=False)
def _has_room(who: Entity, course: Vec3, params: GiveWayParams) -> bool:
    """Whether a step this way stays on the navmesh."""
    row = params.navmeshes.row_of(params.bodies[who].kind)
    if row == NO_NAVMESH or params.neighbours.frames.is_tilted(who):
        return True
    navmesh = params.navmeshes.meshes[row]
    step = course.normalized() * (_STEP_ASIDE_SPEED * STEP_ASIDE_SECONDS)
    target = params.transforms[who].position - navmesh.origin + step
    if navmesh.clearance.is_point_clear(target, navmesh.cell):
        return True
    point = navmesh.locate(target)
    offset = point.position - target
    return point.polygon != NO_POLYGON and offset.flat().length() < 0.5 * navmesh.cell and abs(offset.z) < 0.5


@jit(inline=False)
def return_to_place(
    me: Entity, agent: Agent, settings: AvoidanceRule, goal: Mut[Goal], params: AvoidanceParams
) -> None:
    """The avoidance update of one that has stepped aside from where it arrived. First it lets the other pass."""
    steering = goal.steering
    offset = params.neighbours.frames.to_own_axes(me, goal.position - agent.position).flat()
    goal.direction = offset.normalized()
    goal.distance = offset.length()
    goal.guided_speed = _STEP_ASIDE_SPEED
    is_stuck = steering.stalled_updates * settings.every * params.time.dt > _MAX_RETURN_STALL
    # It goes right to the middle if it can, which leaves room for those whose places are next to its own.
    is_back = goal.distance <= (
        goal.within if steering.stalled_updates > 1 else max(goal.within - _CENTRING, 0.3 * goal.within)
    )
    if steering.yielding:
        steering.hold_for(params.time.tick, math.ceil(_RETURN_DELAY / params.time.dt))
    elif is_back or goal.distance > _MAX_RETURN_DISTANCE or is_stuck:
        steering.turning = True
        goal.end(GoalStatus.ARRIVED)
    else:
        update_avoidance(me, agent, settings, goal, params)
