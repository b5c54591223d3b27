"""A client's world, in which entities have the server's ids: its own estate, and stand-ins for the others.

Ids from the server take whatever slots they name. What the prediction spawns takes slots above all of those, and lasts
until the next rollback.
"""

import numpy as np
from numpy.typing import NDArray

from warband.adapters.poses import Poses
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.network import Authority
from warband.ecs import Time, World
from warband.ecs.channels import refill
from warband.ecs.directory import FREE_COUNT, ID_COLUMN, INDEX_MASK, SLOTS_USED
from warband.ecs.tables import Table
from warband.kernel.primitives import address_of
from warband.kernel.span import MEMORY
from warband.kernel.struct_layout import StructLayout
from warband.net.estate import Holding, Known, Mail, State, reader_code
from warband.net.shapes import shape_of
from warband.net.taps import unread
from warband.net.terms import Chained, Terms
from warband.net.views import View
from warband.simulation.simulation import Simulation

Ids = NDArray[np.int64]

_HEADROOM = 1024  # slots left above the server's highest, so that its next ones seldom meet the prediction's


def give_up_authority(sim: Simulation, terms: Terms) -> None:
    """Make a new simulation a client's."""
    sim.world.set_resource(Authority(predicting=True))
    for system in terms.server_only:
        sim._schedule.remove(system)
    sim._schedule.prepare(sim.world)


