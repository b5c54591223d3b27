"""The graph builder: the tables of a waypoint graph in memory that can change, for a bake and for edits alike.

An *update* drops and lists nodes, then rebuilds the members of the sectors that list them, and then their edges.
A mark holds for one update: it is set if it equals `GraphBuilder.update`.
"""

from typing import Annotated

from warband.kernel import EMPTY, Array, Buffer, Mut, Span, Vec3, f32, i32, jit, struct
from warband.spatial.buffers import refill
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.graph import (
    Edge,
    LandmarkDistances,
    LinkEnd,
    Region,
    Sector,
    SectorMember,
    Waypoint,
    WaypointGraph,
)
from warband.spatial.navigation.graph.nodes import FoundNodes
from warband.spatial.range_allocator import RangeAllocator

NO_LISTING = -1


@struct
class NodeMarks:
    dropped: i32 = 0  # it is a member only where it is listed again
    fresh: i32 = 0  # its old edges say nothing
    affected: i32 = 0  # its edges are written again
    visit: i32 = 0  # a mark for one loop, by `GraphBuilder.visit`
    value: i32 = 0  # what that loop has noted
    end_room: i32 = 0  # of the range that was allocated for its edges


@struct
class NodeSectors:
    """The sectors that list a node: its own, and at most one in each of four directions."""

    count: i32 = 0
    numbers: Annotated[Array[i32], 5] = EMPTY


@struct
class SectorMarks:
    refound: i32 = 0  # its nodes have been found again
    visit: i32 = 0  # as that of a node
    listed: i32 = 0  # its members are rebuilt
    first_listing: i32 = NO_LISTING
    changed: i32 = 0  # it has gained or lost a member
    recast: i32 = 0  # the navmesh between its members has changed, within `recast_area`
    recast_area: Aabb = Aabb(Vec3(0, 0, 0), Vec3(0, 0, 0))
    paired: i32 = 0  # it is in `GraphBuilder.paired`


@struct
class PendingMember:
    member: SectorMember
    next_listing: i32


@struct
class MemberPair:
    """Two rows of the members, with a straight walk from the source to the target."""

    source: i32
    target: i32
    is_two_way: bool


