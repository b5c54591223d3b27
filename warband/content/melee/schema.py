"""The schema of melee: `[equipment.one_handed.melee]` and `[melee]`."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from warband.content.abilities.schema import EQUIPMENT, check_abilities_hold_tag
from warband.content.attributes import check_attributes_watched
from warband.content.documents import KeyPath
from warband.content.effects.schema import (
    EffectName,
    check_no_caller_inputs,
    check_takes_only_amount,
    check_takes_only_seconds,
)
from warband.content.schema import Content, Model, Part, Settings, setting

_Metres = Annotated[float, Field(ge=-20, le=20)]
_Offset = tuple[_Metres, _Metres, _Metres]


class Keyframe(Model):
    """A keyframe of the blade. Between two of these, each socket turns about the body by the shorter arc."""

    at: float = setting(..., "", "The fraction of the hit window that has passed.", ge=0, le=1)
    start: _Offset = setting(..., "m", "The hilt: forward of the feet, to the right, and up.")
    end: _Offset = setting(..., "m", "The tip, likewise.")


class Slash(Model):
    """One path of the blade through the hit window."""

    keyframes: tuple[Keyframe, ...] = setting(..., "", "In order, from `at = 0` to `at = 1`.", max_length=1000)
    finisher: bool = setting(False, "", "Only for one who has State.Melee.Finishers, against a weakened target.")
    damage_scale: float = setting(1.0, "", "Times the weapon's damage.", ge=0, le=1e6)

    @model_validator(mode="after")
    def _check_keyframe_times(self) -> Self:
        times = [key.at for key in self.keyframes]
        if times[:1] != [0] or times[-1] != 1 or any(b - a < 1e-4 for a, b in pairwise(times)):
            raise ValueError(f"its keyframes are at {times}. Let them rise from 0 to 1.")
        return self


class WeaponSettings(Model):
    """The melee properties of a piece of equipment. Times count from the press."""

    range: float = setting(6.0, "m", "How far away a target can be picked.", gt=0, le=100)
    half_angle_deg: float = setting(90.0, "degrees", "How far from the stick's direction.", ge=0, le=180)
    stops_short: float = setting(1.0, "m", "How far from the target the lunge ends.", ge=0, le=100)
    box_half_size: float = setting(0.4, "m", "Half the size of the box that is swept along the blade.", ge=0.005, le=5)
    lunge_ends: float = setting(0.25, "s", "When the lunge arrives; 0 for no lunge.", le=60)
    window_opens: float = setting(0.25, "s", "When the blade starts to hit. Until then it can be countered.", le=60)
    window_closes: float = setting(0.4, "s", "When it stops.", le=60)
    ends: float = setting(0.6, "s", "When the next strike can start.", le=60)
    damage: float = setting(34.0, "health", "The effect's amount, before `melee_damage`.", ge=0)
    effect: EffectName = setting("damage", "", "Applied to each victim, with that as its `amount`.")
    slashes: tuple[Slash, ...] = setting(..., "", "Taken in turn.", min_length=1, max_length=100)

    @model_validator(mode="after")
    def _check_slashes_and_times(self) -> Self:
        if all(slash.finisher for slash in self.slashes):
            raise ValueError("every slash is a finisher. Add one that is not.")
        if not self.window_opens + 0.001 <= self.window_closes <= self.ends or self.lunge_ends > self.ends:
            raise ValueError(
                f"the window is {self.window_opens} to {self.window_closes} s and the lunge ends at {self.lunge_ends} "
                f"s. Let the window open before it closes, and both be over by `ends`, {self.ends} s."
            )
        return self


class MeleeSettings(Model):
    """The rules that all weapons share."""

    friendly_fire: bool = setting(False, "", "Blades hit allies too. They are never picked as targets.")
    weakened: float = setting(0.5, "", "A target with at most this health fraction gets a finisher.", ge=0, le=1)
    flow_tiers: tuple[float, ...] = setting((15, 30), "", "The flow at which tier 2, 3, ... starts.", max_length=254)
    on_kill: tuple[EffectName, ...] = setting(("gain_flow",), "", "Applied to a killer, whatever the weapon.")
    on_whiff: tuple[EffectName, ...] = setting(("lose_flow", "stagger"), "", "Applied for a miss or a false counter.")
    on_countered: tuple[EffectName, ...] = setting(("stagger",), "", "Applied to an attacker who is countered.")


def _check_weapons(content: Content) -> Iterator[tuple[KeyPath, str]]:
    for name, equipment in content[EQUIPMENT].items():
        if weapon := equipment.part(WEAPON):
            yield from check_takes_only_amount(content, ("equipment", name, "melee", "effect"), weapon.effect)


def _check_melee_settings(content: Content) -> Iterator[tuple[KeyPath, str]]:
    yield from check_attributes_watched(content, "flow")
    yield from check_abilities_hold_tag(content, "Ability.Strike", "State.Melee.Striking")
    yield from check_takes_only_seconds(content, "counter_window")
    for key in ("on_kill", "on_whiff", "on_countered"):
        yield from check_no_caller_inputs(content, ("melee", key), getattr(content[MELEE], key))
    if any(a >= b for a, b in pairwise(content[MELEE].flow_tiers)):
        yield ("melee", "flow_tiers"), "each must be above the one before."


WEAPON = Part(EQUIPMENT, "melee", WeaponSettings, _check_weapons)
MELEE = Settings("melee", MeleeSettings, _check_melee_settings)
