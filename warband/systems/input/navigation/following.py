"""Keeping to a route, and noticing when it no longer serves."""

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.intent import Intent
from warband.components.movement import Floor, Mode, Movement
from warband.components.navigation import MOST_MISSES, UNCARRIED, Leg, Route
from warband.ecs import Commands, Entity, Mut, Span, Time, Vec3, clamp, f32, jit, system
from warband.kernel.lanes import Bits
from warband.kernel.primitives import prefetch
from warband.spatial.navigation.corners import LONG_SIGHT
from warband.spatial.navigation.search import Query
from warband.spatial.navigation.surface import NOWHERE, Place, Surface
from warband.systems.input.avoidance import keep_turning, sort_out, steer
from warband.systems.input.navigation.detours import detour
from warband.systems.input.navigation.leaping import LINING_UP, approach_link, is_leaping, leap
from warband.systems.input.navigation.trip import LOOK_AHEAD, Lost, Ways, aim, begin, finish, glance, seconds_on_leg
from warband.systems.input.travellers import Traffic

_TRUSTED = 1.5  # seconds for which a way that was clear is taken to be so
_TRUSTED_PER_METRE = 0.1  # a long one is dearer to check, and is trusted for longer
_BRIEFLY = 0.25  # the same, for one who is held up or about to arrive
_DRIFT = 0.25  # a goal may move by this share of its distance, or a metre, before the way round to it is planned anew
_SPURT = 3.0  # m/s that it may gain between two glances
_LONGEST_GLANCE = 1000  # ticks
_TURNING = 1.0  # metres from a corner, within which it watches for the way beyond
_JUST_BEYOND = 3.0  # metres past a corner: a point that is this near serves as the next one, with no search


@system(having=[Goal], without=[Route])
def give_routes(me: Entity, commands: Commands) -> None:
    """To those who were given a `Goal` by a system."""
    commands.add(me, Route())


@system
def follow_routes(
    ids: Span[Entity],
    transforms: Span[Transform],
    bodies: Span[Body],
    movements: Span[Movement],
    floors: Span[Floor],
    goals: Mut[Span[Goal]],
    routes: Mut[Span[Route]],
    intents: Mut[Span[Intent]],
    ways: Ways,
    traffic: Traffic,
) -> None:
    """Avoidance holds its course between its looks, so there is nothing to tell it then, short of a turn."""
    wanting, turning = sort_out(ids, transforms, bodies, movements, goals, intents, traffic.time.tick)
    for row in Bits(wanting):
        prefetch(routes, row)
    keep_turning(turning, bodies, goals, intents, traffic.table)
    for row in Bits(wanting):
        _fetch_ground(transforms[row], bodies[row], goals[row], routes[row], ways)
    for row in Bits(wanting):
        me, transform, body, movement, goal = ids[row], transforms[row], bodies[row], movements[row], goals[row]
        if goal.status == GoalStatus.GOING:
            _follow(me, transform, body, movement, floors[row], goal, routes[row], intents[row], ways)
    for row in Bits(wanting):
        steer(ids[row], transforms[row], bodies[row], movements[row], goals[row], intents[row], traffic, True)
    keep_turning(wanting, bodies, goals, intents, traffic.table)


@jit
def _fetch_ground(transform: Transform, body: Body, goal: Goal, route: Route, ways: Ways) -> None:
    """What one who has a new goal, or is at a corner, reads first."""
    row = ways.surfaces.row_of(body.kind)
    if row != NOWHERE and goal.steering.prompt | (route.leg == Leg.CORNER):
        surface = ways.surfaces.baked[row]
        prefetch(surface.room.squares, surface.room.square_of(transform.position - surface.origin))
        prefetch(surface.room.squares, surface.room.square_of(goal.position - surface.origin))
        prefetch(surface.patches, route.patch)


