"""Breaches: straight walks from one region of a navmesh to another, which only breakable obstacles bar.

They are tried along both horizontal axes of each such obstacle, a cell apart. The navmesh without obstacles says where
there would be floor.
"""

from warband.components.navmeshes import BakedNavMeshes, NavMeshes
from warband.components.obstacles import Breakable, Obstacle, can_hurt
from warband.components.terrain import Terrain
from warband.ecs import EMPTY, Buffer, Entity, Lookup, Mut, Vec3, bundle, copy, f32, heading, jit, struct
from warband.spatial import Capsule
from warband.spatial.collision.bvh import Aabb
from warband.spatial.collision.obstacle_queries import obstacles_along, sweep_at_obstacle
from warband.spatial.navigation.navmesh import NO_POLYGON, AgentSize, NavMesh, NavPoint

_MAX_STEPS = 64  # cells past an obstacle, for which others may go on barring the walk
_MARGIN_CELLS = 3.0  # past an agent's radius from an obstacle, within which the navmesh has begun again
_SPACING = 4.0  # metres between the breaches of one obstacle that join the same regions
_UNDER_TOP = 0.05  # metres


@bundle
class BreachAccess:
    baked: BakedNavMeshes
    navmeshes: NavMeshes
    terrain: Terrain
    obstacles: Lookup[Obstacle]
    breakables: Lookup[Breakable]


@struct
class Breach:
    """One way through. The way back is another."""

    obstacle: Entity  # the first that it meets
    near: Vec3  # relative to the navmesh's origin
    far: Vec3
    near_region: int
    far_region: int


@struct
class BreachTable:
    """The breaches of one navmesh for one team. It is a cache."""

    navmesh_row: int = 0
    team: int = 0
    navmesh_key: int = 0
    revision: int = 0  # of the navmeshes
    breakable: Buffer[Entity] = EMPTY  # the solid obstacles that the team can hurt, in order of id
    breaches: Buffer[Breach] = EMPTY


@jit(inline=False)
def update_breaches(table: Mut[BreachTable], access: BreachAccess) -> None:
    navmesh = access.navmeshes.meshes[table.navmesh_row]
    has_changed = _list_breakable(table, access)
    if not has_changed and (table.navmesh_key, table.revision) == (navmesh.key, access.navmeshes.revision):
        return
    table.navmesh_key = navmesh.key
    table.revision = access.navmeshes.revision
    table.breaches.clear()
    for who in table.breakable:
        if _may_part_regions(table.navmesh_row, who, access):
            _add_breaches_of(table, who, access)


@jit
def _list_breakable(table: Mut[BreachTable], access: BreachAccess) -> bool:
    """Returns whether the list has changed."""
    known = len(table.breakable)
    has_changed = False
    count = 0
    for entry in access.terrain.geometry.obstacles.index:
        if can_hurt(access.breakables, entry.key, table.team):
            table.breakable.resize(max(known, count + 1))
            has_changed |= table.breakable[count] != entry.key
            table.breakable[count] = entry.key
            count += 1
    table.breakable.resize(count)
    return has_changed or count != known


@jit(inline=False)
def _may_part_regions(navmesh_row: int, who: Entity, access: BreachAccess) -> bool:
    """False for an obstacle that stands apart from others, with one region all round it."""
    navmesh = access.navmeshes.meshes[navmesh_row]
    agent = access.navmeshes.sizes[navmesh_row]
    geometry = access.terrain.geometry
    own = geometry.obstacles.rows[geometry.obstacles.row_of(who)]
    reach = agent.radius + _MARGIN_CELLS * navmesh.cell
    low, high = own.low - Vec3(reach, reach, agent.height), own.high + Vec3(reach, reach, -_UNDER_TOP)
    bounds = Aabb(low - navmesh.origin, high - navmesh.origin)
    for row in geometry.obstacles_within(low, high):
        other = geometry.obstacles.rows[row]
        if other.id != who and bounds.overlaps(Aabb(other.low - navmesh.origin, other.high - navmesh.origin)):
            return True
    regions = access.navmeshes.graphs[navmesh_row].polygon_regions
    first = NO_POLYGON
    for number in navmesh.polygons_over(bounds.low, bounds.high):
        if navmesh.polygons[number].bounds().overlaps(bounds):
            first = number if first == NO_POLYGON else first
            if regions[number] != regions[first]:
                return True
    return False


