"""The server's end of calls. Each is made on the server's own `Character`, so it is checked as the host's are."""

from collections import deque

from warband.errors import NetworkError, UsageError
from warband.net.access import rules
from warband.net.protocol.calls import Call, Refusal, encode_refusals
from warband.net.protocol.schema import Schema
from warband.net.protocol.wire import MalformedError
from warband.net.replication.interpolation import InterpolationBuffer
from warband.net.replication.predicted_state import find_owned_entities
from warband.simulation.members.results import Outcome
from warband.simulation.simulation import Simulation

MAX_UNSENT_REFUSALS = 64  # the oldest give way
_MAX_REASON_LENGTH = 300


class CallReceiver:
    """Runs one client's calls. One that no honest client makes raises `NetworkError`."""

    def __init__(self, sim: Simulation, schema: Schema, sent_views: InterpolationBuffer) -> None:
        self._sim = sim
        self._schema = schema
        self._sent_views = sent_views
        self._refusals: deque[Refusal] = deque(maxlen=MAX_UNSENT_REFUSALS)

    def run(self, lines: bytes, character: int) -> None:
        """Take the calls of this tick's input."""
        calls: list[Call] = []
        for call in map(Call.decode, lines.splitlines()):
            _require_honest(call, character)
            calls = rules.appended(calls, call)  # so that a tick has at most one of each that is dear, such as `go_to`
        for call in calls:
            if reason := self._try(call, character):
                self._refusals.append(Refusal(call.member, reason[:_MAX_REASON_LENGTH]))

    def take_refusals(self) -> bytes:
        """The message that is owed to the client, or nothing."""
        message = encode_refusals(list(self._refusals)) if self._refusals else b""
        self._refusals.clear()
        return message

    def _try(self, call: Call, character: int) -> str:
        """Why it was not carried out, or ""."""
        rule = rules.CALLS[call.member]
        if rule.is_for_belongings and call.entity not in find_owned_entities(self._sim.world, self._schema, character):
            return f"Character {call.entity} is not the player's."
        if rule.seen and not self._has_seen(call.arguments[rule.seen], character):
            return f"Its `{rule.seen}` is not in view."
        try:
            result = getattr(self._sim.character(call.entity), call.member)(**call.arguments)
        except UsageError as error:
            return str(error)
        if isinstance(result, Outcome) and not result:
            return str(result.reason)
        return "It has no such item, or is dead." if result is False else ""

    def _has_seen(self, entity: object, character: int) -> bool:
        if not isinstance(entity, int):
            return False
        is_owned = entity in find_owned_entities(self._sim.world, self._schema, character)
        return is_owned or any(entity in view.poses.ids for view in self._sent_views.views)


def _require_honest(call: Call, character: int) -> None:
    """Check what a client's own handles check, whatever the state of the game."""
    if call.member not in rules.CALLS:
        raise NetworkError(f"A client may not use {call.member!r:.60}.")
    if call.entity != character and not rules.CALLS[call.member].is_for_belongings:
        raise NetworkError("The client made a call for a character that is not its own.")
    try:
        rules.signature_of(call.member).bind(**call.arguments)
    except TypeError:
        raise MalformedError(f"`{call.member}` has other arguments") from None
    try:
        rules.check_choices(call)
    except UsageError as error:
        raise NetworkError(str(error)) from None
