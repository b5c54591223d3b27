"""Filling `Neighbours`: once before anything looks at it, and again when the bodies have moved.

Only the sort runs on one thread, and it moves no more than a ticket for each body.
"""

from warband.components.body import Blocking, Body, Transform
from warband.components.movement import Movement
from warband.components.neighbours import Neighbours
from warband.ecs import Entity, Mut, Span, System, Vec3, code_of, system, u8
from warband.ecs.directory import INDEX_MASK
from warband.spatial import Neighbour
from warband.spatial.neighbours import put, rough_speed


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
        me: Entity, transform: Transform, body: Body, movement: Movement | None, neighbours: Neighbours
    ) -> None:
        blocking = u8(code_of(body.blocking))
        velocity = Vec3(0, 0, 0) if movement is None or not with_velocities else movement.velocity
        x, y = rough_speed(velocity.x), rough_speed(velocity.y)
        entry = Neighbour(me, transform.position, body.radius, body.height, body.team, body.alive, blocking, x, y)
        put(neighbours.grid, me & INDEX_MASK, entry, body.alive & (body.blocking != Blocking.NOBODY))

    steps = list_bodies, sort_bodies, file_bodies
    for step in steps:
        step.__qualname__ = f"{step.__name__}_{when}"
    return [system(step) for step in steps]


FILING_BEFORE, FILING_AFTER = _filing("before"), _filing("after")
