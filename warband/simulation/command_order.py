"""Command ordering: the commands that a program gives between two ticks act in the order given.

Most are events, which the next tick takes stage by stage: all effects that are applied, say, and then all that are
removed. Where that would put a command ahead of an earlier one to the same character, all pending commands are flushed
first, with no time passing. Their events still count as the next step's.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from warband.components.abilities import Activate, Equip
from warband.components.effects import ApplyEffect, RemoveEffect
from warband.components.life import Respawn
from warband.components.movement import Launch, Place, StartMotion, StopMotion
from warband.components.network import Authority
from warband.content import Content
from warband.content.abilities.schema import ABILITIES
from warband.content.rule_table.compiler import all_effects
from warband.content.schema import cached_per_content
from warband.ecs import Schedule, System, World, internals
from warband.simulation.context import Context
from warband.simulation.features.obstacles.queries import current_terrain
from warband.systems.abilities import activation, equipment
from warband.systems.avoidance import order_ending
from warband.systems.effects import application
from warband.systems.movement import root_motion, teleport_and_launch

_HANDLERS: dict[type, System] = {  # in the order of the tick
    Respawn: equipment.respawn,
    Equip: equipment.change_equipment,
    Activate: activation.start_abilities,
    Place: teleport_and_launch.place_bodies,
    StopMotion: root_motion.stop_motions,
    StartMotion: root_motion.start_motions,
    Launch: teleport_and_launch.launch_bodies,
    ApplyEffect: application.apply_effects,
    RemoveEffect: application.remove_effects,
}


class GatingEffect:
    """Stands for an `ApplyEffect` that can decide whether an ability starts."""


ALL_COMMANDS = tuple(_HANDLERS)
PLACEMENT_COMMANDS = (Respawn, Place)
MOVEMENT_COMMANDS = (*PLACEMENT_COMMANDS, StopMotion, StartMotion, Launch)
EFFECT_COMMANDS = (ApplyEffect, RemoveEffect)
ABILITY_GATING_COMMANDS = (*MOVEMENT_COMMANDS, GatingEffect, RemoveEffect)

LATER_CONFLICTS: dict[type, tuple[type, ...]] = {
    Respawn: ALL_COMMANDS[1:],
    Equip: (Activate, *EFFECT_COMMANDS),
    Activate: ABILITY_GATING_COMMANDS,
    Place: (Respawn, StopMotion, StartMotion, Launch),
    StopMotion: (Respawn, StartMotion, Launch),
    StartMotion: (Respawn, Launch),
    ApplyEffect: (RemoveEffect,),
}
"""For each command, the conflicting ones that a tick handles after it. A respawn ends with a `Place`."""


def flush_if_pending(context: Context, ids: NDArray[np.int64], kinds: Iterable[type]) -> None:
    """Runs all pending commands now, if one of these kinds is pending for one of these characters."""
    world = context.world
    for kind in kinds:
        event = ApplyEffect if kind is GatingEffect else kind
        waiting = internals.events_unread_by(world, event, _HANDLERS[event])
        if waiting is not None and _is_pending(context, ids, kind, waiting):
            _flush(world)
            return


def _flush(world: World) -> None:
    if not world.resource(Authority).predicting:
        current_terrain(world)  # which placements read
        with internals.holding_events(world):
            _flush_schedule().flush(world)


def _is_pending(context: Context, ids: NDArray[np.int64], kind: type, waiting: NDArray[np.void]) -> bool:
    theirs = waiting["who"] == ids[0] if len(ids) == 1 else np.isin(waiting["who"], ids)
    if kind is GatingEffect:
        return bool(_gating_effects(context.content).take(waiting["effect"][theirs], mode="clip").any())
    return bool(theirs.any())


@cached_per_content
def _gating_effects(content: Content) -> NDArray[np.bool_]:
    """For each effect: whether it can change a tag, kill, or change an attribute that some ability costs."""
    attributes = {"health", "max_health", *(name for ability in content[ABILITIES].values() for name in ability.cost)}
    return np.array(
        [
            bool(effect.grants or effect.removes or effect.blocks or effect.damage)
            or any(name in attributes for _, name, _ in effect.modifiers())
            for _, _, effect in all_effects(content)
        ]
    )


@cache
def _flush_schedule() -> Schedule:
    respawn, *rest = _HANDLERS.values()
    return Schedule(respawn, order_ending.clear_order_on_respawn, equipment.apply_starting_equipment, *rest)
