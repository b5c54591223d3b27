"""A client's world, in which entities have the server's ids: those that it predicts, obstacles, and proxies.

A *proxy* has only a `Transform` and the shown components, and among platforms a body has what gives it a frame.
Ids from the server take whatever slots they name. What the prediction spawns takes slots above all of those, and lasts
until the next rollback.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from warband.adapters.poses import Poses
from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.components.movement import Floor, InheritedVelocity, Movement
from warband.components.network import Authority
from warband.ecs import Time, World, dtype_of, internals
from warband.ecs.reflection import ByteRows, StructuredArray
from warband.ecs.storage.directory import INDEX_MASK
from warband.ecs.storage.entities import Ids
from warband.kernel.primitives import address_of
from warband.kernel.span import MEMORY
from warband.net.protocol.codecs import codec_of
from warband.net.protocol.schema import ChainSpec, Schema, unshown_spec
from warband.net.replication.platform_frames import PlatformFrames, RelativePoses
from warband.net.replication.predicted_state import EntityState, KnownTypes, StateUpdate
from warband.net.replication.views import View
from warband.simulation.simulation import Simulation

_HEADROOM = 1024  # slots left above the server's highest, so that its next ones seldom meet the prediction's


def give_up_authority(sim: Simulation, schema: Schema) -> None:
    """Make a new simulation a client's."""
    sim.world.set_resource(Authority(predicting=True))
    for system in schema.server_only:
        sim._schedule.remove(system)
    sim._schedule.prepare(sim.world)


