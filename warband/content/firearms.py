"""Firearms in content: `[equipment.rifle.firearm]`, `[ammunition]`, and the table that they compile to."""

import math
from collections.abc import Iterator
from typing import Annotated

from warband.components.abilities import Loadout
from warband.content.abilities import EQUIPMENT, check_abilities_hold_tag
from warband.content.actions import action_names
from warband.content.attributes import ATTRIBUTES
from warband.content.document import KeyPath
from warband.content.effects import EFFECTS, EffectName, check_no_caller_inputs, check_takes_only_amount
from warband.content.items import ITEMS, ItemName
from warband.content.references import Ref
from warband.content.rows import IndexRange, SpanBuilder, to_span
from warband.content.rulebook import NO_INDEX
from warband.content.schema import Content, Model, Part, Section, Settings, setting
from warband.content.tags import tag_names
from warband.ecs import Span, f32, i16, jit, resource, struct, u16


class Ammunition(Model):
    """A type of ammunition."""

    item: ItemName | None = setting(None, "", "Each shot spends one of these. With none, it never runs out.")
    effect: EffectName = setting("bullet_damage", "", "Applied to each victim, with the damage as its `amount`.")
    also: tuple[EffectName, ...] = setting((), "", "Applied to each victim too.")
    damage_scale: float = setting(1.0, "", "Times the gun's damage.", ge=0, le=1e6)
    penetrates: bool = setting(False, "", "It passes through what it hits, for as long as its energy lasts.")
    loss_per_body: float = setting(1100.0, "J", "The energy that a body takes, before `bullet_energy_loss`.", ge=0)
    loss_per_metre: float = setting(8000.0, "J/m", "The energy that a wall takes, likewise.", gt=0)
    ricochet_chance: float = setting(0.0, "", "Of a glancing hit on the level, before `ricochet_chance`.", ge=0, le=1)
    ricochet_angle_deg: float = setting(30.0, "degrees", "The steepest hit that is glancing.", ge=0, le=90)
    ricochet_keeps: float = setting(0.6, "", "The fraction of its energy that it keeps.", gt=0, le=1)
    blast_radius: float = setting(0.0, "m", "It explodes on impact, and damages all in this radius.", ge=0, le=100)


class GunSettings(Model):
    """The firearm properties of a piece of equipment."""

    damage: float = setting(25.0, "health", "At full energy, before `firearm_damage`.", ge=0)
    calibre: float = setting(9.0, "mm", "The width of its bullets.", ge=1, le=500)
    energy: float = setting(500.0, "J", "Their energy at the muzzle.", ge=1)
    speed: float = setting(360.0, "m/s", "Their speed.", ge=1, le=10_000)
    range: float = setting(60.0, "m", "How far they fly.", gt=0, le=5000)
    interval: float = setting(0.3, "s", "From one shot to the next.", gt=0, le=60)
    automatic: bool = setting(False, "", "It fires for as long as `fire` is held.")
    spread_deg: float = setting(1.5, "degrees", "How far a shot can stray.", ge=0, le=45)
    aimed_spread_deg: float = setting(0.2, "degrees", "The same while aiming.", ge=0, le=45)
    ammunition: tuple[Annotated[str, Ref("ammunition")], ...] = setting(
        ..., "", "It fires the first of these that its owner has.", min_length=1
    )


class FirearmSettings(Model):
    """The rules that all firearms share."""

    friendly_fire: bool = setting(False, "", "Bullets and blasts hit allies too.")
    muzzle_height: float = setting(0.75, "", "The fraction of the body's height at which a gun is held.", gt=0, le=1)
    assist_deg: float = setting(45.0, "degrees", "The most pitch that aim assist gives a gun.", ge=0, le=89)


@struct
class AmmunitionRule:
    """One type of `Ammunition`, as kernels read it."""

    also: IndexRange
    damage_scale: f32
    loss_per_body: f32
    loss_per_metre: f32
    ricochet_chance: f32
    max_ricochet_sine: f32  # the sine of the steepest angle
    ricochet_keeps: f32
    blast_radius: f32
    item: i16
    effect: u16
    penetrates: bool


