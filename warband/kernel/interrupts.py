"""Deferring Ctrl-C until a call is between two valid states. It is delayed, and never dropped.

Python raises `KeyboardInterrupt` between any two instructions, and drops one that lands in a finalizer. So while a
call runs, a handler of ours only notes the signal, and the program's own handler is called afterwards. Finalizers
also run between calls, so those of this package must run no bytecode: see `store_weakly`.
"""

import _signal  # type: ignore[import-not-found]  # `signal` wraps each call in enum lookups, which take longer than it
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from threading import get_ident, main_thread
from time import monotonic
from types import FrameType
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
K = TypeVar("K")
V = TypeVar("V")

SignalHandler = Callable[[int, FrameType | None], object]

# A second Ctrl-C this long after the first is raised at once, since a user's hook may never return.
FORCE_INTERRUPT_SECONDS = 5.0


class _DeferralState:
    """The state of deferral. Only the main thread gets signals, so only it reads or writes this."""

    depth = 0  # of the calls that defer Ctrl-C
    uninterruptible_depth = 0  # of those among them that must not stop at a safe point
    is_suspended = False  # within `interruptible`
    handler: SignalHandler | None = None  # the program's, while ours is in its place
    pending_since: float | None = None


_state = _DeferralState()


def _on_sigint(number: int, frame: FrameType | None) -> None:
    if _state.pending_since is None:
        _state.pending_since = monotonic()
    if _state.is_suspended or monotonic() - _state.pending_since > FORCE_INTERRUPT_SECONDS:
        _deliver_pending(_state.handler, frame)


def _deliver_pending(handler: SignalHandler | None, frame: FrameType | None = None) -> None:
    if _state.pending_since is not None and handler:
        _state.pending_since = None
        handler(_signal.SIGINT, frame)


def _wrap_deferred(function: Callable[P, R], atomic: bool) -> Callable[P, R]:
    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        if get_ident() != main_thread().ident:
            return function(*arguments, **keywords)
        state = _state
        if state.depth == 0 and callable(_signal.getsignal(_signal.SIGINT)):
            state.pending_since = None
            state.handler = _signal.signal(_signal.SIGINT, _on_sigint)
        state.depth += 1
        state.uninterruptible_depth += atomic
        try:
            return function(*arguments, **keywords)
        finally:
            state.depth -= 1
            state.uninterruptible_depth -= atomic
            if state.depth == 0 and (handler := state.handler):
                state.handler = None
                replaced = _signal.signal(_signal.SIGINT, handler)
                if replaced is not _on_sigint and replaced is not None:  # the program has set another meanwhile
                    _signal.signal(_signal.SIGINT, replaced)
                if state.pending_since is not None:
                    _deliver_pending(handler)

    return call


def uninterruptible(function: Callable[P, R]) -> Callable[P, R]:
    """Ctrl-C during a call is raised when the call ends, even if that is by another exception."""
    return _wrap_deferred(function, atomic=True)


def with_safe_points(function: Callable[P, R]) -> Callable[P, R]:
    """For a long call: Ctrl-C is raised at its next `safe_point`, or when it ends."""
    return _wrap_deferred(function, atomic=False)


def safe_point() -> None:
    """Raise a deferred Ctrl-C, unless this is within an `uninterruptible` call."""
    if _state.pending_since is not None and _state.uninterruptible_depth == 0 and get_ident() == main_thread().ident:
        _deliver_pending(_state.handler)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C through at once, for systems that run as plain Python and may sit at a breakpoint."""
    if get_ident() != main_thread().ident:
        yield
        return
    before = _state.is_suspended
    _state.is_suspended = _state.uninterruptible_depth == 0
    try:
        yield
    finally:
        _state.is_suspended = before


def store_weakly(table: dict[K, weakref.ref[V]], key: K, value: V) -> None:
    """Add an entry that is removed when its value is collected.

    `WeakValueDictionary` and `weakref.finalize` clean up in Python code, where a Ctrl-C would be raised and dropped.
    """
    table[key] = weakref.ref(value, partial(table.pop, key))
