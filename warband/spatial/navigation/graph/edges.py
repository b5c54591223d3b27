"""The edges of a waypoint graph: the pairs of one sector's members that are in line of sight."""

from warband.kernel import Mut, f32, jit
from warband.kernel.containers import free_old_blocks
from warband.kernel.primitives import address_of
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.graph import Edge, SectorMember, is_in_sight
from warband.spatial.navigation.graph.builder import GraphBuilder, MemberPair
from warband.spatial.navigation.navmesh import NavMesh

_MAX_SLOPE = 4.0  # no walk rises by more than a storey and this much in each metre, which spares rays between floors
_EDGE_PENALTY = 1e-3  # metres, so that of two equal paths the one with fewer nodes wins


@jit(inline=False)
def rebuild_edges(builder: Mut[GraphBuilder], navmesh: NavMesh) -> None:
    """Give each node that is affected its edges, from the sectors that are paired. Their order changes no search."""
    builder.pairs.clear()
    for sector in builder.paired:
        is_recast = builder.sector_marks[sector].recast == builder.update
        first, end = builder.sectors[sector].first_member, builder.sectors[sector].end_member
        _keep_old_pairs(builder, sector, first, end)
        for row in range(first, end):
            if is_recast or _is_fresh(builder, row):
                _cast_rays(builder, navmesh, sector, row, is_recast)
        free_old_blocks(address_of(builder.pairs.items))
    _allocate_edges(builder)
    for pair in builder.pairs:
        _add_edge(builder, builder.members[pair.source], builder.members[pair.target])
        if pair.is_two_way:
            _add_edge(builder, builder.members[pair.target], builder.members[pair.source])
    for node in builder.affected:
        _drop_repeats(builder, node)


@jit
def _is_fresh(builder: GraphBuilder, row: int) -> bool:
    return builder.node_marks[builder.members[row].node].fresh == builder.update


@jit
def _may_differ(builder: GraphBuilder, sector: int, row: int, other_row: int) -> bool:
    """Whether the line between two members may pass over a part of the navmesh that has changed."""
    marks = builder.sector_marks[sector]
    one, other = builder.members[row].point.position, builder.members[other_row].point.position
    return marks.recast == builder.update and marks.recast_area.overlaps(Aabb(one.min(other), one.max(other)))


@jit(inline=False)
def _keep_old_pairs(builder: Mut[GraphBuilder], sector: int, first: int, end: int) -> None:
    """Two members that are not fresh are in line of sight just if they were, unless what is between may differ."""
    builder.visit += 1
    for row in range(first, end):
        if builder.members[row].is_exit and not _is_fresh(builder, row):
            marks = builder.node_marks[builder.members[row].node]
            marks.visit = builder.visit
            marks.value = row
    for row in range(first, end):
        target = builder.members[row]
        if (
            target.is_entry
            and builder.node_marks[target.node].affected == builder.update
            and not _is_fresh(builder, row)
        ):
            node = builder.nodes[target.node]
            for edge in builder.edges[node.first_edge : node.end_edge]:
                source = builder.node_marks[edge.source]
                if source.visit == builder.visit and not _may_differ(builder, sector, source.value, row):
                    builder.pairs.append(MemberPair(source.value, row, False))


@jit(inline=False)
def _cast_rays(builder: Mut[GraphBuilder], navmesh: NavMesh, sector: int, row: int, is_recast: bool) -> None:
    """Test a member against those before it, and against the later ones that will not test it."""
    first, end = builder.sectors[sector].first_member, builder.sectors[sector].end_member
    for other_row in range(first, row if is_recast else end):
        if other_row >= row and _is_fresh(builder, other_row):
            continue
        if not (
            _is_fresh(builder, row) or _is_fresh(builder, other_row) or _may_differ(builder, sector, row, other_row)
        ):
            continue
        later, earlier = max(row, other_row), min(row, other_row)  # so that a ray always runs the same way
        one, other = builder.members[later], builder.members[earlier]
        goes = one.is_exit and other.is_entry
        returns = other.is_exit and one.is_entry
        if (goes or returns) and _may_join(navmesh, one, other) and is_in_sight(navmesh, one.point, other.point):
            builder.pairs.append(MemberPair(later, earlier, returns) if goes else MemberPair(earlier, later, False))


@jit
def _may_join(navmesh: NavMesh, one: SectorMember, other: SectorMember) -> bool:
    offset = other.point.position - one.point.position
    if one.node == other.node or not (one.is_tangent(offset) and other.is_tangent(offset)):
        return False
    if one.gate_axis != 0 and one.gate_axis == other.gate_axis and (offset.x if one.gate_axis == 1 else offset.y) == 0:
        return False  # no path needs to run along a border
    return abs(offset.z) <= navmesh.storey_height + _MAX_SLOPE * offset.flat().length()


@jit(inline=False)
def _allocate_edges(builder: Mut[GraphBuilder]) -> None:
    """Give each node that is affected an empty range, with room for the pairs that end at it."""
    for node in builder.affected:
        builder.release_edges(node)
        builder.node_marks[node].value = 0
    for pair in builder.pairs:
        builder.node_marks[builder.members[pair.target].node].value += 1
        builder.node_marks[builder.members[pair.source].node].value += pair.is_two_way
    for node in builder.affected:
        marks = builder.node_marks[node]
        first = builder.edge_ranges.allocate(marks.value)
        builder.nodes[node].first_edge = builder.nodes[node].end_edge = first
        marks.end_room = first + marks.value
    builder.edges.set_length(builder.edge_ranges.end)


@jit
def _add_edge(builder: Mut[GraphBuilder], source: SectorMember, target: SectorMember) -> None:
    if builder.node_marks[target.node].affected == builder.update:
        node = builder.nodes[target.node]
        length: f32 = (target.point.position - source.point.position).length() + _EDGE_PENALTY
        builder.edges[node.end_edge] = Edge(source.node, source.cost + length)
        node.end_edge += 1


@jit
def _drop_repeats(builder: Mut[GraphBuilder], number: int) -> None:
    """Two sectors may both list a pair."""
    builder.visit += 1
    node = builder.nodes[number]
    kept = node.first_edge
    for row in range(node.first_edge, node.end_edge):
        source, cost = builder.edges[row].source, builder.edges[row].cost
        if builder.node_marks[source].visit != builder.visit:
            builder.node_marks[source].visit = builder.visit
            builder.edges[kept].source = source
            builder.edges[kept].cost = cost
            kept += 1
    node.end_edge = kept
