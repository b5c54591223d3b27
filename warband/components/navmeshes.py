"""The navmesh of each kind. Navigation, avoidance and the `nav_walking` movement mode all read them."""

from warband.ecs import EMPTY, Buffer, Span, event, i32, jit, resource
from warband.spatial.navigation.edit.editor import BakedNavMesh
from warband.spatial.navigation.edit.state import EditState
from warband.spatial.navigation.graph import WaypointGraph
from warband.spatial.navigation.navmesh import NO_NAVMESH, AgentSize, NavMesh


@resource
class BakedNavMeshes:
    """The navmeshes baked so far: each when the first of its kind needs it. Kinds of one agent size share theirs."""

    baked: Span[BakedNavMesh] = EMPTY
    rows: Span[i32] = EMPTY  # of `baked`, by `Body.kind`; NO_NAVMESH for a kind that has none
    crouched_rows: Span[i32] = EMPTY  # likewise. They are the same where the level has no low passages
    obstacle_crouched_rows: Span[i32] = EMPTY  # those that hold while there are obstacles, which may make some


@resource
class NavMeshEdits:
    state: EditState = EditState()


@resource(scratch=True)
class NavMeshes:
    """The navmeshes as they are on this tick, with the obstacles. Each has the row of the baked one that it is from."""

    meshes: Buffer[NavMesh] = EMPTY
    graphs: Buffer[WaypointGraph] = EMPTY
    sizes: Buffer[AgentSize] = EMPTY
    rows: Span[i32] = EMPTY
    crouched_rows: Span[i32] = EMPTY
    revision: int = 0  # it changes whenever one of them may have, so that caches can tell. It is no part of the state

    @jit
    def row_of(self, kind: int, is_crouched: bool = False) -> int:
        if kind >= len(self.rows):
            return NO_NAVMESH
        return self.crouched_rows[kind] if is_crouched else self.rows[kind]


@event
class NavMeshNeeded:
    """Someone has found a navmesh stale. Only those in use are edited, as each costs as much as the first."""

    row: i32
