"""A processor's part in one esper world: the host objects that it mirrors, and what it has yet to tell the host."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeAlias

import esper
import numpy as np

from warband.adapters.esper.adoption import Adoption, components_by_class
from warband.adapters.esper.hooks import Journal, all_entities
from warband.adapters.esper.optional import OptionalComponent, optional_classes
from warband.adapters.esper.rows import Pairs, Rows, with_host
from warband.adapters.esper.scene_links import SceneLinks
from warband.adapters.mirror.copier import Copier
from warband.adapters.mirror.mirror import Mirror
from warband.adapters.stepper import Stepper
from warband.errors import UsageError

CreateEntity: TypeAlias = Callable[[int], int | None]  # for a Warband id, if it is to have one


class Binding:
    """A processor's mirrors, bound to the entities of the current esper world."""

    def __init__(
        self,
        stepper: Stepper,
        scene: SceneLinks,
        mirrors: Sequence[Mirror],
        adopt: Sequence[object],
        adoption: Adoption | None,
    ) -> None:
        self.scene = scene
        self.pending_events: deque[tuple[str, object]] = deque()
        self.pending_spawns: deque[int] = deque()
        self._stepper = stepper
        self._adoption = adoption
        self._served = Rows()  # the linked entities that are this processor's
        self._tables = {each.host: Rows() for each in mirrors}  # by host class: those of them that have it
        self._copiers = [Copier(each, scene, scene.copiers[each.host, each.component]) for each in mirrors]
        templates = components_by_class(adopt)
        self._optional = [
            OptionalComponent(cls, mirrors, self._copiers, templates.get(cls)) for cls in optional_classes(mirrors)
        ]
        self._changes_for_tables = Journal([*self._tables, *scene.classes])
        self._changes_for_adoption = Journal([*self._tables, *scene.classes] if adoption else [])
        self._lost: set[int] = set()  # ids that restores have taken away since the last frame
        scene.bindings.add(self)

    def restored(self, severed: set[int], mended: set[int]) -> None:
        """The world has been restored, and the links to these ids were cut or joined again."""
        self._lost = (self._lost | severed) - mended
        self._changes_for_adoption.cleared()
        self._changes_for_tables.cleared()
        waiting = list(filter(self._stepper.world.is_alive, self.pending_spawns))
        self.pending_spawns.clear()
        self.pending_spawns.extend(waiting)

    def copy_in(self) -> None:
        """Bring Warband's side up to date: its entities, their optional components, and then their values."""
        if self._lost:
            self._forget_lost()
        entities, _ = self._changes_for_adoption.take()
        if self._adoption:
            self._adoption.update(self.scene, entities)
            for entity in entities:
                self._changes_for_tables.changed(entity)
        self._refresh_tables()
        for optional in self._optional:
            optional.follow_host(self._stepper.world, self._served, self._tables)
        for copier in self._copiers:
            table = self._tables[copier.host]
            try:
                copier.copy_in(self._stepper, table.ids, table.objects)
            except UsageError as error:
                if (row := copier.find_cause(error, table.objects)) is None:
                    raise
                raise UsageError(f"Entity {table.entities[row]}: {error}") from None

    def copy_out(self) -> None:
        self._refresh_tables()
        for optional in self._optional:
            if optional.is_two_way:
                optional.follow_warband(self._stepper.world, self._served, self._tables)
                self._refresh_tables()
        for copier in self._copiers:
            table = self._tables[copier.host]
            copier.copy_out(self._stepper, table.ids, table.objects)
            copier.copy_out_despawned(self._stepper.world)

    def create_spawned(self, create: CreateEntity) -> None:
        """Make esper entities for those that systems have spawned. If `create` raises, the rest wait a frame."""
        world = self._stepper.world
        created = []
        try:
            while self.pending_spawns:
                warband_id = self.pending_spawns.popleft()
                if world.is_alive(warband_id) and (entity := create(warband_id)):
                    created.append((entity, warband_id))
        finally:  # `create` may also have deleted some that it made earlier
            created = [
                pair for pair in created if self.scene.rows.id_of(pair[0]) == pair[1] and world.is_alive(pair[1])
            ]
            if created:
                self._start_spawned(created)

    def dispatch(self) -> None:
        """Dispatch the queued events. If a handler raises or switches worlds, the rest wait for the next frame."""
        while self.pending_events and self._is_current():
            esper.dispatch_event(*self.pending_events.popleft())

    def delete_despawned(self) -> None:
        """Delete each esper entity whose Warband entities are all gone: at once, lest a later processor meet it."""
        if not self._is_current():
            return
        for entity in self.scene.despawned():
            if self._is_due(entity):
                esper.dispatch_event("warband.despawned", entity)
            if self._is_due(entity):
                esper.delete_entity(entity, immediate=True)

    def _forget_lost(self) -> None:
        ids = np.fromiter(self._lost, np.int64)
        self._lost.clear()
        for copier in self._copiers:
            copier.forget(ids)
        for optional in self._optional:
            optional.forget(ids)

    def _is_current(self) -> bool:
        return esper.current_world == self.scene.name and not self.scene.is_closed

    def _is_due(self, entity: int) -> bool:
        """Whether it is still to be deleted. A handler may have done that, or reused its number."""
        return self._is_current() and esper.entity_exists(entity) and self.scene.is_despawned(entity)

    def _start_spawned(self, spawned: Pairs) -> None:
        if self._adoption:
            self._adoption.claim_spawned(spawned)
        for copier in self._copiers:
            copier.start_host(self._stepper.world, *with_host(spawned, copier.host), skip_defaults=True)
        for optional in self._optional:
            optional.start_spawned(self._stepper, spawned)

    def _refresh_tables(self) -> None:
        entities, is_everything = self._changes_for_tables.take()
        if is_everything:
            self._served = Rows()
            self._tables = {host: Rows() for host in self._tables}
        database = all_entities()
        for entity in entities:
            warband_id = self.scene.rows.id_of(entity)
            if warband_id is None or (self._adoption and not self._adoption.serves(warband_id)):
                for table in (self._served, *self._tables.values()):
                    table.discard(entity)
                continue
            self._served.put(entity, warband_id)
            for host, table in self._tables.items():
                if host in database[entity]:
                    table.put(entity, warband_id, database[entity][host])
                else:
                    table.discard(entity)
