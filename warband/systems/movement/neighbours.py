"""The neighbour grid build: a counting sort of all bodies into `Neighbours`, before the input stage and after movement.

Each body writes only its own slots, so only the counting runs on one thread.
"""

from typing import Annotated

from warband.components.body import Body, Transform
from warband.components.movement import Movement
from warband.components.neighbours import Neighbours
from warband.ecs import EMPTY, Array, Entity, Mut, Span, System, code_of, copy, f32, i32, jit, local, struct, system, u8
from warband.ecs.declarations import Ordinal
from warband.kernel.entries import BATCH
from warband.kernel.primitives import prefetch, rare, writable
from warband.spatial import Neighbour
from warband.spatial.neighbours import rough_speed


@struct
class _Rows:
    rows: Annotated[Array[i32], BATCH] = EMPTY


@jit
def _largest(numbers: Span[f32]) -> f32:
    largest = f32(0)
    for number in numbers:
        if number > largest:  # a rare branch, unlike `max`, makes no iteration wait for the one before
            rare()
            largest = number
    return largest


def _grid_build(when: str) -> list[System]:
    """The systems of one build, with `when` added to their names."""
    with_velocities = when == "before"  # only avoidance reads them

    def count_bodies(transforms: Span[Transform], bodies: Span[Body], neighbours: Mut[Neighbours]) -> None:
        neighbours.counted += len(bodies)

    def open_grid(neighbours: Mut[Neighbours]) -> None:
        neighbours.grid.open(neighbours.counted)
        neighbours.radii.set_length(neighbours.counted)
        neighbours.counted = 0

    def list_bodies(first: Ordinal, transforms: Span[Transform], bodies: Span[Body], neighbours: Neighbours) -> None:
        cell_hash = copy(neighbours.grid.bins.winding)
        end = first + len(bodies)
        slots = writable(neighbours.grid.bins.slots[first:end])
        radii = writable(neighbours.radii[first:end])
        for row in range(len(bodies)):
            slots[row] = cell_hash.slot_of(transforms[row].position)
            radii[row] = bodies[row].radius

    def sort_bodies(neighbours: Mut[Neighbours]) -> None:
        neighbours.grid.bins.sort()
        neighbours.grid.widest = _largest(neighbours.radii.items)

    def file_bodies(
        first: Ordinal,
        ids: Span[Entity],
        transforms: Span[Transform],
        bodies: Span[Body],
        movements: Span[Movement] | None,
        neighbours: Neighbours,
    ) -> None:
        writer = neighbours.grid.shelves()
        rows = local(_Rows()).rows
        for row in range(len(ids)):  # a loop of its own, so that its loads overlap
            rows[row] = neighbours.grid.bins.row_of(first + row)
        for row in range(len(ids)):
            prefetch(writer.entries, rows[row])
        for row in range(len(ids)):
            body = bodies[row]
            x, y = 0, 0
            if movements is not None and with_velocities:
                x, y = rough_speed(movements[row].velocity.x), rough_speed(movements[row].velocity.y)
            position = transforms[row].position
            blocking = u8(code_of(body.blocking))
            entry = Neighbour(ids[row], position, body.radius, body.height, body.team, body.alive, blocking, x, y)
            writer.put(rows[row], entry, body.is_solid())

    steps = count_bodies, open_grid, list_bodies, sort_bodies, file_bodies
    for step in steps:
        step.__qualname__ = f"{step.__name__}_{when}"
    return [system(step) for step in steps]


FILING_BEFORE = _grid_build("before")
FILING_AFTER = _grid_build("after")
