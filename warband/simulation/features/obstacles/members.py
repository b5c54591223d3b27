"""What obstacles add to `Simulation`."""

import math

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import MAX_MAGNITUDE, Floats, as_integer, as_number
from warband.components.obstacles import MAX_OBSTACLES, MIN_HEALTH, NO_TEAM, Breakable, Obstacle, ObstacleName
from warband.content.obstacles import name_component
from warband.ecs import Point, Vec3d, internals
from warband.errors import EntityError, LimitError, UsageError, did_you_mean
from warband.kernel.interrupts import uninterruptible
from warband.simulation.context import Context
from warband.simulation.features.obstacles.handle import ObstacleHandle, as_solid
from warband.simulation.features.obstacles.meshes import store_mesh
from warband.simulation.features.obstacles.names import all_names, find_named
from warband.simulation.features.obstacles.queries import cast_rays, current_terrain
from warband.simulation.features.obstacles.shapes import check_centre, checked_shape
from warband.spatial.collision.obstacle_store import ObstacleMesh

_MAX_TEAM = 2**31 - 1


class ObstacleMembers:
    """A base of `Simulation`."""

    _context: Context

    @uninterruptible
    def add_obstacle(
        self,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        *,
        triangles: ArrayLike | None = None,
        yaw: float = 0.0,
        name: str | None = None,
        health: float | None = None,
        team: int | None = None,
        solid: bool = True,
    ) -> ObstacleHandle:
        """Add a box from its lowest to its highest corner, or (m, 3, 3) `triangles`. `yaw` turns it about its middle.

        With `health`, the weapons of all but `team` hurt it, and at 0 it is gone.
        """
        world = self._context.world
        internals.require_idle(world)
        shape = checked_shape(low, high, triangles)
        check_centre(self._context.level, shape.centre)
        pose = Point(*shape.centre), Vec3d(*shape.half_size), as_number(yaw, "yaw"), as_solid(solid)
        extras = [*_breakable(health, team), *self._name_component(name)]
        if len(world) >= MAX_OBSTACLES and len(world.gather(having=[Obstacle])[0]) >= MAX_OBSTACLES:
            raise LimitError(f"There are {MAX_OBSTACLES:,} obstacles, which is the limit. Remove some first.")
        mesh = ObstacleMesh()
        if shape.triangles is not None:
            mesh = ObstacleMesh(store_mesh(world, shape.triangles), len(shape.triangles), shape.is_closed)
        return ObstacleHandle(self._context, world.spawn(Obstacle(*pose, mesh), *extras))

    def obstacle(self, name_or_id: str | int) -> ObstacleHandle:
        """The obstacle that has this name, or this id from an event."""
        world = self._context.world
        if isinstance(name_or_id, str):
            if not (entity := find_named(world, name_or_id)):
                raise EntityError(f"No obstacle is named {name_or_id!r}. {did_you_mean(name_or_id, all_names(world))}")
        elif not world.has(entity := as_integer(name_or_id, "name_or_id", 0, 2**63 - 1), Obstacle):
            raise EntityError(f"Entity {entity} is not an obstacle, or has been removed or destroyed.")
        return ObstacleHandle(self._context, entity)

    def obstacles(self) -> list[ObstacleHandle]:
        """All of them, solid or open, in order of id."""
        ids = self._context.world.gather(having=[Obstacle])[0]
        return [ObstacleHandle(self._context, entity) for entity in np.sort(ids).tolist()]

    def raycast(self, origins: ArrayLike, directions: ArrayLike, max_distance: float = math.inf) -> Floats:
        """As `Level.raycast`, but with the obstacles and platforms as they are now."""
        terrain = current_terrain(self._context.world)
        return cast_rays(self._context, terrain, origins, directions, max_distance)

    def _name_component(self, name: str | None) -> list[ObstacleName]:
        if name is None or (isinstance(name, str) and not name):
            return []
        if find_named(self._context.world, name):
            raise UsageError(f"An obstacle is named {name!r} already. Give another name, or remove that one first.")
        return [name_component(name)]


def _breakable(health: float | None, team: int | None) -> list[Breakable]:
    if health is None:
        if team is not None:
            raise UsageError("`team` says whose weapons do not hurt it, but it has no health. Give `health` too.")
        return []
    owner = NO_TEAM if team is None else as_integer(team, "team", -_MAX_TEAM, _MAX_TEAM)
    return [Breakable(as_number(health, "`health`", MIN_HEALTH, MAX_MAGNITUDE), owner)]
