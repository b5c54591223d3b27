"""Optional components: those that a Warband entity has for as long as its esper entity has a host class."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import compress

import esper
import numpy as np

from warband.adapters.esper.defaults import default_component
from warband.adapters.esper.hooks import all_entities
from warband.adapters.esper.rows import Pairs, Rows, with_host
from warband.adapters.id_lookup import NO_IDS, is_among
from warband.adapters.mirror.copier import Copier
from warband.adapters.mirror.mirror import Mirror
from warband.adapters.stepper import Stepper
from warband.ecs import World
from warband.ecs.storage.entities import Ids
from warband.errors import UsageError


class OptionalComponent:
    """One such component, in one esper world. Unless all its mirrors copy in, the host's follows it in turn."""

    def __init__(self, cls: type, mirrors: Sequence[Mirror], copiers: Sequence[Copier], template: object) -> None:
        self._cls = cls
        self._copiers = [each for each in copiers if each.component is cls]
        self._template = default_component(cls) if template is None else template
        own = [each for each in mirrors if each.component is cls]
        self._hosts = list(dict.fromkeys(each.host for each in own))
        self._removable = set(self._hosts) - {each.host for each in mirrors if not each.optional}
        self._attributes = [name for each in mirrors if each.host is self._hosts[0] for name in each._attributes]
        self.is_two_way = any(each.direction != "in" for each in own)
        self._agreed = NO_IDS  # those that had it when one side last followed the other

    def follow_host(self, world: World, linked: Rows, tables: Mapping[type, Rows]) -> None:
        hosted = self._hosted(tables)
        wanted = is_among(linked.ids, hosted)
        differs = wanted != world.has(linked.ids, self._cls)
        if differs.any():
            ids = linked.ids[differs]
            wanted = wanted[differs]
            due = world.is_alive(ids)
            if self.is_two_way:  # the rest differ because Warband's side has changed
                due &= wanted != is_among(ids, self._agreed)
            world.add(ids[due & wanted], self._template)
            world.remove(ids[due & ~wanted], self._cls)
        self._agreed = hosted

    def follow_warband(self, world: World, linked: Rows, tables: Mapping[type, Rows]) -> None:
        ids = linked.ids
        has = world.has(ids, self._cls)
        rows = np.flatnonzero(has != is_among(ids, self._hosted(tables)))
        if len(rows):
            rows = rows[world.is_alive(ids[rows]) & (has[rows] != is_among(ids[rows], self._agreed))]
        self._add_hosts(world, [(linked.entities[row], int(ids[row])) for row in rows[has[rows]]])
        for row in rows[~has[rows]]:
            for host in self._removable.intersection(all_entities()[linked.entities[row]]):
                esper.remove_component(linked.entities[row], host)
        self._agreed = ids[has]

    def start_spawned(self, stepper: Stepper, spawned: Pairs) -> None:
        """An entity that a system spawned has the component on both sides if it has it on either."""
        world = stepper.world
        ids = np.array([warband_id for _, warband_id in spawned], np.int64)
        has = world.has(ids, self._cls)
        is_hosted = np.array([not all_entities()[entity].keys().isdisjoint(self._hosts) for entity, _ in spawned])
        self._add_hosts(world, list(compress(spawned, has & ~is_hosted)))
        if (lacks := is_hosted & ~has).any():
            world.add(ids[lacks], self._template)
            for copier in self._copiers:
                copier.start_component(stepper, *with_host(list(compress(spawned, lacks)), copier.host))

    def forget(self, ids: Ids) -> None:
        self._agreed = self._agreed[~is_among(self._agreed, ids)]

    def _hosted(self, tables: Mapping[type, Rows]) -> Ids:
        return np.concatenate([tables[host].ids for host in self._hosts])

    def _add_hosts(self, world: World, pairs: Pairs) -> None:
        for entity, _ in pairs:
            esper.add_component(entity, self._new_host())
        for copier in self._copiers if pairs else ():
            copier.start_host(world, *with_host(pairs, copier.host), skip_defaults=False)

    def _new_host(self) -> object:
        """Its mirrored attributes are filled in before the frame ends."""
        host = self._hosts[0]
        for arguments in ({}, dict.fromkeys(self._attributes)):
            with suppress(TypeError):
                return host(**arguments)
        raise UsageError(
            f"A system added {self._cls.__name__}, and {host.__name__}() cannot be made to go with it. "
            "Give its arguments defaults."
        )


def optional_classes(mirrors: Sequence[Mirror]) -> list[type]:
    """The components that come and go. None does that another mirror needs, or that Warband's own systems do."""
    needed = {each.component for each in mirrors if not each.optional}
    classes = dict.fromkeys(each.component for each in mirrors if each.component not in needed)
    return [cls for cls in classes if not cls.__module__.startswith("warband.")]
