"""The client's end of calls. Each is tried at once, which checks its arguments and predicts its result."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from warband.components.goal import Goal
from warband.components.intent import Intent
from warband.ecs import World
from warband.ecs.storage.entities import Ids
from warband.errors import LimitError, UsageError
from warband.kernel.interrupts import uninterruptible
from warband.net.access import rules
from warband.net.protocol.calls import MAX_CALL_BYTES, MAX_CALLS_PER_TICK, Call, as_argument
from warband.net.protocol.inputs import Input
from warband.net.protocol.schema import Schema
from warband.net.replication.prediction import Prediction
from warband.net.replication.replica import Replica

MAX_WAITING_CALLS = 256


class CallSender:
    """Turns what the host does with its character into inputs.

    While the character has an order, the server steers it. It keeps the stick until the host next moves that.
    """

    def __init__(self, world: World, schema: Schema, replica: Replica, prediction: Prediction) -> None:
        self._world = world
        self._schema = schema
        self._replica = replica
        self._prediction = prediction
        self._yielded_stick: tuple[float, ...] | None = None  # as the last tick left it, while the server steers

    @uninterruptible
    def call(
        self, member: str, ids: Ids, run: Callable[..., Any], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> object:
        """Run a member, and have the server do so too, unless the rules of the game refuse it here already."""
        rule = rules.CALLS[member]
        self._require_command(member, ids, rule.is_for_belongings)
        given = rules.signature_of(member).bind(*args, **kwargs).arguments
        call = Call(member, int(ids[0]), {name: as_argument(value, name) for name, value in given.items()})
        call.encode()  # which refuses one that is too long
        rules.check_choices(call)
        waiting = rules.appended(self._prediction.waiting_calls, call)
        if len(waiting) > MAX_WAITING_CALLS:
            raise LimitError(f"{MAX_WAITING_CALLS} calls are waiting to be sent, which is the limit. Step the client.")
        with self._prediction.running_call():
            result = run(*args, **kwargs)
        if not _is_refused(result):
            self._prediction.waiting_calls = waiting
        if member in ("go_to", "chase", "stop"):
            self._yielded_stick = None if member == "stop" else self._stick()
        return result

    @uninterruptible
    def control(self, member: str, ids: Ids, run: Callable[[], object]) -> None:
        self._require_command(member, ids, is_for_belongings=False)
        run()
        if member == "steer":
            self._take_stick()

    def read_controls(self) -> Input:
        """The controls as the host has left them."""
        if self._yielded_stick != self._stick():  # it has written the `Intent` itself
            self._take_stick()
        controls = Input.from_intent(self._world.get(self._prediction.character, Intent), self._schema, 0.0)
        if self._yielded_stick is None:
            return controls
        return Input(pressed=controls.pressed, held=controls.held, yields_stick=True)

    def take_calls(self) -> bytes:
        """As many of the waiting calls as fit in an input."""
        waiting = self._prediction.waiting_calls
        lines = b""
        for _ in range(min(len(waiting), MAX_CALLS_PER_TICK)):
            if len(longer := lines + waiting[0].encode()) <= MAX_CALL_BYTES:
                lines = longer
                del waiting[0]
        return lines

    def end_tick(self) -> None:
        """Leave the stick to an order, whether the player gave it or the server's host."""
        character = self._prediction.character
        has_order = self._world.has(character, Goal) and self._world.get(character, Goal).has_order()
        if has_order or self._yielded_stick is not None:
            self._yielded_stick = self._stick()

    def _take_stick(self) -> None:
        """End any order. The server runs an input's calls before it takes its stick."""
        if self._yielded_stick is not None:
            self._yielded_stick = None
            stop = Call("stop", self._prediction.character, {})
            self._prediction.waiting_calls = rules.appended(self._prediction.waiting_calls, stop)

    def _stick(self) -> tuple[float, ...]:
        intent = self._world.get(self._prediction.character, Intent)
        return intent.forward, intent.right, intent.up, intent.yaw

    def _require_command(self, member: str, ids: Ids, is_for_belongings: bool) -> None:
        is_other = self._replica.is_proxy(ids) if is_for_belongings else ids != self._prediction.character
        if is_other.any():
            own = "its own companion" if is_for_belongings else "`Client.character`"
            raise UsageError(f"A client may not use `{member}` on character {ids[is_other][0]}. Use it on {own}.")
        if len(ids) > 1 and member in rules.CALLS:
            raise UsageError(f"A client uses `{member}` on one character, and this crowd has {len(ids)}. Index it.")


def _is_refused(result: Any) -> bool:
    """Whether a member's result, for a `Character` or a `Crowd` of one, says that nothing was done."""
    if isinstance(result, np.ndarray):
        result = (result["ok"] if result.dtype.names else result)[0]
    return result is not None and not result
