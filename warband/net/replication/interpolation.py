"""Snapshot interpolation: other entities are shown between two of the server's views."""

import math
from collections.abc import Sequence

import numpy as np

from warband.adapters.poses import Poses
from warband.net.protocol.schema import Schema
from warband.net.replication.platform_frames import PlatformFrames, RelativePoses
from warband.net.replication.views import MAX_SPEED, View


class InterpolationBuffer:
    """The latest views, to be sampled at any time between them. Both sides keep one, so both see alike."""

    def __init__(self, schema: Schema, frames: PlatformFrames, seconds: float) -> None:
        self._schema = schema
        self._frames = frames
        self._views: list[View] = []
        self._tick_rate = schema.tick_rate
        self._history_ticks = seconds * schema.tick_rate
        self._cached_ticks = (-1, -1)  # the ticks of the two views that `_displacement` and `_rotation` lie between
        self._displacement = np.empty((0, 3))
        self._rotation = np.empty(0, np.float32)

    @property
    def views(self) -> Sequence[View]:
        return self._views

    def add(self, view: View) -> None:
        """Append a view that is no older than the last. It replaces one of the same tick."""
        views = self._views
        if views and views[-1].tick == view.tick:
            views.pop()
            self._cached_ticks = (-1, -1)
        views.append(view)
        while len(views) > 2 and views[1].tick <= view.tick - self._history_ticks:
            del views[0]

    def sample(self, tick: float) -> tuple[View, RelativePoses]:
        """The last view up to this time, and its entities moved towards the next."""
        views = self._views
        index = max(sum(each.tick <= tick for each in views) - 1, 0)
        before, after = views[index], views[min(index + 1, len(views) - 1)]
        platforms = self._schema.platforms_in(before.shown)
        if before is after or tick <= before.tick or len(after.poses.ids) == 0:
            return before, RelativePoses(before.poses, platforms)
        if self._cached_ticks != (before.tick, after.tick) or len(platforms):  # which have moved since
            self._cache_deltas(before, after)
        fraction = (tick - before.tick) / (after.tick - before.tick)
        ids, positions, yaws = before.poses
        poses = Poses(ids, positions + self._displacement * fraction, yaws + self._rotation * np.float32(fraction))
        return before, RelativePoses(poses, platforms)

    def _cache_deltas(self, before: View, after: View) -> None:
        old = before.poses
        rows = np.minimum(np.searchsorted(after.poses.ids, old.ids), len(after.poses.ids) - 1)
        # One that has got on or off a platform is brought into the frame that it had before.
        ids, positions, yaws = self._frames.to_world(RelativePoses(after.poses, self._schema.platforms_in(after.shown)))
        new = self._frames.to_local(
            Poses(ids[rows], positions[rows], yaws[rows]), self._schema.platforms_in(before.shown)
        )
        displacement = new.positions - old.positions
        max_distance = MAX_SPEED * (after.tick - before.tick) / self._tick_rate
        moves = (new.ids == old.ids) & ((displacement**2).sum(axis=1) <= max_distance**2)
        rotation = (new.yaws - old.yaws + math.pi) % math.tau - math.pi
        self._cached_ticks = (before.tick, after.tick)
        self._displacement = displacement * moves[:, None]
        self._rotation = rotation * moves