@jit(inline=False)
def _add_breaches_of(table: Mut[BreachTable], who: Entity, access: BreachAccess) -> None:
    obstacle = access.obstacles[who]
    navmesh = access.navmeshes.meshes[table.navmesh_row]
    half = obstacle.half_size
    base = obstacle.centre - navmesh.origin - Vec3(0, 0, half.z)
    forward = heading(f32(obstacle.yaw))
    left = Vec3(-forward.y, forward.x, 0)
    _add_breaches_along(table, base, forward, f32(half.x), f32(half.y), access)
    _add_breaches_along(table, base, left, f32(half.y), f32(half.x), access)


@jit(inline=False)
def _add_breaches_along(
    table: Mut[BreachTable], base: Vec3, direction: Vec3, half_depth: f32, half_width: f32, access: BreachAccess
) -> None:
    """Try the lines of one direction through an obstacle, from its middle outwards to each side."""
    navmesh = access.navmeshes.meshes[table.navmesh_row]
    bare = access.baked.baked[table.navmesh_row].navmesh
    regions = access.navmeshes.graphs[table.navmesh_row].polygon_regions
    for side in range(2):
        across = Vec3(-direction.y, direction.x, 0) * f32(1 - 2 * side)
        joined = -1, -1
        last_offset = f32(0)
        for line in range(side, int(half_width / navmesh.cell) + 1):
            offset = f32(line) * navmesh.cell
            middle = bare.locate(base + across * offset)
            if middle.polygon == NO_POLYGON:
                continue
            near = _way_out(navmesh, bare, middle, -direction, half_depth)
            far = _way_out(navmesh, bare, middle, direction, half_depth) if near.polygon != NO_POLYGON else NavPoint()
            if far.polygon == NO_POLYGON or regions[near.polygon] == regions[far.polygon]:
                continue
            ends = int(regions[near.polygon]), int(regions[far.polygon])
            if (ends != joined or offset - last_offset >= _SPACING) and _add_both_ways(table, near, far, access):
                joined = ends
                last_offset = offset


@jit(inline=False)
def _way_out(navmesh: NavMesh, bare: NavMesh, start: NavPoint, direction: Vec3, skipped: f32) -> NavPoint:
    """The first point of the navmesh, more than `skipped` metres along a straight walk on the bare one."""
    here = copy(start)
    for step in range(1, _MAX_STEPS + 1):
        target = start.position + direction * (skipped + f32(step) * navmesh.cell)
        here = bare.raycast(here, target, len(bare.polygons))
        found = navmesh.locate(here.position)
        if found.polygon != NO_POLYGON and navmesh.is_at(found.position, here.position, f32(0)):
            return found
        if (here.position - target).flat() != Vec3(0, 0, 0):
            break
    return NavPoint()


@jit(inline=False)
def _add_both_ways(table: Mut[BreachTable], one: NavPoint, other: NavPoint, access: BreachAccess) -> bool:
    """Returns whether the team can break all that is between two points."""
    first = _first_obstacle(table, one.position, other.position, access)
    last = _first_obstacle(table, other.position, one.position, access)
    if first == 0 or last == 0:
        return False
    regions = access.navmeshes.graphs[table.navmesh_row].polygon_regions
    table.breaches.append(Breach(first, one.position, other.position, regions[one.polygon], regions[other.polygon]))
    table.breaches.append(Breach(last, other.position, one.position, regions[other.polygon], regions[one.polygon]))
    return True


@jit(inline=False)
def _first_obstacle(table: BreachTable, start: Vec3, end: Vec3, access: BreachAccess) -> Entity:
    """The first obstacle on a walk; or 0 if there is none, or if the team cannot hurt them all."""
    geometry = access.terrain.geometry
    capsule = capsule_over_steps(
        access.navmeshes.meshes[table.navmesh_row], access.navmeshes.sizes[table.navmesh_row], start
    )
    first = 0
    earliest = f32(2)
    for row in obstacles_along(geometry, capsule, end - start):
        hit = sweep_at_obstacle(geometry, row, capsule, end - start)
        who = geometry.obstacles.rows[row].id
        if hit.found and not can_hurt(access.breakables, who, table.team):
            return 0
        if hit.found and (hit.fraction < earliest or (hit.fraction == earliest and who < first)):
            first = who
            earliest = hit.fraction
    return first


@jit
def capsule_over_steps(navmesh: NavMesh, agent: AgentSize, foot: Vec3) -> Capsule:
    """The part of an agent that meets what it cannot step over."""
    lift = min(agent.step_height, agent.height - 2 * agent.radius)
    return Capsule(navmesh.origin + foot + Vec3(0, 0, lift), agent.radius, agent.height - lift)
