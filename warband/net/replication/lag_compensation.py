"""Lag compensation: the server interpolates the views that it sent a client, to learn where that saw the others."""

import numpy as np

from warband.components.network import LagCompensation, SeenPosition, SeenRange
from warband.ecs import World, dtype_of
from warband.ecs.internals import refill_buffer
from warband.net.protocol.schema import Schema
from warband.net.replication.interpolation import InterpolationBuffer
from warband.net.replication.platform_frames import PlatformFrames

_SEEN_POSITION = dtype_of(SeenPosition)
_SEEN_RANGE = dtype_of(SeenRange)


class LagCompensator:
    """Fills the resource `LagCompensation` before each tick, and clears it afterwards."""

    def __init__(self, world: World, schema: Schema, frames: PlatformFrames, max_rewind: float) -> None:
        resource = world.resource(LagCompensation)
        self._world = world
        self._frames = frames
        self._ranges = resource.ranges
        self._positions = resource.positions
        self._max_ticks = max_rewind * schema.tick_rate

    def fill(self, players: dict[int, tuple[InterpolationBuffer, float]]) -> None:
        """`players` gives each character its views, and the tick that its client claims to be showing."""
        if not players or not self._max_ticks:
            return
        oldest = self._world.tick - self._max_ticks
        seen = {each: buffer.sample(max(tick, oldest))[1] for each, (buffer, tick) in players.items() if buffer.views}
        records = np.zeros(sum(len(each.poses.ids) for each in seen.values()), _SEEN_POSITION)
        entities = records["entity"]
        positions = records["position"]
        platforms = records["platform"]
        ranges = []
        first = 0
        for character, relative in seen.items():
            poses = self._frames.to_world(relative)
            end = first + len(poses.ids)
            ranges.append((character, first, end))
            entities[first:end] = poses.ids
            positions[first:end] = poses.positions
            platforms[first:end] = relative.platforms if len(relative.platforms) else -1
            first = end
        refill_buffer(self._ranges, np.array(ranges, _SEEN_RANGE).tobytes())
        refill_buffer(self._positions, records.tobytes())

    def clear(self) -> None:
        self._ranges.clear()
        self._positions.clear()
