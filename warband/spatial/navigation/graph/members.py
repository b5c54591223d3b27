"""Sector members: listing nodes and links in their sectors, and rebuilding the sectors' lists."""

from warband.kernel import Mut, Span, copy, jit
from warband.spatial.buffers import insert_row
from warband.spatial.navigation.graph import SectorMember, Waypoint, link_speed_for
from warband.spatial.navigation.graph.builder import NO_LISTING, GraphBuilder
from warband.spatial.navigation.navmesh import OffMeshLink

_LINK_PENALTY = 2.0  # metres that an agent would rather walk than take a link


@jit(inline=False)
def set_found_nodes(builder: Mut[GraphBuilder], sector: int, first: int) -> None:
    """Make the nodes that were found a sector's own, in unused rows."""
    for row, node in enumerate(builder.found.nodes):
        builder.set_node(first + row, node)
    builder.sectors[sector].first_node = first
    builder.sectors[sector].end_node = first + len(builder.found.nodes)


@jit(inline=False)
def list_found_nodes(builder: Mut[GraphBuilder], sector: int) -> None:
    """List a sector's own nodes, which are those that were found, in place of wherever they were listed."""
    for listing in builder.found.listings:
        number = builder.sectors[sector].first_node + listing.node
        node = builder.nodes[number]
        builder.node_marks[number].dropped = builder.update
        member = SectorMember(node.point, number, slant=node.obstacle_x * node.obstacle_y, gate_axis=node.gate_axis)
        builder.add_member(listing.sector, member)


@jit(inline=False)
def set_link_node(builder: Mut[GraphBuilder], node: int, number: int, link: OffMeshLink) -> None:
    """Put a link's node in an unused row, and list it at both its ends."""
    builder.set_node(node, Waypoint(link.start, number, link_speed_for(link)))
    cost = (link.landing.position - link.start.position).length() + _LINK_PENALTY
    builder.add_member(builder.polygon_sectors[link.start.polygon], SectorMember(link.start, node, is_exit=False))
    builder.add_member(
        builder.polygon_sectors[link.landing.polygon], SectorMember(link.landing, node, cost, is_entry=False)
    )


@jit(inline=False)
def rebuild_members(builder: Mut[GraphBuilder]) -> None:
    """Rebuild the lists that are marked. The members of a changed one are affected, and their sectors paired."""
    for sector in builder.listed:
        builder.unregister_members(sector)
    for sector in builder.listed:
        _rebuild_list(builder, sector)
        builder.register_members(sector)
    for sector in builder.listed:
        marks = builder.sector_marks[sector]
        members = members_of(builder, sector)
        is_changed = builder.update in (marks.changed, marks.recast)
        for member in members:
            is_changed |= builder.node_marks[member.node].fresh == builder.update
        if is_changed:
            for member in members:
                builder.affect(member.node)
    for node in builder.affected:
        listed = builder.node_sectors[node]
        for sector in listed.numbers[: listed.count]:
            builder.pair(sector)


@jit
def members_of(builder: GraphBuilder, sector: int) -> Span[SectorMember]:
    return builder.members[builder.sectors[sector].first_member : builder.sectors[sector].end_member]


@jit(inline=False)
def _rebuild_list(builder: Mut[GraphBuilder], number: int) -> None:
    new = builder.new_members
    new.clear()
    for member in members_of(builder, number):
        if builder.node_marks[member.node].dropped != builder.update:
            new.append(member)
    at = builder.sector_marks[number].first_listing
    while at != NO_LISTING:
        _insert_member(builder, builder.listings[at].member)
        at = builder.listings[at].next_listing
    if _mark_differences(builder, members_of(builder, number), new.items):
        builder.sector_marks[number].changed = builder.update
    sector = builder.sectors[number]
    if len(new) != sector.end_member - sector.first_member:
        builder.member_ranges.release(sector.first_member, sector.end_member)
        sector.first_member = builder.member_ranges.allocate(len(new))
        sector.end_member = sector.first_member + len(new)
        builder.members.set_length(builder.member_ranges.end)
    for row, member in enumerate(new):
        builder.members[sector.first_member + row] = member


@jit
def _insert_member(builder: Mut[GraphBuilder], member: SectorMember) -> None:
    """Insert it in order, unless it is there."""
    new = builder.new_members
    row = len(new)
    while row > 0 and _order_of(new[row - 1]) > _order_of(member):
        row -= 1
    if row == 0 or _order_of(new[row - 1]) != _order_of(member):
        insert_row(new, row, copy(member))


@jit
def _order_of(member: SectorMember) -> int:
    return 2 * member.node + member.is_exit


@jit
def _mark_differences(builder: Mut[GraphBuilder], old: Span[SectorMember], new: Span[SectorMember]) -> bool:
    """A node that has come is fresh, and one that has gone is affected. Returns whether there are any."""
    common = old_row = 0
    for member in new:
        while old_row < len(old) and _order_of(old[old_row]) < _order_of(member):
            old_row += 1
        if old_row < len(old) and _order_of(old[old_row]) == _order_of(member):
            common += 1
        else:
            builder.node_marks[member.node].fresh = builder.update
    if common < len(old):
        for member in old:
            builder.affect(member.node)
    return common < max(len(old), len(new))
