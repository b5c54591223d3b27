"""The double jump, which is restored when a fall ends, and the fall brake."""

import math

from warband.components.abilities import AbilityStarted, Jumped, Loadout
from warband.components.effects import Cue, RemoveEffect
from warband.components.frames import UP
from warband.components.movement import Gravity, Launch, Mode, ModeChanged, Movement
from warband.components.tags import Tag
from warband.content.mobility.table import MobilityTable
from warband.content.tables import NO_INDEX
from warband.ecs import Entity, Writer, system
from warband.systems.abilities.motion import JumpAccess, set_upward_speed
from warband.systems.mobility.access import MobilityAccess


@system
def double_jump(started: AbilityStarted, access: MobilityAccess, jump_access: JumpAccess) -> None:
    who = started.who
    if not access.rules.ability_has_tag(started.ability, Tag.ABILITY_DOUBLE_JUMP) or who not in access.loadouts:
        return
    module_row = access.table.module_of(access.loadouts[who])
    if module_row != NO_INDEX:
        module = access.table.modules[module_row]
        position = access.transforms[who].position
        set_upward_speed(jump_access, who, module.double_jump_speed)
        jump_access.jumps.send(Jumped(who, double=True))
        up = jump_access.neighbours.frames.up_of(who)
        access.cues.send(Cue(module.double_jump_cue, who, position, up, socket=module.socket))


@system
def brake_falls(
    me: Entity,
    movement: Movement,
    loadout: Loadout,
    gravity: Gravity | None,
    table: MobilityTable,
    launches: Writer[Launch],
) -> None:
    if table.min_brake_speed == math.inf or movement.mode != Mode.FALLING:
        return
    up = UP if gravity is None else gravity.up
    falling = -movement.velocity.dot(up)
    module_row = table.module_of(loadout) if falling > table.min_brake_speed else NO_INDEX
    if module_row != NO_INDEX and falling > table.modules[module_row].max_fall_speed:
        launches.send(Launch(me, up * -table.modules[module_row].max_fall_speed, set_vertical=True))


@system
def restore_double_jump(change: ModeChanged, table: MobilityTable, removals: Writer[RemoveEffect]) -> None:
    if change.old == Mode.FALLING:
        removals.send(RemoveEffect(change.who, table.double_jumped))
