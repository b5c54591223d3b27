"""Goals on platforms, which carry them. One on a character's own deck needs no route on the navmesh."""

from warband.components.formation import FormationSlot
from warband.components.goal import Goal, GoalStatus
from warband.components.movement import Floor, Mode
from warband.components.navigation import Route, RoutePhase
from warband.components.neighbours import Neighbours
from warband.components.off_mesh import DeckGoal, OffMeshRoute
from warband.components.terrain import Terrain
from warband.ecs import Commands, Entity, Mut, Point, Time, Vec3, f32, jit, system
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.clock import end_of_tick
from warband.systems.navigation.link_traversal import is_traversing_link
from warband.systems.navigation.off_mesh.walking import from_platform
from warband.systems.platform_riding import has_platforms

_MAX_DEPTH = 0.5  # metres under a deck, at which a point is still on it
_PLACE_HEIGHT = 1.0  # metres over a deck, likewise
_JUMP_HEIGHT = 4.0  # the same for a body, which may be in the air


@jit(inline=False)
def is_goal_on_own_deck(
    me: Entity, agent: Agent, floor: Floor, goal: Goal, route: Route, params: AvoidanceParams
) -> bool:
    """The place of a `go_to` is tested only as its way is planned, so that a deck which passes does not take it."""
    is_planned = route.phase != RoutePhase.UNPLANNED and route.phase != RoutePhase.ON_DECK
    if (goal.announced and is_planned) or is_traversing_link(route):
        return False
    up = params.neighbours.frames.up_of(me)
    deck = -1
    if agent.mode == Mode.WALKING and agent.entity == me and floor.hit:
        deck = floor.platform
    elif agent.mode == Mode.WALKING or agent.mode == Mode.FALLING:
        deck = _deck_under(agent.position, up, f32(_JUMP_HEIGHT), params)
    return deck >= 0 and deck == _deck_under(goal.position, up, _height_allowed(goal), params)


@system(when=has_platforms)
def carry_deck_goals(
    me: Entity,
    goal: Mut[Goal],
    route: Mut[Route],
    slot: Mut[FormationSlot] | None,
    far_goal: Mut[DeckGoal] | None,
    way: Mut[OffMeshRoute] | None,
    terrain: Terrain,
    neighbours: Neighbours,
    time: Time,
    commands: Commands,
) -> None:
    """Move each such goal to where its deck is as this tick ends. That goes on once it is reached: it is a place."""
    carried = goal.position
    is_live = goal.status != GoalStatus.NONE and not goal.is_new
    if far_goal is not None and is_live and far_goal.position == goal.position:
        carried = far_goal.position = from_platform(terrain, far_goal.platform, far_goal.place, end_of_tick(time))
    elif far_goal is not None:
        commands.remove(me, DeckGoal)
    elif is_live and route.phase == RoutePhase.ON_DECK:
        start, move = _probe(goal.position, neighbours.frames.up_of(me), _height_allowed(goal))
        deck = terrain.platforms.ray(time.seconds, start, move).platform
        if deck >= 0:
            carried = terrain.platforms.carry(deck, goal.position, time.seconds, end_of_tick(time))
    if carried == goal.position:
        return
    if not route.is_approaching:
        route.goal += carried - goal.position
    if way is not None:
        way.goal += carried - goal.position
    if slot is not None and slot.position == goal.position:
        slot.position = carried
    goal.position = carried


@jit
def _height_allowed(goal: Goal) -> f32:
    return f32(_PLACE_HEIGHT if goal.announced else _JUMP_HEIGHT)


@jit
def _probe(point: Point, up: Vec3, height: f32) -> tuple[Point, Vec3]:
    return point + up * _MAX_DEPTH, up * -(_MAX_DEPTH + height)


@jit
def _deck_under(point: Point, up: Vec3, height: f32, params: AvoidanceParams) -> int:
    start, move = _probe(point, up, height)
    return params.terrain.ray(start, move, params.time.seconds).platform
