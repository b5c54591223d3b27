"""The links between a Warband world and one esper world."""

from collections import defaultdict, deque
from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakSet, ref

import esper
import numpy as np
from numpy.typing import NDArray

from warband.adapters.esper.crowd_index import CrowdIndex
from warband.adapters.esper.hooks import Listener, all_entities, listen
from warband.adapters.esper.linked import Linked, blank_link
from warband.adapters.esper.rows import Rows
from warband.adapters.id_lookup import is_among
from warband.ecs.storage.entities import Ids

if TYPE_CHECKING:
    from warband.adapters.esper.binding import Binding
    from warband.adapters.esper.links import Links
    from warband.adapters.mirror.copier import Copier


class _Severed(NamedTuple):
    """A link whose entity a restore has taken away. It stands for 0, whoever gets the id next."""

    link: object  # the component's `id()`, as to hold it would be to hold the world
    warband_id: int
    epoch: int
    starts_anew: bool  # its esper entity is to be adopted again, and not deleted


class SceneLinks(Listener):
    """The links of one esper world. Each change to a link component reaches them at once."""

    def __init__(self, links: "Links") -> None:
        self.name = esper.current_world
        self.classes = links.classes
        self.is_closed = False
        self.rows = Rows()  # of the entities that stand for one id, each with the `id()` of its link
        self.spawn_queues: list[ref[deque[int]]] = []  # of the processors that have an `on_spawn`
        self.spawned: set[int] = set()  # the ids whose esper entities are from an `on_spawn`
        self.bindings: WeakSet[Binding] = WeakSet()
        self.copiers: dict[tuple[type, type], WeakSet[Copier]] = defaultdict(WeakSet)  # by host class and component
        self._links = links
        self.clears = 0  # after each, esper gives its entities' numbers out again
        self._severed: dict[int, _Severed] = {}  # by entity
        self._severed_members: dict[int, list[tuple[int, int, int]]] = {}  # by entity: index in its crowd, id, epoch
        self._single_classes = [each for each in (links.character, Linked, links.alias) if each]
        self._holders: dict[int, list[int]] = {}  # the entities in `rows` for each id
        self._crowds: dict[int, Ids] = {}
        self._crowd_index: CrowdIndex | None = None
        listen(self, self.name)
        for entity, components in all_entities().items():
            if not self.classes.isdisjoint(components):
                self.changed(entity)

    def changed(self, entity: int) -> None:
        components = all_entities().get(entity, {})
        links = self._links
        link = new_id = None
        for cls in self._single_classes:
            if cls in components and links.owns(components[cls]):
                link = id(components[cls])
                new_id = int(components[cls].id)
                break
        if entity not in self._severed or self._severed[entity].link != link:
            self._severed.pop(entity, None)
            self._relink(entity, new_id, link)
        if entity in self._crowds:
            self._severed_members.pop(entity, None)
            links.add_orphans(self._crowds.pop(entity).tolist())
            self._crowd_index = None
        if links.crowd and links.owns(components.get(links.crowd)):
            self._crowds[entity] = components[links.crowd].id
            self._crowd_index = None

    def cleared(self) -> None:
        self._links.add_orphans([*self._holders, *self._crowd_members().ids.tolist()])
        self.rows = Rows()
        self.spawned.clear()
        self.clears += 1
        self._severed.clear()
        self._severed_members.clear()
        self._holders.clear()
        self._crowds.clear()
        self._crowd_index = None

    def closed(self) -> None:
        self.cleared()
        self.is_closed = True
        self._links.forget_scene(self.name)

    def link(self, entity: int, warband_id: int) -> None:
        is_taken = all_entities()[entity].get(Linked, blank_link()) is not blank_link()
        esper.add_component(entity, Linked(self._links.world, warband_id), self._links.alias if is_taken else None)

    def linked_ids(self) -> Ids:
        return np.concatenate([self.rows.ids, self._crowd_members().ids])

    def sever(self, epochs: Mapping[int, int], adopted: Container[int], newest: int) -> None:
        """Cut the links to these ids. Esper entities up to `newest` start anew if theirs is among the `adopted`."""
        for warband_id in self._holders.keys() & epochs.keys():
            is_adopted = warband_id in adopted and warband_id not in self.spawned
            for entity in self._holders[warband_id].copy():
                link = self.rows.object_of(entity)
                self._severed[entity] = _Severed(link, warband_id, epochs[warband_id], is_adopted and entity <= newest)
                self._relink(entity, 0, link)
        ids = np.fromiter(epochs, np.int64)
        for entity, members in self._crowds.items():
            if (is_lost := is_among(members, ids)).any():
                lost = zip(np.flatnonzero(is_lost).tolist(), members[is_lost].tolist(), strict=True)
                self._severed_members.setdefault(entity, []).extend((at, each, epochs[each]) for at, each in lost)
                self._crowds[entity] = np.where(is_lost, 0, members)
                self._crowd_index = None

    def mend(self, epochs: Mapping[int, int]) -> set[int]:
        """Join again the links that were cut from any of these entities, and give their ids."""
        mended = set()
        for entity, severed in list(self._severed.items()):
            if epochs.get(severed.warband_id) == severed.epoch:
                del self._severed[entity]
                self._relink(entity, severed.warband_id, severed.link)
                mended.add(severed.warband_id)
        for entity, lost in self._severed_members.items():
            members = self._crowds[entity]
            for at, warband_id, epoch in lost:
                if epochs.get(warband_id) == epoch:
                    members[at] = warband_id
                    mended.add(warband_id)
            lost[:] = [each for each in lost if not members[each[0]]]
            self._crowd_index = None
        return mended

    def starts_anew(self, entity: int) -> bool:
        return entity in self._severed and self._severed[entity].starts_anew

    def unlink(self, entity: int) -> None:
        for cls in (Linked, self._links.alias):
            if self._links.owns(all_entities()[entity].get(cls)):
                esper.remove_component(entity, cls)

    def holds(self, ids: Ids) -> NDArray[np.bool_]:
        is_single = np.fromiter(map(self._holders.__contains__, ids.tolist()), bool, len(ids))
        return is_single | is_among(ids, self._crowd_members().ids) if self._crowds else is_single

    def entity_of(self, warband_id: int) -> int | None:
        holders = self._holders.get(warband_id)
        return holders[0] if holders else self._crowd_members().entity_of(warband_id)

    def despawned(self) -> list[int]:
        """Each esper entity that has a link whose Warband entities are all gone."""
        world = self._links.world
        entities = [self.rows.entities[row] for row in np.flatnonzero(~world.is_alive(self.rows.ids)).tolist()]
        if self._crowds and not (alive := world.is_alive((members := self._crowd_members()).ids)).all():
            entities += np.setdiff1d(members.entities[~alive], members.entities[alive]).tolist()
        return sorted(entities)

    def is_despawned(self, entity: int) -> bool:
        """Whether it still has such a link. The host may have taken that away, or given it another."""
        world = self._links.world
        warband_id = self.rows.id_of(entity)
        if warband_id is not None and not world.is_alive(warband_id):
            return not self.starts_anew(entity)
        return entity in self._crowds and not world.is_alive(self._crowds[entity]).any()

    # As an `IdTranslation`.

    def to_warband(self, entities: Sequence[Any]) -> Ids:
        return np.array([each or 0 for each in map(self.rows.id_of, entities)], np.int64)

    def to_host(self, ids: Ids) -> list[int]:
        living = np.where(self._links.world.is_alive(ids), ids, 0).tolist()
        return [(each and self.entity_of(each)) or 0 for each in living]

    def exists(self, entity: int) -> bool:
        return entity in all_entities()

    def _relink(self, entity: int, new_id: int | None, link: object) -> None:
        old_id = self.rows.id_of(entity)
        if new_id is None:
            self.rows.discard(entity)
        else:
            self.rows.put(entity, new_id, link)
        if new_id == old_id:
            return
        if new_id:  # any number of severed links may stand for 0
            self._holders.setdefault(new_id, []).append(entity)
        if old_id:
            self._holders[old_id].remove(entity)
            if not self._holders[old_id]:
                del self._holders[old_id]
                self.spawned.discard(old_id)
                self._links.add_orphans([old_id])

    def _crowd_members(self) -> CrowdIndex:
        if self._crowd_index is None:
            self._crowd_index = CrowdIndex(self._crowds)
        return self._crowd_index
