"""Requests: events that take a feature's hooks or a bake, so that Python serves them, as their tick ends."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from warband.ecs import Schedule, internals
from warband.kernel.interrupts import uninterruptible
from warband.simulation.context import Context

Handler = Callable[[Context, NDArray[np.void]], None]


class Requests:
    """The handler of each such event. Unserved events are state, as those of a system are."""

    def __init__(self, context: Context, handlers: Mapping[type, Handler]) -> None:
        self._context = context
        self._handlers = handlers
        self._inboxes = [internals.EventInbox(context.world, cls, "(the tick's end)") for cls in handlers]
        self._has_senders = False

    def find_senders(self, schedule: Schedule) -> None:
        """Call it whenever the schedule has gained a system."""
        self._has_senders = self.may_come_from(schedule)

    def may_come_from(self, schedule: Schedule) -> bool:
        return any(cls in self._handlers for cls in internals.classes_of_systems(schedule))

    def idle_tests(self) -> list[internals.IdleTest]:
        """For compiled code to tell whether there are any to serve."""
        return [inbox.idle_test() for inbox in self._inboxes]

    def are_possible(self) -> bool:
        """Whether the next tick may end with any. If not, it can run on into the one after."""
        if self._has_senders:
            return True
        for inbox in self._inboxes:
            if inbox.has_events():
                return True
        return False

    def serve(self) -> None:
        for inbox, handler in zip(self._inboxes, self._handlers.values(), strict=True):
            if inbox.has_events():
                self._serve(inbox, handler)

    @uninterruptible
    def _serve(self, inbox: internals.EventInbox, handler: Handler) -> None:
        handler(self._context, inbox.take())
