"""Which esper entities stand for which entities of a Warband world. All the processors of that world share this.

Links live as long as their world, and so hold only ids, and the world itself weakly.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, ref

import esper
import numpy as np
from numpy.typing import NDArray

from warband.adapters.esper.hooks import Listener, all_entities, listen
from warband.adapters.esper.parking import Parking
from warband.adapters.esper.rows import Rows
from warband.adapters.id_lookup import NO_IDS, is_among
from warband.components.body import Body
from warband.ecs import World
from warband.ecs.internals import content_of
from warband.ecs.storage.entities import Ids

if TYPE_CHECKING:
    from warband.adapters.esper.adoption import Adoption
    from warband.simulation.context import Context


@dataclass(frozen=True)
class Linked:
    """The esper component that stands for an entity of a bare world."""

    world: World
    id: int


class Links:
    """A Warband world's links, over all esper worlds."""

    def __init__(self, world: World) -> None:
        self._world = ref(world)
        self._scenes: dict[str, SceneLinks] = {}
        self._orphans: set[int] = set()  # ids that have lost a link, and perhaps their last
        self._parking = Parking()
        self.context: ref[Context] | None = None  # of a simulation's characters
        self.alias: type = type("Linked", (), {})  # esper files a `Linked` under this if another world's came first
        self.character: type | None = None
        self.crowd: type | None = None
        if content_of(world) is not None:
            from warband.simulation.characters import Character, Crowd  # a bare world does without the gameplay

            self.character = Character
            self.crowd = Crowd
        self.classes = frozenset(filter(None, [Linked, self.alias, self.character, self.crowd]))
        # For each entity that a processor has adopted or spawned: those that want it, and the host classes they need.
        self.claims: dict[int, dict[ref[Adoption], frozenset[type] | None]] = {}

    @property
    def world(self) -> World:
        world = self._world()
        assert world is not None  # whoever asks holds it
        return world

    def scene(self) -> "SceneLinks":
        """The links of the current esper world."""
        name = esper.current_world
        if name not in self._scenes:
            self._scenes[name] = SceneLinks(self)
        return self._scenes[name]

    def owns(self, link: Any) -> bool:
        if isinstance(link, Linked):
            return link.world is self._world()
        if link is None or link._context.world is not self._world():
            return False
        self.context = ref(link._context)
        return True

    def add_orphans(self, ids: Sequence[int]) -> None:
        self._orphans.update(ids)
        world = self._world()
        if world and len(self._orphans) > 2 * (len(world) + len(self.claims)) + 1000:  # no processor runs any more
            self._orphans = {each for each in self._orphans if each in self.claims or world.is_alive(each)}

    def forget_scene(self, name: str) -> None:
        del self._scenes[name]

    def despawn_orphans(self) -> None:
        """Despawn whatever has lost its last esper entity."""
        if not self._orphans:
            return
        ids = np.array(sorted(self._orphans), np.int64)
        self._orphans.clear()
        for scene in self._scenes.values():
            ids = ids[~scene.holds(ids)]
        for each in ids.tolist():
            self.claims.pop(each, None)
        world = self.world
        context = self.context and self.context()
        if context and self.crowd and len(characters := ids[world.has(ids, Body)]):
            self.crowd(context, characters).despawn()  # so that what belongs to them, such as a mount, goes too
        world.despawn(ids[world.is_alive(ids)])

    def park_other_scenes(self, scene: "SceneLinks") -> None:
        """Hide from the systems what processors have made for other esper worlds, as esper hides its own entities."""
        away = np.concatenate([NO_IDS, *(each.rows.ids for each in self._scenes.values() if each is not scene)])
        away = away[~is_among(away, scene.rows.ids)] if len(away) and self.claims else NO_IDS
        self._parking.keep(self.world, away, self.claims)


