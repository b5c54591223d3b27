"""Platform frames: whatever rides a platform is replicated, interpolated and rewound relative to it.

Others are shown in the past and platforms in the present, so a passenger's old place in the world is not on the deck.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.adapters.poses import Poses
from warband.components.body import Body, Transform
from warband.components.frames import ZERO
from warband.components.movement import Floor, Gravity, InheritedVelocity, Mode, Movement
from warband.components.terrain import Terrain
from warband.ecs import Mut, Point, Span, Time, Vec3, World, dtype_of, f32, f64, i32, jit, native, struct, wrap_angle
from warband.ecs.storage.entities import Ids
from warband.net.protocol.schema import Schema
from warband.spatial import Capsule
from warband.systems.platform_riding import HOVER_HEIGHT, floor_under_point, platform_under_body

_STANDING_REACH = 0.5  # metres below a walking body that has not yet found its floor
_AIRBORNE_REACH = 6.0  # metres from one that jumps or is seated, to its platform

Platforms = NDArray[np.int32]  # for each entity, an index in `Level.platforms` or -1


class RelativePoses(NamedTuple):
    """Poses, each in the local space of its entity's platform, or of the world."""

    poses: Poses
    platforms: Platforms  # empty in a level that has none


@struct
class _BodyState:
    transform: Transform
    body: Body
    movement: Movement
    floor: Floor
    inherited: InheritedVelocity
    up: Vec3


_BODY_PARTS: dict[str, type] = {
    "transform": Transform,
    "body": Body,
    "movement": Movement,
    "floor": Floor,
    "inherited": InheritedVelocity,
}


class PlatformFrames:
    """Converts poses between the world and the platforms, as those stand at the world's present time."""

    def __init__(self, world: World, schema: Schema) -> None:
        self._world = world
        self._schema = schema
        if schema.has_platforms:
            for kernel in (_find_body_platforms, _find_item_platforms, _convert_poses):
                kernel.prepare()

    def find_platforms(self, ids: Ids) -> Platforms:
        """The platform that each of these rides. None may be a proxy."""
        world = self._world
        platforms = np.full(len(ids), -1, np.int32)
        terrain = world.resource(Terrain)
        seconds = world.resource(Time).seconds
        is_body = np.all([world.has(ids, cls) for cls in _BODY_PARTS.values()], axis=0)
        bodies = ids[is_body]
        states = np.zeros(len(bodies), dtype_of(_BodyState))
        for name, cls in _BODY_PARTS.items():
            states[name] = world.read(bodies, cls)
        is_tilted = world.has(bodies, Gravity)
        states["up"] = 0, 0, 1
        states["up"][is_tilted] = world.read(bodies[is_tilted], Gravity)["up"]
        found = platforms[is_body]
        _find_body_platforms(terrain, seconds, states, found)
        platforms[is_body] = found
        for cls in self._schema.riding_items:
            rows = np.flatnonzero(world.has(ids, cls) & ~is_body)
            items = world.read(ids[rows], cls)
            rows = rows[items["rides"]]
            found = platforms[rows]
            _find_item_platforms(terrain, seconds, np.array(items["position"][items["rides"]], np.float64), found)
            platforms[rows] = found
        return platforms

    def relative_poses(self, poses: Poses) -> RelativePoses:
        platforms = self.find_platforms(poses.ids) if self._schema.has_platforms else np.empty(0, np.int32)
        return RelativePoses(self.to_local(poses, platforms), platforms)

    def to_local(self, poses: Poses, platforms: Platforms) -> Poses:
        return self._convert(poses, platforms, False, 0.0)

    def to_world(self, relative: RelativePoses, seconds_ahead: float = 0.0) -> Poses:
        return self._convert(*relative, True, seconds_ahead)

    def _convert(self, poses: Poses, platforms: Platforms, to_world: bool, seconds_ahead: float) -> Poses:
        if len(platforms) == 0:
            return poses
        positions = np.array(poses.positions, np.float64, order="C")
        yaws = np.array(poses.yaws, np.float32)
        seconds = self._world.resource(Time).seconds + seconds_ahead
        _convert_poses(self._world.resource(Terrain), seconds, to_world, platforms, positions, yaws)
        return Poses(poses.ids, positions, yaws)


@native
def _convert_poses(
    terrain: Terrain,
    seconds: f64,
    to_world: bool,
    platforms: Span[i32],
    positions: Mut[Span[Point]],
    yaws: Mut[Span[f32]],
) -> None:
    for row, platform in enumerate(platforms):
        if platform >= 0:
            pose = terrain.platforms.pose(platform, seconds)
            turn = f32(terrain.platforms.rows[platform].spin * seconds % math.tau)
            positions[row] = pose.to_world_point(positions[row]) if to_world else pose.to_local_point(positions[row])
            yaws[row] = wrap_angle(yaws[row] + (turn if to_world else -turn))


@native
def _find_item_platforms(terrain: Terrain, seconds: f64, positions: Span[Point], platforms: Mut[Span[i32]]) -> None:
    for row in range(len(positions)):
        platforms[row] = floor_under_point(terrain, positions[row], f32(HOVER_HEIGHT), seconds).platform


@native
def _find_body_platforms(terrain: Terrain, seconds: f64, states: Span[_BodyState], platforms: Mut[Span[i32]]) -> None:
    for row, state in enumerate(states):
        capsule = Capsule(state.transform.position, state.body.radius, state.body.height, state.up)
        mode = state.movement.mode
        if mode == Mode.WALKING and state.floor.hit:
            platforms[row] = state.floor.platform
        elif mode == Mode.WALKING:
            platforms[row] = platform_under_body(terrain, capsule, f32(_STANDING_REACH), seconds)
        elif mode == Mode.FALLING or mode == Mode.NONE:
            platforms[row] = _platform_of_airborne(terrain, capsule, state.inherited.value, seconds)


@jit(inline=False)
def _platform_of_airborne(terrain: Terrain, capsule: Capsule, inherited: Vec3, seconds: f64) -> int:
    """The platform that a body is over, unless that only passes by; or else the one whose motion it has kept."""
    platforms = terrain.platforms
    below = platform_under_body(terrain, capsule, f32(_AIRBORNE_REACH), seconds)
    if below >= 0 and (inherited != ZERO or platforms.velocity_at(below, capsule.foot, seconds) == ZERO):
        return below
    best = -1
    least_difference = inherited.length() / 2
    reach = Vec3(1, 1, 1) * f32(_AIRBORNE_REACH)
    for platform in platforms.within(capsule.foot - reach, capsule.foot + reach):
        difference = (platforms.velocity_at(platform, capsule.foot, seconds) - inherited).length()
        if difference < least_difference:
            best = platform
            least_difference = difference
    return best
