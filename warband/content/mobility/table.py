"""The table that mobility modules compile to."""

import math

from warband.components.abilities import Loadout
from warband.content.abilities.schema import EQUIPMENT
from warband.content.attributes import ATTRIBUTES
from warband.content.effects.schema import EFFECTS
from warband.content.mobility.schema import MODULE, ModuleSettings
from warband.content.schema import Content
from warband.content.tables import NO_INDEX, to_span
from warband.ecs import Span, f32, i16, i32, jit, resource, struct, u16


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
