"""The lists of link ends: those on each polygon, and those of each region that lead to or from another."""

from warband.kernel import Mut, jit
from warband.spatial.navigation.graph import LANDING, NO_LINK_END, START, link_end_row, link_speed_for
from warband.spatial.navigation.graph.builder import GraphBuilder
from warband.spatial.navigation.navmesh import OffMeshLink


@jit
def polygon_at_end(link: OffMeshLink, side: int) -> int:
    return link.start.polygon if side == START else link.landing.polygon


@jit(inline=False)
def file_link(builder: Mut[GraphBuilder], number: int, link: OffMeshLink) -> None:
    builder.link_ends.resize(max(len(builder.link_ends), link_end_row(number + 1, START)))
    for side in (START, LANDING):
        row = link_end_row(number, side)
        builder.link_ends[row].next_on_polygon = builder.polygon_link_ends[polygon_at_end(link, side)]
        builder.polygon_link_ends[polygon_at_end(link, side)] = row
    file_in_regions(builder, number, link)


@jit(inline=False)
def unfile_link(builder: Mut[GraphBuilder], number: int, link: OffMeshLink) -> None:
    unfile_from_regions(builder, number, link)
    for side in (START, LANDING):
        row = link_end_row(number, side)
        at = builder.polygon_link_ends[polygon_at_end(link, side)]
        if at == row:
            builder.polygon_link_ends[polygon_at_end(link, side)] = builder.link_ends[row].next_on_polygon
            continue
        while builder.link_ends[at].next_on_polygon != row:
            at = builder.link_ends[at].next_on_polygon
        builder.link_ends[at].next_on_polygon = builder.link_ends[row].next_on_polygon


@jit(inline=False)
def file_in_regions(builder: Mut[GraphBuilder], number: int, link: OffMeshLink) -> None:
    regions = builder.polygon_regions[link.start.polygon], builder.polygon_regions[link.landing.polygon]
    if regions[START] == regions[LANDING]:
        return
    for side in (START, LANDING):
        row = link_end_row(number, side)
        end = builder.link_ends[row]
        region = builder.regions[regions[side]]
        end.other_region = regions[1 - side]
        end.link_speed = link_speed_for(link)
        end.previous_in_region = NO_LINK_END
        end.next_in_region = region.first_link_ends[side]
        builder.link_ends[end.next_in_region].previous_in_region = row  # the row of NO_LINK_END is never read
        region.first_link_ends[side] = row


@jit(inline=False)
def unfile_from_regions(builder: Mut[GraphBuilder], number: int, link: OffMeshLink) -> None:
    """Call it before either of the link's polygons moves to another region."""
    regions = builder.polygon_regions[link.start.polygon], builder.polygon_regions[link.landing.polygon]
    if regions[START] == regions[LANDING]:
        return
    for side in (START, LANDING):
        end = builder.link_ends[link_end_row(number, side)]
        builder.link_ends[end.next_in_region].previous_in_region = end.previous_in_region
        if end.previous_in_region == NO_LINK_END:
            builder.regions[regions[side]].first_link_ends[side] = end.next_in_region
        else:
            builder.link_ends[end.previous_in_region].next_in_region = end.next_in_region


@jit
def are_linked(builder: GraphBuilder, source: int, target: int) -> bool:
    """Whether a link leads from one region to another. It reads no more of either list than the shorter has."""
    leaving = builder.regions[source].first_link_ends[START]
    arriving = builder.regions[target].first_link_ends[LANDING]
    while leaving != NO_LINK_END and arriving != NO_LINK_END:
        if builder.link_ends[leaving].other_region == target or builder.link_ends[arriving].other_region == source:
            return True
        leaving = builder.link_ends[leaving].next_in_region
        arriving = builder.link_ends[arriving].next_in_region
    return False