class SceneLinks(Listener):
    """The links of one esper world. Each change to a link component reaches them at once."""

    def __init__(self, links: Links) -> None:
        self.name = esper.current_world
        self.classes = links.classes
        self.is_closed = False
        self.rows = Rows()  # of the entities that stand for one id
        self.spawn_queues: list[ref[deque[int]]] = []  # of the processors that have an `on_spawn`
        self._links = links
        self._single_classes = [each for each in (links.character, Linked, links.alias) if each]
        self._holders: dict[int, list[int]] = {}  # the entities in `rows` for each id
        self._crowds: dict[int, Ids] = {}
        self._crowd_index: _CrowdIndex | None = None
        listen(self, self.name)
        for entity, components in all_entities().items():
            if not self.classes.isdisjoint(components):
                self.changed(entity)

    def changed(self, entity: int) -> None:
        components = all_entities().get(entity, {})
        links = self._links
        new_id = None
        for cls in self._single_classes:
            if cls in components and links.owns(components[cls]):
                new_id = int(components[cls].id)
                break
        if new_id != (old_id := self.rows.id_of(entity)):
            self._relink(entity, old_id, new_id)
        if entity in self._crowds:
            links.add_orphans(self._crowds.pop(entity).tolist())
            self._crowd_index = None
        if links.crowd and links.owns(components.get(links.crowd)):
            self._crowds[entity] = components[links.crowd].id
            self._crowd_index = None

    def cleared(self) -> None:
        self._links.add_orphans([*self._holders, *self._crowd_members().ids.tolist()])
        self.rows = Rows()
        self._holders.clear()
        self._crowds.clear()
        self._crowd_index = None

    def closed(self) -> None:
        self.cleared()
        self.is_closed = True
        self._links.forget_scene(self.name)

    def link(self, entity: int, warband_id: int) -> None:
        """Link an esper entity to an id that has just been given out."""
        for stale in list(self._holders.get(warband_id, ())):  # a restored snapshot has taken its own entity away
            self.unlink(stale)
            self._add_link(stale, 0)
        self._add_link(entity, warband_id)

    def _add_link(self, entity: int, warband_id: int) -> None:
        alias = self._links.alias if Linked in all_entities()[entity] else None
        esper.add_component(entity, Linked(self._links.world, warband_id), alias)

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
            return True
        return entity in self._crowds and not world.is_alive(self._crowds[entity]).any()

    # As an `IdTranslation`.

    def to_warband(self, entities: Sequence[Any]) -> Ids:
        return np.array([each or 0 for each in map(self.rows.id_of, entities)], np.int64)

    def to_host(self, ids: Ids) -> list[int]:
        living = np.where(self._links.world.is_alive(ids), ids, 0).tolist()
        return [(each and self.entity_of(each)) or 0 for each in living]

    def exists(self, entity: int) -> bool:
        return entity in all_entities()

    def _relink(self, entity: int, old_id: int | None, new_id: int | None) -> None:
        if old_id is not None:
            self._holders[old_id].remove(entity)
            if not self._holders[old_id]:
                del self._holders[old_id]
                self._links.add_orphans([old_id])
        if new_id is None:
            self.rows.discard(entity)
        else:
            self.rows.put(entity, new_id)
            self._holders.setdefault(new_id, []).append(entity)

    def _crowd_members(self) -> "_CrowdIndex":
        if self._crowd_index is None:
            self._crowd_index = _CrowdIndex(self._crowds)
        return self._crowd_index


class _CrowdIndex:
    """The members of all the crowds, each with its crowd's esper entity."""

    def __init__(self, crowds: dict[int, Ids]) -> None:
        self.ids = np.concatenate([NO_IDS, *crowds.values()])
        self.entities = np.repeat(np.array(list(crowds), np.int64), [len(each) for each in crowds.values()])
        self._by_id: dict[int, int] | None = None

    def entity_of(self, warband_id: int) -> int | None:
        if self._by_id is None:
            self._by_id = dict(zip(self.ids.tolist(), self.entities.tolist(), strict=True))
        return self._by_id.get(warband_id)


class _SceneOpener(Listener):
    """Starts to follow an esper world when a link first appears in it, which may be before any processor runs there."""

    def __init__(self) -> None:
        self.classes = frozenset()
        listen(self, None)

    def changed(self, entity: int) -> None:
        components = all_entities()[entity]
        for cls in self.classes.intersection(components):
            link = components[cls]
            if links := _links.get(link.world if cls is Linked else link._context.world):
                links.scene()


_links: WeakKeyDictionary[World, Links] = WeakKeyDictionary()
_scene_opener = cache(_SceneOpener)


def links_of(world: World) -> Links:
    if world not in _links:
        links = _links[world] = Links(world)
        _scene_opener().classes |= links.classes - {links.alias}
    return _links[world]
