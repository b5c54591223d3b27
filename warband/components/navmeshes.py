"""The baked navmesh of each kind. Navigation and the `nav_walking` movement mode both read them."""

from warband.ecs import EMPTY, Span, i32, jit, resource
from warband.spatial.navigation.navmesh import NO_NAVMESH, NavMesh


@resource
class NavMeshes:
    """The navmeshes baked so far: each when the first of its kind needs it. Kinds of one agent size share theirs."""

    baked: Span[NavMesh] = EMPTY
    rows: Span[i32] = EMPTY  # of `baked`, by `Body.kind`; -1 for a kind that has none

    @jit
    def row_of(self, kind: int) -> int:
        return self.rows[kind] if kind < len(self.rows) else NO_NAVMESH
