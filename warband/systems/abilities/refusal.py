"""Whether a character can start an ability now, and if not, why."""

from warband.components.abilities import AbilityRefusal, Loadout
from warband.components.attributes import AttributeView
from warband.components.effects import NO_ROW, EffectList, EffectPool
from warband.components.movement import Mode
from warband.components.tags import Tag, TagSet
from warband.content.rulebook import AbilityRule, RuleTable
from warband.ecs import code_of, f32, jit
from warband.systems.effects.applying import find_effect, is_blocked


@jit
def allows_mode(rule: AbilityRule, mode: Mode) -> bool:
    return rule.modes >> code_of(mode) & 1 != 0


@jit
def can_pay(rules: RuleTable, rule: AbilityRule, attributes: AttributeView) -> bool:
    """A cost comes out of the base, so a temporary bonus cannot cover it."""
    for cost in rules.modifiers_in(rules.effects[rule.cost].modifiers):
        if min(attributes.base[cost.attribute], attributes.current[cost.attribute]) < f32(-cost.amount.constant):
            return False
    return True


@jit(inline=False)
def find_refusal(
    rules: RuleTable,
    pool: EffectPool,
    ability: int,
    alive: bool,
    mode: Mode,
    loadout: Loadout,
    effect_list: EffectList,
    tags: TagSet,
    attributes: AttributeView,
) -> AbilityRefusal:
    rule = rules.abilities[ability]
    if not rules.is_granted(loadout, ability):
        return AbilityRefusal.NOT_GRANTED
    if not alive:
        return AbilityRefusal.DEAD
    if find_effect(pool, effect_list, rule.cooldown) != NO_ROW:
        return AbilityRefusal.COOLDOWN
    if not can_pay(rules, rule, attributes):
        return AbilityRefusal.COST
    if tags.has(Tag.DISABLED) or tags.has_any(rule.requires.none) or not allows_mode(rule, mode):
        return AbilityRefusal.BLOCKED
    if find_effect(pool, effect_list, rule.active) != NO_ROW or is_blocked(
        rules, pool, effect_list, tags, rules.effects[rule.active]
    ):
        return AbilityRefusal.BLOCKED
    return AbilityRefusal.NONE if rule.requires.has_required(tags) else AbilityRefusal.MISSING_TAG
