"""Mobility modules in content: `[equipment.mma3.mobility]`, and the table that they compile to."""

import math
from collections.abc import Iterator

from warband.components.abilities import Loadout
from warband.content.abilities import EQUIPMENT, unheld
from warband.content.attributes import ATTRIBUTES, unwatched
from warband.content.document import Key
from warband.content.effects import EFFECTS, CueName, EffectName, SocketName, needing_a_caller, not_timed_by_caller
from warband.content.movement import MAX_SPEED
from warband.content.rows import records
from warband.content.rulebook import NONE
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
    fastest_fall: f32 = math.inf
    through_characters: bool = False
    locks_heavy_weapons: bool = False
    recharge: u16 = 0
    socket: i16 = NONE
    dash_cue: i32 = NONE
    double_jump_cue: i32 = NONE


@resource
class MobilityTable:
    """The compiled mobility content."""

    modules: Span[ModuleRule]  # by row of the equipment
    slowest_brake: f32  # a slower fall skips the check of the body's equipment
    charges: u16  # attributes
    max_charges: u16
    double_jumped: u16  # effects
    heavy_weapons_locked: u16

    @jit
    def module_of(self, loadout: Loadout) -> int:
        """The module that a character equipped last, or `NONE`."""
        worn = NONE
        for item in loadout.worn():
            if item < len(self.modules) and self.modules[item].is_module:
                worn = item
        return worn


def _rule(content: Content, module: ModuleSettings | None) -> ModuleRule:
    if module is None:
        return ModuleRule()
    return ModuleRule(
        is_module=True,
        dash_speed=module.dash_speed,
        dash_duration=module.dash_duration,
        dash_fov_boost=module.dash_fov_boost_deg,
        double_jump_speed=module.double_jump_speed,
        fastest_fall=module.fall_brake_speed if module.fall_brake else math.inf,
        through_characters=module.dash_through_characters,
        locks_heavy_weapons=module.dash_locks_heavy_weapons,
        recharge=content[EFFECTS].row(module.recharge),
        socket=content.terms("sockets").row(module.socket),
        dash_cue=content.terms("cues").row(module.dash_cue),
        double_jump_cue=content.terms("cues").row(module.double_jump_cue),
    )


def compile_mobility(content: Content) -> MobilityTable:
    rules = [_rule(content, equipment.part(MODULE)) for equipment in content[EQUIPMENT].values()]
    return MobilityTable(
        modules=records(ModuleRule, rules),
        slowest_brake=min((rule.fastest_fall for rule in rules), default=math.inf),
        charges=content[ATTRIBUTES].row("dash_charges"),
        max_charges=content[ATTRIBUTES].row("max_dash_charges"),
        double_jumped=content[EFFECTS].row("double_jumped"),
        heavy_weapons_locked=content[EFFECTS].row("heavy_weapons_locked"),
    )


def _check(content: Content) -> Iterator[tuple[Key, str]]:
    yield from unwatched(content, "dash_charges", "max_dash_charges")
    yield from unheld(content, "Ability.Dash", "State.Dashing")
    yield from not_timed_by_caller(content, "heavy_weapons_locked")
    for name, equipment in content[EQUIPMENT].items():
        if module := equipment.part(MODULE):
            yield from needing_a_caller(content, ("equipment", name, "mobility", "recharge"), [module.recharge])


MODULE = Part(EQUIPMENT, "mobility", ModuleSettings, _check)
