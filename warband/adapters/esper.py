"""Warband as an esper processor.

An esper entity is linked to Warband by a component: a `Character`, a whole `Crowd`, or for a bare world a `Linked`.
Deleting either side deletes the other.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from time import perf_counter
from typing import TYPE_CHECKING, TypeAlias
from weakref import WeakSet

import esper
import numpy as np

from warband.adapters.mirror import Mirror
from warband.adapters.stepper import Stepper
from warband.ecs import Schedule, World
from warband.ecs.storage.entities import Ids
from warband.errors import UsageError

if TYPE_CHECKING:
    from warband.simulation.characters import Character, Crowd
    from warband.simulation.context import Context
    from warband.simulation.simulation import Simulation

__all__ = ["Linked", "SimulationProcessor"]


@dataclass(frozen=True)
class Linked:
    """The esper component that stands for an entity of a bare world."""

    world: World
    id: int


_Link: TypeAlias = "Linked | Character | Crowd"


class SimulationProcessor(esper.Processor):
    """`esper.process(dt)` runs the ticks that are due, then calls the handlers of `warband.<event>` for each event.

    The arguments are those of `Stepper`, and `mirrors` for the fields to copy. `adopt` gives a bare world the
    components of a new entity for each esper entity that has the host classes of all the mirrors.
    """

    stepper: Stepper

    def __init__(
        self,
        subject: "Simulation | World",
        schedule: Schedule | None = None,
        *,
        mirrors: Iterable[Mirror] = (),
        adopt: Iterable[object] = (),
        tick_rate: int | None = None,
        events: Mapping[str, type] | None = None,
        max_catch_up: float = 0.25,
    ) -> None:
        self.stepper = Stepper(subject, schedule, tick_rate=tick_rate, events=events, max_catch_up=max_catch_up)
        self._mirrors = tuple(mirrors)
        self._adopt = tuple(adopt)
        if not all(isinstance(each, Mirror) for each in self._mirrors):
            raise UsageError(f"mirrors={self._mirrors!r:.60} is not a list of Mirror. Make each with Mirror(...).")
        if self._adopt and not (isinstance(subject, World) and self._mirrors):
            raise UsageError("`adopt` needs a bare World and `mirrors`. For a Simulation, spawn each Character.")
        self._link_classes = _link_classes_for(subject)
        self._links_by_world: dict[str, _WorldLinks] = {}
        self._last_frame: float | None = None
        self._event_cursor = self.stepper._event_cursor()
        self._current_links().despawn_unlinked()
        _hooked_processors().add(self)

    def process(self, dt: float | None = None, *_: object, **__: object) -> None:
        """`dt` is in seconds. Without it, the clock is read."""
        now = perf_counter()
        links = self._current_links()
        seconds = now - (self._last_frame or now) if dt is None else dt
        self._last_frame = now
        if self._adopt:
            self._adopt_new(links)
        for name in self._links_by_world.keys() - esper.list_worlds():
            links.unlink_deleted_world(self._links_by_world.pop(name))
        links.despawn_unlinked()
        for mirror in self._mirrors:
            mirror.copy_in(self.stepper, *links.pairs_for(mirror.host))
        self._advance(seconds, links)
        for mirror in self._mirrors:
            mirror.copy_out(self.stepper, *links.pairs_for(mirror.host))
        links.dispatch()
        links.delete_despawned()

    def entity_of(self, warband_id: int) -> int | None:
        """The esper entity that stands for an id, such as an event's `victim`."""
        return self._current_links().entity_of(int(warband_id))

    def _current_links(self) -> "_WorldLinks":
        if esper.current_world not in self._links_by_world:
            self._links_by_world[esper.current_world] = _WorldLinks(
                self.stepper.world, self._link_classes, self._links_by_world
            )
        return self._links_by_world[esper.current_world]

    def _advance(self, seconds: float, links: "_WorldLinks") -> None:
        """Queue the events that have a handler: those since the last frame, and then those of this one's ticks."""
        stepper = self.stepper
        handled = [name for name in stepper.event_names if f"warband.{name}" in esper.event_registry]
        events = [(name, stepper._events_since(self._event_cursor, name)) for name in handled]
        if stepper.advance(seconds):
            events += [(name, list(stepper.events(name))) for name in handled]
        self._event_cursor = stepper._event_cursor()
        links.pending_events.extend((f"warband.{name}", event) for name, each in events for event in each)

    def _adopt_new(self, links: "_WorldLinks") -> None:
        hosts = dict.fromkeys(mirror.host for mirror in self._mirrors)
        candidates: Sequence[tuple[int, object]] = esper.get_components(*hosts)
        if candidates is not links.candidates:
            links.candidates = candidates
            world = self.stepper.world
            new = [entity for entity, _ in candidates if not esper.has_component(entity, Linked)]
            for entity, id in zip(new, world.spawn_many(len(new), *self._adopt).tolist(), strict=True):
                esper.add_component(entity, Linked(world, id))


@cache
def _hooked_processors() -> WeakSet[SimulationProcessor]:
    """The processors that refresh their links just before esper carries out its deferred deletions.

    `esper.process` does that before any processor runs, and tells nobody. So its function is wrapped, once, or an
    entity that was created and deleted between two frames would never be seen.
    """
    processors: WeakSet[SimulationProcessor] = WeakSet()
    clear_dead_entities = esper.clear_dead_entities

    @wraps(clear_dead_entities)
    def refresh_and_clear() -> None:
        for processor in processors:
            if links := processor._links_by_world.get(esper.current_world):
                links.refresh()
        clear_dead_entities()

    esper.clear_dead_entities = refresh_and_clear
    return processors


