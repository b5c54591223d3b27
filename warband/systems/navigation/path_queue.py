"""The path queue: each tick's budget of search work is shared out among the workers and the fields being built.

The budget is in work and never in time, so a result comes on the same tick whatever the machine and the caches.
"""

import math

from warband.components.navigation import FieldState, FlowFields, PathQuery, PathQueue
from warband.components.navmeshes import NavMeshes
from warband.components.neighbours import Neighbours
from warband.ecs import Mut, Reader, Time, Writer, jit, local, system
from warband.spatial.navigation.search import MAX_EXTRA_NODES
from warband.systems.navigation.flow_fields import field_capacity, query_of, search_of_field
from warband.systems.navigation.path_search import SearchParams, run_search
from warband.systems.navigation.route_state import PathRequest
from warband.systems.navigation.search_state import WORKERS, SearchJob, SearchJobDone, SearchScratch

# A path across a town takes some 250 units of work.
WORK_PER_BODY = 180  # in a second
MIN_WORK = 360_000  # in a second

_WORK_OF_ASKING = 3  # that a character has done on this tick, to find that it needs a search
_REQUESTS_PER_WORKER = 32  # fewer are not worth another worker, whose memory is cold
_NO_LIMIT = 2**62


@system
def schedule_searches(
    requests: Reader[PathRequest],
    queue: Mut[PathQueue],
    fields: Mut[FlowFields],
    scratch: Mut[SearchScratch],
    neighbours: Neighbours,
    time: Time,
    params: SearchParams,
    jobs: Writer[SearchJob],
) -> None:
    for request in requests:
        queue.waiting.append(request.who)
    building = 0
    for field in fields.fields:
        building += field.state == FieldState.BUILDING
    if len(queue.waiting) + len(queue.suspended) + building == 0:
        return
    _reserve_memory(scratch, params.navmeshes)
    _refresh_fields(fields, scratch, params)
    stride = min(-(-len(queue.waiting) // _REQUESTS_PER_WORKER), WORKERS)
    workers = (1 << stride) - 1
    for suspended in queue.suspended:
        workers |= 1 << suspended.worker
    budget = math.ceil(WORK_PER_BODY * len(neighbours.grid.entries) * time.dt) - _WORK_OF_ASKING * len(requests)
    budget = max(budget, math.ceil(MIN_WORK * time.dt))
    # A field spares many searches, so those being built have half.
    field_budget = (budget // 2 if workers else budget) if building else 0
    for row, field in enumerate(fields.fields):
        if field.state == FieldState.BUILDING:
            jobs.send(SearchJob(search_of_field(row), field_budget // building + 1, 0))
    for worker in range(WORKERS):
        if workers >> worker & 1:
            jobs.send(SearchJob(worker, (budget - field_budget) // workers.bit_count() + 1, stride))


@jit
def _reserve_memory(scratch: Mut[SearchScratch], navmeshes: NavMeshes) -> None:
    count = WORKERS + field_capacity(navmeshes)
    if scratch.navmesh_revision != navmeshes.revision:
        scratch.navmesh_revision = navmeshes.revision
        scratch.queries.clear()
    for graph in navmeshes.graphs:
        if scratch.pool.reserve(count, graph):
            scratch.queries.clear()
    while len(scratch.queries) < count:
        scratch.queries.append(PathQuery())
    scratch.ring_nodes.set_length(WORKERS * MAX_EXTRA_NODES)


@jit
def _refresh_fields(fields: Mut[FlowFields], scratch: SearchScratch, params: SearchParams) -> None:
    """Drop the fields of navmeshes that have gone. Build again those not in memory, after a load or a restore."""
    navmeshes = params.navmeshes
    while len(fields.fields) > field_capacity(navmeshes):
        fields.fields.pop()
    for row, field in enumerate(fields.fields):
        if field.navmesh_row >= len(navmeshes.meshes) or navmeshes.meshes[field.navmesh_row].key != field.navmesh_key:
            field.state = FieldState.COUNTING
            field.work = 0
        elif field.state == FieldState.READY:
            number = search_of_field(row)
            query = local(query_of(field))
            if not (scratch.queries[number].is_same_search(query) and scratch.pool.search(number).is_finished()):
                run_search(number, query, 0, _NO_LIMIT, scratch, params)
                scratch.remember(number, query)


@system
def finish_searches(reports: Reader[SearchJobDone], queue: Mut[PathQueue], fields: Mut[FlowFields], time: Time) -> None:
    """Take the requests that were served out of the queue, and keep the searches that must go on."""
    if len(reports) == 0:
        return
    queue.suspended.clear()
    for report in reports:
        if report.search >= WORKERS:
            field = fields.fields[report.search - WORKERS]
            field.work = report.suspended.work
            field.last_used = time.seconds
            field.state = FieldState.BUILDING if report.is_suspended else FieldState.READY
        else:
            for turn in range(report.taken):
                queue.waiting[report.search + turn * report.stride] = 0
            if report.is_suspended:
                queue.suspended.append(report.suspended)
    kept = 0
    for row in range(len(queue.waiting)):
        queue.waiting[kept] = queue.waiting[row]
        kept += queue.waiting[row] != 0
    queue.waiting.resize(kept)
