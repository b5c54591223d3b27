"""Searching a surface, outwards from a goal.

Each patch that is reached gets a `Step`: the point at which to leave it, and an `anchor` further on that is in plain
sight from there (this is Theta*). A search that stops at one start is a path. One that covers every patch is a flow
field, which serves any number of bodies.
"""

from warband.kernel import EMPTY, Buffer, Mut, Span, Vec3, clamp, copy, f32, i32, jit, struct
from warband.spatial.navigation.patches import doorway
from warband.spatial.navigation.surface import FAR, NOWHERE, Patch, Place, Surface

SIGHT = 24  # patches: no longer line of sight is followed, which bounds the cost of a step
NO_LINK = -1

_LINK_PENALTY = 2.0  # metres that a body would rather walk than take a link


@struct
class Step:
    exit: Vec3 = Vec3(0, 0, 0)  # in the goal's own patch, the goal
    cost: f32 = FAR  # metres from there to the goal
    anchor: i32 = NOWHERE  # the patch whose exit comes next
    link: i32 = NO_LINK  # the link that starts at `exit`
    is_settled: bool = False


@struct
class Query:
    goal: Place
    start: Place  # NOWHERE, for a flow field
    takes_links: bool


@struct
class _Entry:
    estimate: f32
    patch: i32


@struct
class Frontier:
    """A search's working memory."""

    heap: Buffer[_Entry] = EMPTY
    reached: Buffer[i32] = EMPTY  # the patches whose steps it has written

    @jit(inline=False)
    def push(self: Mut["Frontier"], entry: _Entry) -> None:
        at = len(self.heap)
        self.heap.append(entry)
        while at > 0 and self.heap[(at - 1) >> 1].estimate > entry.estimate:
            self.heap[at] = copy(self.heap[(at - 1) >> 1])
            at = (at - 1) >> 1
        self.heap[at] = entry

    @jit
    def pop(self: Mut["Frontier"]) -> int:
        first = self.heap[0].patch
        last, at, count = self.heap.pop(), 0, len(self.heap)
        while 2 * at + 1 < count:
            child = 2 * at + 1
            child += 1 if child + 1 < count and self.heap[child + 1].estimate < self.heap[child].estimate else 0
            if self.heap[child].estimate >= last.estimate:
                break
            self.heap[at] = copy(self.heap[child])
            at = child
        if count > 0:
            self.heap[at] = last
        return first


@jit
def forget(steps: Mut[Span[Step]], frontier: Frontier) -> None:
    """Undo the last search, in time that follows its size."""
    for patch in frontier.reached:
        steps[patch] = Step()


@jit(inline=False)
def search(surface: Surface, query: Query, steps: Mut[Span[Step]], frontier: Mut[Frontier]) -> None:
    """`steps` has a row for each patch, and they start as `Step()`."""
    frontier.heap.clear()
    frontier.reached.clear()
    _offer(query, steps, frontier, query.goal.patch, Step(query.goal.position, f32(0)))
    while len(frontier.heap) > 0:
        number = frontier.pop()
        step, patch = steps[number], surface.patches[number]
        if step.is_settled:
            continue
        step.is_settled = True
        if number == query.start.patch:
            return
        for neighbour in surface.neighbours[patch.first_neighbour : patch.end_neighbour]:
            if not steps[neighbour].is_settled:
                _offer(query, steps, frontier, neighbour, _step_across(surface, query, steps, neighbour, number))
        for row in range(patch.first_link, patch.end_link if query.takes_links else 0):
            link = surface.links[row]
            way = (link.landing.position - link.start.position).length() + (step.exit - link.landing.position).length()
            leap = Step(link.start.position, step.cost + way + _LINK_PENALTY, number, row)
            _offer(query, steps, frontier, link.start.patch, leap)


@jit(inline=False)
def _offer(query: Query, steps: Mut[Span[Step]], frontier: Mut[Frontier], patch: int, step: Step) -> None:
    old, estimate = steps[patch], _estimate(query, step)
    if not old.is_settled and estimate < _estimate(query, old):
        if old.cost == FAR:
            frontier.reached.append(patch)
        steps[patch] = step
        frontier.push(_Entry(estimate, patch))


@jit
def _estimate(query: Query, step: Step) -> f32:
    return step.cost + (f32(0) if query.start.patch == NOWHERE else (query.start.position - step.exit).flat().length())


@jit
def _step_across(surface: Surface, query: Query, steps: Span[Step], number: int, onward: int) -> Step:
    """From a patch into a settled neighbour: straight to that one's anchor if it is in sight, else to its exit."""
    here, there, known = surface.patches[number], surface.patches[onward], steps[onward]
    anchor = onward if known.anchor == NOWHERE or known.link != NO_LINK else known.anchor
    while True:
        target = steps[anchor]
        exit = _best_exit(here, there, target.exit, query, surface.cell)
        step = Step(exit, target.cost + (target.exit - exit).flat().length(), anchor)
        is_useless = _estimate(query, step) >= _estimate(query, steps[number])
        if anchor == onward or is_useless or surface.sees(Place(exit, onward), target.exit, SIGHT):
            return step
        anchor = onward


@jit
def _best_exit(here: Patch, there: Patch, target: Vec3, query: Query, cell: f32) -> Vec3:
    """The point of a doorway that is best for going from the start to a target. It is in line with a cell's middle."""
    low, high = doorway(here, there)
    along = Vec3(0, 1, 0) if low.x == high.x else Vec3(1, 0, 0)
    best = target.dot(along)
    if query.start.patch != NOWHERE:
        start = query.start.position
        near, far = abs((target - low).cross(along).z), abs((start - low).cross(along).z)
        best += (start - target).dot(along) * (near / max(near + far, 1e-6))
    best = clamp(best, low.dot(along) + 0.5 * cell, high.dot(along) - 0.5 * cell)
    return here.nearest(Vec3(low.x, best, 0) if low.x == high.x else Vec3(best, low.y, 0))
