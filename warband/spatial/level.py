"""The level: an immutable set of fixed triangles, volumes and platforms that characters move through."""

import copy
import hashlib
import math
import os
from collections.abc import Iterable
from dataclasses import astuple, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.arguments import Floats, as_non_negative_integer, as_number, as_vector, as_vectors, common_length
from warband.errors import LevelError, LimitError, UsageError
from warband.kernel import libm, local
from warband.spatial.arrays import Records, make_read_only
from warband.spatial.collision import batch_queries
from warband.spatial.collision.geometry import Geometry, build_geometry
from warband.spatial.collision.shapes import MIN_CAPSULE_RADIUS
from warband.spatial.floor_heights import FloorFinder
from warband.spatial.formats import read_level
from warband.spatial.formats.common import WALL_HEIGHT, LevelData, as_scale
from warband.spatial.formats.grids import as_blocked_cells, build_grid
from warband.spatial.mesh.builders import build_boxes, build_heightfield
from warband.spatial.mesh.cleaning import Mesh, clean_mesh
from warband.spatial.mesh.orientation import Orientation, find_orientation
from warband.spatial.navigation.bake import bake_inputs, has_low_passages
from warband.spatial.navigation.navmesh import AgentSize
from warband.spatial.navigation.pathfinder import Pathfinder
from warband.spatial.platforms import Platform, PlatformTable, build_platform_table
from warband.spatial.report import LevelReport, repair_notes, unit_and_axis_hints
from warband.spatial.sampling import DEFAULT_HEIGHT, DEFAULT_RADIUS, MAX_SAMPLES, WALKABLE_ANGLE_DEG, Sampler
from warband.spatial.vector_arrays import lengths_of
from warband.spatial.volumes import Volume, VolumeKind, VolumeTable, build_volume_table

T = TypeVar("T")

KILL_DEPTH = 50.0  # metres below the lowest point
DEFAULT_STEP_HEIGHT = 0.45  # a soldier's
_MAX_CACHED_NAVMESHES = 16
_MAX_CACHED_SAMPLERS = 2


