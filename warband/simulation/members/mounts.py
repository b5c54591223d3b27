"""The members of riders and mounts: the session, requests, what a rider owns, and what a mount shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.components.mounts import Ask, Mount
from warband.components.riders import Reason, Ride, Rider, State, Status
from warband.ecs import dtype_of
from warband.simulation.members.base import Members, labels, linked, reading


@dataclass(frozen=True)
class Outcome:
    """How a request ended. Before a rider's first has, its status and reason are `none`."""

    request: int
    ask: Ask
    status: Status
    reason: Reason


@dataclass(frozen=True)
class Session:
    """A rider's session, as it was when it was read."""

    state: State
    revision: int
    outcome: Outcome


def _session(row: Any) -> Session:
    (state, revision, (request, ask, status, reason)) = row.item()
    return Session(State(state), revision, Outcome(request, Ask(ask), Status(status), Reason(reason)))


def _records(**columns: NDArray[Any]) -> np.recarray[Any, Any]:
    return np.rec.fromarrays(list(columns.values()), dtype=[(name, each.dtype) for name, each in columns.items()])


class MountMembers(Members):
    __slots__ = ()

    @reading(_session)
    def session(self) -> np.recarray[Any, Any]:
        """Its `state` and `revision`, and the `outcome` of the last request to end. One that cannot ride is on foot."""
        rider = self._where_present(Rider, "session")
        outcome = rider["outcome"]
        return _records(
            state=labels(State, rider["state"]),
            revision=rider["revision"].astype(np.int64),
            outcome=_records(
                request=outcome["request"],
                ask=labels(Ask, outcome["ask"]),
                status=labels(Status, outcome["status"]),
                reason=labels(Reason, outcome["reason"]),
            ),
        )

    @linked
    def mount(self) -> NDArray[np.int64]:
        """The mount that it is seated on."""
        return self._existing(self._where_present(Ride, "mount")["mount"])

    @linked
    def rider(self) -> NDArray[np.int64]:
        """Of a mount: who holds its lease."""
        return self._existing(self._where_present(Mount, "rider")["rider"])

    def _where_present(self, component: type[Any], member: str) -> NDArray[Any]:
        """A component of each character, and zeros for those that lack it."""
        self._require("mounts", member)
        world, rows = self._context.world, np.zeros(len(self._ids), dtype_of(component))
        present = world.has(self._living_ids(), component)
        rows[present] = world.read(self._ids[present], component)
        return rows

    def _existing(self, entities: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.where(self._context.world.is_alive(entities), entities, 0)