@jit
def _follow(
    me: Entity,
    transform: Transform,
    body: Body,
    movement: Movement,
    floor: Floor,
    goal: Mut[Goal],
    route: Mut[Route],
    intent: Mut[Intent],
    ways: Ways,
) -> None:
    is_carried = route.carrier != UNCARRIED and movement.mode == Mode.NONE
    row = ways.surfaces.row_of(route.carrier if is_carried else body.kind)
    if row == NOWHERE or movement.mode == Mode.FLYING or not body.alive:
        _go_straight(me, goal.position - transform.position, body, goal, route, ways)
        return
    surface = ways.surfaces.baked[row]
    position, target = transform.position - surface.origin, goal.position - surface.origin
    if route.stamp != surface.stamp & 0xFFFF:
        route.stamp, route.leg = surface.stamp & 0xFFFF, Leg.UNPLANNED
    if is_leaping(route) and leap(surface, position, movement, goal, route, intent, ways.time):
        return
    goal.exact = False
    if _needs_a_look(position, target, goal, route, movement, surface, ways.time):
        if _may_go_straight(route, target) and surface.room.is_open(position, target, surface.reach):
            _aim_at_goal(target, route, ways.time)
        else:
            here = surface.locate(position, route.patch)
            route.patch = here.patch
            if here.patch == NOWHERE and not (floor.walkable and floor.platform < 0):  # on a platform, or over a chasm
                _go_straight(me, target - position, body, goal, route, ways)
                return
            near = _near_enough(surface, movement, ways.time)
            if here.patch == NOWHERE or not _still_serves(surface, here, target, near, goal, route, ways.time):
                on_foot = movement.mode == Mode.WALKING or movement.mode == Mode.FALLING
                query = Query(surface.locate(target), here, on_foot and route.misses < MOST_MISSES)
                route.goal, need = target, Lost(me, row, query, near)
                if not detour(surface, need, goal, route, ways):
                    ways.lost.send(need)  # it keeps its way for this tick
                return
    _carry_on(me, surface, position, movement, goal, route, ways)


@jit
def _may_go_straight(route: Route, target: Vec3) -> bool:
    return route.leg == Leg.UNPLANNED or route.leg == Leg.GOAL or target != route.goal


@jit
def _aim_at_goal(target: Vec3, route: Mut[Route], time: Time) -> None:
    route.goal, route.corner, route.rest, route.misses = target, target, f32(0), 0
    begin(route, Leg.GOAL, time)


@jit
def _carry_on(
    me: Entity, surface: Surface, position: Vec3, movement: Movement, goal: Mut[Goal], route: Mut[Route], ways: Ways
) -> None:
    aim(goal, route.corner - position, route.rest)
    distance = goal.distance - route.rest
    if route.leg == Leg.CORNER or route.leg == Leg.LINK or goal.announced:  # a brain can stop a little late
        gap = distance - _needs_care_within(surface, movement, goal, route, ways.time)
        ticks = gap / ((movement.velocity.length() + _SPURT) * ways.time.dt)
        glance(goal, int(clamp(ticks, 1, _LONGEST_GLANCE)), ways.time)
    if route.leg == Leg.LINK:
        approach_link(surface, position, movement, goal, route, ways.time)
    elif route.leg == Leg.NO_WAY:
        finish(me, goal, GoalStatus.UNREACHABLE, ways)
    elif route.leg != Leg.CORNER and distance <= _arrival_distance(surface, goal, route):
        finish(me, goal, GoalStatus.ARRIVED, ways)


@jit(inline=False)
def _go_straight(me: Entity, way: Vec3, body: Body, goal: Mut[Goal], route: Mut[Route], ways: Ways) -> None:
    route.leg, goal.exact = Leg.UNPLANNED, False
    aim(goal, way, f32(0))
    if body.alive and goal.distance <= goal.within and abs(way.z) <= max(body.height, goal.within):
        finish(me, goal, GoalStatus.ARRIVED, ways)


@jit
def _needs_care_within(surface: Surface, movement: Movement, goal: Goal, route: Route, time: Time) -> f32:
    """Of its corner."""
    if route.leg == Leg.CORNER:
        return _near_enough(surface, movement, time)
    return LINING_UP if route.leg == Leg.LINK else _arrival_distance(surface, goal, route)


