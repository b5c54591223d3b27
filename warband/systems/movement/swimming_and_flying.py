"""The swimming and flying modes, which move freely in three dimensions. Buoyancy and drag grow with immersion."""

from warband.components.movement import Mode, MoveOperation
from warband.ecs import Mut, clamp, f32, jit
from warband.spatial import Capsule, Contact
from warband.spatial.navigation.bake.water import CLIMB_REACH
from warband.systems.movement.acceleration import clip_mover_velocity, steer
from warband.systems.movement.body_collision import clip_to_bodies
from warband.systems.movement.collide_and_slide import slide
from warband.systems.movement.mover_state import Mover, Scene, enter, probe

# Fractions of the body's height that are under water.
SWIM_START_IMMERSION = 0.5
SWIM_END_IMMERSION = 0.45  # for a buoyancy up to 1. It is below the start, so that the mode cannot flicker
_UPWARD_FADE = (0.6, 0.8)  # upward input has no effect at the first and all at the second: it cannot leap out

_SINK_SPEED = 3.0  # m/s: how fast a body with no buoyancy sinks
_LEAP_SPEED = 4.0  # m/s, beyond what buoyancy gives: a body that rises more slowly stays in the water


@jit
def immersion(mover: Mover, scene: Scene) -> f32:
    """The fraction of the body that is under water."""
    return min(_depth_in_heights(mover, scene), f32(1))


@jit(inline=False)
def _depth_in_heights(mover: Mover, scene: Scene) -> f32:
    """How far the body's lowest point is under water, whose surface faces +Z whatever the body's own up.

    The body counts at its full height: a swimmer cannot crouch, so a croucher that swam would stand, and stop swimming.
    """
    capsule = Capsule(mover.position, mover.radius, max(mover.height, mover.tuning.height), mover.up)
    centre = capsule.centre()
    half = capsule.aabb_half_extents().z
    volumes = scene.terrain.volumes
    lowest = centre.z - half
    # Just above its lowest point, so that water whose bottom is the floor counts.
    surface = max(volumes.water_surface(centre), volumes.water_surface(centre.with_z(lowest + 0.01 * half)))
    return f32(max(surface - lowest, 0.0)) / (2 * half)


@jit(inline=False)
def move_freely(mover: Mut[Mover], scene: Scene, dt: f32) -> Contact:
    """Move by the body's velocity or root motion, sliding along bodies and the level. Returns the last hit."""
    if mover.motion.overrides:
        vertical = mover.motion.velocity if mover.motion.sets_vertical else mover.velocity
        mover.velocity = mover.horizontal(mover.motion.velocity) + mover.up * vertical.dot(mover.up)
    whole = (mover.velocity + mover.motion.additive) * dt
    wanted = mover.horizontal(whole)
    move = clip_to_bodies(mover, scene, wanted, dt)
    clip_mover_velocity(mover, wanted, move, dt)
    return slide(mover, scene, move + whole - wanted).hit


@jit(inline=False)
def fly(mover: Mut[Mover], scene: Scene, dt: f32) -> None:
    stick = (mover.stick + mover.up * mover.climb).limited(1)
    mover.velocity = steer(mover, mover.velocity, stick, mover.tuning.fluid_friction, dt)
    move_freely(mover, scene, dt)


@jit(inline=False)
def swim(mover: Mut[Mover], scene: Scene, dt: f32) -> None:
    tuning = mover.tuning
    heights = _depth_in_heights(mover, scene)
    depth = min(heights, f32(1))
    upward_scale = clamp((depth - _UPWARD_FADE[0]) / (_UPWARD_FADE[1] - _UPWARD_FADE[0]), 0, 1)
    stick = (mover.stick + mover.up * min(mover.climb, mover.climb * upward_scale)).limited(1)
    # Weight less lift acts as a current, which settles at the surface without bobbing.
    sink_speed = min(_SINK_SPEED, tuning.height / (max(tuning.buoyancy, 1.0) * dt))  # no tick overshoots
    drift = mover.up * ((tuning.buoyancy * depth - 1) * sink_speed)
    climbing = _faces_low_ledge(mover, scene, depth)
    if climbing:
        mover.velocity = (mover.direction * 0.5 + mover.up) * tuning.swim_speed
    else:
        mover.velocity = drift + steer(mover, mover.velocity - drift, stick, tuning.fluid_friction * depth, dt)
        _stop_at_surface(mover, heights, dt)
    move_freely(mover, scene, dt)
    if not climbing and immersion(mover, scene) * max(tuning.buoyancy, 1.0) < SWIM_END_IMMERSION:
        enter(mover, scene, Mode.FALLING)


@jit
def _stop_at_surface(mover: Mut[Mover], heights: f32, dt: f32) -> None:
    """Keep a small body, or one with long ticks, from rising out of the water only to fall back."""
    lift = max(mover.tuning.buoyancy, 1.0)
    limit = max(heights - SWIM_START_IMMERSION / lift, 0.0) * mover.tuning.height / dt
    is_climbing_out = heights * lift < SWIM_END_IMMERSION
    if mover.is_upright() and not is_climbing_out and limit < mover.velocity.z < _LEAP_SPEED + (lift - 1) * _SINK_SPEED:
        mover.velocity = mover.velocity.with_z(limit)


@jit
def _faces_low_ledge(mover: Mover, scene: Scene, depth: f32) -> bool:
    """Whether the stick presses against a wall whose top has room to stand, at most a step above the water."""
    ahead = mover.direction * mover.radius
    if mover.throttle == 0 or mover.climb < 0:
        return False
    wall = probe(mover, scene, mover.position, ahead * 0.1)
    if not wall.found or mover.can_stand_on(wall.normal):
        return False
    lift = mover.up * (depth * mover.height + mover.tuning.step_height)
    lift *= probe(mover, scene, mover.position, lift, MoveOperation.STEP_UP).fraction
    ahead = mover.horizontal(wall.normal).normalized() * -(CLIMB_REACH * mover.radius)
    if probe(mover, scene, mover.position + lift, ahead, MoveOperation.STEP_FORWARD).found:
        return False
    top = probe(mover, scene, mover.position + lift + ahead, -lift, MoveOperation.STEP_DOWN)
    return top.found and mover.can_stand_on(top.normal)
