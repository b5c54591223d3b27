"""The invariants of riders and mounts between ticks.

A link to an entity that has been despawned since the last tick is not a violation: the next tick ends it.
"""

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Blocking, Body, Transform
from warband.components.mounts.mount import Companion, Mount
from warband.components.mounts.rider import OwnedMounts, Rider, RideSession, SessionState
from warband.components.movement import Mode, Movement
from warband.content.mounts.table import MountTable
from warband.ecs import World, code_of
from warband.errors import InvariantError
from warband.simulation.context import Context
from warband.spatial.vector_arrays import cosines_and_sines

Ids = NDArray[np.int64]
_SEATED_STATES = [
    code_of(state) for state in (SessionState.MOUNTING, SessionState.MOUNTED, SessionState.DISMOUNT_PENDING)
]
_SEAT_TOLERANCE = 1e-4  # metres


def validate_mounts(context: Context) -> None:
    world = context.world
    for ids, riders in world.query(Rider, without=[RideSession]):
        _require(ids, riders["state"] == code_of(SessionState.ON_FOOT), "Rider {} is not on foot, and has no session.")
    for ids, riders, sessions in world.query(Rider, RideSession):
        seated = np.isin(riders["state"], _SEATED_STATES)
        mounts = sessions["mount"]
        _require(ids, seated == (mounts != 0), "Rider {} must hold a lease exactly while it is seated.")
        ends = np.isfinite(sessions["times_out_at"]) | (riders["state"] == code_of(SessionState.MOUNTED))
        _require(ids, ends, "Rider {} is stranded: its state never runs out.")
        carried = world.is_alive(mounts)
        _check_seats(world, ids[carried], mounts[carried])
    for ids, mounts in world.query(Mount):
        _check_link(world, ids, mounts["rider"], RideSession, "mount", "Mount {} is leased to one not on it.")
    for ids, companions in world.query(Companion):
        _check_link(world, ids, companions["owner"], OwnedMounts, "active_companion", "Companion {} is in no record.")
    for ids, owned in world.query(OwnedMounts):
        _check_link(world, ids, owned["active_companion"], Companion, "owner", "Rider {} has another's companion.")


def _check_seats(world: World, riders: Ids, mounts: Ids) -> None:
    _check_link(world, riders, mounts, Mount, "rider", "Rider {} is on a mount whose lease it does not hold.")
    suspended = world.read(riders, Movement)["mode"] == code_of(Mode.NONE)
    _require(riders, suspended, "Rider {} is seated, and its own solver would move it too.")
    non_blocking = world.read(riders, Body)["blocking"] == code_of(Blocking.NOBODY)
    _require(riders, non_blocking, "Rider {} is seated, and would take part in collisions.")
    table = world.resource(MountTable)
    transforms = world.read(mounts, Transform)
    mount_indices = np.asarray(table.mount_indices)[world.read(mounts, Body)["kind"]]
    forward, right, up = np.asarray(table.rules)["seat"][mount_indices].T
    cos, sin = cosines_and_sines(transforms["yaw"])
    seats = transforms["position"] + np.stack([forward * cos + right * sin, forward * sin - right * cos, up], axis=1)
    error = np.abs(world.read(riders, Transform)["position"] - seats).max(axis=1)
    _require(riders, error <= _SEAT_TOLERANCE, "Rider {} is not on its seat.")


def _check_link(world: World, ids: Ids, others: Ids, component: type[object], field: str, message: str) -> None:
    """Checks that each of the others, unless it has been despawned, has a component whose field refers back."""
    exists = world.is_alive(others)
    ids = ids[exists]
    others = others[exists]
    _require(ids, world.has(others, component), message)
    _require(ids, world.read(others, component)[field] == ids, message)


def _require(ids: Ids, holds: NDArray[np.bool_], message: str) -> None:
    if not holds.all():
        raise InvariantError(message.format(ids[~holds][0]))