@struct
class GunRule:
    """One piece of equipment's `GunSettings`, as kernels read them."""

    ammunition: IndexRange = IndexRange()  # empty for equipment that is not a gun
    damage: f32 = 0.0
    calibre: f32 = 0.0
    energy: f32 = 0.0
    speed: f32 = 0.0
    range: f32 = 0.0
    interval: f32 = 0.0
    spread: f32 = 0.0
    aimed_spread: f32 = 0.0
    automatic: bool = False


@resource
class FirearmTable:
    """The compiled firearms content."""

    guns: Span[GunRule]  # by row of the equipment
    ammunition: Span[AmmunitionRule]
    codes: Span[u16]
    seed: int
    muzzle_height: f32
    max_assist_pitch: f32
    friendly_fire: bool
    fire: u16  # actions
    aim: u16
    ability_fire: u16  # tags
    ability_aim: u16
    firing: u16
    aiming: u16
    firearm_damage: u16  # attributes
    ricochet_chance: u16
    bullet_energy_loss: u16

    @jit
    def gun_of(self, loadout: Loadout) -> int:
        """The gun that a character equipped last, or `NO_INDEX`."""
        held = NO_INDEX
        for item in loadout.worn():
            if item < len(self.guns) and self.guns[item].ammunition.end > 0:
                held = item
        return held


def _compile_ammunition(content: Content, each: Ammunition, listed: SpanBuilder[int]) -> AmmunitionRule:
    return AmmunitionRule(
        also=listed.add(map(content[EFFECTS].row, each.also)),
        damage_scale=each.damage_scale,
        loss_per_body=each.loss_per_body,
        loss_per_metre=each.loss_per_metre,
        ricochet_chance=each.ricochet_chance,
        max_ricochet_sine=math.sin(math.radians(each.ricochet_angle_deg)),
        ricochet_keeps=each.ricochet_keeps,
        blast_radius=each.blast_radius,
        item=content[ITEMS].row(each.item) if each.item else NO_INDEX,
        effect=content[EFFECTS].row(each.effect),
        penetrates=each.penetrates,
    )


def _compile_gun(content: Content, gun: GunSettings | None, listed: SpanBuilder[int]) -> GunRule:
    if gun is None:
        return GunRule()
    return GunRule(
        ammunition=listed.add(map(content[AMMUNITION].row, gun.ammunition)),
        damage=gun.damage,
        calibre=gun.calibre,
        energy=gun.energy,
        speed=gun.speed,
        range=gun.range,
        interval=gun.interval,
        spread=math.radians(gun.spread_deg),
        aimed_spread=math.radians(gun.aimed_spread_deg),
        automatic=gun.automatic,
    )


def compile_firearms(content: Content, seed: int) -> FirearmTable:
    rules = content[FIREARMS]
    listed = SpanBuilder[int]()
    tag = tag_names(content).row
    attribute = content[ATTRIBUTES].row
    action = action_names(content).row
    return FirearmTable(
        guns=to_span(GunRule, [_compile_gun(content, each.part(GUN), listed) for each in content[EQUIPMENT].values()]),
        ammunition=to_span(
            AmmunitionRule, [_compile_ammunition(content, each, listed) for each in content[AMMUNITION].values()]
        ),
        codes=to_span(u16, listed),
        seed=seed,
        muzzle_height=rules.muzzle_height,
        max_assist_pitch=math.radians(rules.assist_deg),
        friendly_fire=rules.friendly_fire,
        fire=action("fire"),
        aim=action("aim"),
        ability_fire=tag("Ability.Fire"),
        ability_aim=tag("Ability.Aim"),
        firing=tag("State.Firing"),
        aiming=tag("State.Aiming"),
        firearm_damage=attribute("firearm_damage"),
        ricochet_chance=attribute("ricochet_chance"),
        bullet_energy_loss=attribute("bullet_energy_loss"),
    )


def _check_firearms(content: Content) -> Iterator[tuple[KeyPath, str]]:
    yield from check_abilities_hold_tag(content, "Ability.Fire", "State.Firing")
    for name, each in content[AMMUNITION].items():
        yield from check_takes_only_amount(content, ("ammunition", name, "effect"), each.effect)
        yield from check_no_caller_inputs(content, ("ammunition", name, "also"), each.also)


AMMUNITION = Section("ammunition", Ammunition, _check_firearms)
GUN = Part(EQUIPMENT, "firearm", GunSettings)
FIREARMS = Settings("firearms", FirearmSettings)
