"""How far a character is, on foot, from each place of a `quickest` goal.

Each place has a flow field on each navmesh. The fields are a cache, and one is built again when its navmesh changes.
"""

from warband.components.body import Body, Transform
from warband.components.navmeshes import NavMeshes
from warband.components.script import ExitChoiceDue, ExitDistances, ScriptState
from warband.components.terrain import Terrain
from warband.content.script.table import ScriptTable
from warband.ecs import (
    EMPTY,
    Buffer,
    Lookup,
    Mut,
    Span,
    Writer,
    bundle,
    copy,
    f32,
    jit,
    local,
    resource,
    struct,
    system,
)
from warband.spatial.navigation.discs import Disc
from warband.spatial.navigation.goal_location import locate_goal
from warband.spatial.navigation.graph import NO_LINKS, is_straight_walk
from warband.spatial.navigation.navmesh import FAR, NO_NAVMESH, NO_POLYGON, NavPoint
from warband.spatial.navigation.search import find_field_entry
from warband.spatial.navigation.search_pool import SearchPool


@struct
class ExitField:
    is_built: bool = False
    navmesh_key: int = 0
    goal: NavPoint = NavPoint()


@resource(scratch=True)
class ExitFields:
    """A row and a search for each navmesh and exit."""

    rows: Buffer[ExitField] = EMPTY
    pool: SearchPool = SearchPool()
    no_discs: Span[Disc] = EMPTY


@bundle
class DistanceParams:
    script: ScriptTable
    navmeshes: NavMeshes
    states: Lookup[ScriptState]
    bodies: Lookup[Body]


@system
def build_exit_fields(due: ExitChoiceDue, fields: Mut[ExitFields], terrain: Terrain, params: DistanceParams) -> None:
    script = params.script
    navmeshes = params.navmeshes
    row = navmeshes.row_of(params.bodies[due.who].kind)
    if row == NO_NAVMESH:
        return
    count = len(navmeshes.baked) * len(script.exits)
    for graph in navmeshes.graphs:
        if fields.pool.reserve(count, graph):
            fields.rows.clear()
    while len(fields.rows) < count:
        fields.rows.append(ExitField())
    navmesh = navmeshes.baked[row]
    regions = script.goals[params.states[due.who].goal_row].regions
    for place in script.places[regions.first : regions.end]:
        number = row * len(script.exits) + place.exit
        if not fields.rows[number].is_built or fields.rows[number].navmesh_key != navmesh.key:
            goal = locate_goal(navmesh, terrain.geometry, script.exits[place.exit] - navmesh.origin)
            search = fields.pool.search(number)
            search.reset(f32(NO_LINKS))
            if goal.polygon != NO_POLYGON:
                search.add_goal(navmesh, navmeshes.graphs[row], goal, 0, fields.no_discs)
            while not search.is_finished():
                search.expand_next(navmeshes.graphs[row])
            fields.rows[number] = ExitField(True, navmesh.key, goal)


@system
def find_exit_distances(
    due: ExitChoiceDue,
    fields: ExitFields,
    transforms: Lookup[Transform],
    params: DistanceParams,
    results: Writer[ExitDistances],
) -> None:
    """With no navmesh they are straight lines."""
    script = params.script
    position = transforms[due.who].position
    regions = script.goals[params.states[due.who].goal_row].regions
    places = script.places[regions.first : regions.end]
    result = local(ExitDistances(due.who, due.is_review))
    row = params.navmeshes.row_of(params.bodies[due.who].kind)
    if row == NO_NAVMESH:
        for option, place in enumerate(places):
            result.metres[option] = (script.exits[place.exit] - position).length()
    else:
        navmesh = params.navmeshes.baked[row]
        start = navmesh.locate(position - navmesh.origin)
        result.navmesh_key = navmesh.key
        for option, place in enumerate(places):
            number = row * len(script.exits) + place.exit
            result.metres[option] = _distance_on_foot(start, row, number, fields, params.navmeshes)
    results.send(copy(result))


@jit
def _distance_on_foot(start: NavPoint, row: int, number: int, fields: ExitFields, navmeshes: NavMeshes) -> f32:
    """FAR if there is no way."""
    navmesh = navmeshes.baked[row]
    goal = fields.rows[number].goal
    if start.polygon == NO_POLYGON or goal.polygon == NO_POLYGON:
        return f32(FAR)
    if is_straight_walk(navmesh, start, goal):
        return (goal.position - start.position).length()
    return find_field_entry(navmesh, navmeshes.graphs[row], fields.pool.search(number), start)[1]
