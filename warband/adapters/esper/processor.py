"""The esper processor: one frame of copying in, ticking, copying out and dispatching."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING
from weakref import ref

import esper
import numpy as np

from warband.adapters.esper.adoption import Adoption
from warband.adapters.esper.binding import Binding
from warband.adapters.esper.linked import Linked
from warband.adapters.esper.links import links_of
from warband.adapters.esper.optional import optional_classes
from warband.adapters.esper.scene_links import SceneLinks
from warband.adapters.id_lookup import NO_IDS, is_among
from warband.adapters.mirror.mirror import Mirror
from warband.adapters.stepper import Stepper, check_frame_seconds
from warband.components.body import Body
from warband.ecs import Schedule, Time, World
from warband.ecs.internals import recording_despawns
from warband.ecs.storage.entities import Ids
from warband.errors import UsageError

if TYPE_CHECKING:
    from warband.simulation.simulation import Simulation


class SimulationProcessor(esper.Processor):
    """`esper.process(dt)` runs the ticks that are due, then calls the handlers of `warband.<event>` for each event.

    The arguments are those of `Stepper`, and `mirrors` for the fields to copy. `adopt` gives a bare world the
    components of a new entity for each esper entity that has the host classes of all the mirrors that are not optional.
    `on_spawn` takes the id of an entity that a system has spawned, and gives the components of its esper entity.
    """

    stepper: Stepper

    def __init__(
        self,
        subject: "Simulation | World",
        schedule: Schedule | None = None,
        *,
        mirrors: Iterable[Mirror] = (),
        adopt: Iterable[object] = (),
        on_spawn: Callable[[int], Iterable[object] | None] | None = None,
        tick_rate: int | None = None,
        events: Mapping[str, type] | None = None,
        max_catch_up: float = 0.25,
    ) -> None:
        self.stepper = Stepper(subject, schedule, tick_rate=tick_rate, events=events, max_catch_up=max_catch_up)
        self._simulation = None if isinstance(subject, World) else subject
        self._mirrors = tuple(mirrors)
        self._adopt = tuple(adopt)
        self._on_spawn = on_spawn
        if not all(isinstance(each, Mirror) for each in self._mirrors):
            raise UsageError(f"mirrors={self._mirrors!r:.60} is not a list of Mirror. Make each with Mirror(...).")
        if self._adopt and (self._simulation or not self._mirrors):
            raise UsageError("`adopt` needs a bare World and `mirrors`. For a Simulation, spawn each Character.")
        if on_spawn is not None and not callable(on_spawn):
            raise UsageError(f"on_spawn={on_spawn!r:.60} is not a function. Give one from an id to host components.")
        self._links = links_of(self.stepper.world)
        self._adoption = None
        if self._simulation is None and (self._adopt or on_spawn):
            self._adoption = Adoption(self._links, self._mirrors, self._adopt, set(optional_classes(self._mirrors)))
        self._bindings: dict[SceneLinks, Binding] = {}
        self._last_frame: float | None = None
        self._event_cursor = self.stepper._event_cursor()
        self._clock_member = self._links.clock.join(self.stepper.world.resource(Time))
        self._runs_seen = self._links.clock.runs
        self._current_binding()

    def process(self, dt: float | None = None, *_: object, **__: object) -> None:
        """`dt` is in seconds. Without it, the clock is read."""
        now = perf_counter()
        seconds = now - (self._last_frame or now) if dt is None else dt
        check_frame_seconds(seconds)
        self._last_frame = now
        binding = self._current_binding()
        self._links.despawn_orphans()
        self._links.park_other_scenes(binding.scene)
        binding.copy_in()
        with self._own_time():
            self._advance(seconds, binding)
            try:
                if binding.pending_spawns:
                    binding.create_spawned(partial(self._create_entity, binding.scene))
            finally:
                binding.copy_out()
        self._runs_seen = self._links.clock.runs
        binding.dispatch()
        self._links.despawn_orphans()  # handlers may have deleted entities, or cleared the database
        binding.delete_despawned()

    def entity_of(self, warband_id: int) -> int | None:
        """The esper entity that stands for an id, such as an event's `victim`."""
        return self._links.scene().entity_of(int(warband_id))

    def id_of(self, entity: int) -> int | None:
        """The id that an esper entity stands for. One that is to be adopted has none until its first frame."""
        return self._links.scene().rows.id_of(entity) or None

    def _current_binding(self) -> Binding:
        scene = self._links.scene()
        self._bindings = {each: binding for each, binding in self._bindings.items() if not each.is_closed}
        if scene not in self._bindings:
            binding = self._bindings[scene] = Binding(self.stepper, scene, self._mirrors, self._adopt, self._adoption)
            if self._on_spawn:
                scene.spawn_queues.append(ref(binding.pending_spawns))
        return self._bindings[scene]

    def _own_time(self) -> AbstractContextManager[None]:
        """A simulation has one schedule, and so one clock."""
        if self._simulation or self._links.clock.members == 1:
            return nullcontext()
        return self._links.clock.turn(self._clock_member, self.stepper.world.resource(Time))

    def _advance(self, seconds: float, binding: Binding) -> None:
        """Queue the events that have a handler: those since the last frame, and then those of this one's ticks."""
        stepper = self.stepper
        handled = [name for name in stepper.event_names if f"warband.{name}" in esper.event_registry]
        events = []
        if self._runs_seen == self._links.clock.runs:  # or else they are those of another processor's ticks
            events = [(name, stepper._events_since(self._event_cursor, name)) for name in handled]
        with _queueing_spawns(stepper.world, binding.scene), recording_despawns(stepper.world):
            if stepper.advance(seconds):
                events += [(name, list(stepper.events(name))) for name in handled]
        self._event_cursor = stepper._event_cursor()
        binding.pending_events.extend((f"warband.{name}", event) for name, each in events for event in each)

    def _create_entity(self, scene: SceneLinks, warband_id: int) -> int | None:
        """The esper entity of one that a system has spawned, if `on_spawn` gives it components."""
        world = self.stepper.world
        link: object = Linked(world, warband_id)
        if self._on_spawn is None or scene.entity_of(warband_id) is not None:
            return None
        if self._simulation and world.has(warband_id, Body):
            link = self._simulation.character(warband_id)
        elif self._simulation and not any(world.has(warband_id, each.component) for each in self._mirrors):
            return None  # the gameplay's own, such as a running effect
        try:
            components = _host_components(self._on_spawn(warband_id))
        except BaseException:
            self._links.abandon(link)
            raise
        if not components:
            return None
        scene.spawned.add(warband_id)
        return esper.create_entity(*components, link)


def _host_components(given: object) -> list[object]:
    if not isinstance(given, Iterable | None):
        raise UsageError(f"on_spawn gave {given!r:.60}. Make it give a list of host components, or None.")
    return list(given or ())


@contextmanager
def _queueing_spawns(world: World, scene: SceneLinks) -> Iterator[None]:
    """Queue the entities that are spawned meanwhile for each processor of the world that has an `on_spawn`."""
    queues = [queue for each in scene.spawn_queues if (queue := each()) is not None]
    before = _all_ids(world) if queues else NO_IDS
    try:
        yield
    finally:
        after = _all_ids(world) if queues else NO_IDS
        if not np.array_equal(before, after):
            spawned = np.sort(after[~is_among(after, before)]).tolist()
            for queue in queues:
                queue.extend(spawned)


def _all_ids(world: World) -> Ids:
    return np.concatenate([NO_IDS, *(ids for (ids,) in world.query())])
