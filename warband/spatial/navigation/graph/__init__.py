"""The waypoint graph of a navmesh: nodes that are joined wherever a straight walk leads from one to the next.

A shortest path bends only at the corners of obstacles, so those are the nodes, with the off-mesh links. To keep the
edges few and local, the navmesh is cut into square *sectors*, and only the nodes of one sector are joined. A *gate* is
a node on the border of two. A *region* is a part of the navmesh that is connected on foot.
"""

from typing import Annotated

from warband.kernel import EMPTY, Array, Span, Vec3, f32, i8, i16, i32, jit, struct
from warband.spatial.navigation.navmesh import NO_LINK, NavMesh, NavPoint, OffMeshLink
from warband.spatial.navigation.squares import Square

LANDMARKS = 16
START = 0  # the two ends of a link
LANDING = 1
NO_LINK_END = 0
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
class Sector:
    square: Square
    first_node: i32 = 0  # the corners and gates that it owns: those of its polygons, and on their east and north sides
    end_node: i32 = 0
    first_member: i32 = 0  # its rows of `WaypointGraph.members`, in order of node
    end_member: i32 = 0

    @property
    @jit
    def key(self) -> int:
        return self.square.key


@struct
class Region:
    polygon_count: i32 = 0
    ground_count: i32 = 0  # of those, the ones on the level's own floor and not on an obstacle
    first_link_ends: Annotated[Array[i32], 2] = EMPTY  # by START or LANDING: of the links between it and others
    is_awake: bool = False

    @jit
    def is_dormant(self) -> bool:
        """Whether its links are left unfound: it is wholly on obstacles, and nobody has come or can come there."""
        return self.ground_count == 0 and self.first_link_ends[LANDING] == NO_LINK_END and not self.is_awake


@struct
class LinkEnd:
    """One end of a link, in the lists of its polygon and its region. Its row is `link_end_row`."""

    next_on_polygon: i32 = NO_LINK_END
    previous_in_region: i32 = NO_LINK_END
    next_in_region: i32 = NO_LINK_END
    other_region: i32 = 0
    link_speed: f32 = 0.0


@jit
def link_end_row(link: int, side: int) -> int:
    return 1 + 2 * link + side


@jit
def link_of_end(row: int) -> int:
    return (row - 1) >> 1


@jit
def link_speed_for(link: OffMeshLink) -> f32:
    """The link speed that an agent needs to take it."""
    return link.speed if link.is_jump else f32(0)


@struct
class LandmarkDistances:
    """A node's distance on foot from each of a few far-flung others, in units of `WaypointGraph.landmark_unit`."""

    units: Annotated[Array[i16], LANDMARKS] = EMPTY

    @jit
    def is_known(self) -> bool:
        """False for a node on an obstacle, high above any floor that was baked."""
        return self.units[0] >= 0


@struct
class WaypointGraph:
    """After an edit, `nodes` and the other tables have unused rows, which nothing refers to."""

    nodes: Span[Waypoint]
    edges: Span[Edge]
    polygon_sectors: Span[i32]
    sectors: Span[Sector]  # those that were baked come first, in order of their squares' keys
    members: Span[SectorMember]
    polygon_regions: Span[i32]
    regions: Span[Region]
    polygon_link_ends: Span[i32]  # the first on each
    link_ends: Span[LinkEnd]
    max_link_speed: f32
    landmarks: Span[LandmarkDistances] = EMPTY
    landmark_unit: f32 = 1.0  # metres
    uses_landmarks: bool = True  # false while an obstacle makes some way shorter than it was when they were measured

    @jit
    def is_dormant(self, polygon: int) -> bool:
        return self.regions[self.polygon_regions[polygon]].is_dormant()

    @jit
    def members_around(self, polygon: int) -> Span[SectorMember]:
        sector = self.sectors[self.polygon_sectors[polygon]]
        return self.members[sector.first_member : sector.end_member]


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
