"""The compiler from content to the `RuleTable`."""

import math
from collections.abc import Iterable, Iterator

from warband.components.abilities import MAX_WORN, Loadout
from warband.components.attributes import INLINE_ATTRIBUTES, Attributes, AttributeView, MoreAttributes, view_attributes
from warband.components.effects import NEVER
from warband.components.movement import Mode
from warband.components.tags import MoreTags, Tags, TagSet
from warband.content.abilities.schema import (
    ABILITIES,
    CHARACTER,
    EQUIPMENT,
    RESPAWN,
    AbilitySet,
    AbilitySettings,
    CharacterSettings,
    Equipment,
    FallDamage,
)
from warband.content.actions import action_names
from warband.content.attributes import (
    ATTRIBUTES,
    DAMAGE_TYPES,
    MAX_ATTRIBUTE_VALUE,
    AttributeRule,
    DamageRule,
    attribute_bits,
    attribute_resolve_order,
    compile_attribute_rules,
    compile_damage_rules,
)
from warband.content.core.schema import KINDS, Kind
from warband.content.effects.schema import EFFECTS, EffectSettings, Formula, Operation
from warband.content.movement import movement_settings_of
from warband.content.perks import all_perks
from warband.content.rule_table.table import (
    AbilityRule,
    AbilitySetRule,
    AttributeCapture,
    EffectRule,
    KindRule,
    MagnitudeRule,
    Modifier,
    ModifierAggregator,
    PerkRule,
    RuleTable,
)
from warband.content.schema import Content
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, to_span
from warband.content.tags import TAGS, TagQuery, tag_index, tag_with_parents
from warband.ecs import code_of, local, u16, u64

ABILITY_EFFECT_ROLES = ("ability", "cooldown", "cost")  # of the effects that are made from each ability, in their order


def all_effects(content: Content) -> Iterator[tuple[str, str, EffectSettings]]:
    """The role, name and settings of each row of `RuleTable.effects`."""
    for name, effect in content[EFFECTS].items():
        yield "effect", name, effect
    for name, ability in content[ABILITIES].items():
        yield from (
            (role, name, effect) for role, effect in zip(ABILITY_EFFECT_ROLES, _ability_effects(ability), strict=True)
        )


def all_ability_sets(content: Content) -> Iterator[tuple[str, str, AbilitySet]]:
    """The role, name and settings of each row of `RuleTable.sets`."""
    for name, equipment in content[EQUIPMENT].items():
        yield "equipment", name, equipment
    for name, kind in content[KINDS].items():
        yield "kind", name, kind.part(CHARACTER) or AbilitySet()


def _ability_set_modifiers(granted: AbilitySet) -> Iterator[tuple[Operation, str, Formula]]:
    if isinstance(granted, Equipment):
        yield from ((Operation.GRANT, name, Formula(constant=amount)) for name, amount in granted.attributes.items())
    yield from granted.modifiers()


def _ability_effects(ability: AbilitySettings) -> tuple[EffectSettings, EffectSettings, EffectSettings]:
    active = EffectSettings.model_validate(
        {
            "tags": ability.tags,
            "duration": ability.duration or None,
            "infinite": ability.infinite,
            "grants": ability.holds,
            "removes": ability.cancels,
            "blocks": ability.blocks,
            "ongoing": ability.ongoing,
            "ended_by": ability.interrupted_by,
            "cue": ability.cue,
        }
    )
    cooldown = EffectSettings.model_validate({"duration": ability.cooldown or None})
    cost = EffectSettings.model_validate({"plus": {name: -amount for name, amount in ability.cost.items()}})
    return active, cooldown, cost


def _compile_magnitude(formula: Formula | None, inputs: list[tuple[str, str]], otherwise: float = 0.0) -> MagnitudeRule:
    if formula is None:
        return MagnitudeRule(otherwise)
    return MagnitudeRule(formula.constant, formula.scale, inputs.index(formula.input) if formula.input else NO_INDEX)


