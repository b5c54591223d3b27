"""Adoption: a bare world's entity for each esper entity that has a processor's host classes, for as long as it does."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias
from weakref import ref

import numpy as np

from warband.adapters.esper.defaults import default_component
from warband.adapters.esper.hooks import Components, all_entities
from warband.adapters.esper.links import Links
from warband.adapters.esper.rows import Pairs
from warband.adapters.esper.scene_links import SceneLinks
from warband.adapters.mirror.mirror import Mirror
from warband.ecs.declarations import relation_kind, require_instance_layout
from warband.errors import UsageError

Claimants: TypeAlias = "Mapping[ref[Adoption], frozenset[type] | None]"  # each with the host classes that it needs


class Adoption:
    """A processor's claims on entities. Those that several processors of one world claim are shared."""

    def __init__(self, links: Links, mirrors: Sequence[Mirror], adopt: Sequence[object], optional: set[type]) -> None:
        """`optional` are the classes of the components that come and go, which a new entity does not start with."""
        self._links = links
        self._hosts = frozenset(each.host for each in mirrors)
        self._required = frozenset(each.host for each in mirrors if not each.optional)
        self._adopts = bool(adopt)
        self._needed = self._required or None
        by_class = components_by_class(adopt)
        for each in mirrors:
            if not (each.optional or each.component in by_class or relation_kind(each.component)):
                by_class[each.component] = default_component(each.component)
        self._components = {cls: each for cls, each in by_class.items() if cls not in optional}
        self._classes = {*by_class, *(each.component for each in mirrors)}

    def update(self, scene: SceneLinks, entities: Sequence[int]) -> None:
        """Adopt or give up each of these esper entities, as its components now say."""
        claims = self._links.claims
        database = all_entities()
        me = ref(self)
        new = []
        joining = []
        for entity in entities:
            components = database.get(entity)
            if components is None:
                continue
            warband_id = scene.rows.id_of(entity)
            is_copy = warband_id in claims and scene.entity_of(warband_id) != entity  # made with the link
            if is_copy or (warband_id == 0 and scene.starts_anew(entity)):
                scene.unlink(entity)
                warband_id = None
            if warband_id is None:
                new += [entity] if self._wants(components) else []
            elif warband_id in claims and me in claims[warband_id]:
                if not self._keeps(components, claims[warband_id][me]):
                    self._give_up(scene, entity, warband_id)
            elif warband_id in claims and self._wants(components):
                joining.append(warband_id)
        self._links.despawn_orphans()
        self._join(joining)
        if new:
            ids = self._links.world.spawn_many(len(new), *self._components.values())
            for entity, warband_id in zip(new, ids.tolist(), strict=True):
                scene.link(entity, warband_id)
                claims[warband_id] = {me: self._needed}

    def serves(self, warband_id: int) -> bool:
        """False for an entity that only other processors want."""
        claimants = self._links.claims.get(warband_id)
        return claimants is None or ref(self) in claimants or not self._adopts

    def claim_spawned(self, spawned: Pairs) -> None:
        """One that a system spawned gets nothing of `adopt`, and needs only the host classes that it started with."""
        for entity, warband_id in spawned:
            self._links.claims[warband_id] = {ref(self): self._required.intersection(all_entities()[entity])}

    def _wants(self, components: Components) -> bool:
        return self._adopts and self._required <= components.keys() and not self._hosts.isdisjoint(components)

    def _keeps(self, components: Components, needed: frozenset[type] | None) -> bool:
        """Where all the mirrors are optional, none is needed, but one of them is."""
        return self._wants(components) if needed is None else needed <= components.keys()

    def _join(self, joining: list[int]) -> None:
        """Give entities that another processor made what they lack for this one."""
        if not joining:
            return
        world = self._links.world
        ids = np.array(joining, np.int64)
        ids = ids[world.is_alive(ids)]
        for cls, component in self._components.items():
            world.add(ids[~world.has(ids, cls)], component)
        for each in ids.tolist():
            self._links.claims[each] = {**self._links.claims[each], ref(self): self._needed}

    def _give_up(self, scene: SceneLinks, entity: int, warband_id: int) -> None:
        claimants = self._links.claims[warband_id] = dict(self._links.claims[warband_id])
        del claimants[ref(self)]
        others = [adoption for each in claimants if (adoption := each())]
        world = self._links.world
        if not world.is_alive(warband_id):  # its esper entity is deleted at the end of the frame
            return
        if others:
            world.remove(warband_id, *self._classes.difference(*(each._classes for each in others)))
        else:
            scene.unlink(entity)


def components_by_class(adopt: Sequence[object]) -> dict[type, object]:
    by_class = {require_instance_layout(each, "component").cls: each for each in adopt}
    if len(by_class) < len(adopt):
        raise UsageError("`adopt` has two components of one class. An entity has one of each.")
    return by_class
