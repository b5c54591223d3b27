"""The request history: it records each outcome, so that a numbered request is safe to send twice."""

from warband.components.riders import (
    ANY_REVISION,
    RECEIPTS,
    MountOutcome,
    MountRequest,
    Outcome,
    Reason,
    Receipt,
    Receipts,
    Rider,
    Status,
)
from warband.ecs import Entity, Lookup, Mut, Writer, bundle, jit


@bundle
class HistoryAccess:
    riders: Lookup[Mut[Rider]]
    histories: Lookup[Mut[Receipts]]
    outcomes: Writer[MountOutcome]


@jit(inline=False)
def answer(access: HistoryAccess, request: MountRequest, status: Status, reason: Reason) -> None:
    """Record a request's outcome, and send it as an event."""
    outcome = Outcome(request.id, request.ask, status, reason)
    access.riders[request.who].outcome = outcome
    _send_outcome(access, request.who, outcome, repeated=False)
    if request.id > 0 and reason != Reason.REQUEST_DUPLICATE:
        history = access.histories[request.who]
        row = _row_of(history, request.id)
        if row >= 0:
            history.rows[row].outcome = outcome


@jit
def is_new_request(access: HistoryAccess, request: MountRequest) -> bool:
    """Whether a request is new and not stale. Any other is answered here."""
    if request.id > 0:
        history = access.histories[request.who]
        row = _row_of(history, request.id)
        if row >= 0:
            _answer_repeat(access, request, history.rows[row])
            return False
        if request.id <= history.forgotten:  # it may have been carried out already
            answer(access, request, Status.REJECTED, Reason.REQUEST_STALE)
            return False
        _remember(history, request)
    if request.revision != ANY_REVISION and request.revision != access.riders[request.who].revision:
        answer(access, request, Status.REJECTED, Reason.REQUEST_STALE)
        return False
    return True


@jit
def _answer_repeat(access: HistoryAccess, request: MountRequest, record: Receipt) -> None:
    first = record.request
    same = first.ask == request.ask and first.target == request.target and first.side == request.side
    if not (same and first.revision == request.revision):
        answer(access, request, Status.REJECTED, Reason.REQUEST_DUPLICATE)
    elif record.outcome.status != Status.NONE:  # or else its one outcome is still to come
        _send_outcome(access, request.who, record.outcome, repeated=True)


@jit
def _send_outcome(access: HistoryAccess, who: Entity, outcome: Outcome, repeated: bool) -> None:
    access.outcomes.send(MountOutcome(who, outcome.request, outcome.ask, outcome.status, outcome.reason, repeated))


@jit
def _row_of(history: Receipts, request: int) -> int:
    for row in range(RECEIPTS):
        if history.rows[row].request.id == request:
            return row
    return -1


@jit
def _remember(history: Mut[Receipts], request: MountRequest) -> None:
    oldest = history.rows[history.next]
    if oldest.request.id > 0 and oldest.outcome.status == Status.NONE:  # the one that is pending stays
        history.next = (history.next + 1) % RECEIPTS
    history.forgotten = max(history.forgotten, history.rows[history.next].request.id)
    history.rows[history.next] = Receipt(request)
    history.next = (history.next + 1) % RECEIPTS
