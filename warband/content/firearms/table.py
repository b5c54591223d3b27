"""The table that guns and ammunition compile to."""

import math

from warband.components.abilities import Loadout
from warband.content.abilities.schema import EQUIPMENT
from warband.content.actions import action_names
from warband.content.attributes import ATTRIBUTES
from warband.content.effects.schema import EFFECTS
from warband.content.firearms.schema import AMMUNITION, FIREARMS, GUN, Ammunition, GunSettings
from warband.content.items import ITEMS
from warband.content.schema import Content
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, to_span
from warband.content.tags import tag_names
from warband.ecs import Span, f32, i16, jit, resource, struct, u16
from warband.kernel import libm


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


def _compile_ammunition(content: Content, each: Ammunition, codes: SpanBuilder[int]) -> AmmunitionRule:
    return AmmunitionRule(
        also=codes.add(map(content[EFFECTS].row, each.also)),
        damage_scale=each.damage_scale,
        loss_per_body=each.loss_per_body,
        loss_per_metre=each.loss_per_metre,
        ricochet_chance=each.ricochet_chance,
        max_ricochet_sine=libm.sin(math.radians(each.ricochet_angle_deg)),
        ricochet_keeps=each.ricochet_keeps,
        blast_radius=each.blast_radius,
        item=content[ITEMS].row(each.item) if each.item else NO_INDEX,
        effect=content[EFFECTS].row(each.effect),
        penetrates=each.penetrates,
    )


def _compile_gun(content: Content, gun: GunSettings | None, codes: SpanBuilder[int]) -> GunRule:
    if gun is None:
        return GunRule()
    return GunRule(
        ammunition=codes.add(map(content[AMMUNITION].row, gun.ammunition)),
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
    codes = SpanBuilder[int]()
    tag = tag_names(content).row
    attribute = content[ATTRIBUTES].row
    action = action_names(content).row
    return FirearmTable(
        guns=to_span(GunRule, [_compile_gun(content, each.part(GUN), codes) for each in content[EQUIPMENT].values()]),
        ammunition=to_span(
            AmmunitionRule, [_compile_ammunition(content, each, codes) for each in content[AMMUNITION].values()]
        ),
        codes=to_span(u16, codes),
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
