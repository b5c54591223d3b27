"""The compiler from content to the `Rulebook`."""

import math
from collections.abc import Iterable, Iterator

from warband.components.abilities import MAX_WORN, Loadout
from warband.components.attributes import FEW_ATTRIBUTES, Attributes, MoreAttributes, Sheet, sheet_of
from warband.components.effects import NEVER
from warband.components.movement import Mode
from warband.components.tags import MoreTags, Tags, TagSet
from warband.content.abilities import (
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
    LARGEST,
    AttributeRule,
    DamageRule,
    attribute_bits,
    attribute_rules,
    bounds_first,
    damage_rules,
)
from warband.content.effects import EFFECTS, EffectSettings, Formula, Operation
from warband.content.kinds import KINDS, Kind
from warband.content.movement import movement_of
from warband.content.perks import perks
from warband.content.rows import Run, Runs, records
from warband.content.rulebook import (
    NONE,
    AbilityRule,
    Capture,
    EffectRule,
    KindRule,
    Modifier,
    PerkRule,
    Quantity,
    Rulebook,
    SetRule,
    Total,
)
from warband.content.schema import Content
from warband.content.tags import TAGS, TagQuery, lineage, tag_index
from warband.ecs import code_of, local, u16, u64

ROLES = ("ability", "cooldown", "cost")  # of the effects that are made from each ability, in their order


def every_effect(content: Content) -> Iterator[tuple[str, str, EffectSettings]]:
    """The role, name and settings of each row of `Rulebook.effects`."""
    for name, effect in content[EFFECTS].items():
        yield "effect", name, effect
    for name, ability in content[ABILITIES].items():
        yield from ((role, name, effect) for role, effect in zip(ROLES, _effects_of(ability), strict=True))


def every_set(content: Content) -> Iterator[tuple[str, str, AbilitySet]]:
    """The role, name and settings of each row of `Rulebook.sets`."""
    for name, equipment in content[EQUIPMENT].items():
        yield "equipment", name, equipment
    for name, kind in content[KINDS].items():
        yield "kind", name, kind.part(CHARACTER) or AbilitySet()


def set_modifiers(granted: AbilitySet) -> Iterator[tuple[Operation, str, Formula]]:
    if isinstance(granted, Equipment):
        yield from ((Operation.GRANT, name, Formula(constant=amount)) for name, amount in granted.attributes.items())
    yield from granted.modifiers()


def _effects_of(ability: AbilitySettings) -> tuple[EffectSettings, EffectSettings, EffectSettings]:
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


def _quantity(formula: Formula | None, inputs: list[tuple[str, str]], otherwise: float = 0.0) -> Quantity:
    if formula is None:
        return Quantity(otherwise)
    return Quantity(formula.constant, formula.scale, inputs.index(formula.input) if formula.input else NONE)