@struct
class GraphBuilder:
    nodes: Buffer[Waypoint] = EMPTY
    edges: Buffer[Edge] = EMPTY
    polygon_sectors: Buffer[i32] = EMPTY
    sectors: Buffer[Sector] = EMPTY
    members: Buffer[SectorMember] = EMPTY
    polygon_regions: Buffer[i32] = EMPTY
    regions: Buffer[Region] = EMPTY
    polygon_link_ends: Buffer[i32] = EMPTY
    link_ends: Buffer[LinkEnd] = EMPTY
    edge_ranges: RangeAllocator = RangeAllocator()
    member_ranges: RangeAllocator = RangeAllocator()
    update: i32 = 0
    visit: i32 = 0
    node_marks: Buffer[NodeMarks] = EMPTY
    node_sectors: Buffer[NodeSectors] = EMPTY
    sector_marks: Buffer[SectorMarks] = EMPTY
    found: FoundNodes = FoundNodes()
    listings: Buffer[PendingMember] = EMPTY
    listed: Buffer[i32] = EMPTY  # sectors
    paired: Buffer[i32] = EMPTY  # sectors whose pairs of members are found
    affected: Buffer[i32] = EMPTY  # nodes
    new_members: Buffer[SectorMember] = EMPTY  # of one sector
    pairs: Buffer[MemberPair] = EMPTY

    @jit(inline=False)
    def load(self: Mut["GraphBuilder"], graph: WaypointGraph) -> None:
        refill(self.nodes, graph.nodes)
        refill(self.edges, graph.edges)
        refill(self.polygon_sectors, graph.polygon_sectors)
        refill(self.sectors, graph.sectors)
        refill(self.members, graph.members)
        refill(self.polygon_regions, graph.polygon_regions)
        refill(self.regions, graph.regions)
        refill(self.polygon_link_ends, graph.polygon_link_ends)
        refill(self.link_ends, graph.link_ends)
        self.edge_ranges.reset(len(graph.edges))
        self.member_ranges.reset(len(graph.members))
        self.update = self.visit = 0
        self.node_marks.clear()
        self.node_marks.resize(len(graph.nodes))
        self.sector_marks.clear()
        self.sector_marks.resize(len(graph.sectors))
        self.node_sectors.clear()
        self.node_sectors.resize(len(graph.nodes))
        for sector in range(len(graph.sectors)):
            self.register_members(sector)

    @jit(inline=False)
    def register_members(self: Mut["GraphBuilder"], sector: int) -> None:
        """Add a sector to the `node_sectors` of its members."""
        for member in self.members[self.sectors[sector].first_member : self.sectors[sector].end_member]:
            listed = self.node_sectors[member.node]
            listed.numbers[listed.count] = sector
            listed.count += 1

    @jit(inline=False)
    def unregister_members(self: Mut["GraphBuilder"], sector: int) -> None:
        for member in self.members[self.sectors[sector].first_member : self.sectors[sector].end_member]:
            listed = self.node_sectors[member.node]
            row = 0
            while listed.numbers[row] != sector:
                row += 1
            listed.count -= 1
            listed.numbers[row] = listed.numbers[listed.count]

    @jit
    def view(
        self, landmarks: Span[LandmarkDistances], unit: f32, uses_landmarks: bool, max_link_speed: f32
    ) -> WaypointGraph:
        """It holds until the next update."""
        return WaypointGraph(
            self.nodes.items,
            self.edges.items,
            self.polygon_sectors.items,
            self.sectors.items,
            self.members.items,
            self.polygon_regions.items,
            self.regions.items,
            self.polygon_link_ends.items,
            self.link_ends.items,
            max_link_speed,
            landmarks,
            unit,
            uses_landmarks,
        )

    @jit
    def begin_update(self: Mut["GraphBuilder"]) -> None:
        self.update += 1
        self.listings.clear()
        self.listed.clear()
        self.paired.clear()
        self.affected.clear()

    @jit(inline=False)
    def reserve_nodes(self: Mut["GraphBuilder"], count: int) -> None:
        if count > len(self.nodes):
            self.nodes.resize(count)
            self.node_marks.resize(count)
            self.node_sectors.resize(count)

    @jit(inline=False)
    def set_node(self: Mut["GraphBuilder"], number: int, node: Waypoint) -> None:
        """Put a node that has no edges yet in an unused row."""
        self.reserve_nodes(number + 1)
        self.nodes[number] = node
        self.nodes[number].first_edge = self.nodes[number].end_edge = 0
        self.node_marks[number].dropped = self.node_marks[number].fresh = self.update
        self.affect(number)

    @jit(inline=False)
    def remove_node(self: Mut["GraphBuilder"], number: int) -> None:
        """The sectors that list it must be marked by `relist`."""
        self.release_edges(number)
        self.node_marks[number].dropped = self.node_marks[number].fresh = self.update
        self.affect(number)

    @jit
    def release_edges(self: Mut["GraphBuilder"], number: int) -> None:
        node = self.nodes[number]
        if node.end_edge > node.first_edge:
            self.edge_ranges.release(node.first_edge, self.node_marks[number].end_room)
        node.first_edge = node.end_edge = 0

    @jit
    def affect(self: Mut["GraphBuilder"], node: int) -> None:
        if self.node_marks[node].affected != self.update:
            self.node_marks[node].affected = self.update
            self.affected.append(node)

    @jit
    def relist(self: Mut["GraphBuilder"], sector: int) -> None:
        """Have a sector's members rebuilt."""
        marks = self.sector_marks[sector]
        if marks.listed != self.update:
            marks.listed = self.update
            marks.first_listing = NO_LISTING
            self.listed.append(sector)

    @jit(inline=False)
    def add_member(self: Mut["GraphBuilder"], sector: int, member: SectorMember) -> None:
        self.relist(sector)
        self.listings.append(PendingMember(member, self.sector_marks[sector].first_listing))
        self.sector_marks[sector].first_listing = len(self.listings) - 1

    @jit(inline=False)
    def recast(self: Mut["GraphBuilder"], sector: int, area: Aabb) -> None:
        """Have those of a sector's rays that may pass over an area cast again."""
        marks = self.sector_marks[sector]
        marks.recast_area = marks.recast_area.union(area) if marks.recast == self.update else area
        marks.recast = self.update

    @jit
    def pair(self: Mut["GraphBuilder"], sector: int) -> None:
        """Have a sector give its edges to the nodes that are affected. Every sector that lists one of those must."""
        if self.sector_marks[sector].paired != self.update:
            self.sector_marks[sector].paired = self.update
            self.paired.append(sector)
