"""Batch reads of abilities' cooldowns."""

import numpy as np
from numpy.typing import NDArray

from warband.components.attributes import Attributes, MoreAttributes, view_attributes
from warband.components.effects import EffectList, EffectPool
from warband.content.rule_table.table import RuleTable
from warband.ecs import Mut, Span, Time, World, f64, native
from warband.systems.abilities.cooldown import find_cooldown


def read_cooldowns(
    world: World, ability: int, effect_lists: NDArray[np.void], first: NDArray[np.void], more: NDArray[np.void]
) -> NDArray[np.float64]:
    """The seconds to wait for an ability, from each character's `EffectList`, `Attributes` and `MoreAttributes`."""
    seconds = np.zeros(len(effect_lists))
    resources = world.resource(RuleTable), world.resource(EffectPool), world.resource(Time)
    find_cooldowns(*resources, ability, effect_lists, first, more, seconds)
    return seconds


@native
def find_cooldowns(
    rules: RuleTable,
    pool: EffectPool,
    time: Time,
    ability: int,
    effect_lists: Span[EffectList],
    first: Mut[Span[Attributes]],
    more: Mut[Span[MoreAttributes]],
    out: Mut[Span[f64]],
) -> None:
    for at, effect_list in enumerate(effect_lists):
        attributes = view_attributes(first[at], more[at])
        out[at] = find_cooldown(rules, pool, rules.abilities[ability], effect_list, attributes, time.seconds)
