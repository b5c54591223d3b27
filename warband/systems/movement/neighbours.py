"""Filling `Neighbours`: once before anything looks at it, and again when the bodies have moved.

Only the sort runs on one thread, and it moves no more than a ticket for each body.
"""

from typing import Annotated

from warband.components.body import Blocking, Body, Transform
from warband.components.movement import Movement
from warband.components.neighbours import Neighbours
from warband.ecs import EMPTY, Array, Entity, Mut, Span, System, code_of, i32, local, struct, system, u8
from warband.ecs.directory import INDEX_MASK
from warband.kernel.entries import BATCH
from warband.kernel.primitives import prefetch
from warband.spatial import Neighbour
from warband.spatial.neighbours import rough_speed


@struct
class _Rows:
    rows: Annotated[Array[i32], BATCH] = EMPTY


def _filing(when: str) -> list[System]:
    with_velocities = when == "before"  # only avoidance reads them

    def list_bodies(
        ids: Span[Entity], transforms: Span[Transform], bodies: Span[Body], neighbours: Mut[Neighbours]
    ) -> None:
        bins, widest = neighbours.grid.bins, neighbours.widest
        listed = len(bins.tickets)
        bins.tickets.set_length(listed + len(ids))
        tickets = bins.tickets.items[listed:]
        for row in range(len(ids)):
            tickets[row] = bins.ticket(ids[row] & INDEX_MASK, transforms[row].position)
            widest = max(widest, bodies[row].radius)
        neighbours.widest = widest

    def sort_bodies(neighbours: Mut[Neighbours]) -> None:
        neighbours.grid.make_room(neighbours.widest)
        neighbours.widest = 0

    def file_bodies(
        ids: Span[Entity],
        transforms: Span[Transform],
        bodies: Span[Body],
        movements: Span[Movement] | None,
        neighbours: Neighbours,
    ) -> None:
        shelves, places, rows = neighbours.grid.shelves(), neighbours.grid.bins.rows.items, local(_Rows()).rows
        for row in range(len(ids)):  # a loop of its own, so that its loads overlap
            rows[row] = places[ids[row] & INDEX_MASK]
        for row in range(len(ids)):
            prefetch(shelves.entries, rows[row])
        for row in range(len(ids)):
            body, x, y = bodies[row], 0, 0
            if movements is not None and with_velocities:
                x, y = rough_speed(movements[row].velocity.x), rough_speed(movements[row].velocity.y)
            position, blocking = transforms[row].position, u8(code_of(body.blocking))
            entry = Neighbour(ids[row], position, body.radius, body.height, body.team, body.alive, blocking, x, y)
            shelves.put(rows[row], entry, body.alive & (body.blocking != Blocking.NOBODY))

    steps = list_bodies, sort_bodies, file_bodies
    for step in steps:
        step.__qualname__ = f"{step.__name__}_{when}"
    return [system(step) for step in steps]


FILING_BEFORE, FILING_AFTER = _filing("before"), _filing("after")
