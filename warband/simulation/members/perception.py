"""The members that tell what a character senses now. They change nothing."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.body import Body, Transform
from warband.components.perception import Sense
from warband.components.terrain import Terrain
from warband.content.perception import PERCEPTION, PerceptionTable
from warband.ecs import Time, World, dtype_of, local
from warband.simulation.members.base import Members, query
from warband.simulation.members.effects import EffectMembers
from warband.simulation.members.outcomes import labels, table_of
from warband.simulation.sheets import read_tags
from warband.spatial import Neighbour
from warband.systems.input.perception import Survey, Watcher, survey


class PerceptionMembers(EffectMembers):
    __slots__ = ()

    @query(Sense)
    def sense_of(self, other: Members | ArrayLike) -> NDArray[np.str_]:
        """How it senses another: "sight", "night_vision", "thermal_vision", "smell" or "none"."""
        watchers = self._watchers("sense_of")
        watchers["only"] = _bodies(self._context.world, self._characters(other, "other"))
        return labels(Sense, self._survey(watchers, np.empty(0, np.int64))["sense"])

    def sensed(self) -> np.recarray[Any, Any]:
        """A record for everyone that it senses, mounts and the dead included: `who`, `other` and `sense`."""
        watchers = self._watchers("sensed")
        everybody = np.concatenate([np.empty(0, np.int64), *(ids for ids, _ in self._context.world.query(Body))])
        found = self._survey(watchers, everybody)
        found = found[np.lexsort((found["other"], found["who"]))]
        return table_of(who=found["who"], other=found["other"], sense=labels(Sense, found["sense"]))

    def sensed_hazards(self) -> np.recarray[Any, Any]:
        """A record for each hazard that it smells: `who`, and the `volume`, by its place in `Level.volumes`."""
        watchers, context = self._watchers("sensed_hazards"), self._context
        table, tag = context.world.resource(PerceptionTable), context.content[PERCEPTION].hazard_zone
        word, bit = divmod(table.smell, 64)
        noses = watchers[(watchers["tags"]["words"][:, word] >> bit & 1 == 1) & watchers["body"]["alive"]]
        positions, reach = noses["transform"]["position"], np.asarray(table.kinds)["smell"][noses["body"]["kind"]]
        found = [np.empty((0, 2), np.int64)]
        for number, volume in enumerate(context.level.volumes):
            if volume.tag == tag:
                gaps = np.linalg.norm(positions - np.clip(positions, tuple(volume.low), tuple(volume.high)), axis=1)
                found.append(np.stack(np.broadcast_arrays(noses["entity"][gaps <= reach], number), axis=1))
        who, volumes = np.concatenate(found).T
        return table_of(who=who, volume=volumes)

    def _watchers(self, member: str) -> NDArray[Any]:
        self._require("perception", member)
        self._require_character(member)
        watchers = np.zeros(len(self._ids), dtype_of(Watcher))
        watchers["entity"], watchers["tags"] = self._ids, read_tags(self._context.world, self._ids)
        watchers["transform"], watchers["body"] = self._read(Transform), self._read(Body)
        return watchers

    def _survey(self, watchers: NDArray[Any], others: NDArray[np.int64]) -> NDArray[Any]:
        world, result = self._context.world, local(Survey())
        table, terrain, seconds = world.resource(PerceptionTable), world.resource(Terrain), world.resource(Time).seconds
        survey(table, terrain, seconds, watchers, _bodies(world, others), result)
        return np.asarray(result.found)


def _bodies(world: World, ids: NDArray[np.int64]) -> NDArray[Any]:
    bodies, entries = world.read(ids, Body), np.zeros(len(ids), dtype_of(Neighbour))
    entries["entity"], entries["position"] = ids, world.read(ids, Transform)["position"]
    for field in ("radius", "height", "team", "alive"):
        entries[field] = bodies[field]
    return entries
