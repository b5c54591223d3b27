"""View updates: a server sends as much of each view as the path has room for, and a client puts them together.

Each update fits a datagram and stands alone, so a lost one delays only its own entities. Those that have left
the view are named in every send until the client acknowledges one.
"""

import math
import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.adapters.poses import Poses
from warband.ecs.reflection import ByteRows
from warband.ecs.storage.directory import INDEX_MASK
from warband.ecs.storage.entities import Ids
from warband.net.protocol.schema import Schema
from warband.net.protocol.wire import (
    MAX_DATAGRAM,
    MalformedError,
    MessageKind,
    Unpacker,
    as_byte_rows,
    deflate_message,
    encode_to_fit,
    inflate_message,
    pack_columns,
    pack_rows,
    pack_uint,
)
from warband.net.replication.platform_frames import PlatformFrames, RelativePoses
from warband.net.replication.predicted_state import check_ids
from warband.net.replication.views import MAX_IN_VIEW, MAX_SPEED, STEPS_PER_METRE, Position, View
from warband.spatial.vector_arrays import lengths_of

_HEADER = struct.Struct("<I3q")  # the tick, and the corner that positions are counted from
_POSE = np.dtype([("id_delta", "<i8"), ("position", "<u4", 3), ("yaw", "u1")])
_YAW_STEP = math.tau / 256
_NO_IDS: Ids = np.empty(0, np.int64)

_NEAR_PRIORITY = 7.0  # how many times as often as the furthest the nearest entities and other players are sent
_NEAR_RANK = 10  # the priority is halfway down at the entity that is this far along, in order of distance
_NEW_AGE = 0.5  # seconds that an entity counts as having waited when it comes into view
_MIN_UPDATE_BYTES = 400  # bytes that are worth an update
_MAX_REMOVED = 2 * MAX_IN_VIEW  # unacknowledged. Past it nothing new comes into view, which bounds both sides' memory
_MAX_KNOWN = _MAX_REMOVED + 2 * MAX_IN_VIEW
_EXTRAPOLATION_SECONDS = 0.3  # at most, for an entity that was left out of an update
_EXTRAPOLATION_METRES = 1.5


class ViewUpdate(NamedTuple):
    """The message that carries part of a view."""

    view: View  # of some of the entities
    removed: Ids = _NO_IDS

    def encode(self, schema: Schema) -> bytes:
        ids, positions, yaws = self.view.poses
        quantised = np.rint(positions * STEPS_PER_METRE).astype(np.int64)
        corner = quantised.min(axis=0) if len(ids) else np.zeros(3, np.int64)
        poses = np.empty(len(ids), _POSE)
        poses["id_delta"] = _deltas(ids)
        poses["position"] = quantised - corner
        poses["yaw"] = np.rint(yaws / _YAW_STEP).astype(np.int64) % 256
        rows = pack_rows(as_byte_rows(poses)) + _pack_shown(self.view.shown, schema)
        removed = pack_rows(as_byte_rows(_deltas(self.removed)))
        return deflate_message(MessageKind.VIEW, _HEADER.pack(self.view.tick, *corner) + rows + removed)

    @classmethod
    def decode(cls, message: bytes, schema: Schema) -> "ViewUpdate":
        unpacker = inflate_message(message)
        tick, *corner = unpacker.read_struct(_HEADER)
        poses = np.frombuffer(unpacker.read_rows(_POSE.itemsize).tobytes(), _POSE)
        shown = _read_shown(unpacker, len(poses), schema)
        removed = np.cumsum(np.frombuffer(unpacker.read_rows(8).tobytes(), "<i8"))
        unpacker.expect_end()
        ids = np.cumsum(poses["id_delta"])
        check_ids(ids)
        if (schema.platforms_in(shown) >= schema.platform_count).any():
            raise MalformedError("there is no such platform")
        positions = (poses["position"] + np.array(corner, np.float64)) / STEPS_PER_METRE
        yaws = (poses["yaw"].astype(np.int8) * _YAW_STEP).astype(np.float32)
        return cls(View(tick, Poses(ids, positions, yaws), shown), removed)


