"""The table that the powers compile to. Where an ability lacks a part, its radius, count or time is 0."""

from warband.components.prefabs import CharacterPrefabs
from warband.content.abilities.schema import ABILITIES, AbilitySettings
from warband.content.actions import action_bits, action_names
from warband.content.core.schema import KINDS, is_mount
from warband.content.effects.schema import EFFECTS
from warband.content.powers.schema import (
    BURST,
    COMBO,
    HEAL,
    PULL,
    SQUAD,
    TELEPORT,
    THROW,
    BurstSettings,
    HealSettings,
    SquadSettings,
    part_with_overrides,
)
from warband.content.schema import Content
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, min_cosine, to_span
from warband.content.tags import tag_names
from warband.ecs import Span, f32, i16, resource, struct, u16, u64


@struct
class BurstRule:
    radius: f32 = 0.0
    min_cosine: f32 = 0.0
    damage: f32 = 0.0
    push: f32 = 0.0
    lift: f32 = 0.0
    also: IndexRange = IndexRange()
    effect: u16 = 0
    nearest_only: bool = False
    hits_allies: bool = False


@struct
class HealRule:
    radius: f32 = 0.0
    amount: f32 = 0.0
    effect: u16 = 0
    vehicles_with: i16 = NO_INDEX


@struct
class SquadRule:
    count: u16 = 0
    seconds: f32 = 0.0
    radius: f32 = 0.0


@struct
class PowerRule:
    """One ability's powers, as kernels read them."""

    burst: BurstRule
    heal: HealRule
    squad: SquadRule
    pull_radius: f32
    throw_radius: f32
    throw_speed: f32
    teleport_seconds: f32


@struct
class ComboRule:
    down: u64  # a bit for each action
    last: u16
    ability: u16


@resource
class PowerTable:
    """The compiled powers content."""

    powers: Span[PowerRule]  # by ability
    combos: Span[ComboRule]
    effects: Span[u16]
    is_mount: Span[bool]  # by kind
    vehicle: u16  # a tag


@resource
class SquadPrefabs:
    """The prefab of each ability's squad members."""

    characters: CharacterPrefabs = CharacterPrefabs()


def _compile_burst(content: Content, burst: BurstSettings | None, effects: SpanBuilder[int]) -> BurstRule:
    if burst is None:
        return BurstRule()
    return BurstRule(
        radius=burst.radius,
        min_cosine=min_cosine(burst.half_angle_deg),
        damage=burst.damage,
        push=burst.push,
        lift=burst.lift,
        also=effects.add(map(content[EFFECTS].row, burst.also)),
        effect=content[EFFECTS].row(burst.effect),
        nearest_only=burst.nearest_only,
        hits_allies=burst.hits_allies,
    )


def _compile_heal(content: Content, heal: HealSettings | None) -> HealRule:
    if heal is None:
        return HealRule()
    tag = tag_names(content).row(heal.vehicles_with) if heal.vehicles_with else NO_INDEX
    return HealRule(heal.radius, heal.amount, content[EFFECTS].row(heal.effect), tag)


def _compile_squad(squad: SquadSettings | None) -> SquadRule:
    return SquadRule(squad.count, squad.seconds, squad.radius) if squad else SquadRule()


def _compile_power(content: Content, ability: AbilitySettings, effects: SpanBuilder[int]) -> PowerRule:
    pull = ability.part(PULL)
    throw = ability.part(THROW)
    teleport = ability.part(TELEPORT)
    return PowerRule(
        burst=_compile_burst(content, ability.part(BURST), effects),
        heal=_compile_heal(content, part_with_overrides(content, ability, HEAL)),
        squad=_compile_squad(part_with_overrides(content, ability, SQUAD)),
        pull_radius=pull.radius if pull else 0,
        throw_radius=throw.radius if throw else 0,
        throw_speed=throw.speed if throw else 0,
        teleport_seconds=teleport.seconds if teleport else 0,
    )


def compile_powers(content: Content) -> PowerTable:
    abilities = list(content[ABILITIES].values())
    action = action_names(content).row
    effects = SpanBuilder[int]()
    combos = [
        ComboRule(action_bits(content, combo.actions), action(combo.actions[-1]), row)
        for row, ability in enumerate(abilities)
        if (combo := ability.part(COMBO))
    ]
    powers = to_span(PowerRule, [_compile_power(content, ability, effects) for ability in abilities])
    mounts = to_span(bool, map(is_mount, content[KINDS].values()))
    vehicle = tag_names(content).row("Vehicle")
    return PowerTable(powers, to_span(ComboRule, combos), to_span(u16, effects), mounts, vehicle)
