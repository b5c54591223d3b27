"""Warband as an esper processor.

An esper entity is tied to Warband by a component: a `Character`, a whole `Crowd`, or for a bare world a `Linked`.
Delete the one, and the other goes too.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, wraps
from time import perf_counter
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import esper
import numpy as np

from warband.adapters.mirror import Mirror
from warband.adapters.stepper import Stepper
from warband.ecs import Schedule, World
from warband.ecs.storage.entities import Ids
from warband.errors import UsageError

if TYPE_CHECKING:
    from warband.simulation.simulation import Simulation

__all__ = ["Linked", "SimulationProcessor"]


@dataclass(frozen=True)
class Linked:
    """The esper component that stands for an entity of a bare world."""

    world: World
    id: int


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
        self._mirrors, self._adopt = tuple(mirrors), tuple(adopt)
        if not all(isinstance(each, Mirror) for each in self._mirrors):
            raise UsageError(f"mirrors={self._mirrors!r:.60} is not a list of Mirror. Make each with Mirror(...).")
        if self._adopt and not (isinstance(subject, World) and self._mirrors):
            raise UsageError("`adopt` needs a bare World and `mirrors`. For a Simulation, spawn each Character.")
        self._classes = _link_classes(subject)
        self._links_by_world: dict[str, _WorldLinks] = {}
        self._last_frame: float | None = None
        self._event_cursor = self.stepper._event_cursor()
        self._current_links().despawn_unlinked()
        _hooked_processors().add(self)

    def process(self, dt: float | None = None, *_: Any, **__: Any) -> None:
        """`dt` is in seconds. Without it, the clock is read."""
        now, scene = perf_counter(), self._current_links()
        seconds, self._last_frame = now - (self._last_frame or now) if dt is None else dt, now
        if self._adopt:
            self._adopt_new(scene)
        for name in self._links_by_world.keys() - esper.list_worlds():
            scene.unlink_deleted_world(self._links_by_world.pop(name))
        scene.despawn_unlinked()
        for mirror in self._mirrors:
            mirror.copy_in(self.stepper, *scene.pairs_for(mirror.host))
        self._advance(seconds, scene)
        for mirror in self._mirrors:
            mirror.copy_out(self.stepper, *scene.pairs_for(mirror.host))
        scene.dispatch()
        scene.delete_despawned()

    def entity_of(self, warband_id: int) -> int | None:
        """The esper entity that stands for an id, such as an event's `victim`."""
        return self._current_links().entity_of(int(warband_id))

    def _current_links(self) -> "_WorldLinks":
        if esper.current_world not in self._links_by_world:
            self._links_by_world[esper.current_world] = _WorldLinks(
                self.stepper.world, self._classes, self._links_by_world
            )
        return self._links_by_world[esper.current_world]

    def _advance(self, seconds: float, scene: "_WorldLinks") -> None:
        """Queue the events that have a handler: those since the last frame, and then those of this one's ticks."""
        stepper = self.stepper
        handled = [name for name in stepper.event_names if f"warband.{name}" in esper.event_registry]
        events = [(name, stepper._events_since(self._event_cursor, name)) for name in handled]
        if stepper.advance(seconds):
            events += [(name, list(stepper.events(name))) for name in handled]
        self._event_cursor = stepper._event_cursor()
        scene.pending_events.extend((f"warband.{name}", event) for name, each in events for event in each)

    def _adopt_new(self, scene: "_WorldLinks") -> None:
        candidates: Any = esper.get_components(*dict.fromkeys(mirror.host for mirror in self._mirrors))
        if candidates is not scene.candidates:
            scene.candidates, world = candidates, self.stepper.world
            new = [entity for entity, _ in candidates if not esper.has_component(entity, Linked)]
            for entity, id in zip(new, world.spawn_many(len(new), *self._adopt).tolist(), strict=True):
                esper.add_component(entity, Linked(world, id))


@cache
def _hooked_processors() -> WeakSet[SimulationProcessor]:
    """The processors that look at esper's entities just before it carries out its deferred deletions.

    `esper.process` does that before any processor runs, and tells nobody. So its function is wrapped, once, or an
    entity that was created and deleted between two frames would never be seen.
    """
    processors: WeakSet[SimulationProcessor] = WeakSet()
    clear_dead_entities = esper.clear_dead_entities

    @wraps(clear_dead_entities)
    def look_and_clear() -> None:
        for processor in processors:
            if scene := processor._links_by_world.get(esper.current_world):
                scene.refresh()
        clear_dead_entities()

    esper.clear_dead_entities = look_and_clear
    return processors


