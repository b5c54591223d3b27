"""Going straight: the way of a character that the navmesh cannot serve."""

from warband.components.goal import NO_CHOICES, Goal, Guidance
from warband.components.navigation import Route, RoutePhase
from warband.ecs import Entity, Mut, jit
from warband.spatial.navigation.navmesh import NavMesh, NavPoint
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.avoidance.update import aim_straight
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
    go_straight(me, agent, goal, route, params)
    if is_on_deck:
        route.phase = RoutePhase.ON_DECK
    goal.guidance = Guidance.DECK
