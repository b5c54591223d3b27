"""What a feature says about play over a network. Most need say nothing.

Left to itself, every component of a player's character goes to that player and is predicted there, every system runs
on both sides, and every named event reaches the clients that are near it, from the server.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from warband.ecs import System
from warband.simulation.context import Context


@dataclass(frozen=True)
class Chain:
    """Rows of a resource's buffer that belong to one entity, each leading to the next. A row of -1 is none."""

    resource: type[Any]
    buffer: str
    component: type[Any]
    head: str  # the component's field that holds the first row
    link: str  # the row's field that holds the next
    backwards: bool = False  # the first row is to be the last of them in the buffer


@dataclass(frozen=True, kw_only=True)
class Sharing:
    """Pass one to `Feature(sharing=...)`."""

    server_only: Sequence[System] = ()
    """Systems that no client runs."""
    hidden: Sequence[type[Any]] = ()
    """Components that not even their owner is sent."""
    unjudged: Sequence[type[Any]] = ()
    """Components, such as caches, that a prediction may get wrong without being rolled back."""
    shown: Mapping[type[Any], Sequence[str]] = field(default_factory=dict)
    """Components that clients see of others, with the fields that they see; all of them if none is named."""
    belongings: Mapping[type[Any], str] = field(default_factory=dict)
    """For a component, its field that leads to another entity which its player predicts too."""
    chains: Sequence[Chain] = ()
    """State of a character that lies in a resource."""
    resources: Sequence[type[Any]] = ()
    """Resources of plain fields that every client is sent."""
    predicted: Sequence[type[Any]] = ()
    """Named events that a client reports at once when it causes them, and not again on the server's word."""
    private: Sequence[type[Any]] = ()
    """Named events that go only to a player whose own entity is in them."""
    requests: Mapping[type[Any], Callable[[Context, Any], None]] = field(default_factory=dict)
    """Events that a client may send, whose first entity is its character. Each has a function that is given the
    record, and raises `UsageError` if no client may send it. That function may be called more than once for it."""
