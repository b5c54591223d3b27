"""Outcomes, and the memory of them that makes a numbered request safe to send twice."""

from warband.components.riders import (
    ANY_REVISION,
    RECEIPTS,
    MountOutcome,
    MountRequest,
    Outcome,
    Reason,
    Receipt,
    Receipts,
    Status,
)
from warband.ecs import Entity, Mut, jit
from warband.systems.mount_lease.yard import Yard


@jit(inline=False)
def answer(yard: Yard, request: MountRequest, status: Status, reason: Reason) -> None:
    outcome = Outcome(request.id, request.ask, status, reason)
    yard.riders[request.who].outcome = outcome
    _announce(yard, request.who, outcome, repeated=False)
    if request.id > 0 and reason != Reason.REQUEST_DUPLICATE:
        receipts = yard.receipts[request.who]
        row = _row_of(receipts, request.id)
        if row >= 0:
            receipts.rows[row].outcome = outcome


@jit
def is_to_be_heard(yard: Yard, request: MountRequest) -> bool:
    """Whether a request is new and in time. Any other is dealt with here."""
    if request.id > 0:
        receipts = yard.receipts[request.who]
        row = _row_of(receipts, request.id)
        if row >= 0:
            _answer_again(yard, request, receipts.rows[row])
            return False
        if request.id <= receipts.forgotten:  # it may have been carried out already
            answer(yard, request, Status.REJECTED, Reason.REQUEST_STALE)
            return False
        _remember(receipts, request)
    if request.revision != ANY_REVISION and request.revision != yard.riders[request.who].revision:
        answer(yard, request, Status.REJECTED, Reason.REQUEST_STALE)
        return False
    return True


@jit
def _answer_again(yard: Yard, request: MountRequest, receipt: Receipt) -> None:
    first = receipt.request
    same = first.ask == request.ask and first.target == request.target and first.side == request.side
    if not (same and first.revision == request.revision):
        answer(yard, request, Status.REJECTED, Reason.REQUEST_DUPLICATE)
    elif receipt.outcome.status != Status.NONE:  # or else its one outcome is still to come
        _announce(yard, request.who, receipt.outcome, repeated=True)


@jit
def _announce(yard: Yard, who: Entity, outcome: Outcome, repeated: bool) -> None:
    yard.outcomes.send(MountOutcome(who, outcome.request, outcome.ask, outcome.status, outcome.reason, repeated))


@jit
def _row_of(receipts: Receipts, request: int) -> int:
    for row in range(RECEIPTS):
        if receipts.rows[row].request.id == request:
            return row
    return -1


@jit
def _remember(receipts: Mut[Receipts], request: MountRequest) -> None:
    oldest = receipts.rows[receipts.next]
    if oldest.request.id > 0 and oldest.outcome.status == Status.NONE:  # the one that is pending stays
        receipts.next = (receipts.next + 1) % RECEIPTS
    receipts.forgotten = max(receipts.forgotten, receipts.rows[receipts.next].request.id)
    receipts.rows[receipts.next] = Receipt(request)
    receipts.next = (receipts.next + 1) % RECEIPTS
