"""The search workers. Each takes its share of the path queue until its budget is spent, on whichever thread is free."""

from warband.components.goal import NO_CHOICES, Goal, GoalStatus
from warband.components.navigation import (
    BlockedPlaces,
    CorridorEnd,
    FlowFields,
    PathQuery,
    PathQueue,
    Route,
    SuspendedSearch,
)
from warband.components.navmeshes import NavMeshes
from warband.ecs import Entity, Lookup, Mut, Writer, assign, bundle, copy, f32, jit, local, system
from warband.ecs.parameters import prefetch_component, prefetch_slot
from warband.spatial.navigation.goal_location import can_reach, locate_goal, nearest_reachable
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON
from warband.spatial.navigation.search import goal_marker
from warband.systems.navigation.flight_planning import plan_flight
from warband.systems.navigation.flow_fields import find_ready_field, query_of, search_of_field
from warband.systems.navigation.off_mesh.requests import may_leave_navmesh
from warband.systems.navigation.path_search import (
    SearchParams,
    find_straight_walk,
    read_corridor,
    read_field,
    run_search,
)
from warband.systems.navigation.search_state import (
    NO_FIELD,
    WORKERS,
    PathResult,
    SearchJob,
    SearchJobDone,
    SearchScratch,
)

_HEURISTIC_WEIGHT = 1.05  # a route may be this many times the shortest, and is far less on average
_CLUTTERED_WEIGHT = 1.1  # among many obstacles, which the landmarks do not know of
_MANY_OBSTACLES = 100
_WORK_PER_REQUEST = 12  # for locating its ends and reading its corridor


@bundle
class WorkerParams:
    search: SearchParams
    queue: PathQueue
    fields: FlowFields
    scratch: SearchScratch
    goals: Lookup[Goal]
    routes: Lookup[Route]
    blocked_places: Lookup[BlockedPlaces]
    results: Writer[PathResult]
    reports: Writer[SearchJobDone]


@system
def run_search_jobs(job: SearchJob, params: WorkerParams) -> None:
    if job.search >= WORKERS:
        _build_field(job, params)
        return
    query = local(PathQuery())
    spent = 0
    is_finished = True
    for suspended in params.queue.suspended:
        if suspended.worker == job.search:
            assign(query, suspended.query)
            is_finished, spent = _search(job.search, query, suspended.work, job.budget, params)
    taken = 0
    while is_finished and spent < job.budget and job.search < job.stride:
        row = job.search + taken * job.stride
        if row >= len(params.queue.waiting):
            break
        taken += 1
        _prefetch_requests(row, job.stride, params)
        is_finished, work = _serve(job.search, params.queue.waiting[row], query, job.budget - spent, params)
        spent += work + _WORK_PER_REQUEST
    _report(job, taken, is_finished, query, params)


@jit
def _prefetch_requests(row: int, stride: int, params: WorkerParams) -> None:
    """Each of a worker's next requests is one load further on its way into the cache."""
    waiting = params.queue.waiting
    if row + 2 * stride < len(waiting):
        prefetch_slot(params.routes, waiting[row + 2 * stride])
    if row + stride < len(waiting):
        prefetch_component(params.routes, waiting[row + stride])
        prefetch_component(params.goals, waiting[row + stride])


@jit
def _build_field(job: SearchJob, params: WorkerParams) -> None:
    field = params.fields.fields[job.search - WORKERS]
    query = local(query_of(field))
    run_search(job.search, query, field.work, field.work + job.budget, params.scratch, params.search)
    params.scratch.remember(job.search, query)
    _report(job, 0, params.scratch.pool.search(job.search).is_finished(), query, params)


@jit(inline=False)
def _report(job: SearchJob, taken: int, is_finished: bool, query: PathQuery, params: WorkerParams) -> None:
    """A finished search is reported with no query, as what its memory holds is not state."""
    number = job.search
    if is_finished:
        params.reports.send(SearchJobDone(number, taken, job.stride, False, SuspendedSearch(number, 0, PathQuery())))
    else:
        params.scratch.remember(number, query)
        work = params.scratch.pool.search(number).headers[0].work
        params.reports.send(SearchJobDone(number, taken, job.stride, True, SuspendedSearch(number, work, query)))


@jit(inline=False)
def _serve(worker: int, who: Entity, query: Mut[PathQuery], budget: int, params: WorkerParams) -> tuple[bool, int]:
    """Answer one request, or begin to. Returns whether it is answered, and the work."""
    params.scratch.forget(worker)
    if who not in params.routes or who not in params.goals:
        return True, 0
    goal, route = params.goals[who], params.routes[who]
    navmeshes = params.search.navmeshes
    result = local(PathResult(who, 0, route.goal))
    if goal.status != GoalStatus.GOING or goal.is_new or not _may_search_from(route, navmeshes):
        params.results.send(copy(result))
        return True, 0
    navmesh = navmeshes.meshes[route.navmesh_row]
    _fill_query(query, who, navmesh.key, goal, route, params)
    result.navmesh_key = navmesh.key
    work = plan_flight(query, params.scratch.pool.search(worker), result.corridor, params.search) if query.flies else 0
    if result.corridor.count == 0 and query.start.polygon != NO_POLYGON:
        has_goal = query.goal.polygon != NO_POLYGON
        if not query.flies:
            has_goal, work = _resolve_goal(worker, query, goal.or_nearest, route, params)
        if has_goal:
            is_read, reading = _read_without_search(worker, query, result, params)
            work += reading
            if not is_read:
                is_finished, searching = _search(worker, query, 0, budget - work, params)
                return is_finished, work + searching
    _send(query, result, params)
    return True, work


