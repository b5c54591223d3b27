"""A rider's session, as users read it."""

from dataclasses import dataclass

import numpy as np

from warband.components.mounts import RequestKind
from warband.components.riders import FailureReason, RequestStatus, SessionState


@dataclass(frozen=True)
class RequestOutcome:
    """How a request ended. Until a rider's first has, its status and reason are `none`."""

    request: int
    ask: RequestKind
    status: RequestStatus
    reason: FailureReason


@dataclass(frozen=True)
class Session:
    """A rider's session, as it was when it was read."""

    state: SessionState
    revision: int
    outcome: RequestOutcome


def session_from_row(row: np.void) -> Session:
    """The session in a row of `Crowd.session`."""
    request, ask, status, reason = row["outcome"].item()
    outcome = RequestOutcome(request, RequestKind(ask), RequestStatus(status), FailureReason(reason))
    return Session(SessionState(row["state"]), int(row["revision"]), outcome)
