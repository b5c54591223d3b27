"""Orders to a slot in a formation: ending those whose centre cannot be reached, and facing the front on arrival."""

import math

from warband.components.body import Body, Transform
from warband.components.formation import FormationCentre, FormationSlot
from warband.components.goal import Arrived, Goal, GoalStatus, Unreachable
from warband.components.movement import Mode, Movement
from warband.components.obstacles import LevelChanged
from warband.components.terrain import Terrain
from warband.ecs import Commands, Entity, Lookup, Mut, Point, Reader, Writer, bundle, jit, resource, system
from warband.spatial.navigation.goal_location import can_reach, locate_goal
from warband.spatial.navigation.navmesh import NO_NAVMESH, NO_POLYGON
from warband.spatial.navigation.search_pool import SearchPool
from warband.systems.avoidance.agent import Agent, AvoidanceParams, agent_of, navmesh_row_of
from warband.systems.goals import give_up


@resource(scratch=True)
class CentreTest:
    """Scratch memory, and the latest answer, which most members of a formation share."""

    pool: SearchPool = SearchPool()
    navmesh_key: int = 0
    revision: int = 0
    region: int = -1
    centre: Point = Point(0, 0, 0)
    is_reachable: bool = False


@bundle
class CentreParams:
    test: Mut[CentreTest]
    terrain: Terrain
    changes: Reader[LevelChanged]
    failures: Writer[Unreachable]
    commands: Commands


@system
def check_formation_centres(
    me: Entity,
    centre: Mut[FormationCentre],
    slot: FormationSlot,
    transform: Transform,
    body: Body,
    movement: Movement,
    goal: Mut[Goal],
    params: CentreParams,
    avoidance: AvoidanceParams,
) -> None:
    if not (body.alive and goal.status == GoalStatus.GOING and goal.position == slot.position):
        params.commands.remove(me, FormationCentre)
    elif len(params.changes) > 0 or centre.is_due:
        agent = agent_of(me, transform.position, body, movement, avoidance)
        row = navmesh_row_of(agent, avoidance)
        centre.is_due = row != NO_NAVMESH and avoidance.navmeshes.meshes[row].is_stale
        if centre.is_due:
            return
        is_under_way = centre.has_been_tested
        centre.has_been_tested = True
        if _may_reach(agent, row, centre.position, params, avoidance):
            return
        params.commands.remove(me, FormationCentre)
        has_other_ways = len(params.terrain.platforms.rows) + len(params.terrain.volumes.rows) > 0
        if is_under_way or has_other_ways or agent.entity != me:
            goal.or_nearest = False  # it may still reach its slot, and its own search will tell
        else:
            goal.position = centre.position
            give_up(me, goal, params.failures)
            params.commands.remove(me, FormationSlot)


@jit
def _may_reach(agent: Agent, row: int, centre: Point, params: CentreParams, avoidance: AvoidanceParams) -> bool:
    """False only if no walk or link of its navmesh leads there."""
    if row == NO_NAVMESH or agent.mode == Mode.FLYING or avoidance.neighbours.frames.is_tilted(agent.entity):
        return True
    navmesh = avoidance.navmeshes.meshes[row]
    graph = avoidance.navmeshes.graphs[row]
    start = navmesh.locate(agent.position - navmesh.origin)
    if start.polygon == NO_POLYGON:
        return True
    test = params.test
    region = graph.polygon_regions[start.polygon]
    if graph.is_dormant(start.polygon):
        return True
    revision = avoidance.navmeshes.revision
    if (test.navmesh_key, test.revision, test.region) != (navmesh.key, revision, region) or test.centre != centre:
        test.revision = revision
        test.navmesh_key = navmesh.key
        test.region = region
        test.centre = centre
        test.pool.reserve(1, graph)
        end = locate_goal(navmesh, params.terrain.geometry, centre - navmesh.origin)
        test.is_reachable = can_reach(graph, test.pool.search(0), start, end, math.inf)
    return test.is_reachable


@system
def face_formation_front(
    arrived: Arrived, slots: Lookup[FormationSlot], goals: Lookup[Mut[Goal]], commands: Commands
) -> None:
    who = arrived.who
    if who in slots and who in goals:
        if slots[who].position == arrived.position:
            goals[who].face(slots[who].yaw)
        commands.remove(who, FormationSlot)
