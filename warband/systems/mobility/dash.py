"""The dash: a short burst of root motion, and the recharge of its charges."""

from warband.components.abilities import AbilityStarted, EndAbility, Loadout
from warband.components.attributes import AttributeChanged, AttributeLookup
from warband.components.effects import ApplyEffect, Cue, Inputs, RemoveEffect
from warband.components.frames import rotate_to_up
from warband.components.intent import Intent
from warband.components.mobility import Dashed
from warband.components.movement import MotionEnd, StartMotion
from warband.components.neighbours import Neighbours
from warband.components.tags import Tag, Tags
from warband.content.mobility.table import MobilityTable, ModuleRule
from warband.content.tables import NO_INDEX
from warband.ecs import Lookup, Vec3, Writer, bundle, heading, jit, system
from warband.systems.abilities.motion import motion_key
from warband.systems.mobility.access import MobilityAccess

DASH_PRIORITY = 10  # above a lunge


@bundle
class DashParams:
    tags: Lookup[Tags]
    intents: Lookup[Intent]
    neighbours: Neighbours
    motions: Writer[StartMotion]
    endings: Writer[EndAbility]
    effects: Writer[ApplyEffect]
    dashes: Writer[Dashed]


@jit
def dash_direction(intent: Intent) -> Vec3:
    """The stick without its backward part, or forward if nothing is left."""
    ahead = heading(intent.yaw)
    direction = (ahead * max(intent.forward, 0) + Vec3(ahead.y, -ahead.x, 0) * intent.right).normalized()
    return direction if direction.length_squared() > 0 else ahead


@system
def dash(started: AbilityStarted, access: MobilityAccess, params: DashParams) -> None:
    who = started.who
    if not access.rules.ability_has_tag(started.ability, Tag.ABILITY_DASH) or who not in access.loadouts:
        return
    module_row = access.table.module_of(access.loadouts[who])
    if module_row == NO_INDEX:
        params.endings.send(EndAbility(who, started.ability))
    elif params.tags[who].has(Tag.DASHING):  # or something has cancelled it already
        _start_dash(started, access.table.modules[module_row], access, params)


@jit
def _start_dash(started: AbilityStarted, module: ModuleRule, access: MobilityAccess, params: DashParams) -> None:
    who = started.who
    direction = rotate_to_up(dash_direction(params.intents[who]), params.neighbours.frames.up_of(who))
    params.motions.send(
        StartMotion(
            who,
            module.dash_duration,
            velocity=direction * module.dash_speed,
            key=motion_key(started.ability),
            priority=DASH_PRIORITY,
            ignores_gravity=True,
            through_bodies=module.through_characters,
            end=MotionEnd.CLAMP,
        )
    )
    params.endings.send(EndAbility(who, started.ability, module.dash_duration))
    if module.locks_heavy_weapons:
        params.effects.send(ApplyEffect(who, access.table.heavy_weapons_locked, who, Inputs(module.dash_duration)))
    params.dashes.send(Dashed(who, direction))
    position = access.transforms[who].position
    access.cues.send(Cue(module.dash_cue, who, position, direction, module.dash_fov_boost, module.socket))


@bundle
class ToggleDashRechargeParams:
    table: MobilityTable
    loadouts: Lookup[Loadout]
    attributes: AttributeLookup


@system
def toggle_dash_recharge(
    change: AttributeChanged,
    params: ToggleDashRechargeParams,
    applications: Writer[ApplyEffect],
    removals: Writer[RemoveEffect],
) -> None:
    """Start or stop the recharge. It runs only while a charge is missing, so a full module has nothing running."""
    who = change.who
    table = params.table
    if (change.attribute != table.charges and change.attribute != table.max_charges) or who not in params.loadouts:
        return
    module_row = table.module_of(params.loadouts[who])
    attributes = params.attributes
    if module_row != NO_INDEX and attributes.current(who, table.charges) < attributes.current(who, table.max_charges):
        applications.send(ApplyEffect(who, table.modules[module_row].recharge, who))
    elif module_row != NO_INDEX:
        removals.send(RemoveEffect(who, table.modules[module_row].recharge))
