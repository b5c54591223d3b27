"""The waypoint graph of a navmesh: nodes that are joined wherever a straight walk leads from one to the next.

A shortest path bends only at the corners of obstacles, so those are the nodes, with the off-mesh links. To keep the
edges few and local, the navmesh is cut into square *sectors*, and only the nodes of one sector are joined. A *gate* is
a node on the border of two. A *region* is a part of the navmesh that is connected on foot.
"""

from typing import Annotated

from warband.kernel import EMPTY, Array, Span, Vec3, f32, i8, i16, i32, jit, struct
from warband.spatial.navigation.navmesh import NO_LINK, NavMesh, NavPoint

LANDMARKS = 16
NODE_INSET = 0.125  # cells from a node to the navmesh's boundary, so that no edge grazes it
NO_LINKS = -1.0  # a link speed that allows none. 0 allows drops, and more the jumps that need at most that many m/s


@struct
class Waypoint:
    """A node: a corner, a gate, or a link, which is entered at its start and left at its landing."""

    point: NavPoint
    link: i32 = NO_LINK
    link_speed: f32 = NO_LINKS  # that an agent must have to use it
    first_edge: i32 = 0  # its rows of `WaypointGraph.edges`
    end_edge: i32 = 0
    obstacle_x: i8 = 0  # of a corner: the signs of the direction in which its obstacle lies
    obstacle_y: i8 = 0
    gate_axis: i8 = 0  # of a gate: 1 on a border of constant x, 2 on one of constant y


@struct
class Edge:
    """A straight walk to a node. Searches run from the goal outwards, so a node lists the edges that end at it."""

    source: i32
    cost: f32  # metres, from where the source is entered


@struct
class SectorMember:
    """A node, where it lies in a sector. A link is a member at each of its ends."""

    point: NavPoint
    node: i32
    cost: f32 = 0.0  # metres from where the node is entered to here
    slant: i8 = 0  # of a corner: `obstacle_x * obstacle_y`
    gate_axis: i8 = 0
    is_entry: bool = True  # a walk may end here
    is_exit: bool = True  # a walk may start here

    @jit
    def is_tangent(self, offset: Vec3) -> bool:
        """Whether a line through it passes its obstacle by. No shortest path uses any other."""
        return offset.x * offset.y * self.slant <= 0


@struct
class RegionLink:
    """The easiest link from a region to another."""

    region: i32
    link_speed: f32


@struct
class LandmarkDistances:
    """A node's distance on foot from each of a few far-flung others, in units of `WaypointGraph.landmark_unit`."""

    units: Annotated[Array[i16], LANDMARKS] = EMPTY


@struct
class WaypointGraph:
    """Each `first_` span has a row for each sector or region and one more, which delimit its rows of another span."""

    nodes: Span[Waypoint]
    edges: Span[Edge]
    polygon_sectors: Span[i32]
    first_members: Span[i32]
    members: Span[SectorMember]
    polygon_regions: Span[i32]
    first_region_links: Span[i32]
    region_links: Span[RegionLink]
    max_link_speed: f32
    landmarks: Span[LandmarkDistances] = EMPTY
    landmark_unit: f32 = 1.0  # metres

    @jit
    def members_around(self, polygon: int) -> Span[SectorMember]:
        sector = self.polygon_sectors[polygon]
        return self.members[self.first_members[sector] : self.first_members[sector + 1]]


@jit
def inset(navmesh: NavMesh, point: NavPoint) -> NavPoint:
    """The nearest point of the same polygon that is as far inside it as a node would be."""
    polygon = navmesh.polygons[point.polygon]
    margin = NODE_INSET * navmesh.cell
    low = Vec3(polygon.west + margin, polygon.south + margin, 0)
    high = Vec3(polygon.east - margin, polygon.north - margin, 0)
    return NavPoint(polygon.nearest(point.position.max(low).min(high)), point.polygon)


@jit
def is_in_sight(navmesh: NavMesh, one: NavPoint, other: NavPoint) -> bool:
    """Whether a straight walk of any length joins two points."""
    return navmesh.has_line_of_sight(one, other.position, len(navmesh.polygons))


@jit(inline=False)
def is_straight_walk(navmesh: NavMesh, start: NavPoint, goal: NavPoint) -> bool:
    """As `is_in_sight`, for points that may lie on the boundary. If it is false, the graph has the path."""
    return is_in_sight(navmesh, inset(navmesh, start), inset(navmesh, goal))
