"""The global state, for critics that see everything: a row for each character that is there from the start."""

import numpy as np
from numpy.typing import NDArray

from warband.adapters.learning.arrays import WorldRows
from warband.adapters.learning.observations import SPEED_SCALE, health_share
from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.movement import Movement
from warband.ecs import Entity, Lookup, Point, Span, bundle, clamp, f32, heading, resource, system
from warband.spatial import Level
from warband.spatial.arrays import as_span

STATE_COLUMNS = ("side", "health", "x", "y", "z", "facing_x", "facing_y", "velocity_x", "velocity_y", "velocity_z")
_HEADROOM = 5.0  # metres: the least that reads as 1 from the level's middle, which leaves room to jump on a flat one


@resource(scratch=True)
class StateTable:
    characters: Span[Entity]
    team: int  # the first learner's
    centre: Point
    scale: f32  # metres that read as 1


def state_table(characters: NDArray[np.int64], team: int, level: Level) -> StateTable:
    low, high = level.bounds
    return StateTable(as_span(characters), team, Point(*(low + high) / 2), max(*(high - low) / 2, _HEADROOM))


@bundle
class Characters:
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    movements: Lookup[Movement]
    attributes: Lookup[Attributes]


@system
def write_state(table: StateTable, characters: Characters, rows: WorldRows) -> None:
    state = rows.state()
    state.fill(0)
    for row, who in enumerate(table.characters):
        if who in characters.bodies and characters.bodies[who].alive:
            side = f32(1 if characters.bodies[who].team == table.team else -1)
            health = health_share(characters.attributes.get(who))
            x, y, z = (characters.transforms[who].position - table.centre) / table.scale
            facing = heading(characters.transforms[who].yaw)
            velocity = characters.movements[who].velocity / SPEED_SCALE
            numbers = side, health, x, y, z, facing.x, facing.y, velocity.x, velocity.y, velocity.z
            for column, number in enumerate(numbers):
                state[row * len(STATE_COLUMNS) + column] = clamp(number, -1, 1)
