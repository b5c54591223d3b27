"""Validation of the mount requests that a network client sends."""

import numpy as np

from warband.components.mounts import RequestKind
from warband.components.riders import ExitWay, Rider
from warband.ecs import code_of
from warband.errors import UsageError
from warband.simulation.context import Context

_CLIENT_REQUESTS = (
    RequestKind.SUMMON,
    RequestKind.MOUNT,
    RequestKind.DISMOUNT,
    RequestKind.DISMISS,
    RequestKind.ATTACK,
    RequestKind.INTERACT,
)


def _validate_request(context: Context, request: np.void) -> None:
    """Validates a request, and marks its id as issued, so that a correction never makes a client reuse one."""
    if request["ask"] not in map(code_of, _CLIENT_REQUESTS):
        raise UsageError(f"A client cannot make that mount request. Choose from {', '.join(_CLIENT_REQUESTS)}.")
    if request["id"] < 1 or request["side"] not in map(code_of, (ExitWay.LEFT, ExitWay.RIGHT)):
        raise UsageError("A client's mount request needs an id from 1, and the left or the right side.")
    if context.world.has(int(request["who"]), Rider):
        rider = context.world.get(int(request["who"]), Rider)
        rider.last_issued_id = max(rider.last_issued_id, int(request["id"]))
