"""The schema of mobility modules: `[equipment.mma3.mobility]`."""

from collections.abc import Iterator

from warband.content.abilities.schema import EQUIPMENT, check_abilities_hold_tag
from warband.content.attributes import check_attributes_watched
from warband.content.documents import KeyPath
from warband.content.effects.schema import (
    CueName,
    EffectName,
    SocketName,
    check_no_caller_inputs,
    check_takes_only_seconds,
)
from warband.content.movement import MAX_SPEED
from warband.content.schema import Content, Model, Part, setting


class ModuleSettings(Model):
    """The properties of a mobility module: equipment that grants a dash and a double jump."""

    dash_speed: float = setting(35.0, "m/s", "How fast a dash is.", ge=0, le=MAX_SPEED)
    dash_duration: float = setting(0.2, "s", "How long a dash lasts.", gt=0, le=60)
    dash_fov_boost_deg: float = setting(10.0, "degrees", "The strength of the dash cue: a wider view.", ge=0, le=180)
    double_jump_speed: float = setting(7.0, "m/s", "The upward speed that a double jump sets.", ge=0, le=MAX_SPEED)
    recharge: EffectName = setting("dash_recharge", "", "Runs whenever a dash charge is missing.")
    dash_through_characters: bool = setting(False, "", "Only the level stops a dash.")
    dash_locks_heavy_weapons: bool = setting(False, "", "No ability tagged Ability.HeavyWeapon starts in a dash.")
    fall_brake: bool = setting(False, "", "It keeps a fall to `fall_brake_speed`.")
    fall_brake_speed: float = setting(8.0, "m/s", "The fastest fall, with the brake on.", gt=0, le=MAX_SPEED)
    socket: SocketName = setting("back", "", "Where it is worn, and where its cues play.")
    dash_cue: CueName = setting("Cue.Mobility.Dash", "", "Sent as a dash starts, with its direction.")
    double_jump_cue: CueName = setting("Cue.Mobility.DoubleJump", "", "Sent at a double jump.")


def _check_mobility(content: Content) -> Iterator[tuple[KeyPath, str]]:
    yield from check_attributes_watched(content, "dash_charges", "max_dash_charges")
    yield from check_abilities_hold_tag(content, "Ability.Dash", "State.Dashing")
    yield from check_takes_only_seconds(content, "heavy_weapons_locked")
    for name, equipment in content[EQUIPMENT].items():
        if module := equipment.part(MODULE):
            yield from check_no_caller_inputs(content, ("equipment", name, "mobility", "recharge"), [module.recharge])


MODULE = Part(EQUIPMENT, "mobility", ModuleSettings, _check_mobility)
