"""The baked navmesh of each kind. Navigation, avoidance and the `nav_walking` movement mode all read them."""

from warband.ecs import EMPTY, Span, i32, jit, resource
from warband.spatial.navigation.graph import WaypointGraph
from warband.spatial.navigation.navmesh import NO_NAVMESH, AgentSize, NavMesh


@resource
class NavMeshes:
    """The navmeshes baked so far: each when the first of its kind needs it. Kinds of one agent size share theirs."""

    baked: Span[NavMesh] = EMPTY
    rows: Span[i32] = EMPTY  # of `baked`, by `Body.kind`; NO_NAVMESH for a kind that has none
    crouched_rows: Span[i32] = EMPTY  # likewise. They are the same where the level has no low passages
    graphs: Span[WaypointGraph] = EMPTY  # these two have a row for each of `baked`
    sizes: Span[AgentSize] = EMPTY

    @jit
    def row_of(self, kind: int, is_crouched: bool = False) -> int:
        if kind >= len(self.rows):
            return NO_NAVMESH
        return self.crouched_rows[kind] if is_crouched else self.rows[kind]
