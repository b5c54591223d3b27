"""The schema of firearms: `[equipment.rifle.firearm]`, `[ammunition]` and `[firearms]`."""

from collections.abc import Iterator
from typing import Annotated

from warband.content.abilities.schema import EQUIPMENT, check_abilities_hold_tag
from warband.content.documents import KeyPath
from warband.content.effects.schema import EffectName, check_no_caller_inputs, check_takes_only_amount
from warband.content.items import ItemName
from warband.content.references import Ref
from warband.content.schema import Content, Model, Part, Section, Settings, setting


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
    interval: float = setting(0.3, "s", "From one shot to the next.", ge=1e-4, le=60)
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


def _check_firearms(content: Content) -> Iterator[tuple[KeyPath, str]]:
    yield from check_abilities_hold_tag(content, "Ability.Fire", "State.Firing")
    for name, each in content[AMMUNITION].items():
        yield from check_takes_only_amount(content, ("ammunition", name, "effect"), each.effect)
        yield from check_no_caller_inputs(content, ("ammunition", name, "also"), each.also)


AMMUNITION = Section("ammunition", Ammunition, _check_firearms)
GUN = Part(EQUIPMENT, "firearm", GunSettings)
FIREARMS = Settings("firearms", FirearmSettings)
