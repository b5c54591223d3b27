"""The rule table: all the content of attributes, effects, abilities and equipment, as kernels read it.

An active ability and its cooldown are effects too, made from the ability's entry and numbered after the named ones.
So there is one mechanism for everything that lasts, holds tags, blocks or cancels.
"""

from warband.components.abilities import Loadout
from warband.components.attributes import INLINE_ATTRIBUTES, Attributes, AttributeView, MoreAttributes
from warband.components.effects import Inputs
from warband.components.tags import MoreTags, Tags, TagSet
from warband.content.attributes import MAX_ATTRIBUTE_VALUE, AttributeRule, DamageRule
from warband.content.effects.schema import Operation, ResumePolicy, Stacking
from warband.content.tables import NO_INDEX, IndexRange
from warband.content.tags import TagTest
from warband.ecs import Mut, Span, f32, f64, i8, i16, i32, jit, resource, struct, u8, u16, u32


@struct
class MagnitudeRule:
    """A compiled magnitude: `constant + scale * input`."""

    constant: f64 = 0.0
    scale: f64 = 0.0
    input: i8 = NO_INDEX

    @jit
    def value(self, inputs: Inputs) -> f64:
        return self.constant if self.input == NO_INDEX else self.constant + self.scale * f64(inputs.get(self.input))


@struct
class Modifier:
    """A compiled change to one attribute."""

    attribute: u16
    operation: Operation
    amount: MagnitudeRule


@struct
class PerkRule:
    """A modifier that applies while an exact tag is held."""

    tag: u16
    modifier: Modifier


@struct
class ModifierAggregator:
    """An aggregator of one attribute's modifiers, which are added oldest first."""

    granted: f64 = 0.0
    multiply: f64 = 1.0
    plus: f64 = 0.0
    percent: f64 = 0.0
    override: f64 = 0.0
    overridden: bool = False

    @jit
    def add(self: Mut["ModifierAggregator"], operation: Operation, amount: f64, stacks: int) -> None:
        if operation == Operation.GRANT:
            self.granted += amount
        elif operation == Operation.MULTIPLY:
            for _ in range(stacks):
                self.multiply = min(max(self.multiply * amount, -MAX_ATTRIBUTE_VALUE), MAX_ATTRIBUTE_VALUE)
        elif operation == Operation.PLUS:
            self.plus += amount * stacks
        elif operation == Operation.PERCENT:
            self.percent += amount * stacks
        else:
            self.override = amount
            self.overridden = True

    @jit
    def applied_to(self, base: f64) -> f64:
        if self.overridden:
            return self.override
        return ((base + self.granted) * self.multiply + self.plus) * (1 + self.percent / 100)

    @jit
    def resolve(self, attribute: int, rule: AttributeRule, attributes: AttributeView) -> None:
        """Clamp the base, and set the current value. Those that bound this attribute must be resolved already."""
        attributes.base[attribute] = rule.clamp(attributes.base[attribute], attributes)
        attributes.current[attribute] = rule.clamp(self.applied_to(attributes.base[attribute]), attributes)


@struct
class AttributeCapture:
    """An attribute capture: an input that is read from an attribute as the effect is applied."""

    attribute: u16
    of_source: bool


@struct
class EffectRule:
    """One effect, as kernels read it."""

    identity_tags: TagSet
    grants: TagSet
    ended_by: TagSet
    removes: TagSet
    blocks: TagSet
    requires: TagTest
    ongoing: TagTest
    duration: MagnitudeRule
    damage: MagnitudeRule
    period: f64
    modifiers: IndexRange
    captures: IndexRange  # the inputs that follow the caller's
    modifies: u32  # the `attribute_bit` of each attribute that it has a modifier for
    caller_inputs: u8
    damage_type: u16
    stack_limit: u16
    stacking: Stacking
    on_resume: ResumePolicy
    cue: i32
    ability: i16  # the one that is active while this runs
    is_cooldown: bool
    is_instant: bool
    is_periodic: bool
    is_conditional: bool  # it has ongoing requirements
    fires_at_once: bool
    refresh_duration: bool
    refresh_period: bool
    expires_by_stack: bool
    survives_death: bool


@struct
class AbilityRule:
    """One ability, as kernels read it."""

    requires: TagTest
    signals: TagSet  # those that trigger it
    modes: u16  # a bit for each movement mode that it can start in
    toggle: bool
    everyone: bool
    active: u16  # these three are effects
    cooldown: u16
    cost: u16
    applied: IndexRange  # every effect that starting it applies, those three included


@struct
class AbilitySetRule:
    """One ability set, as kernels read it."""

    grants: TagSet
    takes_back: TagSet
    modifiers: IndexRange
    abilities: IndexRange
    effects: IndexRange
    fills: IndexRange
    slot: i16


@struct
class KindRule:
    """One kind's character settings. The components are those of a new character, ready for `Commands.spawn`."""

    tags: Tags
    more_tags: MoreTags
    attributes: Attributes
    more_attributes: MoreAttributes
    loadout: Loadout
    safe_fall_speed: f32
    fall_damage: f32  # for each m/s beyond that
    respawn_delay: f64  # infinite while the rule is off

    @jit
    def base_of(self, attribute: int) -> f32:
        if attribute < INLINE_ATTRIBUTES:
            return self.attributes.base[attribute]
        return self.more_attributes.base[attribute - INLINE_ATTRIBUTES]


@resource
class RuleTable:
    """The compiled attributes, effects, abilities and ability sets."""

    attributes: Span[AttributeRule]
    resolve_order: Span[u16]  # the attributes, each after those that bound it
    damage_types: Span[DamageRule]
    effects: Span[EffectRule]
    abilities: Span[AbilityRule]
    sets: Span[AbilitySetRule]  # the equipment, then each kind's default set
    kinds: Span[KindRule]
    by_action: Span[IndexRange]  # the abilities that each action triggers
    signal_listeners: Span[u16]  # the abilities that signals trigger
    watched_tags: Span[u16]
    modifiers: Span[Modifier]
    perks: Span[PerkRule]
    perks_by_attribute: Span[IndexRange]
    captures: Span[AttributeCapture]
    codes: Span[u16]
    has_more_tags: bool  # whether characters carry `MoreTags`
    has_more_attributes: bool

    @jit
    def codes_in(self, indices: IndexRange) -> Span[u16]:
        return self.codes[indices.first : indices.end]

    @jit
    def modifiers_in(self, indices: IndexRange) -> Span[Modifier]:
        return self.modifiers[indices.first : indices.end]

    @jit
    def ability_has_tag(self, ability: int, tag: int) -> bool:
        """Whether an ability carries this tag, or one below it. Systems identify their abilities by this."""
        return self.effects[self.abilities[ability].active].identity_tags.has(tag)

    @jit
    def is_granted(self, loadout: Loadout, ability: int) -> bool:
        for item in loadout.worn():
            for granted in self.codes_in(self.sets[item].abilities):
                if granted == ability:
                    return True
        return self.abilities[ability].everyone

    @jit
    def add_perks(self, total: Mut[ModifierAggregator], attribute: int, tags: TagSet) -> None:
        indices = self.perks_by_attribute[attribute]
        for perk in self.perks[indices.first : indices.end]:
            if tags.has(perk.tag):
                total.add(perk.modifier.operation, perk.modifier.amount.constant, 1)