class Replica:
    """Writes state updates and views into a client's world."""

    def __init__(self, world: World, schema: Schema, frames: PlatformFrames) -> None:
        self._world = world
        self._frames = frames
        self._schema = schema
        self._frame_specs = [unshown_spec(Floor), unshown_spec(InheritedVelocity)]
        self._entities = internals.ForeignEntities(world)
        self._proxy_tables: dict[int, list[type]] = {}  # with the components of each
        self._proxies: Ids = np.empty(0, np.int64)
        self._owned: Ids = np.empty(0, np.int64)
        self._obstacle_slots: Ids = np.empty(0, np.int64)
        self._view: View | None = None  # that the proxies are from
        self._known: tuple[int, KnownTypes] | None = None  # with the world's count of types at the time

    def known_types(self) -> KnownTypes:
        count = internals.type_count(self._world)
        if self._known is None or self._known[0] != count:
            components = {codec.code: codec for codec in map(codec_of, internals.component_layouts(self._world))}
            events = {codec.code: codec for codec in map(codec_of, internals.event_layouts(self._world))}
            self._known = count, KnownTypes(components, events, frozenset([Transform, Body, Intent]))
        return self._known[1]

    def apply_state(self, update: StateUpdate) -> None:
        """Put the server's state in place of all that was predicted."""
        world = self._world
        ids = np.array(update.state.ids)
        world.despawn(self._predicted_ids())
        self._vacate_slots(ids)
        self._owned = ids
        self._entities.restart_local_ids(self._entities.first_local_slot)
        entities = [each._replace(components=dict(each.components)) for each in update.state.entities]
        for index, spec in enumerate(self._schema.chains):
            self._link_rows(spec, entities, index)
        for each in entities:
            self._entities.spawn(each.entity, {codec.cls: data for codec, data in each.components.items()})
        for codec, data in zip(self._schema.resources, update.state.resources, strict=True):
            address = address_of(world.resource(codec.cls))
            MEMORY[address : address + codec.size] = data
        time = world.resource(Time)
        time.tick = update.header.tick
        time.seconds = update.header.seconds
        internals.mark_events_read(world)
        for pending in update.events:
            internals.send_unread(world, pending.codec.cls, pending.codec.records(pending.records), pending.unread_by)

    def apply_view(self, view: View) -> None:
        """Have proxies for the entities of this view, and no others."""
        if view is self._view:
            return
        self._world.despawn(self._proxies[self._world.is_alive(self._proxies)])
        # An owned entity keeps its slot, as a state update is newer than a view.
        is_other = (view.poses.ids & INDEX_MASK != (self._owned & INDEX_MASK)[:, None]).all(axis=0)
        if self.has_obstacles:  # and so does an obstacle
            is_other &= ~np.isin(view.poses.ids & INDEX_MASK, self._obstacle_slots)
        ids = view.poses.ids[is_other]
        shown = view.shown[is_other]
        self._vacate_slots(ids)
        self._view = view
        self._proxies = ids
        self._proxy_tables = {}
        has = shown[:, [each.start - 1 for each in self._schema.shown]] != 0
        left = np.ones(len(ids), bool)
        while left.any():
            archetype = has[left.argmax()]
            alike = (has == archetype).all(axis=1)
            self._spawn_proxies(ids[alike], shown[alike], archetype)
            left &= ~alike

    def is_proxy(self, ids: Ids) -> NDArray[np.bool_]:
        return np.isin(ids, self._proxies)

    def observed(self, ids: Ids, cls: type) -> tuple[NDArray[np.bool_], StructuredArray]:
        """Which of these are proxies that have an observed component, and that component of each that has."""
        spec = self._schema.observed.get(cls)
        if spec is None or self._view is None:
            return np.zeros(len(ids), bool), np.empty(0, dtype_of(cls))
        has = self.is_proxy(ids)
        rows = self._view.shown[np.searchsorted(self._view.poses.ids, ids[has])]
        is_there = rows[:, spec.start - 1] != 0
        has[has] = is_there
        items = np.tile(spec.default, (is_there.sum(), 1))
        items[:, spec.selector] = rows[is_there, spec.start : spec.start + len(spec.offsets)]
        return has, spec.codec.records(items)

    @contextmanager
    def discarding_spawns(self) -> Iterator[None]:
        """Despawn what is spawned inside, of which the server will send its own."""
        self._entities.drop_free_slots()
        before = self._entities.local_ids()
        yield
        self._world.despawn(np.setdiff1d(self._entities.local_ids(), before))

    @property
    def has_obstacles(self) -> bool:
        return len(self._obstacle_slots) > 0

    def place_obstacles(self, all_ids: Ids, changed: Mapping[int, Mapping[type, bytes]]) -> None:
        """Spawn these obstacles afresh. One whose slot an owned entity has is left out for now."""
        self._obstacle_slots = all_ids & INDEX_MASK
        ids = np.array(list(changed), np.int64)
        ids = ids[~np.isin(ids & INDEX_MASK, self._owned[self._world.is_alive(self._owned)] & INDEX_MASK)]
        self._vacate_slots(ids)
        for entity in ids.tolist():
            self._entities.spawn(entity, changed[entity])

    def move_proxies(self, relative: RelativePoses) -> None:
        """Pose those of the entities that have proxies. Call it before each tick."""
        poses = self._frames.to_world(relative)
        self._pose_proxies(poses)
        if self._schema.has_platforms:
            rate = self._schema.tick_rate
            drifts = self._frames.to_world(relative, 1 / rate).positions - poses.positions
            self._write_proxies(poses.ids, InheritedVelocity, "value", drifts * rate)
        self._entities.drop_free_slots()

    def carry_proxies(self, relative: RelativePoses) -> None:
        """Pose them on their platforms as those stand now. Call it after each tick."""
        if self._schema.has_platforms:
            self._pose_proxies(self._frames.to_world(relative))

    def _pose_proxies(self, poses: Poses) -> None:
        for indices, transforms, rows in self._entities.find(poses.ids, self._proxy_tables, Transform):
            transforms["position"][rows] = poses.positions.take(indices, 0)
            transforms["yaw"][rows] = poses.yaws[indices]
        for cls in self._schema.riding_items if self._schema.has_platforms else ():
            self._write_proxies(poses.ids, cls, "position", poses.positions)

    def _write_proxies(self, ids: Ids, cls: type, field: str, values: NDArray[np.float64]) -> None:
        """Set a field in those of these proxies that have the component."""
        tables = [table for table, classes in self._proxy_tables.items() if cls in classes]
        for indices, column, rows in self._entities.find(ids, tables, cls) if tables else ():
            column[field][rows] = values[indices]

    def _predicted_ids(self) -> Ids:
        """Every entity that is no proxy, nor one of the server's obstacles."""
        return np.concatenate([self._owned[self._world.is_alive(self._owned)], self._entities.local_ids()])

    def _vacate_slots(self, ids: Ids) -> None:
        """Empty the slots of these ids."""
        entities = self._entities
        entities.drop_free_slots()
        if (highest := int((ids & INDEX_MASK).max(initial=0))) >= entities.first_local_slot:
            self._world.despawn(np.setdiff1d(self._predicted_ids(), self._owned))
            entities.restart_local_ids(highest + _HEADROOM)
        if len(occupants := entities.occupants(ids)):
            self._world.despawn(occupants)
            self._proxies = np.setdiff1d(self._proxies, occupants)
        entities.drop_free_slots()

    def _spawn_proxies(self, ids: Ids, shown: ByteRows, archetype: NDArray[np.bool_]) -> None:
        specs = [each for each, has in zip(self._schema.shown, archetype, strict=True) if has]
        classes = [Transform, *(each.codec.cls for each in specs)]
        if self._schema.has_platforms and Movement in classes:
            specs += [each for each in self._frame_specs if each.codec.cls not in classes]
            classes = [Transform, *(each.codec.cls for each in specs)]
        table, (transforms, *columns) = self._entities.spawn_many(ids, classes)
        self._proxy_tables[table] = classes
        transforms[:] = 0
        for spec, items in zip(specs, columns, strict=True):
            items[:] = spec.default
            items[:, spec.selector] = shown[:, spec.start : spec.start + len(spec.offsets)]

    def _link_rows(self, spec: ChainSpec, entities: list[EntityState], index: int) -> None:
        """Rebuild one chain's buffer. The links are made here, so no message can make one dangle or form a cycle."""
        chain, codec = spec
        rows = b""
        for each in entities:
            head_codec = each.codec_for(chain.component)
            if head_codec is None:
                continue
            records = codec.records(each.chains[index])
            head = head_codec.records(each.components[head_codec])
            order = np.arange(len(records))[:: -1 if chain.backwards else 1]
            links = np.append(order + len(rows) // codec.size, -1)
            head[chain.head] = links[0]
            records[chain.link][order] = links[1:]
            each.components[head_codec] = head.tobytes()
            rows += records.tobytes()
        self._world.set_resource(chain.resource())
        internals.refill_buffer(getattr(self._world.resource(chain.resource), chain.buffer), rows)
