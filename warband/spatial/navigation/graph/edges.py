"""Finding the edges of a waypoint graph: the pairs of one sector's members that are in line of sight."""

from warband.kernel import EMPTY, Buffer, Mut, Span, f32, i32, jit, native, struct
from warband.spatial.navigation.graph import SectorMember, is_in_sight
from warband.spatial.navigation.navmesh import NavMesh

_MAX_SLOPE = 4.0  # no walk rises by more than a storey and this much in each metre, which spares rays between floors
_EDGE_PENALTY = 1e-3  # metres, so that of two equal paths the one with fewer nodes wins


@struct
class FoundEdge:
    target: i32
    source: i32
    cost: f32


@struct
class FoundEdges:
    edges: Buffer[FoundEdge] = EMPTY


@native
def find_edges(found: Mut[FoundEdges], navmesh: NavMesh, first_members: Span[i32], members: Span[SectorMember]) -> None:
    for sector in range(len(first_members) - 1):
        for row in range(first_members[sector], first_members[sector + 1]):
            one = members[row]
            for other in members[first_members[sector] : row]:
                goes = one.is_exit and other.is_entry
                returns = other.is_exit and one.is_entry
                if (
                    (goes or returns)
                    and _may_join(navmesh, one, other)
                    and is_in_sight(navmesh, one.point, other.point)
                ):
                    length = (other.point.position - one.point.position).length() + _EDGE_PENALTY
                    if goes:
                        found.edges.append(FoundEdge(other.node, one.node, one.cost + length))
                    if returns:
                        found.edges.append(FoundEdge(one.node, other.node, other.cost + length))


@jit
def _may_join(navmesh: NavMesh, one: SectorMember, other: SectorMember) -> bool:
    offset = other.point.position - one.point.position
    if one.node == other.node or not (one.is_tangent(offset) and other.is_tangent(offset)):
        return False
    if one.gate_axis != 0 and one.gate_axis == other.gate_axis and (offset.x if one.gate_axis == 1 else offset.y) == 0:
        return False  # no path needs to run along a border
    return abs(offset.z) <= navmesh.storey_height + _MAX_SLOPE * offset.flat().length()
