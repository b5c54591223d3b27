"""Filling `Neighbours`: once before anything looks at it, and again when the bodies have moved."""

from warband.components.body import Body, Transform
from warband.components.movement import Movement
from warband.components.neighbours import Neighbours
from warband.ecs import Entity, Mut, System, Vec3, code_of, system, u8
from warband.spatial import Neighbour
from warband.spatial.neighbours import rough_speed


def _filing(when: str) -> tuple[System, System]:
    with_velocities = when == "before"  # only avoidance reads them

    def list_bodies(
        me: Entity, transform: Transform, body: Body, movement: Movement | None, neighbours: Mut[Neighbours]
    ) -> None:
        blocking = u8(code_of(body.blocking))
        velocity = Vec3(0, 0, 0) if movement is None or not with_velocities else movement.velocity
        x, y = rough_speed(velocity.x), rough_speed(velocity.y)
        neighbours.grid.add(
            Neighbour(me, transform.position, body.radius, body.height, body.team, body.alive, blocking, x, y)
        )

    def file_bodies(neighbours: Mut[Neighbours]) -> None:
        neighbours.grid.build()
        neighbours.grid.clear()

    list_bodies.__qualname__, file_bodies.__qualname__ = f"list_bodies_{when}", f"file_bodies_{when}"
    return system(list_bodies), system(file_bodies)


list_bodies_before, file_bodies_before = _filing("before")
list_bodies_after, file_bodies_after = _filing("after")
