"""The request history: it records each outcome, so that a numbered request is safe to send twice."""

from warband.components.mounts.rider import (
    ANY_REVISION,
    REQUEST_HISTORY_LENGTH,
    FailureReason,
    MountOutcome,
    MountRequest,
    RequestHistory,
    RequestRecord,
    RequestStatus,
    Rider,
    StoredOutcome,
)
from warband.ecs import Entity, Lookup, Mut, Writer, bundle, jit


@bundle
class HistoryAccess:
    riders: Lookup[Mut[Rider]]
    histories: Lookup[Mut[RequestHistory]]
    outcomes: Writer[MountOutcome]


@jit(inline=False)
def report_outcome(access: HistoryAccess, request: MountRequest, status: RequestStatus, reason: FailureReason) -> None:
    """Record a request's outcome, and send it as an event."""
    outcome = StoredOutcome(request.id, request.ask, status, reason)
    access.riders[request.who].outcome = outcome
    _send_outcome(access, request.who, outcome, repeated=False)
    if request.id > 0 and reason != FailureReason.REQUEST_DUPLICATE:
        history = access.histories[request.who]
        row = _find_request(history, request.id)
        if row >= 0:
            history.rows[row].outcome = outcome


@jit
def is_new_request(access: HistoryAccess, request: MountRequest) -> bool:
    """Whether a request is new and not stale. Any other is answered here."""
    if request.id > 0:
        history = access.histories[request.who]
        row = _find_request(history, request.id)
        if row >= 0:
            _answer_repeat(access, request, history.rows[row])
            return False
        if request.id <= history.highest_evicted_id:  # it may have been carried out already
            report_outcome(access, request, RequestStatus.REJECTED, FailureReason.REQUEST_STALE)
            return False
        _record_request(history, request)
    if request.revision != ANY_REVISION and request.revision != access.riders[request.who].revision:
        report_outcome(access, request, RequestStatus.REJECTED, FailureReason.REQUEST_STALE)
        return False
    return True


@jit
def _answer_repeat(access: HistoryAccess, request: MountRequest, record: RequestRecord) -> None:
    first = record.request
    same = first.ask == request.ask and first.target == request.target and first.side == request.side
    if not (same and first.revision == request.revision):
        report_outcome(access, request, RequestStatus.REJECTED, FailureReason.REQUEST_DUPLICATE)
    elif record.outcome.status != RequestStatus.NONE:  # or else its one outcome is still to come
        _send_outcome(access, request.who, record.outcome, repeated=True)


@jit
def _send_outcome(access: HistoryAccess, who: Entity, outcome: StoredOutcome, repeated: bool) -> None:
    access.outcomes.send(MountOutcome(who, outcome.request, outcome.ask, outcome.status, outcome.reason, repeated))


@jit
def _find_request(history: RequestHistory, request: int) -> int:
    for row in range(REQUEST_HISTORY_LENGTH):
        if history.rows[row].request.id == request:
            return row
    return -1


@jit
def _record_request(history: Mut[RequestHistory], request: MountRequest) -> None:
    oldest = history.rows[history.next]
    if oldest.request.id > 0 and oldest.outcome.status == RequestStatus.NONE:  # the one that is pending stays
        history.next = (history.next + 1) % REQUEST_HISTORY_LENGTH
    history.highest_evicted_id = max(history.highest_evicted_id, history.rows[history.next].request.id)
    history.rows[history.next] = RequestRecord(request)
    history.next = (history.next + 1) % REQUEST_HISTORY_LENGTH
