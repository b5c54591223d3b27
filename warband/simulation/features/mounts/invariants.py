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

Ids = NDArray[np.int64]
_SEATED_STATES = [
    code_of(state) for state in (SessionState.MOUNTING, SessionState.MOUNTED, SessionState.DISMOUNT_PENDING)
]
_SEAT_TOLERANCE = 1e-4  # metres


def validate_mounts(context: Context) -> None:
    world = context.world
    for ids, riders in world.query(Rider, without=[RideSession]):
        _require(ids, riders["state"] == code_of(SessionState.ON_FOOT), "Rider {} is not on foot, and has no session.")
    for ids, riders, rides in world.query(Rider, RideSession):
        seated = np.isin(riders["state"], _SEATED_STATES)
        mounts = rides["mount"]
        _require(ids, seated == (mounts != 0), "Rider {} must hold a lease exactly while it is seated.")
        ends = np.isfinite(rides["times_out_at"]) | (riders["state"] == code_of(SessionState.MOUNTED))
        _require(ids, ends, "Rider {} is stranded: its state never runs out.")
        carried = world.is_alive(mounts)
        _check_seats(world, ids[carried], mounts[carried])
    for ids, mounts in world.query(Mount):
        leased = world.is_alive(mounts["rider"])
        _check_link(
            world, ids[leased], mounts["rider"][leased], RideSession, "mount", "Mount {} is leased to one not on it."
        )
    for ids, companions in world.query(Companion):
        owned = world.is_alive(companions["owner"])
        _check_link(
            world,
            ids[owned],
            companions["owner"][owned],
            OwnedMounts,
            "active_companion",
            "Companion {} is in no record.",
        )
    for ids, owned_mounts in world.query(OwnedMounts):
        out = world.is_alive(owned_mounts["active_companion"])
        _check_link(
            world,
            ids[out],
            owned_mounts["active_companion"][out],
            Companion,
            "owner",
            "Rider {} has another's companion.",
        )


def _check_seats(world: World, riders: Ids, mounts: Ids) -> None:
    _check_link(world, riders, mounts, Mount, "rider", "Rider {} is on a mount whose lease it does not hold.")
    suspended = world.read(riders, Movement)["mode"] == code_of(Mode.NONE)
    _require(riders, suspended, "Rider {} is seated, and its own solver would move it too.")
    non_blocking = world.read(riders, Body)["blocking"] == code_of(Blocking.NOBODY)
    _require(riders, non_blocking, "Rider {} is seated, and would take part in collisions.")
    table = world.resource(MountTable)
    under = world.read(mounts, Transform)
    forward, right, up = np.asarray(table.rules)["seat"][
        np.asarray(table.mount_indices)[world.read(mounts, Body)["kind"]]
    ].T
    cos, sin = np.cos(under["yaw"]), np.sin(under["yaw"])
    seats = under["position"] + np.stack([forward * cos + right * sin, forward * sin - right * cos, up], axis=1)
    off = np.abs(world.read(riders, Transform)["position"] - seats).max(axis=1)
    _require(riders, off <= _SEAT_TOLERANCE, "Rider {} is not on its seat.")


def _check_link(world: World, ids: Ids, others: Ids, component: type[object], field: str, message: str) -> None:
    """Checks that each of the others has a component whose field refers back."""
    _require(ids, world.has(others, component), message)
    _require(ids, world.read(others, component)[field] == ids, message)


def _require(ids: Ids, holds: NDArray[np.bool_], message: str) -> None:
    if not holds.all():
        raise InvariantError(message.format(ids[~holds][0]))
