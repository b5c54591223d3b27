"""A scenario's groups: who is in each, for `Simulation.group`."""

import json
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from warband.components.groups import Groups
from warband.content import Names
from warband.ecs import World
from warband.errors import UsageError
from warband.spatial.arrays import as_span

_NOBODY = np.empty(0, np.int64)


def record_groups(world: World, members: Mapping[str, NDArray[np.int64]]) -> None:
    names = np.frombuffer(json.dumps(list(members)).encode(), np.uint8).copy()
    first_members = np.cumsum([0, *map(len, members.values())], dtype=np.int32)
    everyone = np.concatenate([_NOBODY, *members.values()])
    world.set_resource(Groups(as_span(names), as_span(first_members), as_span(everyone)))


def recorded_members(world: World, name: str) -> NDArray[np.int64]:
    """Those that have not been despawned."""
    groups = world.resource(Groups)
    if len(groups.names) == 0:
        raise UsageError(f"There is no group {name!r}: only a simulation that a scenario has started has groups.")
    row = Names("group", json.loads(np.asarray(groups.names).tobytes())).row(name)
    ids = np.asarray(groups.members[groups.first_members[row] : groups.first_members[row + 1]])
    return ids[world.is_alive(ids)]
