"""The abilities feature: abilities, equipment, and each kind's default ability set."""

import numpy as np
from numpy.typing import NDArray

from warband.components.abilities import (
    AbilityEnded,
    AbilityRefused,
    AbilityStarted,
    Equipped,
    Jumped,
    Loadout,
    Pressed,
    Unequipped,
)
from warband.components.attributes import Attribute
from warband.components.effects import EffectList
from warband.components.life import Life, Respawned, Spawned
from warband.components.movement import Movement
from warband.components.tags import Tag
from warband.content import Content, Names, action_names
from warband.content.abilities.schema import ABILITIES, CHARACTER, EQUIPMENT, RESPAWN
from warband.content.loading.files import builtin_file
from warband.content.rule_table.compiler import all_ability_sets, compile_rule_table
from warband.content.rule_table.table import RuleTable
from warband.content.schema import cached_per_content
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature, Report
from warband.simulation.features.abilities.cooldowns import find_cooldowns
from warband.simulation.features.abilities.upgrade import equip_new_defaults, grant_new_effects
from warband.simulation.features.effects.upgrade import pool_rows
from warband.simulation.renumbering import Renumbering, qualified_names
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of

_rule_table_of = cached_per_content(compile_rule_table)  # simulations of the same content share it


def ability_names(content: Content) -> Names:
    return content[ABILITIES].names


def equipment_names(content: Content) -> Names:
    return content[EQUIPMENT].names


def _components(context: Context, spawn: Spawn) -> list[object]:
    if spawn.kind.part(CHARACTER) is None:
        return []
    rules = context.world.resource(RuleTable)
    kind = rules.kinds[spawn.kind_row]
    more: list[object] = []
    if rules.has_more_tags:
        more.append(kind.more_tags)
    if rules.has_more_attributes:
        more.append(kind.more_attributes)
    return [kind.tags, kind.attributes, *more, kind.loadout, EffectList(), Life()]


def _spawned(context: Context, spawn: Spawn, ids: NDArray[np.int64]) -> None:
    if spawn.kind.part(CHARACTER) is None:
        return
    world = context.world
    rules = world.resource(RuleTable)
    kind = rules.kinds[spawn.kind_row]
    world.write(ids, Life, home=spawn.positions, home_yaw=spawn.yaws)
    world.write(
        ids,
        Movement,
        speed_scale=kind.attributes.current[Attribute.MOVE_SPEED],
        air_control=kind.attributes.current[Attribute.AIR_CONTROL],
        steering=not kind.tags.has(Tag.HARD_CROWD_CONTROL),
    )
    if any(len(rules.codes_in(rules.sets[item].effects)) for item in kind.loadout.worn()):
        world.send_many(Spawned, len(ids), who=ids)


def _upgraded(context: Context, old: Content) -> None:
    """Renumbers ability sets and actions. Characters also equip what their kind has gained."""
    world = context.world
    new = context.content
    sets = Renumbering(qualified_names(all_ability_sets(old)), qualified_names(all_ability_sets(new)), "equipment")
    sets.remap_fields(world, (Loadout, "equipment"))
    sets.remap_codes(pool_rows(world)["equipment"])
    Renumbering(action_names(old), action_names(new), "action").remap_fields(world, (Pressed, "action"))
    grant_new_effects(context, old)
    equip_new_defaults(context, old)


ABILITIES_FEATURE = Feature(
    "abilities",
    systems=systems_of("abilities"),
    sections=[ABILITIES, EQUIPMENT, CHARACTER, RESPAWN],
    files=[builtin_file("abilities/abilities.toml")],
    tables=lambda context: [_rule_table_of(context.content)],
    components=_components,
    spawned=_spawned,
    upgraded=_upgraded,
    prepare=[find_cooldowns.prepare],
    events={
        "jump": Jumped,
        "ability_started": Report(AbilityStarted, ability=ability_names),
        "ability_ended": Report(AbilityEnded, ability=ability_names),
        "ability_refused": Report(AbilityRefused, ability=ability_names),
        "equipped": Report(Equipped, equipment=equipment_names),
        "unequipped": Report(Unequipped, equipment=equipment_names),
        "respawned": Respawned,
    },
    sharing=Sharing(
        observed={Loadout: ()},
        predicted=[Jumped, AbilityStarted],
        private=[AbilityStarted, AbilityEnded, AbilityRefused],
    ),
)
