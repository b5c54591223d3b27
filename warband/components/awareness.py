"""Whom a character senses. Perception writes it, and brains read it."""

from typing import Annotated

from warband.ecs import EMPTY, Array, Entity, component, jit

MAX_SENSED_ENEMIES = 4


@component
class Awareness:
    """The nearest living enemies that a character sensed at its last update, nearest first. The rest are 0."""

    enemies: Annotated[Array[Entity], MAX_SENSED_ENEMIES] = EMPTY

    @jit
    def has(self, other: Entity) -> bool:
        for enemy in self.enemies:
            if enemy == other:
                return True
        return False