class _TableBuilder:
    def __init__(self, content: Content) -> None:
        self.content = content
        self.tags = tag_index(content)
        self.modifiers = SpanBuilder[Modifier]()
        self.captures = SpanBuilder[AttributeCapture]()
        self.codes = SpanBuilder[int]()
        self.attribute_row = content[ATTRIBUTES].row
        self.attribute_rules = compile_attribute_rules(content)
        self.resolve_order = [*map(self.attribute_row, attribute_resolve_order(content))]
        slots = dict.fromkeys(each.slot for each in content[EQUIPMENT].values() if each.slot is not None)
        self.slots = {slot: row for row, slot in enumerate(slots)}
        self.sets = [self.compile_ability_set(granted) for _, _, granted in all_ability_sets(content)]
        self.perks: list[list[PerkRule]] = [[] for _ in content[ATTRIBUTES]]
        for perk in all_perks(content):
            for operation, name, amount in perk.modifiers(content):
                modifier = Modifier(self.attribute_row(name), operation, MagnitudeRule(amount))
                self.perks[modifier.attribute].append(PerkRule(self.tags.code(perk.tag, exact=True), modifier))

    def build(self) -> RuleTable:
        content = self.content
        abilities = list(content[ABILITIES].values())
        effects = [self.compile_effect(*each) for each in all_effects(content)]
        ability_rules = [self.compile_ability(row, ability) for row, ability in enumerate(abilities)]
        by_action = [
            self.codes.add(row for row, ability in enumerate(abilities) if ability.input == action)
            for action in action_names(content)
        ]
        every_perk = SpanBuilder[PerkRule]()
        perks_by_attribute = [every_perk.add(each) for each in self.perks]
        return RuleTable(
            attributes=to_span(AttributeRule, self.attribute_rules),
            resolve_order=to_span(u16, self.resolve_order),
            damage_types=to_span(DamageRule, compile_damage_rules(content)),
            effects=to_span(EffectRule, effects),
            abilities=to_span(AbilityRule, ability_rules),
            sets=to_span(AbilitySetRule, self.sets),
            kinds=to_span(KindRule, [self.compile_kind(row, kind) for row, kind in enumerate(content[KINDS].values())]),
            by_action=to_span(IndexRange, by_action),
            signal_listeners=to_span(u16, [row for row, ability in enumerate(abilities) if ability.event]),
            watched_tags=to_span(u16, [self.tags.code(name) for name, tag in content[TAGS].items() if tag.watch]),
            modifiers=to_span(Modifier, self.modifiers),
            perks=to_span(PerkRule, every_perk),
            perks_by_attribute=to_span(IndexRange, perks_by_attribute),
            captures=to_span(AttributeCapture, self.captures),
            codes=to_span(u16, self.codes),
            has_more_tags=self.tags.bit_count > 64,
            has_more_attributes=len(self.attribute_rules) > INLINE_ATTRIBUTES,
        )

    def add_modifiers(
        self, modifiers: Iterable[tuple[Operation, str, Formula]], inputs: list[tuple[str, str]]
    ) -> IndexRange:
        return self.modifiers.add(
            Modifier(self.attribute_row(name), operation, _compile_magnitude(formula, inputs))
            for operation, name, formula in modifiers
        )

    def compile_effect(self, role: str, name: str, effect: EffectSettings) -> EffectRule:
        inputs = effect.inputs()
        captured = [
            AttributeCapture(self.attribute_row(of), origin == "source") for origin, of in inputs if origin != "caller"
        ]
        return EffectRule(
            identity_tags=self.tags.held_mask([*effect.tags, *effect.grants]),
            grants=self.tags.held_mask(effect.grants),
            ended_by=self.tags.query_mask(effect.ended_by),
            removes=self.tags.query_mask(effect.removes),
            blocks=self.tags.query_mask(effect.blocks),
            requires=self.tags.compile_query(effect.requires),
            ongoing=self.tags.compile_query(effect.ongoing),
            duration=_compile_magnitude(effect.duration, inputs, NEVER),
            damage=_compile_magnitude(effect.damage, inputs),
            period=effect.period or NEVER,
            modifiers=self.add_modifiers(effect.modifiers(), inputs),
            captures=self.captures.add(captured),
            modifies=attribute_bits(self.content, (attribute for _, attribute, _ in effect.modifiers())),
            caller_inputs=len(inputs) - len(captured),
            damage_type=self.content[DAMAGE_TYPES].row(effect.damage_type),
            stack_limit=effect.stack_limit,
            stacking=effect.stacking,
            on_resume=effect.on_resume,
            cue=self.content.terms("cues").row(effect.cue) if effect.cue else NO_INDEX,
            ability=self.content[ABILITIES].row(name) if role == "ability" else NO_INDEX,
            is_cooldown=role == "cooldown",
            is_instant=effect.is_instant,
            is_periodic=effect.period is not None,
            is_conditional=effect.ongoing != TagQuery(),
            fires_at_once=effect.fires_at_once,
            refresh_duration=effect.refresh_duration,
            refresh_period=effect.refresh_period,
            expires_by_stack=effect.expires_by_stack,
            survives_death=effect.survives_death,
        )

    def compile_ability(self, row: int, ability: AbilitySettings) -> AbilityRule:
        first = len(self.content[EFFECTS]) + len(ABILITY_EFFECT_ROLES) * row
        active, cooldown, cost = range(first, first + len(ABILITY_EFFECT_ROLES))
        committed = [effect for effect, needed in ((cost, ability.cost), (cooldown, ability.cooldown)) if needed]
        signals = [name for name in self.tags.names if ability.event in tag_with_parents(name)] if ability.event else []
        return AbilityRule(
            requires=self.tags.compile_query(ability.requires),
            signals=self.tags.query_mask(signals),
            modes=sum(1 << code_of(mode) for mode in set(ability.modes or Mode)),
            toggle=ability.toggle,
            everyone=ability.everyone,
            active=active,
            cooldown=cooldown,
            cost=cost,
            applied=self.codes.add([*committed, active, *map(self.content[EFFECTS].row, ability.effects)]),
        )

    def compile_ability_set(self, granted: AbilitySet) -> AbilitySetRule:
        equipment = granted if isinstance(granted, Equipment) else Equipment()
        stated = granted.attributes if isinstance(granted, CharacterSettings) else {}
        return AbilitySetRule(
            grants=self.tags.held_mask(granted.grants),
            takes_back=self.tags.query_mask(equipment.takes_back),
            modifiers=self.add_modifiers(_ability_set_modifiers(granted), []),
            abilities=self.codes.add(map(self.content[ABILITIES].row, granted.abilities)),
            effects=self.codes.add(map(self.content[EFFECTS].row, granted.effects)),
            fills=self.codes.add(self.attribute_row(name) for name in granted.fills if name not in stated),
            slot=NO_INDEX if equipment.slot is None else self.slots[equipment.slot],
        )

    def compile_kind(self, row: int, kind: Kind) -> KindRule:
        character = kind.part(CHARACTER) or CharacterSettings(abilities=(), fills=())
        equipment = self.content[EQUIPMENT]
        respawn = self.content[RESPAWN]
        worn = [len(equipment) + row, *map(equipment.row, character.equipment.values())]
        granted = [character, *(equipment[name] for name in character.equipment.values())]
        bases = {name: settings.base for name, settings in self.content[ATTRIBUTES].items()}
        bases |= {"air_control": movement_settings_of(kind).air_control, **character.attributes}
        fall = character.fall_damage or FallDamage(per_speed=0)
        tags = self.tags.held_mask(tag for each in granted for tag in each.grants)
        first = local(Attributes())
        more = local(MoreAttributes())
        self.set_initial_attributes(
            view_attributes(first, more), list(bases.values()), [self.sets[each] for each in worn], tags
        )
        return KindRule(
            tags=Tags(int(tags.words[0])),
            more_tags=MoreTags(to_span(u64, tags.words[1:])),
            attributes=first,
            more_attributes=more,
            loadout=Loadout(len(worn), to_span(u16, worn + [0] * (MAX_WORN - len(worn)))),
            safe_fall_speed=fall.safe_speed,
            fall_damage=fall.per_speed,
            respawn_delay=respawn.delay if respawn.enabled else math.inf,
        )

    def set_initial_attributes(
        self, attributes: AttributeView, bases: list[float], worn: list[AbilitySetRule], tags: TagSet
    ) -> None:
        """Aggregates a new character's attributes ahead of time, so that spawning one runs no system."""
        totals = [ModifierAggregator() for _ in bases]
        for attribute, base in enumerate(bases):
            attributes.base[attribute] = base
        for each in worn:
            for attribute in self.codes[each.fills.first : each.fills.end]:
                attributes.base[attribute] = MAX_ATTRIBUTE_VALUE
            for modifier in self.modifiers[each.modifiers.first : each.modifiers.end]:
                totals[modifier.attribute].add(modifier.operation, modifier.amount.constant, 1)
        for attribute in self.resolve_order:
            for perk in self.perks[attribute]:
                if int(tags.words[perk.tag >> 6]) >> (perk.tag & 63) & 1:
                    totals[attribute].add(perk.modifier.operation, perk.modifier.amount.constant, 1)
            totals[attribute].resolve(attribute, self.attribute_rules[attribute], attributes)


def compile_rule_table(content: Content) -> RuleTable:
    return _TableBuilder(content).build()