class ViewSender:
    """A priority accumulator for one client: an entity's priority grows while it waits, so each is sent in time."""

    def __init__(self, schema: Schema, frames: PlatformFrames) -> None:
        self._schema = schema
        self._frames = frames
        self._new_age = _NEW_AGE * schema.tick_rate
        self._ids = _NO_IDS  # the last view's entities
        self._sent_at = np.empty(0)  # and the tick on which each was last sent
        self._removed: dict[int, int] = {}  # the tick on which each left the view
        self._bytes_per_entity = 10.0  # of an entity in an update, lately

    def estimate_size(self, view: View) -> int:
        """About how many bytes all of it would take."""
        return _MIN_UPDATE_BYTES + int(len(view.poses.ids) * self._bytes_per_entity)

    def acknowledge(self, tick: int) -> None:
        self._removed = {entity: left for entity, left in self._removed.items() if left > tick}

    def encode_updates(self, view: View, centre: Position, players: Ids, budget: int) -> list[bytes]:
        """The messages for a view: at least one, and about `budget` bytes in all."""
        view = self._track(view)
        waiting = self._by_priority(view, centre, players)
        removed = np.array(sorted(self._removed), np.int64)
        messages: list[bytes] = []
        while not messages or (len(waiting) and budget >= _MIN_UPDATE_BYTES):
            size = min(max(budget, _MIN_UPDATE_BYTES) + 2 * len(removed), MAX_DATAGRAM)
            count = min(max(int(0.95 * size / self._bytes_per_entity), 1), len(waiting))
            message, count = encode_to_fit(partial(_encode_first, self._schema, view, waiting, removed), count, size)
            if count < len(waiting) and not messages:  # a full update, which gives a fair figure
                self._bytes_per_entity += (min(len(message), size) / count - self._bytes_per_entity) / 2
            messages.append(message)
            self._sent_at[waiting[:count]] = view.tick
            waiting = waiting[count:]
            removed = _NO_IDS
            budget -= len(message)
        return messages

    def _track(self, view: View) -> View:
        """Note which entities have entered and left the view, and give the part of it that may be sent."""
        rows, is_known = _find_sorted(self._ids, view.poses.ids)
        if len(self._removed) > _MAX_REMOVED:
            view = view.take(np.flatnonzero(is_known))
            rows = rows[is_known]
            is_known = is_known[is_known]
        ids = view.poses.ids
        for entity in ids[~is_known].tolist():
            self._removed.pop(entity, None)
        self._removed.update(dict.fromkeys(np.delete(self._ids, rows[is_known]).tolist(), view.tick))
        sent_at = np.full(len(ids), view.tick - self._new_age)
        sent_at[is_known] = self._sent_at[rows[is_known]]
        self._ids = ids
        self._sent_at = sent_at
        return view

    def _by_priority(self, view: View, centre: Position, players: Ids) -> NDArray[np.intp]:
        ranks = np.empty(len(self._ids))
        positions = self._frames.to_world(RelativePoses(view.poses, self._schema.platforms_in(view.shown))).positions
        ranks[((positions - centre) ** 2).sum(axis=1).argsort(kind="stable")] = np.arange(len(ranks))
        rows, is_in_view = _find_sorted(self._ids, players)
        ranks[rows[is_in_view]] = 0
        weights = 1 + (_NEAR_PRIORITY - 1) / (1 + (ranks / _NEAR_RANK) ** 2)
        return np.argsort((self._sent_at - view.tick) * weights, kind="stable")


class _ReceivedEntities(NamedTuple):
    """The latest received state of some entities, a row for each."""

    ids: Ids
    positions: NDArray[np.float64]
    yaws: NDArray[np.float32]
    shown: ByteRows
    ticks: NDArray[np.int64]
    velocities: NDArray[np.float64]  # metres a tick, between its last two updates

    def take(self, rows: NDArray[np.intp]) -> "_ReceivedEntities":
        ids, positions, yaws, shown, ticks, velocities = self
        return _ReceivedEntities(ids[rows], positions[rows], yaws[rows], shown[rows], ticks[rows], velocities[rows])

    def joined(self, other: "_ReceivedEntities") -> "_ReceivedEntities":
        """The rows of both, in order of id."""
        pairs: Iterable[tuple[Any, Any]] = zip(self, other, strict=True)
        both = _ReceivedEntities(*(np.concatenate(pair) for pair in pairs))
        return both.take(np.argsort(both.ids))