class _Compiler:
    def __init__(self, content: Content) -> None:
        self.content = content
        self.tags = tag_index(content)
        self.modifiers = Runs[Modifier]()
        self.captures = Runs[Capture]()
        self.codes = Runs[int]()
        self.attribute = content[ATTRIBUTES].row
        self.bounds = attribute_rules(content)
        self.bounds_first = [*map(self.attribute, bounds_first(content))]
        slots = dict.fromkeys(each.slot for each in content[EQUIPMENT].values() if each.slot is not None)
        self.slots = {slot: row for row, slot in enumerate(slots)}
        self.sets = [self.ability_set(granted) for _, _, granted in every_set(content)]
        self.perks: list[list[PerkRule]] = [[] for _ in content[ATTRIBUTES]]
        for perk in perks(content):
            for operation, name, amount in perk.modifiers(content):
                modifier = Modifier(self.attribute(name), operation, Quantity(amount))
                self.perks[modifier.attribute].append(PerkRule(self.tags.code(perk.tag, exact=True), modifier))

    def rulebook(self) -> Rulebook:
        content = self.content
        abilities = list(self.content[ABILITIES].values())
        effects = [self.effect(*each) for each in every_effect(content)]
        ability_rules = [self.ability(row, ability) for row, ability in enumerate(abilities)]
        by_action = [
            self.codes.add(row for row, ability in enumerate(abilities) if ability.input == action)
            for action in action_names(content)
        ]
        every_perk = Runs[PerkRule]()
        perks_by_attribute = [every_perk.add(each) for each in self.perks]
        return Rulebook(
            attributes=records(AttributeRule, self.bounds),
            bounds_first=records(u16, self.bounds_first),
            damage_types=records(DamageRule, damage_rules(content)),
            effects=records(EffectRule, effects),
            abilities=records(AbilityRule, ability_rules),
            sets=records(SetRule, self.sets),
            kinds=records(KindRule, [self.kind(row, kind) for row, kind in enumerate(content[KINDS].values())]),
            by_action=records(Run, by_action),
            listeners=records(u16, [row for row, ability in enumerate(abilities) if ability.event]),
            watched_tags=records(u16, [self.tags.code(name) for name, tag in content[TAGS].items() if tag.watch]),
            modifiers=records(Modifier, self.modifiers),
            perks=records(PerkRule, every_perk),
            perks_by_attribute=records(Run, perks_by_attribute),
            captures=records(Capture, self.captures),
            codes=records(u16, self.codes),
            has_more_tags=self.tags.bits > 64,
            has_more_attributes=len(self.bounds) > FEW_ATTRIBUTES,
        )

    def modifier_range(self, modifiers: Iterable[tuple[Operation, str, Formula]], inputs: list[tuple[str, str]]) -> Run:
        return self.modifiers.add(
            Modifier(self.attribute(name), operation, _quantity(formula, inputs))
            for operation, name, formula in modifiers
        )

    def effect(self, role: str, name: str, effect: EffectSettings) -> EffectRule:
        inputs = effect.inputs()
        captured = [Capture(self.attribute(of), origin == "source") for origin, of in inputs if origin != "caller"]
        return EffectRule(
            identity=self.tags.holding([*effect.tags, *effect.grants]),
            grants=self.tags.holding(effect.grants),
            ended_by=self.tags.sought(effect.ended_by),
            removes=self.tags.sought(effect.removes),
            blocks=self.tags.sought(effect.blocks),
            requires=self.tags.test(effect.requires),
            ongoing=self.tags.test(effect.ongoing),
            duration=_quantity(effect.duration, inputs, NEVER),
            damage=_quantity(effect.damage, inputs),
            period=effect.period or NEVER,
            modifiers=self.modifier_range(effect.modifiers(), inputs),
            captures=self.captures.add(captured),
            modifies=attribute_bits(self.content, (attribute for _, attribute, _ in effect.modifiers())),
            caller_inputs=len(inputs) - len(captured),
            damage_type=self.content[DAMAGE_TYPES].row(effect.damage_type),
            stack_limit=effect.stack_limit,
            stacking=effect.stacking,
            on_resume=effect.on_resume,
            cue=self.content.terms("cues").row(effect.cue) if effect.cue else NONE,
            ability=self.content[ABILITIES].row(name) if role == "ability" else NONE,
            is_instant=effect.is_instant,
            is_periodic=effect.period is not None,
            is_conditional=effect.ongoing != TagQuery(),
            fires_at_once=effect.fires_at_once,
            refresh_duration=effect.refresh_duration,
            refresh_period=effect.refresh_period,
            expires_by_stack=effect.expires_by_stack,
            survives_death=effect.survives_death,
        )

    def ability(self, row: int, ability: AbilitySettings) -> AbilityRule:
        first = len(self.content[EFFECTS]) + len(ROLES) * row
        active, cooldown, cost = range(first, first + len(ROLES))
        committed = [effect for effect, needed in ((cost, ability.cost), (cooldown, ability.cooldown)) if needed]
        signals = [name for name in self.tags.names if ability.event in lineage(name)] if ability.event else []
        return AbilityRule(
            requires=self.tags.test(ability.requires),
            signals=self.tags.sought(signals),
            modes=sum(1 << code_of(mode) for mode in set(ability.modes or Mode)),
            toggle=ability.toggle,
            everyone=ability.everyone,
            active=active,
            cooldown=cooldown,
            cost=cost,
            applied=self.codes.add([*committed, active, *map(self.content[EFFECTS].row, ability.effects)]),
        )

    def ability_set(self, granted: AbilitySet) -> SetRule:
        equipment = granted if isinstance(granted, Equipment) else Equipment()
        stated = granted.attributes if isinstance(granted, CharacterSettings) else {}
        return SetRule(
            grants=self.tags.holding(granted.grants),
            takes_back=self.tags.sought(equipment.takes_back),
            modifiers=self.modifier_range(set_modifiers(granted), []),
            abilities=self.codes.add(map(self.content[ABILITIES].row, granted.abilities)),
            effects=self.codes.add(map(self.content[EFFECTS].row, granted.effects)),
            fills=self.codes.add(self.attribute(name) for name in granted.fills if name not in stated),
            slot=NONE if equipment.slot is None else self.slots[equipment.slot],
        )

    def kind(self, row: int, kind: Kind) -> KindRule:
        character = kind.part(CHARACTER) or CharacterSettings(abilities=(), fills=())
        equipment = self.content[EQUIPMENT]
        respawn = self.content[RESPAWN]
        worn = [len(equipment) + row, *map(equipment.row, character.equipment.values())]
        granted = [character, *(equipment[name] for name in character.equipment.values())]
        bases = {name: settings.base for name, settings in self.content[ATTRIBUTES].items()}
        bases |= {"air_control": movement_of(kind).air_control, **character.attributes}
        fall = character.fall_damage or FallDamage(per_speed=0)
        tags = self.tags.holding(tag for each in granted for tag in each.grants)
        first = local(Attributes())
        more = local(MoreAttributes())
        self.set_initial_attributes(
            sheet_of(first, more), list(bases.values()), [self.sets[each] for each in worn], tags
        )
        return KindRule(
            tags=Tags(int(tags.words[0])),
            more_tags=MoreTags(records(u64, tags.words[1:])),
            attributes=first,
            more_attributes=more,
            loadout=Loadout(len(worn), records(u16, worn + [0] * (MAX_WORN - len(worn)))),
            safe_fall_speed=fall.safe_speed,
            fall_damage=fall.per_speed,
            respawn_delay=respawn.delay if respawn.enabled else math.inf,
        )

    def set_initial_attributes(self, attributes: Sheet, bases: list[float], worn: list[SetRule], tags: TagSet) -> None:
        """Aggregates a new character's attributes ahead of time, so that spawning one runs no system."""
        totals = [Total() for _ in bases]
        for attribute, base in enumerate(bases):
            attributes.base[attribute] = base
        for each in worn:
            for attribute in self.codes[each.fills.first : each.fills.end]:
                attributes.base[attribute] = LARGEST
            for modifier in self.modifiers[each.modifiers.first : each.modifiers.end]:
                totals[modifier.attribute].add(modifier.operation, modifier.amount.constant, 1)
        for attribute in self.bounds_first:
            for perk in self.perks[attribute]:
                if int(tags.words[perk.tag >> 6]) >> (perk.tag & 63) & 1:
                    totals[attribute].add(perk.modifier.operation, perk.modifier.amount.constant, 1)
            totals[attribute].resolve(attribute, self.bounds[attribute], attributes)


def compile_rulebook(content: Content) -> Rulebook:
    return _Compiler(content).rulebook()
