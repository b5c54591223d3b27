"""Prefabs of characters, for systems to spawn."""

import numpy as np

from warband.components.attributes import Attribute
from warband.components.body import Body
from warband.components.movement import Movement
from warband.content import KINDS
from warband.content.abilities.schema import CHARACTER
from warband.content.rule_table.table import RuleTable
from warband.simulation.context import Context, Spawn


def character_components(context: Context, kind: str, brain: str | None, team: int = 0) -> list[object]:
    """The components that every feature would give a character. It has yet to be given a place."""
    kinds = context.content[KINDS]
    spawn = Spawn(kinds[kind], kinds.row(kind), brain, np.zeros((1, 3)), np.zeros(1), np.full(1, team, np.int32))
    components = context.components_for(spawn)
    current = context.world.resource(RuleTable).kinds[spawn.kind_row].attributes.current
    for each in components:
        if isinstance(each, Body):
            each.team = team
        elif isinstance(each, Movement) and spawn.kind.part(CHARACTER):
            each.speed_scale = current[Attribute.MOVE_SPEED]
            each.air_control = current[Attribute.AIR_CONTROL]
    return components
