"""The navmesh editor: one simulation's own copy of a baked navmesh and its graph, with the scratch for changing it."""

from warband.kernel import Buffer, Mut, Vec3, f32, f64, i32, jit, struct, u32
from warband.spatial.buffers import refill
from warband.spatial.collision.bvh import Aabb
from warband.spatial.collision.dynamic_bvh import DynamicBvh
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.obstacles import ObstacleRow
from warband.spatial.navigation.bake import BakeInputs
from warband.spatial.navigation.bake.crossings import CrossingList
from warband.spatial.navigation.bake.links import LinkChoice
from warband.spatial.navigation.bake.polygons import BakeScratch
from warband.spatial.navigation.graph import LandmarkDistances, WaypointGraph
from warband.spatial.navigation.graph.builder import GraphBuilder
from warband.spatial.navigation.navmesh import NavMesh, OffMeshLink, Polygon
from warband.spatial.navigation.squares import Square
from warband.spatial.range_allocator import RangeAllocator

NO_SECTOR = -1
NO_REGION = -1

_INFLUENCE_CELLS = 3.5  # past the agent's radius: the furthest that an obstacle changes the bake of a cell


@struct
class BakedNavMesh:
    """A level's navmesh for one agent size, with no obstacles. Simulations share it, and it never changes."""

    navmesh: NavMesh
    graph: WaypointGraph
    inputs: BakeInputs


@struct
class Leaf:
    """A sector that edits have made: a tile that an obstacle touches, or a part of the baked sector round it."""

    key: int  # of its square
    sector: i32
    has_polygons: bool = False  # of its own, and not only baked ones
    bounds: Aabb = Aabb(Vec3(0, 0, 0), Vec3(0, 0, 0))  # of those, in `NavMesh.added`


@struct
class ReplacedSquare:
    key: int
    square: Square


@struct
class PolygonMarks:
    """A mark is set if it equals the graph builder's `update`."""

    inner: i32 = 0  # it is in a square that is replaced
    ring: i32 = 0  # it is not, but it was or is a neighbour of one that is
    old_group: i32 = 0  # the polygons of one group were, or are, connected within the replaced squares
    new_group: i32 = 0
    visit: i32 = 0  # a mark for one flood, by the builder's `visit`
    flood: i32 = 0
    has_no_ledges: bool = False  # none was found, and nothing near it has changed since
    is_raised: bool = False  # it is on an obstacle


@struct
class MeasuredPlace:
    """Where a node that an edit removed was, with its landmarks. Most come back in the same place."""

    position: Vec3
    distances: LandmarkDistances


@struct
class Group:
    """A connected part of the replaced squares, or a flood from one."""

    polygon: i32  # one of its ring, or NO_POLYGON
    other: i32 = -1  # of an old group, the first new one that has part of its ring; of a new one, likewise
    is_split: bool = False
    root: i32 = 0  # the flood that this one has met, or its own number
    open_count: i32 = 0  # of a root: its polygons that are still to be visited


