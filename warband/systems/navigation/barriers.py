"""Barriers: which obstacle a character should break to reach its goal.

It is looked for along the way there is with none. If the character cannot break all on that way, it is the first on
a way by the fewest breaches.
"""

from warband.components.body import Body, Transform
from warband.components.goal import Goal
from warband.components.navigation import Route
from warband.components.obstacles import BarrierFound, FindBarrier, can_hurt
from warband.ecs import (
    EMPTY,
    Buffer,
    Entity,
    Lookup,
    Mut,
    Point,
    Reader,
    Vec3,
    Writer,
    bundle,
    f32,
    jit,
    local,
    resource,
    struct,
    system,
)
from warband.spatial.collision.contacts import find_first_sweep_contact
from warband.spatial.navigation.goal_location import can_reach, locate_goal
from warband.spatial.navigation.navmesh import FAR, NO_NAVMESH, NO_POLYGON, NavPoint
from warband.spatial.navigation.pathfinder import PathScratch, append_whole_path
from warband.systems.navigation.breach_search import NO_BREACH, BreachSearch
from warband.systems.navigation.breaches import BreachAccess, BreachTable, capsule_over_steps, update_breaches

_MAX_SEARCHES = 16  # in a tick
_MAX_ANSWERS = 2048  # in a tick, counting those that share a search
_MAX_TABLES = 32  # of breaches
_SHARE_DISTANCE = 8.0  # metres between two starts, and between their goals, within which they share one


@resource
class BarrierQueue:
    waiting: Buffer[Entity] = EMPTY


@struct
class _Answer:
    navmesh_row: int
    team: int
    region: int  # of its start
    start: Vec3
    goal: Vec3
    obstacle: Entity = 0
    point: Point = Point(0, 0, 0)
    meets_unbreakable: bool = False  # the way that there is with no obstacles


@resource(scratch=True)
class BarrierScratch:
    paths: PathScratch = PathScratch()
    answers: Buffer[_Answer] = EMPTY  # of this tick
    breach_tables: Buffer[BreachTable] = EMPTY
    breach_search: BreachSearch = BreachSearch()


@bundle
class BarrierParams:
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    goals: Lookup[Goal]
    routes: Lookup[Route]
    level: BreachAccess
    scratch: Mut[BarrierScratch]


@system
def find_barriers(
    requests: Reader[FindBarrier], queue: Mut[BarrierQueue], params: BarrierParams, found: Writer[BarrierFound]
) -> None:
    for request in requests:
        queue.waiting.append(request.who)
    answers = params.scratch.answers
    answers.clear()
    served = 0
    while served < min(len(queue.waiting), _MAX_ANSWERS) and len(answers) < _MAX_SEARCHES:
        who = queue.waiting[served]
        served += 1
        if who in params.goals:
            row = _answer_row(who, params)
            found.send(
                BarrierFound(who, answers[row].obstacle, answers[row].point)
                if row >= 0
                else BarrierFound(who, 0, Point(0, 0, 0))
            )
    for row in range(served if served > 0 else len(queue.waiting), len(queue.waiting)):
        queue.waiting[row - served] = queue.waiting[row]
    queue.waiting.resize(len(queue.waiting) - served)


@jit(inline=False)
def _answer_row(who: Entity, params: BarrierParams) -> int:
    """The row of the answer for a character, or -1 if it is on no navmesh or has a way."""
    row = params.level.navmeshes.row_of(params.bodies[who].kind)
    if row == NO_NAVMESH:
        return -1
    navmesh = params.level.navmeshes.meshes[row]
    start = navmesh.locate(params.transforms[who].position - navmesh.origin)
    goal = params.goals[who].position - navmesh.origin
    if start.polygon == NO_POLYGON or _has_way(who, row, start, goal, params):
        return -1
    region = params.level.navmeshes.graphs[row].polygon_regions[start.polygon]
    team = params.bodies[who].team
    answers = params.scratch.answers
    for number, answer in enumerate(answers):
        is_near = max((answer.start - start.position).length(), (answer.goal - goal).length()) <= _SHARE_DISTANCE
        if is_near and answer.navmesh_row == row and answer.team == team and answer.region == region:
            return number
    answers.append(_Answer(row, team, region, start.position, goal))
    added = answers[len(answers) - 1]
    _search_bare_way(added, start, params)
    if added.obstacle == 0 or added.meets_unbreakable:
        _search_breaches(added, start, params)
    return len(answers) - 1


