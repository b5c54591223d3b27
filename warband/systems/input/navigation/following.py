"""Keeping to a route, and noticing when it no longer serves."""

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.intent import Intent
from warband.components.movement import Mode, Movement
from warband.components.navigation import Leg, Route
from warband.ecs import Entity, Mut, Time, Vec3, Writer, f32, jit, system
from warband.spatial.navigation.corners import LONG_SIGHT
from warband.spatial.navigation.surface import NOWHERE, Place, Surface
from warband.systems.input.navigation.leaping import approach_link, is_leaping, leap
from warband.systems.input.navigation.trip import Lost, Ways, aim, begin, finish, seconds_on_leg

_TRUSTED = 0.5  # seconds for which a way that was clear is taken to be so
_DRIFT = 0.25  # a goal may move by this share of its distance, or a metre, before the way round to it is planned anew
_TURNING = 2.0  # metres from a corner, within which it watches for the way beyond


@system
def follow_routes(
    me: Entity,
    transform: Transform,
    body: Body,
    movement: Movement,
    goal: Mut[Goal],
    route: Mut[Route],
    intent: Mut[Intent],
    ways: Ways,
    lost: Writer[Lost],
) -> None:
    if goal.status != GoalStatus.GOING:
        return
    # Avoidance holds its course between its looks, so there is nothing to tell it, short of a turn.
    if not (goal.steering.is_due(ways.time.tick) or goal.exact or route.leg == Leg.CORNER or route.leg == Leg.LINK):
        return
    row = ways.surfaces.row_of(body.kind)
    if not body.alive:
        goal.exact, route.leg = False, Leg.UNPLANNED
    elif row == NOWHERE or movement.mode == Mode.FLYING:
        way, goal.exact, route.leg = goal.position - transform.position, False, Leg.UNPLANNED
        aim(goal, way, f32(0))
        if goal.distance <= goal.within and abs(way.z) <= max(body.height, goal.within):
            finish(me, goal, GoalStatus.ARRIVED, ways)
    else:
        surface = ways.surfaces.baked[row]
        position = transform.position - surface.origin
        if not (is_leaping(route) and leap(surface, position, movement, goal, route, intent, ways.time)):
            _follow(me, row, position, movement, goal, route, ways, lost)


@jit
def _follow(
    me: Entity,
    row: int,
    position: Vec3,
    movement: Movement,
    goal: Mut[Goal],
    route: Mut[Route],
    ways: Ways,
    lost: Writer[Lost],
) -> None:
    surface, time, goal.exact = ways.surfaces.baked[row], ways.time, False
    # A body that is held to the surface cannot slide round a corner, so it has to go right up to it.
    near = max(movement.velocity.length() * time.dt, surface.cell * (0.2 if movement.mode == Mode.NAV_WALKING else 1.5))
    has_turned = route.leg == Leg.CORNER and (route.corner - position).flat().length() <= near
    if not (has_turned or goal.steering.is_due(time.tick) or route.leg == Leg.LINK):
        return
    here, target = surface.locate(position, route.patch), goal.position - surface.origin
    route.patch = here.patch
    if here.patch == NOWHERE:  # on a platform, say, or over a chasm
        route.leg, here = Leg.UNPLANNED, Place(position)
    elif has_turned or not _still_serves(surface, here, target, goal, route, time):
        on_foot = movement.mode == Mode.WALKING or movement.mode == Mode.FALLING
        lost.send(Lost(me, row, here, near, on_foot and not route.is_grounded))
        return
    if route.leg == Leg.NO_WAY:
        finish(me, goal, GoalStatus.UNREACHABLE, ways)
    elif route.leg == Leg.GOAL or route.leg == Leg.UNPLANNED:
        aim(goal, target - position, f32(0))
        if goal.distance <= goal.within and (route.leg == Leg.GOAL or abs(target.z - position.z) < surface.storey):
            finish(me, goal, GoalStatus.ARRIVED, ways)
    else:
        aim(goal, route.corner - position, route.rest)
        if route.leg == Leg.LINK:
            approach_link(surface, position, movement, goal, route, time)
        elif route.leg == Leg.END and goal.distance <= max(goal.within, surface.cell):
            finish(me, goal, GoalStatus.ARRIVED, ways)


@jit
def _still_serves(surface: Surface, here: Place, target: Vec3, goal: Goal, route: Mut[Route], time: Time) -> bool:
    """Whether it can do without a search. A goal that has come into plain sight needs none."""
    is_fresh = route.leg != Leg.UNPLANNED and seconds_on_leg(route, time) < _TRUSTED
    if route.leg == Leg.GOAL or route.leg == Leg.UNPLANNED or target != route.goal:
        if route.leg == Leg.GOAL and target == route.goal and is_fresh:
            return True
        # One who stands against a wall may be a little way off the surface.
        if surface.is_at(surface.walk(here, target, LONG_SIGHT).position, target, min(goal.within, surface.cell)):
            route.goal, route.is_grounded = target, False
            begin(route, Leg.GOAL, time)
            return True
        drift = max(_DRIFT * (target - here.position).length(), 1.0)
        if route.leg == Leg.GOAL or route.leg == Leg.UNPLANNED or (target - route.goal).length() > drift:
            return False
    if route.leg == Leg.NO_WAY:
        return is_fresh
    return _corner_serves(surface, here, target, route, time, is_fresh)


@jit(inline=False)
def _corner_serves(surface: Surface, here: Place, target: Vec3, route: Mut[Route], time: Time, is_fresh: bool) -> bool:
    is_close = (route.corner - here.position).flat().length() < _TURNING
    if route.leg == Leg.CORNER and (is_close or not is_fresh) and surface.sees(here, route.beyond, LONG_SIGHT):
        return False
    if route.leg == Leg.END and target != route.goal:
        return is_fresh and not is_close
    if is_fresh:
        return True
    begin(route, route.leg, time)
    return surface.sees(here, route.corner, LONG_SIGHT)
