"""Keeps the commands that a program gives between two ticks in the order given.

Most are events, which the next tick takes stage by stage: all effects that are applied, say, and then all that are
removed. Where that would put a command ahead of an earlier one to the same character, all that wait are carried out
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
from warband.ecs import Schedule, System, World
from warband.systems.abilities import activation, equipping
from warband.systems.effects import applying
from warband.systems.movement import requests, root_motion

_HANDLERS: dict[type, System] = {  # in the order of the tick
    Respawn: equipping.respawn,
    Equip: equipping.change_equipment,
    Activate: activation.start_abilities,
    Place: requests.place_bodies,
    StopMotion: root_motion.stop_motions,
    StartMotion: root_motion.start_motions,
    Launch: requests.launch_bodies,
    ApplyEffect: applying.apply_effects,
    RemoveEffect: applying.remove_effects,
}

ALL = tuple(_HANDLERS)
PLACINGS = (Respawn, Place)
MOVES = (*PLACINGS, StopMotion, StartMotion, Launch)
EFFECTS = (ApplyEffect, RemoveEffect)

OVERTAKES: dict[type, tuple[type, ...]] = {
    Respawn: ALL[1:],
    Equip: (Activate, *EFFECTS),
    Activate: (*MOVES, *EFFECTS),
    Place: (Respawn, StopMotion, StartMotion, Launch),
    StopMotion: (Respawn, StartMotion, Launch),
    StartMotion: (Respawn, Launch),
    ApplyEffect: (RemoveEffect,),
}
"""For a command, those that bear on it and that a tick would carry out after it. A respawn ends by a `Place`."""


def carry_out_earlier(world: World, ids: NDArray[np.int64], kinds: Iterable[type]) -> None:
    """If a command of these kinds waits for one of these characters."""
    if any(_is_waiting(world, ids, kind) for kind in kinds) and not world.resource(Authority).predicting:
        ends = {channel: channel.marks[1] for channel in world._channels.values()}
        try:
            _schedule().flush(world)
        finally:
            for channel, end in ends.items():
                if channel.marks[1] > end:
                    channel.held_from = min(channel.held_from, end)


def _is_waiting(world: World, ids: NDArray[np.int64], kind: type) -> bool:
    channel = world._channels.get(kind)
    if channel is None or channel.marks[0] == channel.marks[1]:
        return False
    cursor = channel.cursors.get(_HANDLERS[kind])
    if cursor is None or cursor.item() == channel.marks[1]:
        return False
    waiting = np.frombuffer(channel.kept(), channel.layout.dtype)["who"][cursor.item() - channel.marks[0] :]
    return bool((waiting == ids[0]).any() if len(ids) == 1 else np.isin(ids, waiting).any())


@cache
def _schedule() -> Schedule:
    respawn, *rest = _HANDLERS.values()
    return Schedule(respawn, equipping.outfit, *rest)
