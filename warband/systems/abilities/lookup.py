"""`AbilityLookup`: whether an ability would start, for users' systems. `warband.components.abilities` exports it."""

from warband.components.abilities import AbilityRefusal, Loadout
from warband.components.attributes import AttributeLookup, AttributeValues, AttributeView
from warband.components.body import Body
from warband.components.effects import EffectList, EffectPool
from warband.components.movement import Movement
from warband.components.tags import TagLookup
from warband.content.rule_table.table import AbilityRule, RuleTable
from warband.ecs import Entity, Lookup, Time, bundle, f32, jit
from warband.kernel.primitives import writable
from warband.systems.abilities.activation import find_refusal
from warband.systems.abilities.cooldown import find_cooldown


@bundle
class AbilityLookup:
    """Read access to the state of any character's abilities."""

    _rules: RuleTable
    _pool: EffectPool
    _effect_lists: Lookup[EffectList]
    _bodies: Lookup[Body]
    _movements: Lookup[Movement]
    _loadouts: Lookup[Loadout]
    _tags: TagLookup
    _attributes: AttributeLookup
    _time: Time

    @jit(inline=False)
    def ready(self, who: Entity, ability: int) -> bool:
        """Whether it would start now. False for whatever is no character."""
        self._rule_of(ability)
        if who not in self._effect_lists:
            return False
        refusal = find_refusal(
            self._rules,
            self._pool,
            ability,
            self._bodies[who].alive,
            self._movements[who].mode,
            self._loadouts[who],
            self._effect_lists[who],
            self._tags[who],
            self._attributes_of(who),
        )
        return refusal == AbilityRefusal.NONE

    @jit
    def cooldown(self, who: Entity, ability: int) -> f32:
        """As `Character.cooldown`, as this tick begins. 0 for whatever is no character."""
        rule = self._rule_of(ability)
        if who not in self._effect_lists:
            return f32(0)
        attributes = self._attributes_of(who)
        return f32(
            find_cooldown(self._rules, self._pool, rule, self._effect_lists[who], attributes, self._time.seconds)
        )

    @jit
    def _rule_of(self, ability: int) -> AbilityRule:
        if not 0 <= ability < len(self._rules.abilities):
            raise ValueError("no ability has this code; take it from content[ABILITIES].row(name)")
        return self._rules.abilities[ability]

    @jit
    def _attributes_of(self, who: Entity) -> AttributeView:
        """The view has the type that the runtime writes through, but it is only read."""
        first = self._attributes.first[who]
        current = writable(first.current[:])
        base = writable(first.base[:])
        if who not in self._attributes.more:
            return AttributeView(AttributeValues(current), AttributeValues(base))
        more = self._attributes.more[who]
        return AttributeView(
            AttributeValues(current, writable(more.current[:])), AttributeValues(base, writable(more.base[:]))
        )
