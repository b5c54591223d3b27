"""Spawning batches of characters: for calls from Python, and for the `SpawnCharacter` events of systems."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from warband.components.life import Summoned
from warband.components.network import Authority
from warband.content import KINDS
from warband.errors import UsageError
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature
from warband.simulation.features.movement import places_outside_solids


def spawn_batch(
    context: Context,
    features: Sequence[Feature],
    kind: str,
    positions: NDArray[np.float64],
    yaws: NDArray[np.float64],
    teams: NDArray[np.int32],
    brain: str | None,
    group: str | None = None,
) -> NDArray[np.int64]:
    """The ids of the new characters. The places must be outside solids. If a hook raises, none is spawned."""
    world = context.world
    kinds = context.content[KINDS]
    spawn = Spawn(kinds[kind], kinds.row(kind), brain, positions, yaws, teams, group)
    ids = world.spawn_many(len(positions), *context.components_for(spawn))
    try:
        for feature in features:
            feature.spawned(context, spawn, ids)
    except BaseException:
        world.despawn(ids[world.is_alive(ids)])
        raise
    return ids


def spawn_requested(features: Sequence[Feature], context: Context, requests: NDArray[np.void]) -> None:
    """Serve a tick's `SpawnCharacter` events, in a batch for each kind and brain. All are spawned, or none."""
    world = context.world
    if world.resource(Authority).predicting:
        return
    kinds = context.content[KINDS].names
    section = context.content.sections().get("brains")
    brains = (None, *(section or ()))
    _check_codes(context, requests["kind"], "kind", range(len(kinds)), "Take it from content[KINDS].row(name).")
    remedy = "Take it from content[BRAINS].row(name)" if section else "Turn on the 'brains' feature"
    _check_codes(context, requests["brain"], "brain", range(-1, len(brains) - 1), f"{remedy}, or give -1 for none.")
    keys = requests["kind"] * len(brains) + requests["brain"] + 1
    ids = np.zeros(len(requests), np.int64)
    try:
        for key in np.unique(keys).tolist():
            kind, brain = divmod(key, len(brains))
            rows = np.flatnonzero(keys == key)
            batch = requests[rows]
            places = places_outside_solids(world, context.content[KINDS][kinds[kind]], batch["position"])
            yaws = batch["yaw"].astype(np.float64)
            ids[rows] = spawn_batch(context, features, kinds[kind], places, yaws, batch["team"].copy(), brains[brain])
    except BaseException:
        world.despawn(ids[world.is_alive(ids)])
        raise
    world.send_many(Summoned, len(ids), who=ids, summoner=requests["summoner"])


def _check_codes(context: Context, codes: NDArray[np.int64], field: str, valid: range, remedy: str) -> None:
    if len(wrong := codes[(codes < valid.start) | (codes >= valid.stop)]):
        raise UsageError(
            f"A SpawnCharacter of tick {context.world.tick - 1:,} has {field}={wrong[0]}, which is no {field}'s code, "
            f"so nobody was spawned on that tick. {remedy}"
        )
