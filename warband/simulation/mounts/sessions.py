"""A rider's session, as users read it."""

from dataclasses import dataclass

import numpy as np

from warband.components.mounts import Ask
from warband.components.riders import Reason, State, Status


@dataclass(frozen=True)
class RequestOutcome:
    """How a request ended. Until a rider's first has, its status and reason are `none`."""

    request: int
    ask: Ask
    status: Status
    reason: Reason


@dataclass(frozen=True)
class Session:
    """A rider's session, as it was when it was read."""

    state: State
    revision: int
    outcome: RequestOutcome


def session_in(row: np.void) -> Session:
    """The session in a row of `Crowd.session`."""
    request, ask, status, reason = row["outcome"].item()
    outcome = RequestOutcome(request, Ask(ask), Status(status), Reason(reason))
    return Session(State(row["state"]), int(row["revision"]), outcome)
