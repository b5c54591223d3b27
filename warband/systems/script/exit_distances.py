"""How far a character is, on foot, from each place of a `quickest` goal.

Each place has a flow field on each navmesh. The fields are a cache, and one is built again when its navmesh changes.
"""

from warband.components.body import Body, Transform
from warband.components.navmeshes import NavMeshes
from warband.components.script import ExitChoice, ExitChoiceDue, ExitDistances, ScriptState
from warband.components.terrain import Terrain
from warband.content.script.table import ScriptTable
from warband.content.tables import NO_INDEX
from warband.ecs import (
    EMPTY,
    Buffer,
    Lookup,
    Mut,
    Span,
    Vec3,
    Writer,
    bundle,
    clamp,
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

_SAME_WAY = 1.0  # metres from one way, within which a corner of another is on it


@struct
class ExitField:
    is_built: bool = False
    navmesh_key: int = 0
    revision: int = 0  # of the navmeshes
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
    count = len(navmeshes.meshes) * len(script.exits)
    for graph in navmeshes.graphs:
        if fields.pool.reserve(count, graph):
            fields.rows.clear()
    while len(fields.rows) < count:
        fields.rows.append(ExitField())
    navmesh = navmeshes.meshes[row]
    regions = script.goals[params.states[due.who].goal_row].regions
    for place in script.places[regions.first : regions.end]:
        number = row * len(script.exits) + place.exit
        field = fields.rows[number]
        if not field.is_built or (field.navmesh_key, field.revision) != (navmesh.key, navmeshes.revision):
            goal = locate_goal(navmesh, terrain.geometry, script.exits[place.exit] - navmesh.origin)
            search = fields.pool.search(number)
            search.reset(f32(NO_LINKS))
            if goal.polygon != NO_POLYGON:
                search.add_goal(navmesh, navmeshes.graphs[row], goal, 0, fields.no_discs)
            while not search.is_finished():
                search.expand_next(navmeshes.graphs[row])
            fields.rows[number] = ExitField(True, navmesh.key, navmeshes.revision, goal)


@system
def find_exit_distances(
    due: ExitChoiceDue,
    fields: ExitFields,
    transforms: Lookup[Transform],
    choices: Lookup[ExitChoice],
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
        navmesh = params.navmeshes.meshes[row]
        start = navmesh.locate(position - navmesh.origin)
        result.navmesh_key = navmesh.key
        first = row * len(script.exits)
        own = choices[due.who].option
        own_leg = Vec3(0, 0, 0)
        if own != NO_INDEX:
            own_leg = _way_on_foot(start, row, first + places[own].exit, fields, params.navmeshes)[1]
        for option, place in enumerate(places):
            metres, leg = _way_on_foot(start, row, first + place.exit, fields, params.navmeshes)
            result.metres[option] = metres
            result.shared[option] = _shared_metres(own_leg, leg)
    results.send(copy(result))


@jit(inline=False)
def _way_on_foot(start: NavPoint, row: int, number: int, fields: ExitFields, navmeshes: NavMeshes) -> tuple[f32, Vec3]:
    """Its length, or FAR if there is none; and its first leg."""
    navmesh = navmeshes.meshes[row]
    graph = navmeshes.graphs[row]
    goal = fields.rows[number].goal
    if start.polygon == NO_POLYGON or goal.polygon == NO_POLYGON:
        return f32(FAR), Vec3(0, 0, 0)
    if is_straight_walk(navmesh, start, goal):
        return (goal.position - start.position).length(), goal.position - start.position
    node, metres, _ = find_field_entry(navmesh, graph, fields.pool.search(number), start)
    return metres, graph.nodes[node].point.position - start.position if metres < FAR else Vec3(0, 0, 0)


@jit
def _shared_metres(own_leg: Vec3, leg: Vec3) -> f32:
    """How far along its own first leg another one ends, or 0 if that ends elsewhere."""
    along = own_leg * f32(clamp(leg.dot(own_leg) / max(own_leg.length_squared(), f32(1e-6)), 0, 1))
    return along.length() if (leg - along).length() < _SAME_WAY else f32(0)
