"""What the path queue, its workers and the flow fields share: their events, and the memory of their searches."""

from warband.components.goal import NO_CHOICES
from warband.components.navigation import Corridor, PathQuery, SuspendedSearch
from warband.ecs import EMPTY, Buffer, Entity, Mut, Span, Vec3, event, f32, i32, jit, resource
from warband.kernel.primitives import writable
from warband.spatial.navigation.graph import NO_LINKS
from warband.spatial.navigation.navmesh import NO_NAVMESH, NavPoint
from warband.spatial.navigation.search import MAX_EXTRA_NODES
from warband.spatial.navigation.search_pool import SearchPool

WORKERS = 16  # each has memory for one search. It is not the number of threads, which must change no result
MAX_FLOW_FIELDS = 32  # their searches are numbered after the workers'
NO_FIELD = -1


@event
class SearchJob:
    """One worker's share of a tick's searches, or one flow field's."""

    search: int  # its number in the pool
    budget: int  # the work that it may begin
    stride: int  # a worker takes the requests at its own number and every so many after that, if it is below this


@event
class SearchJobDone:
    search: int
    taken: int  # requests
    stride: int  # between them
    is_suspended: bool  # its last search is not finished
    suspended: SuspendedSearch


@event
class PathResult:
    who: Entity
    navmesh_key: int
    target: Vec3  # the goal, as the character had it
    choices: i32 = NO_CHOICES
    chosen: i32 = 0  # which of those places the path leads to
    drift: f32 = 0.0  # metres from the path's end to the goal, if it is that of a flow field for another
    was_blocked: bool = False  # the search went round discs
    field: i32 = NO_FIELD  # that it was read from
    # What a flow field would have needed to spare the search, and would have saved.
    navmesh_row: i32 = NO_NAVMESH
    goal: NavPoint = NavPoint()
    link_speed: f32 = NO_LINKS
    distance: f32 = 0.0  # by air
    work: i32 = 0
    corridor: Corridor = Corridor()


@resource(scratch=True)
class SearchScratch:
    """The memory of the workers' searches and of the flow fields, and what each holds."""

    pool: SearchPool = SearchPool()
    queries: Buffer[PathQuery] = EMPTY  # for each search; one with no navmesh key holds nothing that can be resumed
    navmesh_revision: int = 0  # that those were made on
    ring_nodes: Buffer[NavPoint] = EMPTY  # `MAX_EXTRA_NODES` for each worker

    @jit
    def remember(self, search: int, query: PathQuery) -> None:
        """Only the thread that has the search may call this."""
        writable(self.queries.items)[search] = query

    @jit
    def forget(self, search: int) -> None:
        writable(self.queries.items)[search].navmesh_key = 0

    @jit
    def ring_nodes_of(self, worker: int) -> Span[Mut[NavPoint]]:
        return writable(self.ring_nodes.items)[worker * MAX_EXTRA_NODES : (worker + 1) * MAX_EXTRA_NODES]
