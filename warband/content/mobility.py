"""Mobility modules in content: `[equipment.mma3.mobility]`, and the table that they compile to."""

import math
from collections.abc import Iterator

from warband.components.abilities import Loadout
from warband.content.abilities import EQUIPMENT, check_abilities_hold_tag
from warband.content.attributes import ATTRIBUTES, check_attributes_watched
from warband.content.document import KeyPath
from warband.content.effects import (
    EFFECTS,
    CueName,
    EffectName,
    SocketName,
    check_no_caller_inputs,
    check_takes_only_seconds,
)
from warband.content.movement import MAX_SPEED
from warband.content.rows import to_span
from warband.content.rulebook import NO_INDEX
from warband.content.schema import Content, Model, Part, setting
from warband.ecs import Span, f32, i16, i32, jit, resource, struct, u16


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


@struct
class ModuleRule:
    """One piece of equipment's `ModuleSettings`, as kernels read them."""

    is_module: bool = False
    dash_speed: f32 = 0.0
    dash_duration: f32 = 0.0
    dash_fov_boost: f32 = 0.0
    double_jump_speed: f32 = 0.0
    max_fall_speed: f32 = math.inf
    through_characters: bool = False
    locks_heavy_weapons: bool = False
    recharge: u16 = 0
    socket: i16 = NO_INDEX
    dash_cue: i32 = NO_INDEX
    double_jump_cue: i32 = NO_INDEX


@resource
class MobilityTable:
    """The compiled mobility content."""

    modules: Span[ModuleRule]  # by row of the equipment
    min_brake_speed: f32  # a slower fall skips the check of the body's equipment
    charges: u16  # attributes
    max_charges: u16
    double_jumped: u16  # effects
    heavy_weapons_locked: u16

    @jit
    def module_of(self, loadout: Loadout) -> int:
        """The module that a character equipped last, or `NO_INDEX`."""
        worn = NO_INDEX
        for item in loadout.worn():
            if item < len(self.modules) and self.modules[item].is_module:
                worn = item
        return worn


def _compile_module(content: Content, module: ModuleSettings | None) -> ModuleRule:
    if module is None:
        return ModuleRule()
    return ModuleRule(
        is_module=True,
        dash_speed=module.dash_speed,
        dash_duration=module.dash_duration,
        dash_fov_boost=module.dash_fov_boost_deg,
        double_jump_speed=module.double_jump_speed,
        max_fall_speed=module.fall_brake_speed if module.fall_brake else math.inf,
        through_characters=module.dash_through_characters,
        locks_heavy_weapons=module.dash_locks_heavy_weapons,
        recharge=content[EFFECTS].row(module.recharge),
        socket=content.terms("sockets").row(module.socket),
        dash_cue=content.terms("cues").row(module.dash_cue),
        double_jump_cue=content.terms("cues").row(module.double_jump_cue),
    )


def compile_mobility(content: Content) -> MobilityTable:
    rules = [_compile_module(content, equipment.part(MODULE)) for equipment in content[EQUIPMENT].values()]
    return MobilityTable(
        modules=to_span(ModuleRule, rules),
        min_brake_speed=min((rule.max_fall_speed for rule in rules), default=math.inf),
        charges=content[ATTRIBUTES].row("dash_charges"),
        max_charges=content[ATTRIBUTES].row("max_dash_charges"),
        double_jumped=content[EFFECTS].row("double_jumped"),
        heavy_weapons_locked=content[EFFECTS].row("heavy_weapons_locked"),
    )


def _check_mobility(content: Content) -> Iterator[tuple[KeyPath, str]]:
    yield from check_attributes_watched(content, "dash_charges", "max_dash_charges")
    yield from check_abilities_hold_tag(content, "Ability.Dash", "State.Dashing")
    yield from check_takes_only_seconds(content, "heavy_weapons_locked")
    for name, equipment in content[EQUIPMENT].items():
        if module := equipment.part(MODULE):
            yield from check_no_caller_inputs(content, ("equipment", name, "mobility", "recharge"), [module.recharge])


MODULE = Part(EQUIPMENT, "mobility", ModuleSettings, _check_mobility)