@jit(inline=False)
def _has_way(who: Entity, row: int, start: NavPoint, goal: Vec3, params: BarrierParams) -> bool:
    """A goal can also end short for a crowd, or a way can have opened since. Nothing need be broken then."""
    navmesh, graph = params.level.navmeshes.meshes[row], params.level.navmeshes.graphs[row]
    if navmesh.is_stale or who not in params.routes:
        return False
    pool = params.scratch.paths.pool
    pool.reserve(1, graph)
    end = locate_goal(navmesh, params.level.terrain.geometry, goal)
    return can_reach(graph, pool.search(0), start, end, params.routes[who].link_speed)


@jit(inline=False)
def _search_bare_way(answer: Mut[_Answer], start: NavPoint, params: BarrierParams) -> None:
    """The barrier is the last obstacle on the way whose near side can be reached. Those before can be gone round."""
    baked = params.level.baked.baked[answer.navmesh_row]
    paths = params.scratch.paths
    paths.points.clear()
    goal = locate_goal(baked.navmesh, baked.inputs.grid.geometry, answer.goal)
    append_whole_path(paths, baked.navmesh, baked.graph, baked.navmesh.locate(start.position), goal, f32(FAR))
    for row in range(1, len(paths.points)):
        _sweep_leg(answer, start, paths.points[row - 1], paths.points[row], params)


@jit(inline=False)
def _sweep_leg(answer: Mut[_Answer], start: NavPoint, first: Vec3, last: Vec3, params: BarrierParams) -> None:
    navmesh = params.level.navmeshes.meshes[answer.navmesh_row]
    graph = params.level.navmeshes.graphs[answer.navmesh_row]
    agent = params.level.navmeshes.sizes[answer.navmesh_row]
    geometry = params.level.terrain.geometry
    pool = params.scratch.paths.pool
    pool.reserve(1, graph)
    capsule = capsule_over_steps(navmesh, agent, first)
    move = last - first
    level = geometry.bvh.along(capsule.centre(), capsule.aabb_half_extents(), move)
    furthest = f32(-1)
    for row in geometry.obstacles.along(level.bounds, level.swept_box):
        candidates = local(geometry.obstacles.triangles_along(row, level))
        hit = find_first_sweep_contact(geometry.obstacles.triangles, candidates, capsule, move)
        who = geometry.obstacles.rows[row].id
        answer.meets_unbreakable |= hit.found and not can_hurt(params.level.breakables, who, answer.team)
        if not hit.found or hit.fraction <= furthest or (hit.depth > 0 and first != params.scratch.paths.points[0]):
            continue
        place = first + move * hit.fraction
        near = navmesh.locate(place)
        is_beside = near.polygon != NO_POLYGON and navmesh.is_at(near.position, place, navmesh.cell)
        if is_beside and can_reach(graph, pool.search(0), start, near, f32(FAR)):
            furthest = hit.fraction
            answer.obstacle = who
            answer.point = navmesh.origin + near.position


@jit(inline=False)
def _search_breaches(answer: Mut[_Answer], start: NavPoint, params: BarrierParams) -> None:
    level = params.level
    navmesh = level.navmeshes.meshes[answer.navmesh_row]
    goal = locate_goal(navmesh, level.terrain.geometry, answer.goal)
    if goal.polygon == NO_POLYGON or navmesh.is_stale:
        return
    table = params.scratch.breach_tables[_table_row(answer, params.scratch.breach_tables)]
    update_breaches(table, level)
    graph = level.navmeshes.graphs[answer.navmesh_row]
    row = params.scratch.breach_search.find_first(graph, table.breaches.items, start, goal)
    if row != NO_BREACH:
        answer.obstacle = table.breaches[row].obstacle
        answer.point = navmesh.origin + table.breaches[row].near


@jit
def _table_row(answer: _Answer, tables: Mut[Buffer[BreachTable]]) -> int:
    """The row of the table for an answer's navmesh and team. With no room, the last one is given over to them."""
    for row, table in enumerate(tables):
        if table.navmesh_row == answer.navmesh_row and table.team == answer.team:
            return row
    last = min(len(tables), _MAX_TABLES - 1)
    tables.resize(last + 1)
    tables[last].navmesh_row = answer.navmesh_row
    tables[last].team = answer.team
    tables[last].navmesh_key = 0
    return last