class Replica:
    def __init__(self, world: World, terms: Terms) -> None:
        self._world, self._storage, self._terms = world, world._storage, terms
        self._first_own_slot = 1
        self._tables: list[Table] = []  # of the stand-ins
        self._stand_ins: Ids = np.empty(0, np.int64)
        self._owned: Ids = np.empty(0, np.int64)
        self._showing: View | None = None
        self._known: tuple[tuple[int, int], Known] | None = None

    def known(self) -> Known:
        counts = len(self._storage.layouts), len(self._world._channels)
        if self._known is None or self._known[0] != counts:
            components = [shape_of(each) for each in self._storage.layouts if isinstance(each, StructLayout)]
            events = [shape_of(channel.layout) for channel in self._world._channels.values()]
            by_code = ({shape.code: shape for shape in shapes} for shapes in (components, events))
            self._known = counts, Known(*by_code, frozenset([Transform, Body, Intent]))  # type: ignore[call-arg, arg-type]
        return self._known[1]

    def take(self, state: State) -> None:
        """Put the server's state in place of all that was predicted."""
        world, ids = self._world, np.array(state.estate.ids)
        world.despawn(self._predicted())
        self._make_way(ids)
        self._owned, self._storage.entities.counts[SLOTS_USED] = ids, self._first_own_slot
        holdings = [Holding(each.entity, dict(each.components), each.chains) for each in state.estate.holdings]
        for index, chained in enumerate(self._terms.chains):
            self._chain(chained, holdings, index)
        for holding in holdings:
            self._spawn(holding)
        for shape, data in zip(self._terms.resources, state.estate.resources, strict=True):
            address = address_of(world.resource(shape.cls))
            MEMORY[address : address + shape.size] = data
        time = world.resource(Time)
        time.tick, time.seconds = state.progress.tick, state.progress.seconds
        self._deliver(state.mail)

    def show(self, view: View) -> None:
        """Have stand-ins for the entities of this view, and no others."""
        if view is self._showing:
            return
        world, ids = self._world, view.poses.ids
        world.despawn(self._stand_ins[world.is_alive(self._stand_ins)])
        others = (ids & INDEX_MASK != (self._owned & INDEX_MASK)[:, None]).all(axis=0)  # an estate is newer than a view
        ids, shown = ids[others], view.shown[others]
        self._make_way(ids)
        self._showing, self._stand_ins, self._tables = view, ids, []
        has = shown[:, [each.start - 1 for each in self._terms.shown]] != 0
        left = np.ones(len(ids), bool)
        while left.any():
            pattern = has[left.argmax()]
            alike = (has == pattern).all(axis=1)
            self._spawn_stand_ins(ids[alike], shown[alike], pattern)
            left &= ~alike

    def pose(self, poses: Poses) -> None:
        """Move those stand-ins that there are. Call it before each tick."""
        entities, component = self._storage.entities, self._storage.number_of(Transform)
        slots = np.minimum(poses.ids & INDEX_MASK, len(entities.ids) - 1)
        tables = np.where(entities.ids[slots] == poses.ids, entities.tables[slots], -1)
        for table in self._tables:
            there, transforms = np.flatnonzero(tables == table.number), table.view(component)
            rows = entities.rows[slots[there]]
            transforms["position"][rows], transforms["yaw"][rows] = poses.positions.take(there, 0), poses.yaws[there]
        entities.counts[FREE_COUNT] = 0  # a freed slot is the server's to give out

    def _predicted(self) -> Ids:
        """Every entity that is no stand-in."""
        slots = self._storage.entities.ids[self._first_own_slot : self._storage.entities.counts[SLOTS_USED]]
        return np.concatenate([self._owned[self._world.is_alive(self._owned)], slots[slots > 0]])

    def _make_way(self, ids: Ids) -> None:
        """Empty the slots of these ids."""
        entities, slots = self._storage.entities, ids & INDEX_MASK
        entities.counts[FREE_COUNT] = 0
        if (highest := int(slots.max(initial=0))) >= self._first_own_slot:
            self._world.despawn(np.setdiff1d(self._predicted(), self._owned))
            self._first_own_slot = entities.counts[SLOTS_USED] = highest + _HEADROOM
            entities.make_room(self._first_own_slot)
        if (holders := entities.ids[slots]).max(initial=0) > 0:
            self._world.despawn(holders[holders > 0])
            self._stand_ins = np.setdiff1d(self._stand_ins, holders)
        entities.counts[FREE_COUNT] = 0

    def _spawn(self, holding: Holding) -> None:
        storage = self._storage
        values = {storage.number_of(shape.cls): data for shape, data in holding.components.items()}
        storage.table_for(frozenset(values)).append(holding.entity, storage.entities)
        storage.change(holding.entity, values)

    def _spawn_stand_ins(self, ids: Ids, shown: NDArray[np.uint8], pattern: NDArray[np.bool_]) -> None:
        storage, transform = self._storage, self._storage.number_of(Transform)
        parts = {
            storage.number_of(each.shape.cls): each for each, has in zip(self._terms.shown, pattern, strict=True) if has
        }
        table = storage.table_for(frozenset([transform, *parts]))
        rows = table.append_many(ids, storage.entities)
        self._tables.append(table)
        for component in table.columns.keys() - {ID_COLUMN}:
            items = table.columns[component][rows].view(np.uint8).reshape(len(ids), -1)
            items[:] = parts[component].default if component in parts else 0
            if part := parts.get(component):
                items[:, part.quick_places] = shown[:, part.start : part.start + len(part.places)]

    def _chain(self, chained: Chained, holdings: list[Holding], index: int) -> None:
        """Link the rows afresh, so that no message can make a chain that leads astray or round."""
        chain, shape = chained
        rows = b""
        for holding in holdings:
            holder = next((each for each in holding.components if each.cls is chain.component), None)
            if holder is None:
                continue
            records, record = shape.records(holding.chains[index]), holder.records(holding.components[holder])
            order = np.arange(len(records))[:: -1 if chain.backwards else 1]
            links = np.append(order + len(rows) // shape.size, -1)
            record[chain.head], records[chain.link][order] = links[0], links[1:]
            holding.components[holder], rows = record.tobytes(), rows + records.tobytes()
        self._world.set_resource(chain.resource())
        refill(getattr(self._world.resource(chain.resource), chain.buffer), rows)

    def _deliver(self, mail: list[Mail]) -> None:
        channels = self._world._channels
        for channel, readers in unread(self._world):
            for reader in readers:
                channel.cursors[reader][0] = channel.log.end
        for shape, records, unseen in mail:
            channel = channels[shape.cls]
            channel.send(shape.records(records))
            for reader, cursor in channel.cursors.items():
                cursor[0] = channel.log.end - unseen.get(reader_code(reader), 0)
