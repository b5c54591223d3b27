"""Prefabs of characters, for systems to spawn."""

from collections.abc import Iterable, Sequence

import numpy as np

from warband.components.attributes import Attribute
from warband.components.body import Body
from warband.components.life import Life
from warband.components.movement import Movement
from warband.components.prefabs import CharacterPrefab, CharacterPrefabs
from warband.components.tags import Tag
from warband.content import KINDS
from warband.content.abilities.schema import CHARACTER
from warband.content.rule_table.table import RuleTable
from warband.content.tables import SpanBuilder, to_span
from warband.simulation.context import Context, Spawn


def character_components(
    context: Context, kind: str, brain: str | None, team: int = 0, group: str | None = None
) -> list[object]:
    """The components that every feature would give a character. It has yet to be given a place and its team."""
    kinds = context.content[KINDS]
    teams = np.full(1, team, np.int32)
    spawn = Spawn(kinds[kind], kinds.row(kind), brain, np.zeros((1, 3)), np.zeros(1), teams, group)
    components = context.components_for(spawn)
    rule = context.world.resource(RuleTable).kinds[spawn.kind_row]
    for each in components:
        if isinstance(each, Movement) and spawn.kind.part(CHARACTER):
            each.speed_scale = rule.attributes.current[Attribute.MOVE_SPEED]
            each.air_control = rule.attributes.current[Attribute.AIR_CONTROL]
            each.steering = not rule.tags.has(Tag.HARD_CROWD_CONTROL)
    return components


def pack_characters(context: Context, characters: Iterable[Sequence[object]]) -> CharacterPrefabs:
    """A prefab of each list of components. An empty list stands for a row that spawns nobody."""
    words = SpanBuilder[int]()
    rows = []
    for components in characters:
        packed = words.add(list(context.world.prefab(*components)) if components else ())
        body = next((each for each in components if isinstance(each, Body)), Body())
        rows.append(CharacterPrefab(packed.first, packed.end, body, any(isinstance(each, Life) for each in components)))
    return CharacterPrefabs(to_span(CharacterPrefab, rows), to_span(int, words))
