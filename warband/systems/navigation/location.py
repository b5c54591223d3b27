"""Where bodies and their goals are on the navmesh."""

from warband.components.terrain import Terrain
from warband.ecs import Point, Vec3, f32, jit
from warband.spatial.navigation.navmesh import NO_POLYGON, NavMesh, NavPoint
from warband.systems.movement.ledge_guard import floor_beside, is_far_below
from warband.systems.movement.swimming_and_flying import SWIM_END_IMMERSION

_ABOVE_BED = 0.01  # metres, so that water whose bottom is the floor counts
_MAX_TRACKED_POLYGONS = 16
_MAX_SCRAP_CELLS = 4.0


@jit
def navmesh_position(navmesh: NavMesh, terrain: Terrain, foot: Point, height: f32) -> Vec3:
    """A position in the navmesh's frame. In water that is deep enough to swim in, the navmesh is at the surface."""
    if len(terrain.volumes.rows) > 0:
        surface = terrain.volumes.water_surface(foot + Vec3(0, 0, _ABOVE_BED))
        if surface - foot.z > SWIM_END_IMMERSION * height:
            return foot.with_z(surface) - navmesh.origin
    return foot - navmesh.origin


@jit
def locate_agent(navmesh: NavMesh, position: Vec3, before: NavPoint, is_walking: bool) -> NavPoint:
    """As `NavMesh.locate`, but one who leans out over a ledge is on the floor that it came from, and not that below."""
    found = navmesh.locate(position, before.polygon)
    is_below = found.polygon == NO_POLYGON or is_far_below(navmesh, found, position)
    if not (is_walking and is_below):
        return found
    if before.polygon != NO_POLYGON:
        edge = navmesh.raycast(before, position, _MAX_TRACKED_POLYGONS)
        nearest = navmesh.polygons[edge.polygon].nearest(position)
        if navmesh.is_at(nearest, position, navmesh.snap_distance) and not is_far_below(
            navmesh, NavPoint(nearest), position
        ):
            return NavPoint(nearest, edge.polygon)
    beside = floor_beside(navmesh, position)
    return found if beside.polygon == NO_POLYGON else beside


@jit(inline=False)
def is_on_scrap(navmesh: NavMesh, terrain: Terrain, point: NavPoint) -> bool:
    """Whether a point is on a scrap of navmesh, such as a perch may have: a speck, or a strip between two drops."""
    open_ways = 0
    reach = _MAX_SCRAP_CELLS * navmesh.cell
    for eighth in range(8):
        move = compass_direction(eighth) * reach
        end = navmesh.raycast(point, point.position + move, _MAX_TRACKED_POLYGONS).position
        open_ways += (end - point.position - move).flat().length() < 0.1 * navmesh.cell
        if open_ways > 2:
            return False
    eye = navmesh.origin + point.position + Vec3(0, 0, navmesh.storey_height)
    walls = 0
    for eighth in range(8 if open_ways > 0 else 0):
        walls += terrain.geometry.ray(eye, compass_direction(eighth) * reach).found
    return walls <= 1


@jit
def compass_direction(eighth: int) -> Vec3:
    """One of eight directions, of which the first four are along the axes."""
    x, y = (1, -1, 0, 0, 1, -1, 1, -1)[eighth], (0, 0, 1, -1, 1, -1, -1, 1)[eighth]
    return Vec3(x, y, 0).normalized()