@jit
def _arrival_distance(surface: Surface, goal: Goal, route: Route) -> f32:
    """The very edge of the surface may be a little out of a body's reach."""
    return goal.within if route.leg == Leg.GOAL else max(goal.within, surface.cell)


@jit
def _near_enough(surface: Surface, movement: Movement, time: Time) -> f32:
    """To a corner. A body that is held to the surface cannot slide round one, so it has to go right up to it."""
    cells = f32(0.2) if movement.mode == Mode.NAV_WALKING else f32(1.5)
    return max(movement.velocity.length() * time.dt, surface.cell * cells)


@jit
def _is_fresh(goal: Goal, route: Route, time: Time) -> bool:
    trusted = clamp((goal.distance - route.rest) * _TRUSTED_PER_METRE, _TRUSTED, 4 * _TRUSTED)
    return seconds_on_leg(route, time) < (_BRIEFLY if goal.steering.stalled else trusted)


@jit
def _needs_a_look(
    position: Vec3, target: Vec3, goal: Goal, route: Route, movement: Movement, surface: Surface, time: Time
) -> bool:
    """Most of the time, it can carry on without touching the surface."""
    if route.leg == Leg.UNPLANNED or target != route.goal or not _is_fresh(goal, route, time):
        return True
    if route.leg == Leg.CORNER:
        near = _TURNING if goal.steering.is_due(time.tick) else _near_enough(surface, movement, time)
        return (route.corner - position).flat().length() <= near
    # No one arrives on trust: it may have been put on the other side of a wall, or have fallen to the floor below.
    return route.leg != Leg.LINK and (route.corner - position).flat().length() <= _arrival_distance(
        surface, goal, route
    )


@jit(inline=False)
def _still_serves(
    surface: Surface, here: Place, target: Vec3, near: f32, goal: Goal, route: Mut[Route], time: Time
) -> bool:
    """Whether it can do without a search, keeping its route or making a small change to it."""
    is_new = route.leg == Leg.UNPLANNED or route.leg == Leg.GOAL
    if is_new or target != route.goal:
        if _make_for_goal(surface, here, target, goal, route, time):
            return True
        drift = max(_DRIFT * (target - here.position).length(), 1.0)
        if is_new or (target - route.goal).length() > drift or route.leg == Leg.END:
            return False
    is_fresh, distance = _is_fresh(goal, route, time), (route.corner - here.position).flat().length()
    if route.leg == Leg.NO_WAY:
        return is_fresh
    is_watching = route.leg == Leg.CORNER and (distance <= _TURNING or not is_fresh)
    if is_watching and (distance <= near or surface.sees(here, route.beyond, LOOK_AHEAD)):
        return _make_for_goal(surface, here, target, goal, route, time) or _make_for_beyond(here, near, route, time)
    if is_fresh and (route.leg != Leg.END or seconds_on_leg(route, time) < _BRIEFLY):
        return True
    begin(route, route.leg, time)
    return surface.sees(here, route.corner, LONG_SIGHT)


@jit(inline=False)
def _make_for_goal(surface: Surface, here: Place, target: Vec3, goal: Goal, route: Mut[Route], time: Time) -> bool:
    """If it is in plain sight. One who stands against a wall may be a little way off the surface."""
    end = surface.walk(here, target, LONG_SIGHT)
    short_by = (target - end.position).flat().length()
    if short_by > min(goal.within, surface.cell):
        return False
    if abs(target.z - end.position.z) >= surface.storey and surface.locate(target).patch != end.patch:
        return False
    _aim_at_goal(target, route, time)
    return True


@jit
def _make_for_beyond(here: Place, near: f32, route: Mut[Route], time: Time) -> bool:
    """The end of a wall has two or three corners close together. It is cheaper to go a little wide of them."""
    onward = (route.beyond - route.corner).length()
    if not 2 * near < (route.beyond - here.position).flat().length() < _JUST_BEYOND or route.beyond == route.goal:
        return False
    route.corner, route.beyond, route.rest = route.beyond, route.goal, max(route.rest - onward, 0.0)
    begin(route, Leg.CORNER, time)
    return True
