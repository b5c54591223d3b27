"""The `obstacles` of a scenario's `[level]`."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_validator

from warband.arguments import MAX_MAGNITUDE, Floats
from warband.components.obstacles import MIN_HEALTH
from warband.content import Model, setting
from warband.content.obstacles import NameOfObstacle
from warband.content.script.schema import BoxCorners, Coordinates
from warband.errors import LimitError, UsageError
from warband.simulation.features.obstacles.shapes import box_triangles, check_centre, checked_shape, placed
from warband.simulation.simulation import Simulation
from warband.spatial import Level
from warband.spatial.floor_heights import top_height
from warband.spatial.sampling import DEFAULT_RADIUS


class ObstacleSettings(Model):
    """An obstacle: a box that a script can open and close, or that can be broken."""

    box: BoxCorners = setting(..., "m", "Its lowest and its highest corner.")
    yaw_deg: float = setting(0.0, "deg", "Turns it about its middle, counter-clockwise.", ge=-360, le=360)
    name: NameOfObstacle = setting("", "", "What the script calls it.")
    solid: bool = setting(True, "", "If false, it is open at the start.")
    health: float | None = setting(None, "", "By default nothing hurts it.", ge=MIN_HEALTH, le=MAX_MAGNITUDE)
    team: int | None = setting(None, "", "The side whose weapons do not hurt it.", ge=0, le=1_000_000)

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        checked_shape(*self.box, None)
        if self.team is not None and self.health is None:
            raise ValueError("`team` says whose weapons do not hurt it, but it has no health. Give `health` too.")
        return self

    def triangles(self, stretch: ArrayLike) -> Floats:
        low, high = np.multiply(self.box, stretch)
        shape = checked_shape(low, high, None)
        return placed(box_triangles(np.array(shape.half_size)), np.array(shape.centre), math.radians(self.yaw_deg))


def with_obstacles_built_in(level: Level, obstacles: Sequence[ObstacleSettings], stretch: Coordinates) -> Level:
    """A level that has the solid ones among its triangles, to place agents on. It raises for any past a limit."""
    parts = []
    for row, obstacle in enumerate(obstacles):
        try:
            low, high = np.multiply(obstacle.box, stretch)
            check_centre(level, checked_shape(low, high, None).centre)
        except UsageError as error:
            raise LimitError(f"level.obstacles[{row}]: {error}") from None
        if obstacle.solid:
            parts.append(obstacle.triangles(stretch))
    if not parts:
        return level
    corners = np.concatenate([level.triangles, *parts]).reshape(-1, 3)
    joined = Level.from_triangles(corners, np.arange(len(corners)).reshape(-1, 3))
    joined._highest_floor = level._highest_floor
    return joined.with_(volumes=level.volumes, platforms=level.platforms)


def obstacle_tops(
    obstacles: Sequence[ObstacleSettings], places: Sequence[tuple[float, ...]], stretch: Coordinates
) -> list[list[float]]:
    """The points at these (x, y) on the tops of the obstacles that are wide enough to stand on, all stretched."""
    if not places:
        return []
    flat = np.multiply(places, stretch[:2])
    tops = []
    for obstacle in obstacles:
        if np.ptp(np.multiply(obstacle.box, stretch), axis=0)[:2].min() >= 2 * DEFAULT_RADIUS:
            triangles = obstacle.triangles(stretch)
            low, high = triangles.min(axis=(0, 1))[:2], triangles.max(axis=(0, 1))[:2]
            for x, y in flat[((low <= flat) & (flat <= high)).all(axis=1)].tolist():
                if (height := top_height(triangles, x, y)) is not None:
                    tops.append([x, y, height])
    return tops


def add_obstacles(sim: Simulation, obstacles: Sequence[ObstacleSettings], stretch: Coordinates) -> None:
    for each in obstacles:
        low, high = np.multiply(each.box, stretch)
        yaw = math.radians(each.yaw_deg)
        sim.add_obstacle(low, high, yaw=yaw, name=each.name, health=each.health, team=each.team, solid=each.solid)
