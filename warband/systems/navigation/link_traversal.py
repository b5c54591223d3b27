"""Link traversal: taking an off-mesh link with the stick and the jump button: line up, run up, take off, land."""

from warband.components.goal import Goal
from warband.components.intent import Action, Intent
from warband.components.movement import Mode, Movement
from warband.components.navigation import Route, RoutePhase
from warband.ecs import Mut, Time, Vec3, f32, jit
from warband.spatial.navigation.navmesh import NavMesh
from warband.systems.navigation.route_state import begin_phase, seconds_in_phase, set_direction

LINE_UP_DISTANCE = 1.0  # metres from a link's start, within which it no longer steers round others
_SLOWING_SECONDS = 0.15  # it slows so as to be this far from the start
_MIN_APPROACH_SPEED = 0.7  # m/s
_STALLED_SPEED = 0.2  # m/s
_STALL_TEST_SECONDS = 0.5  # between tests for being stalled, as every character starts slower than that
_MIN_SPEED_FRACTION = 0.93  # of a jump's speed; with less it does not jump, and goes back for another try
_RUN_UP_TIMEOUT = 3.0  # seconds
_TAKE_OFF_TIMEOUT = 0.25  # seconds after which a jump that has not begun never will


@jit
def is_traversing_link(route: Route) -> bool:
    return route.phase == RoutePhase.RUN_UP or route.phase == RoutePhase.TAKE_OFF or route.phase == RoutePhase.FLIGHT


@jit(inline=False)
def approach_link(
    navmesh: NavMesh, position: Vec3, movement: Movement, goal: Mut[Goal], route: Mut[Route], time: Time
) -> None:
    distance = (route.corner - position).flat().length()
    goal.forced = distance < LINE_UP_DISTANCE
    goal.forced_speed = min(goal.speed, _MIN_APPROACH_SPEED + distance / _SLOWING_SECONDS)
    speed = movement.velocity.length()
    # Two that head for one start block each other for ever, so one that is stalled runs up from where it stands.
    is_stalled = goal.forced and speed < _STALLED_SPEED and time.seconds % _STALL_TEST_SECONDS < time.dt
    if (distance <= max(0.5 * navmesh.cell, speed * time.dt) or is_stalled) and movement.mode == Mode.WALKING:
        begin_phase(route, RoutePhase.RUN_UP, time)


@jit(inline=False)
def traverse_link(
    navmesh: NavMesh,
    position: Vec3,
    movement: Movement,
    goal: Mut[Goal],
    route: Mut[Route],
    intent: Mut[Intent],
    time: Time,
) -> bool:
    """Advance a traversal by one tick. Returns False once it has ended, whether it succeeded or not."""
    seconds = seconds_in_phase(route, time)
    on_foot = movement.mode == Mode.WALKING
    direction = (route.next_point - route.corner).flat().normalized()
    if movement.mode == Mode.FALLING:
        route.phase = RoutePhase.FLIGHT
    elif route.phase == RoutePhase.TAKE_OFF and seconds > _TAKE_OFF_TIMEOUT:
        route.phase = RoutePhase.UNPLANNED
        route.failed_jumps += 1
    elif route.phase == RoutePhase.FLIGHT:
        short_by = (route.next_point - position).dot(direction)
        is_short = short_by > navmesh.snap_distance or position.z < route.next_point.z - navmesh.snap_distance / 2
        route.phase = RoutePhase.UNPLANNED
        route.failed_jumps = route.failed_jumps + 1 if is_short else 0
    elif seconds > _RUN_UP_TIMEOUT or not on_foot:
        route.phase = RoutePhase.UNPLANNED
    if not goal.forced or not 0 <= route.link < len(navmesh.links):  # it was stopped meanwhile, or the navmesh changed
        route.phase = RoutePhase.UNPLANNED
    if route.phase == RoutePhase.UNPLANNED:
        return False
    link = navmesh.links[route.link]
    set_direction(goal, direction, route.remaining)
    goal.forced_speed = f32(0) if route.phase == RoutePhase.TAKE_OFF else link.speed
    speed = movement.velocity.dot(direction)
    if (
        route.phase == RoutePhase.RUN_UP
        and link.is_jump
        and (position - route.corner).dot(direction) + speed * time.dt > link.run_up
    ):
        if speed < _MIN_SPEED_FRACTION * link.speed:
            route.phase = RoutePhase.UNPLANNED
            return False
        intent.press(Action.JUMP)
        begin_phase(route, RoutePhase.TAKE_OFF, time)
    return True
