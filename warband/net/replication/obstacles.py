"""Obstacle replication. Every client has every obstacle: those that exist come with the welcome, and then the changes.

Changes go reliably and in order, each as the difference from what the client was last sent. So many changes to one
obstacle between two sends cost no more than one.
"""

import numpy as np
from numpy.typing import NDArray

from warband.components.obstacles import MAX_MESH_TRIANGLES, Breakable, Obstacle, ObstacleName
from warband.ecs import World, struct
from warband.ecs.reflection import StructuredArray
from warband.ecs.storage.directory import INDEX_MASK
from warband.kernel.annotations import struct_layout_of
from warband.net.protocol.codecs import codec_of
from warband.net.protocol.wire import (
    MAX_SLOTS,
    MalformedError,
    MessageKind,
    as_byte_rows,
    deflate_message,
    encode_to_fit,
    inflate_message,
    pack_rows,
    pack_sized,
    pack_uint,
)
from warband.net.replication.replica import Replica
from warband.simulation.features.obstacles.meshes import read_mesh, write_mesh

_TRIANGLE_BYTES = 72


@struct
class ObstacleRecord:
    """All that a client is sent of one obstacle, but for its triangles."""

    id: int
    obstacle: Obstacle
    breakable: Breakable
    name: ObstacleName
    is_breakable: bool
    is_named: bool


_CODEC = codec_of(struct_layout_of(ObstacleRecord))
_NO_RECORDS = _CODEC.records(b"")


def read_obstacles(world: World) -> StructuredArray:
    """A record for each obstacle, in order of id."""
    tables = []
    for ids, obstacles, breakables, names in world.query(Obstacle, Breakable | None, ObstacleName | None):
        records = np.zeros(len(ids), _CODEC.layout.dtype)
        records["id"] = ids
        records["obstacle"] = obstacles
        for field, flag, rows in ("breakable", "is_breakable", breakables), ("name", "is_named", names):
            if rows is not None:
                records[field] = rows
                records[flag] = True
        tables.append(records)
    return _merged(*tables) if tables else _NO_RECORDS


def _merged(*tables: StructuredArray) -> StructuredArray:
    records = np.concatenate(tables, dtype=_CODEC.layout.dtype)
    return records[np.argsort(records["id"])]


def _difference(old: StructuredArray, new: StructuredArray) -> tuple[NDArray[np.int64], StructuredArray]:
    """The ids that are gone, and the records that are new or have changed."""
    _, in_old, in_new = np.intersect1d(old["id"], new["id"], assume_unique=True, return_indices=True)
    is_same = np.zeros(len(new), bool)
    is_same[in_new] = ~((as_byte_rows(old)[in_old] ^ as_byte_rows(new)[in_new]) & _CODEC.mask).any(axis=1)
    return np.delete(old["id"], in_old), new[~is_same]


def _patched(records: StructuredArray, gone: NDArray[np.int64], changed: StructuredArray) -> StructuredArray:
    return _merged(records[~np.isin(records["id"], np.concatenate([gone, changed["id"]]))], changed)


class ObstacleSender:
    """The server's side, for one client."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._sent = _NO_RECORDS
        self._last_id = 0  # of the last that was sent, so that all get their turn on a path with little room

    def take(self, present: StructuredArray, max_size: int | None = None) -> bytes:
        """A message of about `max_size` bytes at most, or of one obstacle. It is empty if nothing has changed."""
        if not (len(present) or len(self._sent)):
            return b""
        gone, changed = _difference(self._sent, present)
        if not (len(gone) or len(changed)):
            return b""
        changed = np.roll(changed, -np.searchsorted(changed["id"], self._last_id, side="right"))
        if max_size is None:
            message = self._encode(gone, changed)
        else:
            likely = min(len(changed), max(max_size // 4, 1))  # a record takes some bytes, however well it deflates
            message, count = encode_to_fit(lambda n: self._encode(gone, changed[:n]), likely, max_size)
            changed = changed[:count]
        self._last_id = int(changed["id"][-1]) if len(changed) else 0
        self._sent = _patched(self._sent, gone, changed)
        return message

    def _encode(self, gone: NDArray[np.int64], changed: StructuredArray) -> bytes:
        meshes = [
            pack_uint(first, 4) + pack_sized(read_mesh(self._world, first, count).tobytes())
            for first, count in self._unsent_meshes(changed)
        ]
        parts = [
            pack_rows(as_byte_rows(gone)),
            pack_rows(as_byte_rows(changed) & _CODEC.mask),
            pack_uint(len(meshes), 4),
        ]
        return deflate_message(MessageKind.OBSTACLES, b"".join(parts + meshes))

    def _unsent_meshes(self, changed: StructuredArray) -> list[tuple[int, int]]:
        """The first row and the count of each mesh that its obstacle was not last sent with."""
        meshes = changed["obstacle"]["mesh"]
        is_new = (meshes["count"] > 0) & (meshes["first"] >= 0)
        _, in_sent, in_changed = np.intersect1d(
            self._sent["id"], changed["id"], assume_unique=True, return_indices=True
        )
        is_new[in_changed] &= self._sent["obstacle"]["mesh"][in_sent] != meshes[in_changed]
        return sorted(set(zip(meshes["first"][is_new].tolist(), meshes["count"][is_new].tolist(), strict=True)))


class ObstacleReceiver:
    """A client's side. Its `ObstacleMeshes` has each mesh in the same rows as the server's."""

    def __init__(self, world: World, replica: Replica) -> None:
        self._world = world
        self._replica = replica
        self._records = _NO_RECORDS  # as the server has them

    def add(self, message: bytes) -> None:
        unpacker = inflate_message(message)
        gone = np.frombuffer(unpacker.read_rows(8).tobytes(), "<i8")
        rows = unpacker.read_rows(_CODEC.size)
        for _ in range(unpacker.read_uint(4)):
            self._write_mesh(unpacker.read_uint(4), unpacker.read_sized())
        unpacker.expect_end()
        if len(rows) and not _CODEC.is_valid(rows.tobytes()):
            raise MalformedError("an obstacle has a value that its field cannot hold")
        records = _patched(self._records, gone, _CODEC.records(rows))
        slots = records["id"] & INDEX_MASK
        if ((records["id"] <= 0) | (slots == 0) | (slots >= MAX_SLOTS)).any() or len(np.unique(slots)) < len(slots):
            raise MalformedError("an obstacle has an id that none can have")
        self._records = records

    def apply(self) -> None:
        """Make the world's obstacles the server's. That also undoes what the host or the prediction did to them."""
        present = read_obstacles(self._world)
        if not (len(present) or len(self._records) or self._replica.has_obstacles):
            return
        gone, changed = _difference(present, self._records)
        self._world.despawn(gone)
        self._replica.place_obstacles(self._records["id"], {int(each["id"]): _components(each) for each in changed})

    def _write_mesh(self, first: int, data: bytes) -> None:
        count, spare_bytes = divmod(len(data), _TRIANGLE_BYTES)
        if spare_bytes or first + count > MAX_MESH_TRIANGLES or not np.isfinite(np.frombuffer(data, "<f8")).all():
            raise MalformedError("an obstacle has triangles that none can have")
        write_mesh(self._world, first, np.frombuffer(data, "<f8").reshape(-1, 3, 3))


def _components(record: np.void) -> dict[type, bytes]:
    components: dict[type, bytes] = {Obstacle: record["obstacle"].tobytes()}
    if record["is_breakable"]:
        components[Breakable] = record["breakable"].tobytes()
    if record["is_named"]:
        components[ObstacleName] = record["name"].tobytes()
    return components
