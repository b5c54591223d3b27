"""Running one query's search as far as a budget allows, and reading a corridor from it. Any thread may do so."""

from warband.components.goal import NO_CHOICES, GoalChoices
from warband.components.navigation import CORRIDOR_CORNERS, Corridor, CorridorEnd, PathQuery
from warband.components.navmeshes import NavMeshes
from warband.components.terrain import Terrain
from warband.ecs import Mut, Span, bundle, copy, f32, jit, local
from warband.spatial.navigation.disc_search import expand_round_discs, join_ring_nodes, place_ring_nodes
from warband.spatial.navigation.discs import Disc, is_blocked
from warband.spatial.navigation.goal_location import locate_goal
from warband.spatial.navigation.graph import inset, is_straight_walk
from warband.spatial.navigation.navmesh import FAR, NO_LINK, NO_POLYGON, NavPoint
from warband.spatial.navigation.search import WORK_PER_RAY, Search, find_field_entry, goal_marker
from warband.spatial.navigation.string_pulling import NodePath, link_at, next_corner, straightest_link
from warband.systems.navigation.location import navmesh_position
from warband.systems.navigation.search_state import WORKERS, PathResult, SearchScratch


@bundle
class SearchParams:
    navmeshes: NavMeshes
    terrain: Terrain
    choices: GoalChoices


@jit
def _discs_of(query: PathQuery) -> Span[Disc]:
    return query.blocked.discs[: query.blocked.count]


@jit
def _goal_count(query: PathQuery, params: SearchParams) -> int:
    return 1 if query.choices == NO_CHOICES else len(params.choices.places_of(query.choices))


@jit(inline=False)
def _goal_of(query: PathQuery, number: int, params: SearchParams) -> NavPoint:
    if query.choices == NO_CHOICES:
        return query.goal
    navmesh = params.navmeshes.meshes[query.navmesh_row]
    place = params.choices.places_of(query.choices)[number]
    height = params.navmeshes.sizes[query.navmesh_row].height
    return locate_goal(navmesh, params.terrain.geometry, navmesh_position(navmesh, params.terrain, place, height))


@jit(inline=False)
def find_straight_walk(query: PathQuery, max_length: f32, params: SearchParams) -> tuple[int, f32]:
    """The nearest goal that a straight walk of at most this length leads to, and its distance; or else FAR."""
    navmesh = params.navmeshes.meshes[query.navmesh_row]
    best = 0
    min_length = f32(FAR)
    for number in range(_goal_count(query, params)):
        if query.choices != NO_CHOICES:
            offset = params.choices.places_of(query.choices)[number] - navmesh.origin - query.start.position
            if offset.flat().length() > min(min_length, max_length) + navmesh.snap_distance:
                continue
        goal = _goal_of(query, number, params)
        length = (goal.position - query.start.position).length()
        is_better = goal.polygon != NO_POLYGON and length < min(min_length, max_length)
        is_open = is_better and not is_blocked(_discs_of(query), query.start.position, goal.position)
        if is_open and is_straight_walk(navmesh, query.start, goal):
            best = number
            min_length = length
    return best, min_length


@jit(inline=False)
def run_search(
    number: int, query: PathQuery, done: int, max_work: int, scratch: SearchScratch, params: SearchParams
) -> None:
    """Run a search of the pool until it ends or has done `max_work`. It goes on from `done`, if its memory is there."""
    navmesh = params.navmeshes.meshes[query.navmesh_row]
    graph = params.navmeshes.graphs[query.navmesh_row]
    search = scratch.pool.search(number)
    discs = _discs_of(query)
    ring = scratch.ring_nodes_of(number % WORKERS)
    ring = ring[: place_ring_nodes(navmesh, discs, ring)]
    if not (0 < done == search.headers[0].work and scratch.queries[number].is_same_search(query)):
        is_single = query.start.polygon != NO_POLYGON and query.choices == NO_CHOICES and len(discs) == 0
        if is_single and search.try_short_path(navmesh, graph, query.start, query.goal, query.link_speed, discs):
            return
        search.reset(query.link_speed)
        if query.start.polygon != NO_POLYGON:
            search.set_start(navmesh, graph, query.start, query.heuristic_weight, discs)
        for row in range(_goal_count(query, params)):
            goal = _goal_of(query, row, params)
            search.headers[0].work += WORK_PER_RAY
            if goal.polygon != NO_POLYGON:
                search.add_goal(navmesh, graph, goal, row, discs)
                join_ring_nodes(navmesh, graph, search, discs, ring, goal, row)
        if query.start.polygon != NO_POLYGON and query.choices != NO_CHOICES:
            nearest, length = find_straight_walk(query, f32(FAR), params)
            search.offer(goal_marker(nearest), length)
    while search.should_expand(max_work):
        if len(discs) > 0:
            expand_round_discs(navmesh, graph, search, discs, ring)
        else:
            search.expand_next(graph)


@jit(inline=False)
def read_field(
    field: Search, query: PathQuery, ring: Span[NavPoint], result: Mut[PathResult], params: SearchParams
) -> int:
    """Fill in a result from the flow field of `query.goal`. Returns the work."""
    navmesh = params.navmeshes.meshes[query.navmesh_row]
    node, cost, work = find_field_entry(navmesh, params.navmeshes.graphs[query.navmesh_row], field, query.start)
    nearest, length = find_straight_walk(query, cost, params)
    if min(cost, length) < FAR:
        read_corridor(field, query, goal_marker(nearest) if length < cost else node, ring, result, params)
    return work


@jit(inline=False)
def read_corridor(
    search: Search,
    query: PathQuery,
    first_node: int,
    ring: Span[NavPoint],
    result: Mut[PathResult],
    params: SearchParams,
) -> None:
    """Fill in a result's corridor, from a node that is in sight of the start."""
    navmesh = params.navmeshes.meshes[query.navmesh_row]
    graph = params.navmeshes.graphs[query.navmesh_row]
    if query.choices != NO_CHOICES:
        root = first_node
        while root >= 0:
            root = search.parents[root]
        result.chosen = goal_marker(root)
    path = NodePath(search.parents, inset(navmesh, _goal_of(query, result.chosen, params)), ring, _discs_of(query))
    corridor = local(Corridor(end=CorridorEnd.OPEN))
    here = inset(navmesh, query.start)
    node = first_node
    while True:
        corner = next_corner(navmesh, graph, path, here, node)
        node = corner.node
        link = link_at(graph, node) if corner.is_on_path else NO_LINK
        if link != NO_LINK and query.blocked.count == 0:
            link = straightest_link(navmesh, graph, path, here, node, query.link_speed)
        here = copy(corner.point if link == NO_LINK else navmesh.links[link].start)
        corridor.append(here.position, link)
        is_goal = node < 0 and corner.is_on_path
        if is_goal or corridor.count == CORRIDOR_CORNERS:
            break
        if link != NO_LINK:
            here = inset(navmesh, navmesh.links[link].landing)
        node = search.parents[node] if corner.is_on_path else node
    if is_goal:
        corridor.end = CorridorEnd.GOAL
    else:
        onward = search.cost_from(node) if node >= 0 else f32(0)
        corridor.remaining += (path.point_of(graph, node).position - here.position).length() + onward
    result.corridor = corridor