class Level:
    """A level, in metres with Z up. Make one with `load`, or with a `from_` method such as `from_boxes`."""

    def __init__(self, mesh: Mesh) -> None:
        if not isinstance(mesh, Mesh):
            raise UsageError("Make a level with Level.load, .from_triangles, .from_boxes, .from_grid or .from_heights.")
        self._mesh = mesh
        self._bounds = np.stack([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)])
        make_read_only(self._bounds)
        self._volumes: tuple[Volume, ...] = ()
        self._platforms: tuple[Platform, ...] = ()
        self._kill_height = float(self._bounds[0, 2]) - KILL_DEPTH
        self._given_anchor: Floats | None = None
        self._highest_floor = math.inf
        self._up: str | None = None  # in its file
        self._file_hints: tuple[str, ...] = ()
        self._file_notes: tuple[str, ...] = ()
        self._samplers: dict[tuple[float, float, float], Sampler] = {}

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        up: str | None = None,
        scale: float | None = None,
        *,
        height: float | None = None,
        walls: Iterable[str] | None = None,
    ) -> "Level":
        """Read a mesh, a height field, a Moving AI grid, a Tiled map or a floor plan.

        `up` is a mesh's vertical axis: "y" for OBJ and glTF unless told, "z" for STL and PLY. `scale` is the metres in
        one of its units, or in a cell. `height` is that of a map's walls, or of white in a picture. `walls` names the
        layers of a Tiled map that block.
        """
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"path is a {type(path).__name__}. Give the name of a level file.")
        try:
            data, up = read_level(Path(path), up, scale, height, walls)
            return cls._from_data(data, up)
        except (LevelError, LimitError) as error:
            raise type(error)(f"{os.fspath(path)}: {error}") from error.__cause__

    @classmethod
    def from_polygons(cls, area: object, height: float = WALL_HEIGHT, *, scale: float | None = None) -> "Level":
        """From a walkable area, as a shapely geometry or its WKT. Its edges and its holes are walls of this height."""
        from warband.spatial.formats.plans import build_plan

        height = as_number(height, "height", 1e-3, 1e5)
        return cls._from_data(build_plan(area, height, as_scale(scale), is_unit_given=scale is not None), None)

    @classmethod
    def from_grid(cls, blocked: ArrayLike, cell: float = 1.0, height: float = WALL_HEIGHT) -> "Level":
        """From rows of bools, true for a wall of this height. There are walls round the edge too.

        Row r, column c of H rows has its middle at ((c + 0.5) * cell, (H - r - 0.5) * cell), as in a `.map` file.
        """
        cell = as_number(cell, "cell", 1e-6, 1e6)
        return cls._from_data(build_grid(as_blocked_cells(blocked), cell, as_number(height, "height", 1e-3, 1e5)), None)

    @classmethod
    def _from_data(cls, data: LevelData, up: str | None) -> "Level":
        level = cls.from_triangles(*data.soup)
        level._up = up
        level._file_hints = data.hints
        level._file_notes = data.notes
        level._volumes = data.volumes
        level._highest_floor = data.highest_floor
        return level

    @classmethod
    def from_triangles(cls, vertices: ArrayLike, faces: ArrayLike) -> "Level":
        """From (n, 3) vertices and (m, 3) numbers of them. Degenerate and repeated triangles are dropped."""
        return cls(clean_mesh(vertices, faces, welds_seams=True))

    @classmethod
    def from_boxes(cls, boxes: ArrayLike) -> "Level":
        """From solid boxes, each a pair of its lowest and its highest corner. They may touch and overlap."""
        return cls.from_triangles(*build_boxes(boxes))

    @classmethod
    def from_heights(cls, heights: ArrayLike, cell: float = 1.0) -> "Level":
        """From a grid of heights. Row r, column c of H rows is at (c * cell, (H - 1 - r) * cell)."""
        return cls.from_triangles(*build_heightfield(heights, as_number(cell, "cell", 1e-6, 1e6)))

    def with_(
        self,
        *,
        volumes: Iterable[Volume] | None = None,
        platforms: Iterable[Platform] | None = None,
        kill_height: float | None = None,
        recovery_anchor: ArrayLike | None = None,
    ) -> "Level":
        """A level with the same triangles, and with these in place of what this one has."""
        level = copy.copy(self)
        for stale in ("volume_table", "platform_table", "digest", "_pathfinders", "_floor_finder"):
            vars(level).pop(stale, None)
        if volumes is not None:
            level._volumes = _checked_tuple(Volume, "volumes", volumes)
        if platforms is not None:
            level._platforms = _checked_tuple(Platform, "platforms", platforms)
        if kill_height is not None:
            level._kill_height = as_number(kill_height, "kill_height", -math.inf)
        if recovery_anchor is not None:
            level._given_anchor = as_vector(recovery_anchor, "recovery_anchor").copy()
        return level

    def __repr__(self) -> str:
        return f"<Level of {len(self.faces):,} triangles, {' x '.join(f'{x:,.1f}' for x in self._size)} m>"

    def __getstate__(self) -> dict[str, object]:
        """Its state without the cached properties, which point into native memory."""
        kept = {name: value for name, value in vars(self).items() if not hasattr(Level, name)}
        return kept | {"_samplers": {}}

    def __copy__(self) -> "Level":
        level = object.__new__(type(self))
        vars(level).update(vars(self))
        return level

    @property
    def vertices(self) -> Floats:
        return self._mesh.vertices

    @property
    def faces(self) -> NDArray[np.int32]:
        return self._mesh.faces

    @property
    def triangles(self) -> Floats:
        """The (m, 3, 3) corners, in the order of `faces` and of a contact's `triangle`."""
        return self._mesh.corners()

    @property
    def bounds(self) -> Floats:
        """The lowest and the highest corner of the box around its triangles."""
        return self._bounds

    @property
    def footprint_area(self) -> float:
        """The square metres of its bounds, seen from above."""
        return float(self._size[0] * self._size[1])

    @property
    def volumes(self) -> tuple[Volume, ...]:
        return self._volumes

    @property
    def platforms(self) -> tuple[Platform, ...]:
        return self._platforms

    @property
    def kill_height(self) -> float:
        return self._kill_height

    @property
    def recovery_anchor(self) -> Floats:
        """The fallback position for a body with no valid one: unless given, the standing place nearest the middle."""
        return (self._middle_standing_place if self._given_anchor is None else self._given_anchor).copy()

    @cached_property
    def hints(self) -> tuple[str, ...]:
        """Signs that it was read in the wrong unit, with the wrong axis up, or otherwise not as meant."""
        return self._file_hints + unit_and_axis_hints(self._mesh, self._up, self._highest_floor < math.inf)

    @cached_property
    def digest(self) -> str:
        """A hash of all that can affect a simulation."""
        parts = (self._volumes, self._platforms, self._kill_height, self._highest_floor, self.faces.shape)
        digest = hashlib.sha256(repr(parts).encode())
        anchor = np.empty(0) if self._given_anchor is None else self._given_anchor
        for array in (self.vertices, self.faces, anchor, *(platform.triangles for platform in self._platforms)):
            digest.update(np.asarray(array).tobytes())
        return digest.hexdigest()

    @cached_property
    def geometry(self) -> Geometry:
        """Its triangles, for kernels."""
        return build_geometry(self.triangles)

    @cached_property
    def volume_table(self) -> VolumeTable:
        return build_volume_table(self._volumes)

    @cached_property
    def platform_table(self) -> PlatformTable:
        return build_platform_table(self._platforms)

    def sample(
        self,
        n: int,
        seed: int = 0,
        *,
        radius: float = DEFAULT_RADIUS,
        height: float = DEFAULT_HEIGHT,
        walkable_angle_deg: float = WALKABLE_ANGLE_DEG,
        spacing: float = 0.0,
    ) -> Floats:
        """(n, 3) places where a capsule fits and stands, spread evenly by area, and `spacing` apart on each storey."""
        if as_non_negative_integer(n, "n") > MAX_SAMPLES:
            raise LimitError(f"n is {n:,}, and the limit is {MAX_SAMPLES:,}. Sample several times, with other seeds.")
        radius = as_number(radius, "radius", MIN_CAPSULE_RADIUS, 1e4)
        height = as_number(height, "height", 0, 1e4)
        seed = as_non_negative_integer(seed, "seed")
        spacing = as_number(spacing, "spacing", 0)
        sampler = self._sampler_with_room(radius, height, as_number(walkable_angle_deg, "walkable_angle_deg", 0, 89))
        return sampler.sample(int(n), seed, spacing)

    def path(
        self,
        start: ArrayLike,
        goal: ArrayLike,
        *,
        radius: float = DEFAULT_RADIUS,
        height: float = DEFAULT_HEIGHT,
        step_height: float = DEFAULT_STEP_HEIGHT,
        walkable_angle_deg: float = WALKABLE_ANGLE_DEG,
    ) -> Floats | None:
        """The (k, 3) corners of a body's walking path, or None if there is none. The first call for a size bakes."""
        ends = as_vector(start, "start"), as_vector(goal, "goal")
        limits = {"step_height": step_height, "walkable_angle_deg": walkable_angle_deg}
        return self.paths(*ends, radius=radius, height=height, **limits)[0]

    def paths(
        self,
        starts: ArrayLike,
        goals: ArrayLike,
        *,
        radius: float = DEFAULT_RADIUS,
        height: float = DEFAULT_HEIGHT,
        step_height: float = DEFAULT_STEP_HEIGHT,
        walkable_angle_deg: float = WALKABLE_ANGLE_DEG,
    ) -> list[Floats | None]:
        """A `path` from each start to its goal. Either may be one point, for all."""
        radius = as_number(radius, "radius", MIN_CAPSULE_RADIUS, 1e4)
        height = as_number(height, "height", MIN_CAPSULE_RADIUS, 1e4)
        walkable = libm.cos(math.radians(as_number(walkable_angle_deg, "walkable_angle_deg", 0, 89))) - 1e-6
        agent = AgentSize(radius, max(height, 2 * radius), as_number(step_height, "step_height", 0, 1e4), walkable)
        starts, goals = as_vectors(starts, "starts"), as_vectors(goals, "goals")
        shape = common_length(starts=starts, goals=goals), 3
        return self._pathfinder(agent).paths(np.broadcast_to(starts, shape), np.broadcast_to(goals, shape))

    def raycast(self, origins: ArrayLike, directions: ArrayLike, max_distance: float = math.inf) -> Floats:
        """The metres along each ray to the first triangle; infinity for a miss. Directions may have any length."""
        return batch_queries.cast_rays(self._native_geometry, self._bounds, origins, directions, max_distance)

    def sweep_capsules(
        self,
        positions: ArrayLike,
        moves: ArrayLike,
        radius: ArrayLike = DEFAULT_RADIUS,
        height: ArrayLike = DEFAULT_HEIGHT,
        up: ArrayLike = (0, 0, 1),
    ) -> Records:
        """A `Contact` record for each capsule, as its lowest point goes from a position by a move."""
        return batch_queries.sweep_capsules(self._native_geometry, positions, moves, radius, height, up)

    def overlap_capsules(
        self,
        positions: ArrayLike,
        radius: ArrayLike = DEFAULT_RADIUS,
        height: ArrayLike = DEFAULT_HEIGHT,
        up: ArrayLike = (0, 0, 1),
    ) -> Records:
        """A `Contact` record for each capsule's deepest overlap."""
        return self.sweep_capsules(positions, (0, 0, 0), radius, height, up)

    def sweep_boxes(self, centres: ArrayLike, moves: ArrayLike, half_size: ArrayLike, yaw: ArrayLike = 0.0) -> Records:
        """A `Contact` record for each box, as it goes from a centre by a move."""
        return batch_queries.sweep_boxes(self._native_geometry, centres, moves, half_size, yaw)

    def overlap_boxes(self, centres: ArrayLike, half_size: ArrayLike, yaw: ArrayLike = 0.0) -> Records:
        """A `Contact` record for each box's deepest overlap."""
        return self.sweep_boxes(centres, (0, 0, 0), half_size, yaw)

    def report(self) -> LevelReport:
        """Its size, its walkable area and its problems."""
        sampler = self._sampler(DEFAULT_RADIUS, DEFAULT_HEIGHT, WALKABLE_ANGLE_DEG)
        problems = [] if sampler.has_room else [sampler.why_no_room()]
        anchor = self.recovery_anchor if sampler.has_room or self._given_anchor is not None else None
        if anchor is not None and self.overlap_capsules(anchor)["found"][0]:
            problems.append("A soldier does not fit at the recovery anchor.")
        if sampler.has_room and sampler.pilot_sample[0][:, 2].min() < self._kill_height:
            problems.append("Some of the floor is below the kill height.")
        return LevelReport(
            triangles=len(self.faces),
            size=tuple(self._size.tolist()),
            footprint_area=self.footprint_area,
            walkable_area=sampler.area(),
            kill_height=self._kill_height,
            recovery_anchor=None if anchor is None else tuple(anchor.tolist()),
            volumes=len(self._volumes),
            platforms=len(self._platforms),
            problems=(*problems, *self.hints),
            notes=self._file_notes + repair_notes(self._mesh, int((self._orientation.facing < 0).sum())),
        )

    @property
    def _size(self) -> Floats:
        size: Floats = self._bounds[1] - self._bounds[0]
        return size

    @cached_property
    def _native_geometry(self) -> Geometry:
        return local(self.geometry)

    @cached_property
    def _orientation(self) -> Orientation:
        return find_orientation(self._mesh, self.geometry)

    @cached_property
    def _middle_standing_place(self) -> Floats:
        above_the_middle = np.append(self._bounds.mean(axis=0)[:2], self._bounds[1, 2] + 1)
        return self._sampler_with_room(DEFAULT_RADIUS, DEFAULT_HEIGHT, WALKABLE_ANGLE_DEG).nearest(above_the_middle)

    @cached_property
    def _floor_finder(self) -> FloorFinder:
        return FloorFinder(self.geometry, self._orientation, self._may_be_floor(), self._bounds)

    @cached_property
    def _pathfinders(self) -> dict[tuple[float, ...], Pathfinder]:
        return {}

    def _pathfinder(self, agent: AgentSize) -> Pathfinder:
        minds_water = agent.swims or agent.avoids_water
        water = [volume for volume in self._volumes if minds_water and volume.kind == VolumeKind.WATER]
        if not water:  # swimmers and others then share a bake
            agent = replace(agent, swims=False, avoids_water=False, draught=0.0)
        key = astuple(agent)
        if (pathfinder := self._pathfinders.get(key)) is None:
            inputs = bake_inputs(self.geometry, self._bounds, self._may_be_floor(), agent, water)
            pathfinder = Pathfinder(inputs, self._bounds)
            self._pathfinders = dict([*self._pathfinders.items(), (key, pathfinder)][-_MAX_CACHED_NAVMESHES:])
        return pathfinder

    def _has_low_passages(self, agent: AgentSize, low_height: float) -> bool:
        """False only if the agent could stand nowhere more at `low_height`. The answer is not cached."""
        low_height = max(low_height, 2 * agent.radius)
        return low_height < agent.height and has_low_passages(
            self.geometry, self._bounds, self._may_be_floor(), self._orientation.enclosing, agent, low_height
        )

    def _may_be_floor(self) -> NDArray[np.bool_]:
        """For each triangle, whether it is a floor if its slope is walkable."""
        triangles = np.asarray(self.geometry.triangles)
        heights = np.stack([triangles[corner][:, 2] for corner in "abc"])
        may_be_floor: NDArray[np.bool_] = (heights[0] <= self._highest_floor) & (
            heights.max(axis=0) >= self._kill_height
        )
        may_be_floor &= self._orientation.enclosing * triangles["normal"][:, 2] >= 0  # not the bottom of a solid
        return may_be_floor

    def _sampler(self, radius: float, height: float, angle_deg: float) -> Sampler:
        key = radius, height, angle_deg
        if (sampler := self._samplers.get(key)) is None:
            diagonal = float(lengths_of(self._size))
            sampler = Sampler(self.geometry, self._orientation, diagonal, self._highest_floor, *key)
            if not sampler.has_room and self._orientation.in_outer_shell.any():
                inside_out = self._orientation.with_outer_shell_solid()
                sampler = Sampler(self.geometry, inside_out, diagonal, self._highest_floor, *key)
            self._samplers = dict([*self._samplers.items(), (key, sampler)][-_MAX_CACHED_SAMPLERS:])
        return sampler

    def _sampler_with_room(self, radius: float, height: float, angle_deg: float) -> Sampler:
        sampler = self._sampler(radius, height, angle_deg)
        if not sampler.has_room:
            raise LevelError(" ".join([sampler.why_no_room(), *(self.hints or ["Check its unit and its up axis."])]))
        return sampler


def _checked_tuple(kind: type[T], name: str, items: Iterable[T]) -> tuple[T, ...]:
    listed = tuple(items) if isinstance(items, Iterable) else None
    if listed is None or not all(isinstance(item, kind) for item in listed):
        raise UsageError(f"{name} must be a list of {kind.__name__}.")
    return listed
