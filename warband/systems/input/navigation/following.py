"""Keeping to a route."""

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.intent import Intent
from warband.components.movement import Floor, Mode, Movement
from warband.components.navigation import MOST_MISSES, UNCARRIED, Leg, Route
from warband.ecs import Commands, Entity, Mut, Span, Time, Vec3, clamp, f32, jit, system
from warband.kernel.lanes import Bits
from warband.kernel.primitives import prefetch
from warband.spatial.navigation.search import Query
from warband.spatial.navigation.surface import NOWHERE, Surface
from warband.systems.input.avoidance import keep_turning, sort_out, steer
from warband.systems.input.navigation.checking import (
    aim_at_goal,
    arrival_distance,
    may_go_straight,
    near_enough,
    needs_a_look,
    still_serves,
)
from warband.systems.input.navigation.detours import detour
from warband.systems.input.navigation.leaping import LINING_UP, approach_link, is_leaping, leap
from warband.systems.input.navigation.trip import Lost, Ways, aim, finish, glance
from warband.systems.input.travellers import Traffic

_SPURT = 3.0  # m/s that it may gain between two glances
_LONGEST_GLANCE = 1000  # ticks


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
    if needs_a_look(position, target, goal, route, movement, surface, ways.time):
        if may_go_straight(route, target) and surface.room.is_open(position, target, surface.reach):
            aim_at_goal(target, route, ways.time)
        else:
            here = surface.locate(position, route.patch)
            route.patch = here.patch
            if here.patch == NOWHERE and not (floor.walkable and floor.platform < 0):  # on a platform, or over a chasm
                _go_straight(me, target - position, body, goal, route, ways)
                return
            near = near_enough(surface, movement, ways.time)
            if here.patch == NOWHERE or not still_serves(surface, here, target, near, goal, route, ways.time):
                on_foot = movement.mode == Mode.WALKING or movement.mode == Mode.FALLING
                query = Query(surface.locate(target), here, on_foot and route.misses < MOST_MISSES)
                route.goal, need = target, Lost(me, row, query, near)
                if not detour(surface, need, goal, route, ways):
                    ways.lost.send(need)  # it keeps its way for this tick
                return
    _carry_on(me, surface, position, movement, goal, route, ways)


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
    elif route.leg != Leg.CORNER and distance <= arrival_distance(surface, goal, route):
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
        return near_enough(surface, movement, time)
    return LINING_UP if route.leg == Leg.LINK else arrival_distance(surface, goal, route)