class _WorldLinks:
    """What a processor knows of one esper world. Ties are to components, as esper uses its ids again."""

    def __init__(self, world: World, classes: tuple[type, ...], all_scenes: dict[str, "_WorldLinks"]) -> None:
        self._name, self._world, self._classes, self._links_by_world = esper.current_world, world, classes, all_scenes
        self._cached_queries: list[Any] = []  # esper's own lists, which it makes anew only after a change
        self._links: list[tuple[int, Any]] = []
        self._ids: Ids = np.empty(0, np.int64)
        self._link_of: Ids = np.empty(0, np.int64)  # for each of `_ids`, its place in `_links`
        self._unlinked_ids: Ids = np.empty(0, np.int64)  # those that have left `_ids`, and are yet to be despawned
        self._context: Any = None  # of a simulation's characters
        self._by_id: dict[int, int] | None = None
        self._pairs: dict[type, tuple[Any, Ids, list[Any]]] = {}
        self.pending_events: deque[tuple[str, Any]] = deque()
        self.candidates: Any = None

    def refresh(self) -> None:
        """Bring the ties up to date. It changes neither side."""
        before, self._cached_queries = self._cached_queries, list(map(esper.get_component, self._classes))
        if self._cached_queries == before:
            return
        self._links = [pair for pairs in self._cached_queries for pair in pairs if _world_of(pair[1]) is self._world]
        groups = [np.atleast_1d(link.id) for _, link in self._links]
        old_ids, self._ids = self._ids, np.concatenate([self._ids[:0], *groups])
        self._link_of, self._by_id = np.repeat(np.arange(len(groups)), list(map(len, groups))), None
        self._unlinked_ids = np.union1d(self._unlinked_ids, np.setdiff1d(old_ids, self._ids))
        if self._links and self._classes != (Linked,):
            self._context = self._links[0][1]._context

    def despawn_unlinked(self) -> None:
        """Despawn whatever has lost its esper entity."""
        self.refresh()
        if len(self._unlinked_ids) == 0:
            return
        dropped = np.setdiff1d(
            self._unlinked_ids, np.concatenate([scene._ids for scene in self._links_by_world.values()])
        )
        dropped, self._unlinked_ids = dropped[self._world.is_alive(dropped)], self._unlinked_ids[:0]
        if self._classes == (Linked,):
            self._world.despawn(dropped)
        elif len(dropped):  # as a crowd, so that what belongs to them, such as a mount, goes too
            self._classes[1](self._context, dropped).despawn()

    def unlink_deleted_world(self, deleted: "_WorldLinks") -> None:
        """Count the ties of a deleted esper world as lost here, so that `despawn_unlinked` despawns them."""
        self._unlinked_ids = np.union1d(self._unlinked_ids, np.union1d(deleted._unlinked_ids, deleted._ids))
        if self._context is None:
            self._context = deleted._context

    def pairs_for(self, host: type) -> tuple[Ids, list[Any]]:
        """The ids and the host's objects of the entities that have both."""
        found: Any = esper.get_components(self._classes[0], host)
        if host not in self._pairs or self._pairs[host][0] is not found:
            own = [pair for _, pair in found if _world_of(pair[0]) is self._world]
            self._pairs[host] = found, np.array([link.id for link, _ in own], np.int64), [each for _, each in own]
        return self._pairs[host][1:]

    def entity_of(self, warband_id: int) -> int | None:
        self.despawn_unlinked()
        if self._by_id is None:
            entities = np.array([entity for entity, _ in self._links], np.int64)[self._link_of]
            self._by_id = dict(zip(self._ids.tolist(), entities.tolist(), strict=True))
        return self._by_id.get(warband_id)

    def dispatch(self) -> None:
        """If a handler raises or switches worlds, the rest wait for this world's next frame."""
        while self.pending_events and esper.current_world == self._name:
            esper.dispatch_event(*self.pending_events.popleft())

    def delete_despawned(self) -> None:
        if self.pending_events or esper.current_world != self._name:
            return
        self.despawn_unlinked()  # handlers may have deleted entities, or cleared the database
        alive = self._world.is_alive(self._ids)
        if alive.all():
            return
        for place in np.setdiff1d(self._link_of[~alive], self._link_of[alive]).tolist():
            entity, link = self._links[place]
            if self._still_has(entity, link):
                esper.dispatch_event("warband.despawned", entity)
            # At once, so that no later processor meets it; but never one that the host has queued for deletion, as
            # esper would then fail on every frame.
            if self._still_has(entity, link):
                esper.delete_entity(entity, immediate=True)

    def _still_has(self, entity: int, link: Any) -> bool:
        exists = esper.current_world == self._name and esper.entity_exists(entity)
        return exists and bool(esper.try_component(entity, type(link)) == link)


def _link_classes(subject: object) -> tuple[type, ...]:
    if isinstance(subject, World):
        return (Linked,)
    from warband.simulation.characters import Character, Crowd  # a bare world does without the gameplay

    return Character, Crowd


def _world_of(link: Any) -> World:
    return link.world if isinstance(link, Linked) else link._context.world
