"""Noticing when a route no longer serves, and mending it where that takes no search."""

from warband.components.goal import Goal
from warband.components.movement import Mode, Movement
from warband.components.navigation import Leg, Route
from warband.ecs import Mut, Time, Vec3, clamp, f32, jit
from warband.spatial.navigation.corners import LONG_SIGHT
from warband.spatial.navigation.surface import Place, Surface
from warband.systems.input.navigation.trip import LOOK_AHEAD, begin, seconds_on_leg

_TRUSTED = 1.5  # seconds for which a way that was clear is taken to be so
_TRUSTED_PER_METRE = 0.1  # a long one is dearer to check, and is trusted for longer
_BRIEFLY = 0.25  # the same, for one who is held up or about to arrive
_DRIFT = 0.25  # a goal may move by this share of its distance, or a metre, before the way round to it is planned anew
_TURNING = 1.0  # metres from a corner, within which it watches for the way beyond
_JUST_BEYOND = 3.0  # metres past a corner: a point that is this near serves as the next one, with no search


@jit
def may_go_straight(route: Route, target: Vec3) -> bool:
    return route.leg == Leg.UNPLANNED or route.leg == Leg.GOAL or target != route.goal


@jit
def aim_at_goal(target: Vec3, route: Mut[Route], time: Time) -> None:
    route.goal, route.corner, route.rest, route.misses = target, target, f32(0), 0
    begin(route, Leg.GOAL, time)


@jit
def arrival_distance(surface: Surface, goal: Goal, route: Route) -> f32:
    """The very edge of the surface may be a little out of a body's reach."""
    return goal.within if route.leg == Leg.GOAL else max(goal.within, surface.cell)


@jit
def near_enough(surface: Surface, movement: Movement, time: Time) -> f32:
    """To a corner. A body that is held to the surface cannot slide round one, so it has to go right up to it."""
    cells = f32(0.2) if movement.mode == Mode.NAV_WALKING else f32(1.5)
    return max(movement.velocity.length() * time.dt, surface.cell * cells)


@jit
def _is_fresh(goal: Goal, route: Route, time: Time) -> bool:
    trusted = clamp((goal.distance - route.rest) * _TRUSTED_PER_METRE, _TRUSTED, 4 * _TRUSTED)
    return seconds_on_leg(route, time) < (_BRIEFLY if goal.steering.stalled else trusted)


@jit
def needs_a_look(
    position: Vec3, target: Vec3, goal: Goal, route: Route, movement: Movement, surface: Surface, time: Time
) -> bool:
    """Most of the time, it can carry on without touching the surface."""
    if route.leg == Leg.UNPLANNED or target != route.goal or not _is_fresh(goal, route, time):
        return True
    if route.leg == Leg.CORNER:
        near = _TURNING if goal.steering.is_due(time.tick) else near_enough(surface, movement, time)
        return (route.corner - position).flat().length() <= near
    # No one arrives on trust: it may have been put on the other side of a wall, or have fallen to the floor below.
    return route.leg != Leg.LINK and (route.corner - position).flat().length() <= arrival_distance(surface, goal, route)


@jit(inline=False)
def still_serves(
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
    aim_at_goal(target, route, time)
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
