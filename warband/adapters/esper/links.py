"""Which esper entities stand for which entities of a Warband world. All the processors of that world share this.

Links live as long as their world, and so hold only ids, and the world itself weakly.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, ref

import esper
import numpy as np

from warband.adapters.esper.clock import SharedClock
from warband.adapters.esper.hooks import Listener, all_entities, listen
from warband.adapters.esper.linked import Linked
from warband.adapters.esper.parking import Parking
from warband.adapters.esper.restoring import LinkHistory
from warband.adapters.esper.scene_links import SceneLinks
from warband.adapters.id_lookup import NO_IDS, is_among
from warband.components.body import Body
from warband.ecs import World
from warband.ecs.internals import content_of, observe_snapshots

if TYPE_CHECKING:
    from warband.adapters.esper.adoption import Claimants
    from warband.simulation.context import Context


class Links:
    """A Warband world's links, over all esper worlds."""

    def __init__(self, world: World) -> None:
        self._world = ref(world)
        self.scenes: dict[str, SceneLinks] = {}
        self.orphans: set[int] = set()  # ids that have lost a link, and perhaps their last
        self.parking = Parking()
        self.clock = SharedClock()
        self.context: ref[Context] | None = None  # of a simulation's characters
        self.alias: type = type("Linked", (), {})  # esper files a `Linked` under this if another world's came first
        self.character: type | None = None
        self.crowd: type | None = None
        if content_of(world) is not None:
            from warband.simulation.characters import Character, Crowd  # a bare world does without the gameplay

            self.character = Character
            self.crowd = Crowd
        self.classes = frozenset(filter(None, [Linked, self.alias, self.character, self.crowd]))
        # For each entity that a processor has adopted or spawned: those that want it.
        # A value is replaced and never changed, so that a shallow copy can go with a snapshot.
        self.claims: dict[int, Claimants] = {}
        observe_snapshots(world, LinkHistory(self))

    @property
    def world(self) -> World:
        world = self._world()
        assert world is not None  # whoever asks holds it
        return world

    def scene(self) -> SceneLinks:
        """The links of the current esper world."""
        name = esper.current_world
        if name not in self.scenes:
            self.scenes[name] = SceneLinks(self)
        return self.scenes[name]

    def owns(self, link: Any) -> bool:
        if isinstance(link, Linked):
            return link.world is self._world()
        if link is None or link._context.world is not self._world():
            return False
        self.context = ref(link._context)
        return True

    def add_orphans(self, ids: Sequence[int]) -> None:
        self.orphans.update(ids)
        world = self._world()
        if world and len(self.orphans) > 2 * (len(world) + len(self.claims)) + 1000:  # no processor runs any more
            self.orphans = {each for each in self.orphans if each in self.claims or world.is_alive(each)}

    def abandon(self, link: Any) -> None:
        """Have what a link stands for despawned, unless an esper entity has it by the next frame."""
        if self.owns(link):
            self.add_orphans([int(link.id)])

    def forget_scene(self, name: str) -> None:
        del self.scenes[name]

    def despawn_orphans(self) -> None:
        """Despawn whatever has lost its last esper entity."""
        if not self.orphans:
            return
        ids = np.array(sorted(self.orphans), np.int64)
        self.orphans.clear()
        for scene in self.scenes.values():
            ids = ids[~scene.holds(ids)]
        for each in ids.tolist():
            self.claims.pop(each, None)
        world = self.world
        context = self.context and self.context()
        if context and self.crowd and len(characters := ids[world.has(ids, Body)]):
            self.crowd(context, characters).despawn()  # so that what belongs to them, such as a mount, goes too
        world.despawn(ids[world.is_alive(ids)])

    def park_other_scenes(self, scene: SceneLinks) -> None:
        """Hide from the systems what processors have made for other esper worlds, as esper hides its own entities."""
        away = np.concatenate([NO_IDS, *(each.rows.ids for each in self.scenes.values() if each is not scene)])
        away = away[~is_among(away, scene.rows.ids)] if len(away) and self.claims else NO_IDS
        self.parking.keep(self.world, away, self.claims)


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
