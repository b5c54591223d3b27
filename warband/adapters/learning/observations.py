"""The built-in observations. Every number is from -1 to 1.

Directions are in the learner's own frame: ahead, then to its right, as on the stick.
"""

from dataclasses import dataclass

import numpy as np

from warband.adapters.learning.arrays import WorldRows
from warband.adapters.learning.controls import Learner
from warband.components.attributes import Attribute, Attributes
from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.movement import Movement
from warband.components.terrain import Terrain
from warband.ecs import (
    Entity,
    Mut,
    Span,
    Time,
    Vec2,
    Vec3,
    clamp,
    dtype_of,
    f32,
    heading,
    jit,
    resource,
    struct,
    system,
)
from warband.spatial.arrays import as_span
from warband.spatial.collision.ray_fan import cast_fan

SPEED_SCALE = 10.0  # m/s that read as 1
GOAL_DISTANCE_SCALE = 50.0  # m to a goal that read as 1
OWN_COLUMNS = ("velocity_ahead", "velocity_right", "velocity_up", "health", "goal_ahead", "goal_right", "goal_distance")
NEIGHBOUR_COLUMNS = ("side", "ahead", "right", "velocity_ahead", "velocity_right")


@struct
class Sighting:
    who: Entity
    distance_squared: f32


@resource(scratch=True)
class SightTable:
    reach: f32
    rays: Span[Vec2]  # unit vectors, with x ahead and y to the left
    neighbours: int
    sightings: Span[Sighting]  # scratch: `neighbours` for each learner


@dataclass(frozen=True)
class Sight:
    """How much a learner sees."""

    neighbours: int
    rays: int
    reach: float

    def names(self) -> tuple[str, ...]:
        others = (f"neighbour_{row}_{name}" for row in range(self.neighbours) for name in NEIGHBOUR_COLUMNS)
        return (*OWN_COLUMNS, *(f"ray_{row}" for row in range(self.rays)), *others)

    def table(self, learners: int) -> SightTable:
        rays = np.array([heading(2 * np.pi * ray / self.rays) for ray in range(self.rays)]).reshape(-1, 3)[:, :2]
        sightings = np.zeros(learners * self.neighbours, dtype_of(Sighting))
        return SightTable(self.reach, as_span(rays), self.neighbours, as_span(sightings))


@jit
def put_direction(columns: Span[Mut[f32]], first: int, vector: Vec3, ahead: Vec3) -> None:
    columns[first] = clamp(vector.x * ahead.x + vector.y * ahead.y, -1, 1)
    columns[first + 1] = clamp(vector.x * ahead.y - vector.y * ahead.x, -1, 1)


@jit
def health_share(attributes: Attributes | None) -> f32:
    if attributes is None:
        return 1
    return clamp(attributes.current[Attribute.HEALTH] / max(attributes.current[Attribute.MAX_HEALTH], 1e-6), -1, 1)


@system
def observe_self(
    learner: Learner,
    transform: Transform,
    movement: Movement,
    goal: Goal,
    attributes: Attributes | None,
    rows: WorldRows,
) -> None:
    if not rows.active()[learner.row]:
        return
    columns = rows.observation(learner.row)
    ahead = heading(transform.yaw)
    put_direction(columns, 0, movement.velocity / SPEED_SCALE, ahead)
    columns[2] = clamp(movement.velocity.z / SPEED_SCALE, -1, 1)
    columns[3] = health_share(attributes)
    if goal.status == GoalStatus.GOING:
        put_direction(columns, 4, goal.direction, ahead)
        columns[6] = clamp(goal.distance / GOAL_DISTANCE_SCALE, -1, 1)


@system
def observe_rays(
    learner: Learner, transform: Transform, body: Body, terrain: Terrain, sight: SightTable, time: Time, rows: WorldRows
) -> None:
    if not rows.active()[learner.row]:
        return
    columns = rows.observation(learner.row)[len(OWN_COLUMNS) :][: len(sight.rays)]
    origin = transform.position + Vec3(0, 0, body.height / 2)
    ahead = heading(transform.yaw) * sight.reach
    sees_only_level = len(terrain.platforms.rows) == 0 and not terrain.is_near_obstacle(origin, sight.reach, 0, 0)
    if not (sees_only_level and cast_fan(terrain.geometry, origin, ahead, sight.rays, columns)):
        for at, ray in enumerate(sight.rays):
            hit = terrain.ray(origin, ahead * ray.x + Vec3(-ahead.y, ahead.x, 0) * ray.y, time.seconds)
            columns[at] = hit.fraction if hit.found else 1
