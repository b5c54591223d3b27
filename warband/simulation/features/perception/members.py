"""Character members that query what it senses now. They change nothing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.body import Body, Transform
from warband.components.perception import Sense
from warband.content.perception.schema import PERCEPTION
from warband.content.perception.table import PerceptionTable
from warband.ecs import Time, World, dtype_of, local
from warband.simulation.features.effects.batch_reads import read_tags
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.features.movement.frames import read_frames
from warband.simulation.features.obstacles.queries import current_terrain
from warband.simulation.members.base import Members, batch_method
from warband.simulation.members.results import Records, build_records, codes_to_names
from warband.spatial import Neighbour
from warband.spatial.vector_arrays import lengths_of
from warband.systems.perception import SenseQuery, SenseQueryResults, run_sense_queries


class PerceptionMembers(EffectMembers):
    __slots__ = ()

    @batch_method(Sense)
    def sense_of(self, other: Members | ArrayLike) -> NDArray[np.str_]:
        """How it senses another: "sight", "night_vision", "thermal_vision", "smell" or "none"."""
        queries = self._build_queries("sense_of")
        queries["only"] = _read_neighbours(self._context.world, self._character_ids(other, "other"))
        return codes_to_names(Sense, self._run_queries(queries, np.empty(0, np.int64))["sense"])

    def sensed(self) -> Records:
        """A record for everyone that it senses, mounts and the dead included: `who`, `other` and `sense`."""
        queries = self._build_queries("sensed")
        everybody = np.concatenate([np.empty(0, np.int64), *(ids for ids, _ in self._context.world.query(Body))])
        found = self._run_queries(queries, everybody)
        found = found[np.lexsort((found["other"], found["who"]))]
        return build_records(who=found["who"], other=found["other"], sense=codes_to_names(Sense, found["sense"]))

    def sensed_hazards(self) -> Records:
        """A record for each hazard that it smells: `who`, and the `volume`, by its index in `Level.volumes`."""
        queries = self._build_queries("sensed_hazards")
        context = self._context
        table = context.world.resource(PerceptionTable)
        tag = context.content[PERCEPTION].hazard_zone
        word, bit = divmod(table.smell, 64)
        smelling = queries[(queries["tags"]["words"][:, word] >> bit & 1 == 1) & queries["body"]["alive"]]
        positions = smelling["transform"]["position"]
        reach = np.asarray(table.kinds)["smell"][smelling["body"]["kind"]]
        found = [np.empty((0, 2), np.int64)]
        for number, volume in enumerate(context.level.volumes):
            if volume.tag == tag:
                gaps = lengths_of(positions - np.clip(positions, tuple(volume.low), tuple(volume.high)))
                found.append(np.stack(np.broadcast_arrays(smelling["entity"][gaps <= reach], number), axis=1))
        who, volumes = np.concatenate(found).T
        return build_records(who=who, volume=volumes)

    def _build_queries(self, member: str) -> NDArray[np.void]:
        self._require_feature("perception", member)
        self._require_character(member)
        queries = np.zeros(len(self._ids), dtype_of(SenseQuery))
        queries["entity"] = self._ids
        queries["tags"] = read_tags(self._context.world, self._ids)
        queries["transform"] = self._read(Transform)
        queries["body"] = self._read(Body)
        return queries

    def _run_queries(self, queries: NDArray[np.void], others: NDArray[np.int64]) -> NDArray[np.void]:
        world = self._context.world
        result = local(SenseQueryResults())
        table = world.resource(PerceptionTable)
        terrain = current_terrain(world)
        seconds = world.resource(Time).seconds
        run_sense_queries(table, terrain, read_frames(world), seconds, queries, _read_neighbours(world, others), result)
        return np.asarray(result.found)


def _read_neighbours(world: World, ids: NDArray[np.int64]) -> NDArray[np.void]:
    bodies = world.read(ids, Body)
    entries = np.zeros(len(ids), dtype_of(Neighbour))
    entries["entity"] = ids
    entries["position"] = world.read(ids, Transform)["position"]
    for field in ("radius", "height", "team", "alive"):
        entries[field] = bodies[field]
    return entries