class ViewReceiver:
    """Merges a client's view updates into whole views, extrapolating the entities that were not sent."""

    def __init__(self, schema: Schema) -> None:
        self._tick_rate = schema.tick_rate
        self._schema = schema
        self._tick = -1  # of the newest update
        self._to_acknowledge: int | None = None
        points = np.empty((0, 3))
        shown = np.empty((0, schema.shown_width), np.uint8)
        yaws = np.empty(0, np.float32)
        self._known = _ReceivedEntities(_NO_IDS, points, yaws, shown, _NO_IDS, points)  # in order of id

    def add(self, updates: Sequence[ViewUpdate]) -> list[View]:
        """A whole view for each of their ticks, oldest first, but none from before the newest that it has given."""
        by_tick = defaultdict(list)
        for update in updates:
            by_tick[update.view.tick].append(update)
        views = []
        for tick in sorted(by_tick):
            self._tick = max(self._tick, tick)
            self._merge(tick, by_tick[tick])
            if tick == self._tick:
                views.append(self._build_view())
        return views

    def acknowledgement(self) -> bytes | None:
        """The message that is owed to the server, if one is."""
        tick = self._to_acknowledge
        self._to_acknowledge = None
        return None if tick is None else bytes([MessageKind.VIEW_ACK]) + pack_uint(tick, 4)

    def _merge(self, tick: int, updates: list[ViewUpdate]) -> None:
        known = self._known
        fresh = self._fresh_states(tick, [each.view for each in updates])
        stays = ~np.isin(known.ids & INDEX_MASK, fresh.ids & INDEX_MASK)  # by slot, which a newer entity may have taken
        removed = np.concatenate([each.removed for each in updates])
        if len(removed) and tick == self._tick:
            stays &= ~np.isin(known.ids, removed)
            self._to_acknowledge = tick
        if stays.sum() + len(fresh.ids) > _MAX_KNOWN:
            raise MalformedError("it brings too many entities into view")
        self._known = known.take(np.flatnonzero(stays)).joined(fresh)

    def _fresh_states(self, tick: int, views: list[View]) -> _ReceivedEntities:
        """What these add to what is known. A late update brings in nothing new, as that may since have been removed."""
        known = self._known
        ids, positions, yaws, shown = map(
            np.concatenate, zip(*((*each.poses, each.shown) for each in views), strict=True)
        )
        rows, is_known = _find_sorted(known.ids, ids)
        rows = rows[is_known]
        ages = tick - known.ticks[rows]
        velocities = np.zeros((len(ids), 3))
        velocities[is_known] = (positions[is_known] - known.positions[rows]) / np.maximum(ages, 1)[:, None]
        velocities[lengths_of(velocities) > MAX_SPEED / self._tick_rate] = 0
        if self._schema.has_platforms:  # positions in two frames give no velocity
            changed = self._schema.platforms_in(shown[is_known]) != self._schema.platforms_in(known.shown[rows])
            velocities[np.flatnonzero(is_known)[changed]] = 0
        is_fresh = np.full(len(ids), tick == self._tick)
        is_fresh[is_known] = ages > 0
        _, firsts = np.unique(ids & INDEX_MASK, return_index=True)  # a datagram may come twice
        received = _ReceivedEntities(ids, positions, yaws, shown, np.full(len(ids), tick), velocities)
        return received.take(firsts[is_fresh[firsts]])

    def _build_view(self) -> View:
        known = self._known
        ages = np.minimum(self._tick - known.ticks, _EXTRAPOLATION_SECONDS * self._tick_rate)
        displacements = known.velocities * ages[:, None]
        displacements /= np.maximum(lengths_of(displacements) / _EXTRAPOLATION_METRES, 1)[:, None]
        return View(self._tick, Poses(known.ids, known.positions + displacements, known.yaws), known.shown)


def _encode_first(schema: Schema, view: View, rows: NDArray[np.intp], removed: Ids, count: int) -> bytes:
    return ViewUpdate(view.take(np.sort(rows[:count])), removed).encode(schema)


def _pack_shown(shown: ByteRows, schema: Schema) -> bytes:
    """A bit for each component that any of the entities has, and the rows of those alone."""
    if len(shown) == 0:
        return b""
    present = shown[:, [each.start - 1 for each in schema.viewed]].max(axis=0) != 0
    return np.packbits(present).tobytes() + pack_columns(shown[:, _columns_of(present, schema)])


def _read_shown(unpacker: Unpacker, count: int, schema: Schema) -> ByteRows:
    if count == 0:
        return np.empty((0, schema.shown_width), np.uint8)
    if count > MAX_IN_VIEW:
        raise MalformedError("it brings too many entities into view")
    bits = np.frombuffer(unpacker.read_bytes(math.ceil(len(schema.viewed) / 8)), np.uint8)
    columns = _columns_of(np.unpackbits(bits, count=len(schema.viewed)) != 0, schema)
    shown = np.zeros((count, schema.shown_width), np.uint8)
    shown[:, columns] = unpacker.read_columns(count, int(columns.sum()))
    return shown


def _columns_of(present: NDArray[np.bool_], schema: Schema) -> NDArray[np.bool_]:
    """Which bytes of a view's row are sent. The first always is, so that no row is empty."""
    columns = np.ones(schema.shown_width, bool)
    columns[: schema.platform_start] = np.repeat(present, [1 + len(each.offsets) for each in schema.viewed])
    columns[0] = True
    return columns


def _deltas(ids: Ids) -> Ids:
    deltas = ids.astype("<i8")
    deltas[1:] -= ids[:-1]
    return deltas


def _find_sorted(ordered: Ids, ids: Ids) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The row of each id, and whether it is there at all."""
    rows = np.searchsorted(ordered, ids)
    return rows, np.append(ordered, 0)[rows] == ids
