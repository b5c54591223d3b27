"""The memory of several searches of one waypoint graph, in one block."""

from warband.kernel import EMPTY, Buffer, Mut, f32, i32, jit, struct
from warband.kernel.primitives import writable
from warband.spatial.navigation.graph import WaypointGraph
from warband.spatial.navigation.search import MAX_EXTRA_NODES, Search, SearchHeader


@struct
class SearchPool:
    """Memory for several searches at once. That of each is not touched until it is used."""

    rows_each: int = 0
    headers: Buffer[SearchHeader] = EMPTY
    floats: Buffer[f32] = EMPTY
    indices: Buffer[i32] = EMPTY
    heaps: Buffer[int] = EMPTY

    @jit(inline=False)
    def reserve(self: Mut["SearchPool"], count: int, graph: WaypointGraph) -> bool:
        """Make room for so many searches of a graph. Returns whether that has ended those in progress."""
        rows = max(len(graph.nodes) + MAX_EXTRA_NODES, len(graph.regions))
        if rows <= self.rows_each and count <= len(self.headers):
            return False
        rows = (
            self.rows_each if rows <= self.rows_each else max(rows, self.rows_each * 5 // 4)
        )  # edits add a few at a time
        self.rows_each = rows
        self.headers.clear()
        for _ in range(count):
            self.headers.append(SearchHeader())
        self.floats.clear()
        self.indices.clear()
        self.heaps.clear()
        self.floats.set_length(2 * rows * count)
        self.indices.set_length(2 * rows * count)
        self.heaps.set_length(2 * rows * count)
        return True

    @jit
    def search(self, number: int) -> Search:
        """Only one thread at a time may write to a search."""
        rows = self.rows_each
        first = 2 * rows * number
        floats = writable(self.floats.items)[first:]
        indices = writable(self.indices.items)[first:]
        return Search(
            writable(self.headers.items)[number : number + 1],
            floats[:rows],
            indices[:rows],
            floats[rows : 2 * rows],
            indices[rows : 2 * rows],
            writable(self.heaps.items)[first : first + 2 * rows],
        )
