"""Validation of the mount requests that a network client sends."""

import numpy as np

from warband.components.mounts import Ask
from warband.components.riders import Rider, Way
from warband.ecs import code_of
from warband.errors import UsageError
from warband.simulation.context import Context

_ASKS = (Ask.SUMMON, Ask.MOUNT, Ask.DISMOUNT, Ask.DISMISS, Ask.ATTACK, Ask.INTERACT)


def vet_request(context: Context, request: np.void) -> None:
    """Validates a request, and marks its id as issued, so that a correction never makes a client reuse one."""
    if request["ask"] not in map(code_of, _ASKS):
        raise UsageError(f"A client cannot make that mount request. Choose from {', '.join(_ASKS)}.")
    if request["id"] < 1 or request["side"] not in map(code_of, (Way.LEFT, Way.RIGHT)):
        raise UsageError("A client's mount request needs an id from 1, and the left or the right side.")
    if context.world.has(int(request["who"]), Rider):
        rider = context.world.get(int(request["who"]), Rider)
        rider.last_issued = max(rider.last_issued, int(request["id"]))
