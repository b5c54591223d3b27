"""Interest management: a client's *interest set* is the nearest entities within a radius of its character."""

import math

import numpy as np
from numpy.typing import NDArray

from warband.adapters.poses import Poses
from warband.components.body import Transform
from warband.ecs import World
from warband.ecs.internals import read_by_table
from warband.ecs.reflection import ByteRows
from warband.net.protocol.schema import Schema
from warband.net.protocol.wire import as_byte_rows
from warband.net.replication.platform_frames import PlatformFrames
from warband.net.replication.views import STEPS_PER_METRE, Position, View


class InterestQuery:
    """Finds interest sets among the entities of one tick.

    An entity that has no `Transform` is placed by a shown component's `position`.
    """

    def __init__(self, world: World, schema: Schema, frames: PlatformFrames) -> None:
        self._frames = frames
        self._world = world
        self._schema = schema
        tables = [(ids, rows["position"], rows["yaw"]) for ids, rows in world.query(Transform)]
        covered: list[type] = [Transform]
        for cls in (each.codec.cls for each in schema.shown if each.codec.has_position):
            tables += [(ids, rows["position"], np.zeros(len(ids))) for ids, rows in world.query(cls, without=covered)]
            covered.append(cls)
        self._ids = np.concatenate([ids for ids, _, _ in tables])
        self._yaws = np.concatenate([yaws for _, _, yaws in tables])
        self._axes = [np.concatenate([positions[:, axis] for _, positions, _ in tables]) for axis in range(3)]

    def find(
        self, centre: Position, excluded: list[int], radius: float, max_count: int, guess: float
    ) -> tuple[Poses, float]:
        """The poses of one interest set, and its *reach*: the radius, or less if that holds too many entities.

        It looks first a little further than `guess`, such as the last reach, which in a crowd spares most of the work.
        """
        for distance in sorted({min(guess * 1.2, radius), radius}):
            rows, squared = self._find_within(centre, distance, excluded)
            if len(rows) > max_count:
                break
        if len(rows) > max_count:
            nearest = np.argpartition(squared, max_count - 1)[:max_count]
            rows = rows[nearest]
            radius = math.sqrt(squared[nearest[-1]])
        rows = rows[np.argsort(self._ids[rows])]
        positions = np.column_stack([axis[rows] for axis in self._axes])
        return Poses(self._ids[rows], positions, self._yaws[rows]), radius

    def views(self, sets: list[Poses]) -> list[View]:
        """The view of each interest set. All are read at once, as the cost is by the table and not by the entity."""
        ids, rows = np.unique(np.concatenate([each.ids for each in sets]), return_inverse=True)
        shown = self._read_shown(ids)
        ends = np.cumsum([len(each.ids) for each in sets])
        return [self._view_of(poses, shown[part]) for poses, part in zip(sets, np.split(rows, ends[:-1]), strict=True)]

    def _view_of(self, poses: Poses, shown: ByteRows) -> View:
        ids, positions, yaws = self._frames.to_local(poses, self._schema.platforms_in(shown))
        return View(self._world.tick, Poses(ids, np.rint(positions * STEPS_PER_METRE) / STEPS_PER_METRE, yaws), shown)

    def _find_within(
        self, centre: Position, distance: float, excluded: list[int]
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The rows of the entities within a distance, and the squares of their distances."""
        x = self._axes[0]
        rows = np.flatnonzero((x >= centre[0] - distance) & (x <= centre[0] + distance))
        squared = np.asarray(sum((axis[rows] - at) ** 2 for axis, at in zip(self._axes, centre, strict=True)))
        within = (squared <= distance**2) & (self._ids[rows] != np.array(excluded)[:, None]).all(axis=0)
        return rows[within], squared[within]

    def _read_shown(self, ids: NDArray[np.int64]) -> ByteRows:
        specs = self._schema.viewed
        shown = np.zeros((len(ids), self._schema.shown_width), np.uint8)
        for indices, count, columns in read_by_table(self._world, ids, [each.codec.cls for each in specs]):
            block = np.zeros((count, self._schema.shown_width), np.uint8)
            for spec, column in zip(specs, columns, strict=True):
                if column is not None:
                    block[:, spec.start - 1] = 1
                    block[:, spec.start : spec.start + len(spec.offsets)] = as_byte_rows(column)[:, spec.selector]
            shown[indices] = block
        if self._schema.has_platforms:
            shown[:, self._schema.platform_start :] = as_byte_rows(self._frames.find_platforms(ids).astype("<i4"))
        return shown
