"""The handle of an obstacle: what `Simulation.add_obstacle` gives."""

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import MAX_MAGNITUDE, Floats, as_number, as_vector
from warband.components.obstacles import NO_TEAM, Breakable, DamageObstacle, Obstacle, ObstacleName
from warband.errors import EntityError, UsageError
from warband.kernel.interrupts import uninterruptible
from warband.simulation.context import Context
from warband.simulation.features.obstacles.meshes import read_mesh, trim_meshes
from warband.simulation.features.obstacles.names import decode_name
from warband.simulation.features.obstacles.shapes import box_triangles, check_centre, placed


def as_solid(value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise UsageError(f"`solid` is {value!r:.60}. Give True to shut it, or False to open it.")
    return bool(value)


class ObstacleHandle:
    """An obstacle of a simulation. A change holds for every query at once, and for bodies from the next tick."""

    __slots__ = ("_context", "_id")

    def __init__(self, context: Context, entity: int) -> None:
        self._context = context
        self._id = entity

    @property
    def id(self) -> int:
        return self._id

    @property
    def exists(self) -> bool:
        """False once it has been removed or destroyed. All else but `id` then raises `EntityError`."""
        return self._context.world.has(self._id, Obstacle)

    @property
    def name(self) -> str:
        """Its name, or ""."""
        world = self._context.world
        self._obstacle()
        return decode_name(world.read(self._id, ObstacleName)[0]) if world.has(self._id, ObstacleName) else ""

    @property
    def centre(self) -> Floats:
        """The middle of its bounds, which it turns about."""
        return np.array(tuple(self._obstacle().centre))

    @property
    def size(self) -> Floats:
        """Of its bounds, before it is turned."""
        return np.array(tuple(self._obstacle().half_size * 2))

    @property
    def yaw(self) -> float:
        return self._obstacle().yaw

    @property
    def triangles(self) -> Floats:
        """Their (m, 3, 3) corners, as it stands now."""
        obstacle = self._obstacle()
        mesh = obstacle.mesh
        if mesh.count == 0:
            return placed(box_triangles(self.size / 2), self.centre, obstacle.yaw)
        return placed(read_mesh(self._context.world, mesh.first, mesh.count), self.centre, obstacle.yaw)

    @property
    def solid(self) -> bool:
        """False while it is open, and nothing meets it."""
        return self._obstacle().solid

    @solid.setter
    def solid(self, value: bool) -> None:
        self._obstacle().solid = as_solid(value)

    @property
    def health(self) -> float | None:
        """None if it cannot be hurt. Set it to mend it, or to make it breakable."""
        breakable = self._breakable()
        return None if breakable is None else breakable.health

    @health.setter
    def health(self, value: float) -> None:
        health = as_number(value, "`health`", 0, MAX_MAGNITUDE)
        if (breakable := self._breakable()) is None:
            self._context.world.add(self._id, Breakable(health))
        else:
            breakable.health = health

    @property
    def team(self) -> int | None:
        """The team whose weapons do not hurt it, or None."""
        breakable = self._breakable()
        return None if breakable is None or breakable.team == NO_TEAM else breakable.team

    def move_to(self, centre: ArrayLike, yaw: float | None = None) -> None:
        """Put its middle there. It jumps, so it carries nobody; with no `yaw` it stays turned as it is."""
        turned = self._obstacle().yaw
        middle = as_vector(centre, "centre")
        check_centre(self._context.level, middle.tolist())
        self._context.world.write(
            self._id, Obstacle, centre=middle, yaw=turned if yaw is None else as_number(yaw, "yaw")
        )

    def damage(self, amount: float) -> None:
        """Take this much health from it on the next tick, with the events of any other damage."""
        if self._breakable() is None:
            raise UsageError(f"{self!r} has no health to lose. Set its `health`, or call `remove`.")
        self._context.world.send(DamageObstacle(self._id, as_number(amount, "`amount`", 0, MAX_MAGNITUDE)))

    @uninterruptible
    def remove(self) -> None:
        has_mesh = self._obstacle().mesh.count > 0
        self._context.world.despawn(self._id)
        if has_mesh:
            trim_meshes(self._context.world)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ObstacleHandle) and self._id == other._id and self._context is other._context

    def __hash__(self) -> int:
        return hash(self._id)

    def __repr__(self) -> str:
        if not self.exists:
            return f"<Obstacle {self._id}, gone>"
        return f"<Obstacle {self.name or self._id!r}, {'solid' if self.solid else 'open'}>"

    def _obstacle(self) -> Obstacle:
        if not self.exists:
            raise EntityError(f"Obstacle {self._id} has been removed or destroyed. Check `exists` before using it.")
        return self._context.world.get(self._id, Obstacle)

    def _breakable(self) -> Breakable | None:
        world = self._context.world
        self._obstacle()
        return world.get(self._id, Breakable) if world.has(self._id, Breakable) else None
