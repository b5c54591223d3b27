"""Whether a character can start an ability now, and if not, why."""

from warband.components.abilities import Loadout, Refusal
from warband.components.attributes import Sheet
from warband.components.effects import NO_ROW, EffectPool, Ledger
from warband.components.movement import Mode
from warband.components.tags import Tag, TagSet
from warband.content.rulebook import AbilityRule, Rulebook
from warband.ecs import code_of, f32, jit
from warband.systems.effects.applying import find_effect, is_blocked


@jit
def suits(rule: AbilityRule, mode: Mode) -> bool:
    return rule.modes >> code_of(mode) & 1 != 0


@jit
def can_pay(rules: Rulebook, rule: AbilityRule, attributes: Sheet) -> bool:
    """A cost comes out of the base, so a temporary bonus cannot cover it."""
    for cost in rules.modifiers_of(rules.effects[rule.cost].modifiers):
        if min(attributes.base[cost.attribute], attributes.current[cost.attribute]) < f32(-cost.amount.constant):
            return False
    return True


@jit(inline=False)
def refusal(
    rules: Rulebook,
    pool: EffectPool,
    ability: int,
    alive: bool,
    mode: Mode,
    loadout: Loadout,
    effect_list: Ledger,
    tags: TagSet,
    attributes: Sheet,
) -> Refusal:
    rule = rules.abilities[ability]
    if not rules.grants(loadout, ability):
        return Refusal.NOT_GRANTED
    if not alive:
        return Refusal.DEAD
    if find_effect(pool, effect_list, rule.cooldown) != NO_ROW:
        return Refusal.COOLDOWN
    if not can_pay(rules, rule, attributes):
        return Refusal.COST
    if tags.has(Tag.DISABLED) or tags.has_any(rule.requires.none) or not suits(rule, mode):
        return Refusal.BLOCKED
    if find_effect(pool, effect_list, rule.active) != NO_ROW or is_blocked(
        rules, pool, effect_list, tags, rules.effects[rule.active]
    ):
        return Refusal.BLOCKED
    return Refusal.NONE if rule.requires.is_satisfied(tags) else Refusal.MISSING_TAG
