"""Taking a link, with the stick and the jump button: slow down at its start, run up, and leave the ground."""

from warband.components.goal import Goal
from warband.components.intent import Action, Intent
from warband.components.movement import Mode, Movement
from warband.components.navigation import Leg, Route
from warband.ecs import Mut, Time, Vec3, f32, jit
from warband.spatial.navigation.surface import Surface
from warband.systems.input.navigation.trip import aim, begin, seconds_on_leg

LINING_UP = 1.0  # metres from a link's start, within which it no longer steers round others
_SLOWING = 0.15  # seconds: it slows so as to be this far from the start
_CRAWL = 0.7  # m/s
_HELD_UP, _RETRY = 0.2, 0.5  # m/s; and the seconds between looks at that, as all start slower
_ENOUGH = 0.93  # of a jump's speed; with less it balks, and goes back for another try
_PATIENCE = 3.0  # seconds for a run-up
_REFUSED = 0.25  # seconds after which a jump that has not begun never will


@jit
def is_leaping(route: Route) -> bool:
    return route.leg == Leg.RUN_UP or route.leg == Leg.TAKE_OFF or route.leg == Leg.FLIGHT


@jit(inline=False)
def approach_link(
    surface: Surface, position: Vec3, movement: Movement, goal: Mut[Goal], route: Mut[Route], time: Time
) -> None:
    distance = (route.corner - position).flat().length()
    goal.exact, goal.exact_speed = distance < LINING_UP, min(goal.speed, _CRAWL + distance / _SLOWING)
    speed = movement.velocity.length()
    # Two who make for one start hold each other off it for ever, so one who is held up runs from where it stands.
    is_held_up = goal.exact and speed < _HELD_UP and time.seconds % _RETRY < time.dt
    if (distance <= max(0.5 * surface.cell, speed * time.dt) or is_held_up) and movement.mode == Mode.WALKING:
        begin(route, Leg.RUN_UP, time)


@jit(inline=False)
def leap(
    surface: Surface,
    position: Vec3,
    movement: Movement,
    goal: Mut[Goal],
    route: Mut[Route],
    intent: Mut[Intent],
    time: Time,
) -> bool:
    """False once it is over, for better or worse."""
    seconds, on_foot = seconds_on_leg(route, time), movement.mode == Mode.WALKING
    out = (route.beyond - route.corner).flat().normalized()
    if movement.mode == Mode.FALLING:
        route.leg = Leg.FLIGHT
    elif route.leg == Leg.TAKE_OFF and seconds > _REFUSED:
        route.leg, route.misses = Leg.UNPLANNED, route.misses + 1
    elif route.leg == Leg.FLIGHT:
        is_short = (route.beyond - position).dot(out) > surface.reach or position.z < route.beyond.z - surface.reach / 2
        route.leg, route.misses = Leg.UNPLANNED, route.misses + 1 if is_short else 0
    elif seconds > _PATIENCE or not on_foot:
        route.leg = Leg.UNPLANNED
    if not goal.exact or not 0 <= route.link < len(surface.links):  # it was stopped meanwhile, or the surface changed
        route.leg = Leg.UNPLANNED
    if route.leg == Leg.UNPLANNED:
        return False
    link = surface.links[route.link]
    aim(goal, out, route.rest)
    goal.exact_speed = f32(0) if route.leg == Leg.TAKE_OFF else link.speed
    speed = movement.velocity.dot(out)
    if route.leg == Leg.RUN_UP and link.jumps and (position - route.corner).dot(out) + speed * time.dt > link.run_up:
        if speed < _ENOUGH * link.speed:
            route.leg = Leg.UNPLANNED
            return False
        intent.press(Action.JUMP)
        begin(route, Leg.TAKE_OFF, time)
    return True
