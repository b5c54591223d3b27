"""Batch reads of abilities' cooldowns."""

import numpy as np
from numpy.typing import NDArray

from warband.components.effects import NO_ROW, EffectList, EffectPool
from warband.content.rule_table.table import RuleTable
from warband.ecs import Mut, Span, Time, World, f64, native
from warband.systems.effects.application import find_effect


def read_cooldowns(world: World, effect_lists: NDArray[np.void], ability: int) -> NDArray[np.float64]:
    """The seconds that are left of an ability's cooldown, for the owner of each `EffectList`."""
    seconds = np.zeros(len(effect_lists))
    resources = world.resource(RuleTable), world.resource(EffectPool), world.resource(Time)
    find_cooldowns(*resources, effect_lists, ability, seconds)
    return seconds


@native
def find_cooldowns(
    rules: RuleTable, pool: EffectPool, time: Time, effect_lists: Span[EffectList], ability: int, out: Mut[Span[f64]]
) -> None:
    for at, effect_list in enumerate(effect_lists):
        row = find_effect(pool, effect_list, rules.abilities[ability].cooldown)
        if row != NO_ROW and not pool.rows[row].suspended:
            out[at] = max(pool.rows[row].ends_at - time.seconds, 0.0)