@jit
def _may_search_from(route: Route, navmeshes: NavMeshes) -> bool:
    """One who has come onto a dormant region while waiting must ask again, which wakes it. So must one whose polygon
    is another now, as it may be after a load.
    """
    if not route.has_navmesh(navmeshes):
        return False
    if route.flies or route.here.polygon == NO_POLYGON:
        return True
    is_located = navmeshes.meshes[route.navmesh_row].holds(route.here)
    return is_located and not navmeshes.graphs[route.navmesh_row].is_dormant(route.here.polygon)


@jit
def _fill_query(query: Mut[PathQuery], who: Entity, key: int, goal: Goal, route: Route, params: WorkerParams) -> None:
    is_cluttered = len(params.search.terrain.geometry.obstacles.index) > _MANY_OBSTACLES
    weight = f32(1) if route.needs_shortest else f32(_CLUTTERED_WEIGHT if is_cluttered else _HEURISTIC_WEIGHT)
    assign(query, PathQuery(who, key, route.navmesh_row, route.here, route.goal))
    query.choices = NO_CHOICES if route.flies else goal.choices
    query.link_speed = route.link_speed
    query.heuristic_weight = weight
    query.flies = route.flies
    if route.is_blocked and who in params.blocked_places:
        assign(query.blocked, params.blocked_places[who].places)


@jit(inline=False)
def _resolve_goal(
    worker: int, query: Mut[PathQuery], or_nearest: bool, route: Route, params: WorkerParams
) -> tuple[bool, int]:
    """Set `query.goal`. Returns whether there is a way to it, and the work. Only a search can tell that of choices."""
    navmesh = params.search.navmeshes.meshes[query.navmesh_row]
    graph = params.search.navmeshes.graphs[query.navmesh_row]
    query.goal = locate_goal(navmesh, params.search.terrain.geometry, query.target)
    if query.choices != NO_CHOICES:
        return True, 0
    marks = params.scratch.pool.search(worker)
    is_reachable = can_reach(graph, marks, query.start, query.goal, query.link_speed)
    or_nearest = (
        or_nearest and not is_reachable and not may_leave_navmesh(route, params.search.navmeshes, params.search.terrain)
    )
    if or_nearest:
        query.goal = nearest_reachable(navmesh, graph, marks, query.start, query.target)
    return is_reachable or or_nearest, marks.headers[0].work


@jit(inline=False)
def _read_without_search(
    worker: int, query: Mut[PathQuery], result: Mut[PathResult], params: WorkerParams
) -> tuple[bool, int]:
    """Answer by a straight walk, or from a flow field. Returns whether that could be done, and the work."""
    no_ring = params.scratch.ring_nodes_of(worker)[:0]
    if query.choices == NO_CHOICES and find_straight_walk(query, f32(FAR), params.search)[1] < FAR:
        read_corridor(params.scratch.pool.search(worker), query, goal_marker(0), no_ring, result, params.search)
        return True, 0
    navmesh = params.search.navmeshes.meshes[query.navmesh_row]
    result.field = NO_FIELD if query.blocked.count > 0 else find_ready_field(params.fields, navmesh, query)
    if result.field == NO_FIELD:
        return False, 0
    if query.choices == NO_CHOICES:
        shared = params.fields.fields[result.field].goal
        result.drift = (shared.position - query.goal.position).length()
        query.goal = shared
    return True, read_field(
        params.scratch.pool.search(search_of_field(result.field)), query, no_ring, result, params.search
    )


@jit(inline=False)
def _search(worker: int, query: PathQuery, done: int, budget: int, params: WorkerParams) -> tuple[bool, int]:
    """Run or resume a search, and send its result if it ends. Returns whether it has, and the work."""
    navmeshes = params.search.navmeshes
    result = local(PathResult(query.who, 0, query.target))
    has_navmesh = (
        query.navmesh_row < len(navmeshes.meshes) and navmeshes.meshes[query.navmesh_row].key == query.navmesh_key
    )
    if not has_navmesh or (done > 0 and not (query.flies or query.has_its_ends(navmeshes.meshes[query.navmesh_row]))):
        params.results.send(copy(result))
        return True, 0
    run_search(worker, query, done, done + budget, params.scratch, params.search)
    search = params.scratch.pool.search(worker)
    header = search.headers[0]
    if search.is_finished():
        result.navmesh_key = query.navmesh_key
        result.work = min(header.work, 2**30) if query.blocked.count == 0 else 0
        if header.best_cost < FAR:
            read_corridor(search, query, header.first_node, params.scratch.ring_nodes_of(worker), result, params.search)
        _send(query, result, params)
    return search.is_finished(), header.work - done


@jit(inline=False)
def _send(query: PathQuery, result: Mut[PathResult], params: WorkerParams) -> None:
    result.choices = query.choices
    result.was_blocked = query.blocked.count > 0
    result.navmesh_row = query.navmesh_row
    result.goal = query.goal
    result.link_speed = query.link_speed
    result.distance = (query.goal.position - query.start.position).length()
    if query.flies and result.corridor.count > 0 and not result.corridor.is_airborne:
        result.corridor.end = CorridorEnd.OPEN  # from the ground beneath its goal it flies on
    params.results.send(copy(result))
