"""The character member for melee target selection."""

import numpy as np
from numpy.typing import NDArray

from warband.components.abilities import Loadout
from warband.components.attributes import Attributes
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.content.melee.table import MeleeTable
from warband.ecs import World, dtype_of, local
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.features.movement.frames import read_frames
from warband.simulation.features.obstacles.queries import current_terrain
from warband.simulation.members.base import entity_property
from warband.spatial import Neighbour, NeighbourGrid
from warband.systems.melee.targeting import AttackerState, pick_targets


class MeleeMembers(EffectMembers):
    __slots__ = ()

    @entity_property
    def strike_target(self) -> NDArray[np.int64]:
        """The enemy that a strike would target, if it were pressed now."""
        self._require_feature("melee", "strike_target")
        self._require_character("strike_target")
        world = self._context.world
        targets = np.zeros(len(self._ids), np.int64)
        attackers = np.zeros(len(self._ids), dtype_of(AttackerState))
        attackers["entity"] = self._ids
        for field, component in (("transform", Transform), ("body", Body), ("intent", Intent), ("loadout", Loadout)):
            attackers[field] = self._read(component)
        geometry = current_terrain(world).geometry
        pick_targets(
            world.resource(MeleeTable),
            geometry,
            read_frames(world),
            attackers,
            _hittable_bodies(world),
            local(NeighbourGrid()),
            targets,
        )
        return targets


def _hittable_bodies(world: World) -> NDArray[np.void]:
    tables = [np.zeros(0, dtype_of(Neighbour))]
    for ids, transforms, bodies in world.query(Transform, Body, having=[Attributes]):
        table = np.zeros(len(ids), dtype_of(Neighbour))
        table["entity"] = ids
        table["position"] = transforms["position"]
        table["height"] = bodies["height"]
        table["team"] = bodies["team"]
        table["alive"] = bodies["alive"]
        tables.append(table)
    return np.concatenate(tables, dtype=dtype_of(Neighbour))