class _WorldLinks:
    """A processor's links to one esper world. They are tracked by component, as esper reuses its entity ids."""

    def __init__(self, world: World, link_classes: tuple[type, ...], links_by_world: dict[str, "_WorldLinks"]) -> None:
        self._name = esper.current_world
        self._world = world
        self._link_classes = link_classes
        self._links_by_world = links_by_world
        self._cached_queries: list[list[tuple[int, _Link]]] = []  # esper rebuilds these only after a change
        self._links: list[tuple[int, _Link]] = []
        self._ids: Ids = np.empty(0, np.int64)
        self._link_of: Ids = np.empty(0, np.int64)  # for each of `_ids`, its index in `_links`
        self._unlinked_ids: Ids = np.empty(0, np.int64)  # those that have left `_ids`, and are yet to be despawned
        self._context: Context | None = None  # of a simulation's characters
        self._by_id: dict[int, int] | None = None
        self._pairs: dict[type, tuple[object, Ids, list[object]]] = {}  # by host class: esper's query, ids, objects
        self.pending_events: deque[tuple[str, object]] = deque()
        self.candidates: object = None  # esper's query when entities were last adopted

    def refresh(self) -> None:
        """Bring the links up to date. It changes neither side."""
        before = self._cached_queries
        self._cached_queries = list(map(esper.get_component, self._link_classes))
        if self._cached_queries == before:
            return
        self._links = [pair for pairs in self._cached_queries for pair in pairs if _world_of(pair[1]) is self._world]
        groups = [np.atleast_1d(link.id) for _, link in self._links]
        old_ids = self._ids
        self._ids = np.concatenate([old_ids[:0], *groups])
        self._link_of = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        self._by_id = None
        self._unlinked_ids = np.union1d(self._unlinked_ids, np.setdiff1d(old_ids, self._ids))
        if self._links and not isinstance(first := self._links[0][1], Linked):
            self._context = first._context

    def despawn_unlinked(self) -> None:
        """Despawn whatever has lost its esper entity."""
        self.refresh()
        if len(self._unlinked_ids) == 0:
            return
        still_linked = np.concatenate([links._ids for links in self._links_by_world.values()])
        dropped = np.setdiff1d(self._unlinked_ids, still_linked)
        dropped = dropped[self._world.is_alive(dropped)]
        self._unlinked_ids = self._unlinked_ids[:0]
        if self._link_classes == (Linked,):
            self._world.despawn(dropped)
        elif len(dropped):  # as a crowd, so that what belongs to them, such as a mount, goes too
            self._link_classes[1](self._context, dropped).despawn()

    def unlink_deleted_world(self, deleted: "_WorldLinks") -> None:
        """Count the links of a deleted esper world as lost here, so that `despawn_unlinked` despawns them."""
        self._unlinked_ids = np.union1d(self._unlinked_ids, np.union1d(deleted._unlinked_ids, deleted._ids))
        if self._context is None:
            self._context = deleted._context

    def pairs_for(self, host: type) -> tuple[Ids, list[object]]:
        """The ids and the host's objects of the entities that have both."""
        query: Sequence[tuple[int, tuple[_Link, object]]] = esper.get_components(self._link_classes[0], host)
        if host not in self._pairs or self._pairs[host][0] is not query:
            pairs = [pair for _, pair in query if _world_of(pair[0]) is self._world]
            ids = np.array([link.id for link, _ in pairs], np.int64)
            self._pairs[host] = query, ids, [each for _, each in pairs]
        return self._pairs[host][1:]

    def entity_of(self, warband_id: int) -> int | None:
        self.despawn_unlinked()
        if self._by_id is None:
            entities = np.array([entity for entity, _ in self._links], np.int64)[self._link_of]
            self._by_id = dict(zip(self._ids.tolist(), entities.tolist(), strict=True))
        return self._by_id.get(warband_id)

    def dispatch(self) -> None:
        """Dispatch the queued events. If a handler raises or switches worlds, the rest wait for the next frame."""
        while self.pending_events and esper.current_world == self._name:
            esper.dispatch_event(*self.pending_events.popleft())

    def delete_despawned(self) -> None:
        """Delete each esper entity whose Warband entities are all gone."""
        if self.pending_events or esper.current_world != self._name:
            return
        self.despawn_unlinked()  # handlers may have deleted entities, or cleared the database
        alive = self._world.is_alive(self._ids)
        if alive.all():
            return
        for index in np.setdiff1d(self._link_of[~alive], self._link_of[alive]).tolist():
            entity, link = self._links[index]
            if self._still_has(entity, link):
                esper.dispatch_event("warband.despawned", entity)
            # At once, so that no later processor meets it; but never one that the host has queued for deletion, as
            # esper would then fail on every frame.
            if self._still_has(entity, link):
                esper.delete_entity(entity, immediate=True)

    def _still_has(self, entity: int, link: _Link) -> bool:
        exists = esper.current_world == self._name and esper.entity_exists(entity)
        return exists and bool(esper.try_component(entity, type(link)) == link)


def _link_classes_for(subject: object) -> tuple[type, ...]:
    if isinstance(subject, World):
        return (Linked,)
    from warband.simulation.characters import Character, Crowd  # a bare world does without the gameplay

    return Character, Crowd


def _world_of(link: _Link) -> World:
    return link.world if isinstance(link, Linked) else link._context.world
