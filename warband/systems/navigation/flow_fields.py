"""Flow fields: once the searches for about one goal have cost as much as covering the whole graph would, that is done.

All whose goals are near that one, for their distance, then read the field. They plan again as they come close.
"""

from warband.components.goal import NO_CHOICES
from warband.components.navigation import FieldState, FlowField, FlowFields, PathQuery
from warband.components.navmeshes import NavMeshes
from warband.ecs import Mut, Time, f32, jit
from warband.spatial.navigation.graph import is_straight_walk
from warband.spatial.navigation.navmesh import NavMesh
from warband.spatial.navigation.search import WORK_PER_EXPANSION
from warband.systems.navigation.search_state import MAX_FLOW_FIELDS, NO_FIELD, WORKERS, PathResult

MAX_FLOW_FIELD_NODES = 1 << 24  # in all fields together, so a vast level has fewer

_SHARE_FRACTION = 0.1  # of a character's distance from its goal: a field whose goal is that near to it will do
_MIN_SHARE_DISTANCE = 10.0  # metres, within which it reads only the field of its very goal
_MIN_FIELD_WORK = 2000  # below this, searches are too cheap for a field to matter
_COUNTING_SECONDS = 0.25  # for which a slot is safe from other goals after a search for its own
_KEEPING_SECONDS = 2.0  # and after its field was read


@jit
def field_capacity(navmeshes: NavMeshes) -> int:
    nodes = 1
    for graph in navmeshes.graphs:
        nodes = max(nodes, len(graph.nodes))
    return min(MAX_FLOW_FIELDS, MAX_FLOW_FIELD_NODES // nodes)


@jit
def query_of(field: FlowField) -> PathQuery:
    return PathQuery(
        navmesh_key=field.navmesh_key,
        navmesh_row=field.navmesh_row,
        goal=field.goal,
        choices=field.choices,
        link_speed=field.link_speed,
    )


@jit
def _is_near(field: FlowField, navmesh_key: int, choices: int, link_speed: f32, offset: f32, distance: f32) -> bool:
    """Whether a field would do for a goal that is `offset` from its own, and `distance` from the character."""
    if field.navmesh_key != navmesh_key or field.choices != choices or field.link_speed != link_speed:
        return False
    return choices != NO_CHOICES or offset <= (_SHARE_FRACTION * distance if distance > _MIN_SHARE_DISTANCE else f32(0))


@jit(inline=False)
def find_ready_field(fields: FlowFields, navmesh: NavMesh, query: PathQuery) -> int:
    """The field whose goal is nearest to the query's, of those that will do; or NO_FIELD."""
    best = NO_FIELD
    min_offset = distance = (query.goal.position - query.start.position).length()
    for row, field in enumerate(fields.fields):
        offset = f32(0) if query.choices != NO_CHOICES else (field.goal.position - query.goal.position).length()
        is_ready = field.state == FieldState.READY and offset <= min_offset
        is_near = is_ready and _is_near(field, query.navmesh_key, query.choices, query.link_speed, offset, distance)
        if is_near and (offset == 0 or is_straight_walk(navmesh, field.goal, query.goal)):
            best = row
            min_offset = offset
    return best


@jit(inline=False)
def count_search(fields: Mut[FlowFields], navmeshes: NavMeshes, result: PathResult, time: Time) -> None:
    """Count a search towards a field for its goal, in a slot that is free or has not been used for a while."""
    spare = NO_FIELD
    for row, field in enumerate(fields.fields):
        offset = (field.goal.position - result.goal.position).length()
        is_near = _is_near(field, result.navmesh_key, result.choices, result.link_speed, offset, result.distance)
        if is_near and field.state != FieldState.READY:
            field.last_used = time.seconds
            if field.state == FieldState.COUNTING:
                _add_work(field, navmeshes, result)
            return
        kept = _COUNTING_SECONDS if field.state == FieldState.COUNTING else _KEEPING_SECONDS
        is_spare = field.state != FieldState.BUILDING and field.last_used + kept < time.seconds
        if is_spare and (spare == NO_FIELD or _is_staler(field, fields.fields[spare])):
            spare = row
    new = FlowField(
        result.navmesh_key,
        result.navmesh_row,
        result.goal,
        result.choices,
        result.link_speed,
        time.seconds,
        result.work,
    )
    if spare != NO_FIELD and fields.fields[spare].state == FieldState.COUNTING:
        fields.fields[spare] = new
    elif len(fields.fields) < field_capacity(navmeshes):
        fields.fields.append(new)
    elif spare != NO_FIELD:
        fields.fields[spare] = new


@jit
def _is_staler(one: FlowField, other: FlowField) -> bool:
    """A count is given up before a field is."""
    return one.state == FieldState.COUNTING if one.state != other.state else one.last_used < other.last_used


@jit
def _add_work(field: Mut[FlowField], navmeshes: NavMeshes, result: PathResult) -> None:
    field.work += result.work
    if field.work >= max(WORK_PER_EXPANSION * len(navmeshes.graphs[result.navmesh_row].nodes), _MIN_FIELD_WORK):
        field.state = FieldState.BUILDING
        field.work = 0
        field.goal = result.goal  # the latest, of one that moves
        field.navmesh_row = result.navmesh_row


@jit
def search_of_field(row: int) -> int:
    return WORKERS + row