@struct
class NavMeshEditor:
    """`attach` and `refresh` give it its views, which hold only as long as what they view."""

    baked: BakedNavMesh
    geometry: Geometry  # with the obstacles
    navmesh: NavMesh
    slot: int  # in the `EditState`
    # The cache.
    polygons: Buffer[Polygon]
    neighbours: Buffer[i32]
    neighbour_ranges: RangeAllocator
    links: Buffer[OffMeshLink]
    link_nodes: Buffer[i32]  # by link, after those that were baked
    link_count: int
    squares: Buffer[u32]  # of the clearance field
    added: DynamicBvh
    builder: GraphBuilder
    leaves: Buffer[Leaf]  # in order of key
    free_sectors: Buffer[i32]
    free_regions: Buffer[i32]
    awake_regions: Buffer[i32]  # those that have `is_awake` set
    landmarks: Buffer[LandmarkDistances]
    shortcuts: Buffer[bool]  # by node: an edge to it is shorter than its landmarks allow
    shortcut_count: int
    marks: Buffer[PolygonMarks]
    # One edit's findings.
    replaced: Buffer[ReplacedSquare]  # in order of key
    is_cut: bool  # some way through the replaced squares has gone
    is_opened: bool  # there is a new one
    # Scratch.
    new_sectors: Buffer[i32]
    inner: Buffer[i32]  # polygons
    ring: Buffer[i32]
    queue: Buffer[i32]
    old_groups: Buffer[Group]
    new_groups: Buffer[Group]
    lifted_links: Buffer[i32]
    measured: Buffer[MeasuredPlace]
    dormant_bounds: Buffer[Aabb]  # of the dormant polygons that were replaced
    all_bounds: Buffer[Aabb]  # of the obstacles
    link_areas: Buffer[Aabb]  # in which links are still to be looked for
    bake: BakeScratch
    crossings: CrossingList
    squares_to_split: Buffer[Square]
    order: Buffer[int]  # of links or of crossings
    attempts: Buffer[int]  # pairs of regions, once for each try at a link between them
    choice: LinkChoice

    @jit(inline=False)
    def attach(self: Mut["NavMeshEditor"], baked: BakedNavMesh, geometry: Geometry, slot: int) -> None:
        self.baked = baked
        self.geometry = geometry
        self.slot = slot
        self.navmesh = baked.navmesh
        self.refresh()

    @jit(inline=False)
    def refresh(self: Mut["NavMeshEditor"]) -> None:
        """Call it after one of the navmesh's buffers has changed its length."""
        self.navmesh.polygons = self.polygons.items
        self.navmesh.neighbours = self.neighbours.items
        self.navmesh.links = self.links.items
        self.navmesh.clearance.squares = self.squares.items
        self.navmesh.added = self.added.nodes.items

    @jit(inline=False)
    def reset(self: Mut["NavMeshEditor"]) -> None:
        """Make it a copy of the baked navmesh."""
        navmesh, graph = self.baked.navmesh, self.baked.graph
        refill(self.polygons, navmesh.polygons)
        refill(self.neighbours, navmesh.neighbours)
        refill(self.links, navmesh.links)
        refill(self.squares, navmesh.clearance.squares)
        refill(self.landmarks, graph.landmarks)
        self.neighbour_ranges.reset(len(navmesh.neighbours))
        self.link_nodes.clear()
        self.link_count = len(navmesh.links)
        self.added.clear()
        self.builder.load(graph)
        self.leaves.clear()
        self.free_sectors.clear()
        self.free_regions.clear()
        self.awake_regions.clear()
        self.shortcuts.clear()
        self.shortcut_count = 0
        self.marks.clear()
        self.marks.resize(len(navmesh.polygons))
        self.refresh()

    @jit
    def graph(self) -> WaypointGraph:
        baked = self.baked.graph
        agent = self.baked.inputs.agent
        # A link that is added may need any speed that the agent has.
        max_link_speed = agent.speed if agent.takes_links() else baked.max_link_speed
        return self.builder.view(self.landmarks.items, baked.landmark_unit, self.shortcut_count == 0, max_link_speed)

    @jit
    def cell(self) -> f64:
        return self.baked.inputs.grid.cell

    @jit
    def influence(self) -> f32:
        """The metres round an obstacle in which it may change the navmesh."""
        return f32(self.baked.inputs.grid.radius + _INFLUENCE_CELLS * self.cell())

    @jit
    def bounds_of(self, obstacle: ObstacleRow) -> Aabb:
        return Aabb(obstacle.low - self.navmesh.origin, obstacle.high - self.navmesh.origin)

    @jit
    def is_dormant(self, region: int) -> bool:
        return self.builder.regions[region].is_dormant()


@jit
def padded(bounds: Aabb, margin: f32) -> Aabb:
    """A box widened horizontally."""
    return Aabb(bounds.low - Vec3(margin, margin, 0), bounds.high + Vec3(margin, margin, 0))
