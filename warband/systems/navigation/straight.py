"""Going straight: the way of a character that the navmesh cannot serve."""

from warband.components.goal import NO_CHOICES, Goal, Guidance
from warband.components.navigation import Route, RoutePhase
from warband.ecs import Entity, Mut, jit
from warband.spatial.navigation.navmesh import NavMesh, NavPoint
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.avoidance.update import aim_straight, head_straight
from warband.systems.goals import arrive
from warband.systems.navigation.route_validation import forget_setbacks, is_other_goal


@jit(inline=False)
def go_straight(me: Entity, agent: Agent, goal: Mut[Goal], route: Mut[Route], params: AvoidanceParams) -> None:
    route.phase = RoutePhase.UNPLANNED
    aim_straight(me, agent, goal, params)


@jit(inline=False)
def follow_straight(
    me: Entity,
    agent: Agent,
    navmesh: NavMesh,
    is_on_deck: bool,
    goal: Mut[Goal],
    route: Mut[Route],
    params: AvoidanceParams,
) -> None:
    """Go straight all the way, on a deck or under turned gravity, and keep what its progress is measured by."""
    target = goal.position - navmesh.origin
    route.here = NavPoint(agent.position - navmesh.origin)
    if is_other_goal(route.goal, target, route):
        forget_setbacks(route)
    route.min_distance += (target - route.goal).length()
    route.goal = target
    route.is_approaching = False
    goal.choices = NO_CHOICES  # its position is the nearest of them by air
    if head_straight(me, agent, goal, params) and _is_goal_in_sight(me, agent, goal, params):
        arrive(me, goal, params.arrivals)
    route.phase = RoutePhase.ON_DECK if is_on_deck else RoutePhase.UNPLANNED
    goal.guidance = Guidance.DECK


@jit
def _is_goal_in_sight(me: Entity, agent: Agent, goal: Goal, params: AvoidanceParams) -> bool:
    """At half its height. The ray stops a radius short, as a goal may be against a wall."""
    offset = goal.position - agent.position
    middle = agent.position + params.neighbours.frames.up_of(me) * (0.5 * agent.height)
    return not params.terrain.ray(middle, offset - offset.limited(agent.radius), params.time.seconds).found
