"""Searching a surface, outwards from a goal.

Each patch that is reached gets a `Step`: the point at which to leave it, and an `anchor` further on that is in plain
sight from there (this is Theta*). A search that stops at one start is a path. One that covers every patch is a flow
field, which serves any number of bodies.
"""

from warband.kernel import Mut, Vec3, clamp, f32, jit, struct
from warband.spatial.navigation.patches import doorway
from warband.spatial.navigation.steps import NO_LINK, Entry, Frontier, Step, Steps
from warband.spatial.navigation.surface import FAR, NOWHERE, Patch, Place, Surface

SIGHT = 24  # patches: no longer line of sight is followed, which bounds the cost of a step

_LINK_PENALTY = 2.0  # metres that a body would rather walk than take a link


@struct
class Query:
    goal: Place
    start: Place  # NOWHERE, for a flow field
    takes_links: bool
    haste: f32 = 1.0  # above 1 it tries fewer patches, for a way that may be up to this many times the shortest


@jit(inline=False)
def search(surface: Surface, query: Query, steps: Steps, frontier: Mut[Frontier]) -> None:
    """Both start clear. It gives up if the frontier overflows."""
    _offer(query, steps, frontier, query.goal.patch, Step(query.goal.position, f32(0)))
    while frontier.waiting > 0 and not frontier.has_overflowed:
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
def _offer(query: Query, steps: Steps, frontier: Mut[Frontier], patch: int, step: Step) -> None:
    old, estimate = steps[patch], _estimate(query, step)
    if old.is_settled or estimate >= _estimate(query, old):
        return
    is_new = old.cost == FAR
    if frontier.waiting == len(frontier.heap) or (is_new and frontier.count == len(frontier.reached)):
        frontier.has_overflowed = True
        return
    if is_new:
        frontier.reached[frontier.count] = patch
        frontier.count += 1
    steps[patch] = step
    frontier.push(Entry(estimate, patch))


@jit
def _estimate(query: Query, step: Step) -> f32:
    if query.start.patch == NOWHERE:
        return step.cost
    return step.cost + (query.start.position - step.exit).flat().length() * query.haste


@jit
def _step_across(surface: Surface, query: Query, steps: Steps, number: int, onward: int) -> Step:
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
