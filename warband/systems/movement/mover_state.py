"""The state that movement modes work on: `Mover`, a copy of one body for one tick, and `Scene`, the world round it.

"Up" is the body's own, and "horizontal" means at right angles to that.
"""

from warband.components.body import Blocking
from warband.components.frames import ZERO, horizontal_part
from warband.components.goal import Goal
from warband.components.movement import (
    Crushed,
    EnteredVolume,
    FellOut,
    Floor,
    Landed,
    LeftVolume,
    Mode,
    ModeChanged,
    MotionFilter,
    MotionSources,
    MoveOperation,
    RootMotion,
    Traced,
)
from warband.components.navmeshes import NavMeshes, NavMeshNeeded
from warband.components.neighbours import Neighbours
from warband.components.terrain import Terrain
from warband.content.movement import MovementRule, MovementTable
from warband.ecs import Entity, Lookup, Mut, Point, Time, Vec3, Writer, bundle, f32, i32, jit, struct, u8
from warband.spatial import Capsule, Contact
from warband.systems.clock import end_of_tick

EPSILON = 1e-6  # metres: a shorter move is not worth a sweep


@bundle
class Scene:
    """The resources that movement reads, and the events that it sends."""

    terrain: Terrain
    neighbours: Neighbours
    table: MovementTable
    motions: MotionSources
    motion_filter: MotionFilter
    navmeshes: NavMeshes
    root_motions: Lookup[RootMotion]
    goals: Lookup[Goal]
    time: Time
    mode_changes: Writer[ModeChanged]
    landings: Writer[Landed]
    falls: Writer[FellOut]
    volume_entries: Writer[EnteredVolume]
    volume_exits: Writer[LeftVolume]
    crushes: Writer[Crushed]
    traces: Writer[Traced]
    navmesh_needs: Writer[NavMeshNeeded]


@struct
class CombinedMotion:
    """A body's root-motion sources on this tick, combined. The defaults mean no root motion."""

    active: bool = False
    overrides: bool = False  # `velocity` replaces steering
    sets_vertical: bool = False  # and its vertical part replaces gravity
    through_bodies: bool = False
    holds_yaw: bool = False
    yaw: f32 = 0.0
    tick_fraction: f32 = 1.0  # how much of the tick `velocity` lasts
    velocity: Vec3 = ZERO  # the mean over the whole tick
    additive: Vec3 = ZERO  # a velocity that moves the body without becoming its own


@struct
class Mover:
    """One body's state, copied out of its components for the length of one move."""

    me: Entity
    position: Point
    velocity: Vec3
    up: Vec3
    radius: f32
    height: f32
    yaw: f32
    direction: Vec3  # of the stick: horizontal, in world axes, and of length 1 unless `throttle` is 0
    throttle: f32  # how far the stick is pushed, from 0 to 1; 0 if the body may not steer
    climb: f32  # the stick's upward part
    speed_scale: f32
    air_control: f32
    team: i32
    blocking: Blocking
    mode: Mode
    custom: u8
    traced: bool
    floor: Floor
    tuning: MovementRule
    motion: CombinedMotion
    kind: i32
    overlapping: bool = False  # it overlaps another body
    inherited: Vec3 = ZERO  # the part of a falling body's `velocity` that it has from a platform
    carried: Vec3 = ZERO  # the velocity at which a platform has already moved it through the whole of this tick

    @property
    @jit
    def stick(self) -> Vec3:
        return self.direction * self.throttle

    @jit
    def is_upright(self) -> bool:
        return self.up.z == 1

    @jit
    def capsule(self) -> Capsule:
        return Capsule(self.position, self.radius, self.height, self.up)

    @jit
    def horizontal(self, vector: Vec3) -> Vec3:
        return horizontal_part(vector, self.up)

    @jit
    def can_stand_on(self, normal: Vec3) -> bool:
        return normal.dot(self.up) >= self.tuning.walkable

    @jit
    def height_of(self, point: Point) -> f32:
        """The height of a point above the body's feet."""
        return (point - self.position).dot(self.up)

    @jit
    def top_speed(self) -> f32:
        return top_speed(self.tuning, self.mode, self.height) * self.speed_scale


@jit
def is_grounded(mode: Mode) -> bool:
    return mode == Mode.WALKING or mode == Mode.NAV_WALKING


@jit
def top_speed(tuning: MovementRule, mode: Mode, height: f32) -> f32:
    if mode == Mode.SWIMMING:
        return tuning.swim_speed
    if mode == Mode.FLYING:
        return tuning.fly_speed
    return tuning.crouch_speed if is_grounded(mode) and height < tuning.height else tuning.walk_speed


@jit(inline=False)
def enter(mover: Mut[Mover], scene: Scene, mode: Mode, custom: int = 0) -> None:
    """Change mode. A body that leaves a platform takes its velocity along."""
    if mode == mover.mode and custom == mover.custom:
        return
    scene.mode_changes.send(ModeChanged(mover.me, mover.mode, mode, mover.custom, u8(custom)))
    mover.inherited = ZERO
    if is_grounded(mover.mode):
        velocity = platform_velocity(mover, scene)
        mover.velocity += velocity
        mover.inherited = velocity if mode == Mode.FALLING else ZERO
        mover.floor = Floor()
    mover.mode, mover.custom = mode, custom


@jit
def platform_velocity(mover: Mover, scene: Scene) -> Vec3:
    if mover.floor.platform < 0:
        return ZERO
    return scene.terrain.platforms.velocity_at(mover.floor.platform, mover.position, end_of_tick(scene.time))


@jit(inline=False)
def probe(
    mover: Mover, scene: Scene, start: Point, move: Vec3, trace_as: MoveOperation = MoveOperation.SWEEP
) -> Contact:
    """What the body's capsule would hit on a move from any place. Nothing moves."""
    hit = scene.terrain.sweep(Capsule(start, mover.radius, mover.height, mover.up), move, end_of_tick(scene.time))
    if mover.traced:
        scene.traces.send(Traced(mover.me, trace_as, start, move, hit.found, hit.fraction, hit.normal, hit.triangle))
    return hit
