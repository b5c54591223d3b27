"""A feature's replication and prediction settings. Most features need none.

By default, every component of a player's character goes to that player and is predicted there, every system runs
on both sides, and every named event reaches the clients that are near it, from the server.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from warband.ecs import System
from warband.simulation.context import Context


@dataclass(frozen=True)
class Chain:
    """A linked list of rows in a resource's buffer that belong to one entity. A row of -1 ends it."""

    resource: type[object]
    buffer: str
    component: type[object]
    head: str  # the component's field that holds the first row
    link: str  # the row's field that holds the next
    backwards: bool = False  # the first row is to be the last of them in the buffer


@dataclass(frozen=True, kw_only=True)
class Sharing:
    """Replication and prediction settings, for `Feature(sharing=...)`."""

    server_only: Sequence[System] = ()
    """Systems that no client runs."""
    hidden: Sequence[type[object]] = ()
    """Components that not even their owner is sent."""
    unjudged: Sequence[type[object]] = ()
    """Components, such as caches, that a prediction may get wrong without being rolled back."""
    shown: Mapping[type[object], Sequence[str]] = field(default_factory=dict)
    """Components that clients see of others, with the fields that they see; all of them if none is named."""
    observed: Mapping[type[object], Sequence[str]] = field(default_factory=dict)
    """The same, for members to read, with coarse floats. They stay out of a client's world, away from its systems."""
    belongings: Mapping[type[object], str] = field(default_factory=dict)
    """For a component, its field that refers to another entity which its player predicts too."""
    chains: Sequence[Chain] = ()
    """State of a character that is stored in a resource."""
    restored: Callable[[Context, list[int]], object] = lambda context, entities: None
    """Called on a client once these entities have the server's state, to build any tables that they need."""
    resources: Sequence[type[object]] = ()
    """Resources of plain fields that every client is sent."""
    predicted: Sequence[type[object]] = ()
    """Named events that a client reports at once when it causes them, and not again when the server confirms them."""
    private: Sequence[type[object]] = ()
    """Named events that go only to a player whose own entity is in them."""
    requests: Mapping[type[object], Callable[[Context, Any], None]] = field(default_factory=dict)
    """Events that a client may send, whose first entity is its character. Each has a function that is given the
    record, and raises `UsageError` if no client may send it. That function may be called more than once for it."""
