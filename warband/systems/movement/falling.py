"""The falling mode: gravity, air control and landing."""

from warband.components.movement import Floor, Landed, Mode, MoveOperation, Traced
from warband.ecs import Mut, Vec3, f32, jit
from warband.spatial.floor.walk import is_air_move_clear
from warband.spatial.floor.walls import WalkingCapsule
from warband.systems.movement.acceleration import clip_mover_velocity
from warband.systems.movement.body_collision import clip_to_bodies
from warband.systems.movement.collide_and_slide import SlideResult, slide
from warband.systems.movement.ground_probe import stand_on
from warband.systems.movement.ledge_guard import is_leaping
from warband.systems.movement.mover_state import Mover, Scene, enter, platform_velocity


@jit(inline=False)
def fall(mover: Mut[Mover], scene: Scene, dt: f32) -> f32:
    """Fall for `dt` seconds, or until it lands. Returns the time that is left."""
    tuning = mover.tuning
    motion = mover.motion
    before = (motion.velocity + mover.inherited if motion.sets_vertical else mover.velocity).dot(mover.up)
    after = before if motion.sets_vertical else max(before - tuning.gravity * dt, -tuning.terminal_speed)
    horizontal = mover.horizontal(motion.velocity) if motion.overrides else _steer_in_air(mover, dt)
    mover.velocity = horizontal + mover.up * after

    # It steers, and meets other bodies, in the frame of the platform that it left.
    inherited = mover.horizontal(mover.inherited)
    drift = (inherited - mover.carried) * dt
    start = mover.position
    mover.position += (mover.inherited - mover.carried) * dt
    wanted = (horizontal + mover.horizontal(motion.additive)) * dt
    move = clip_to_bodies(mover, scene, wanted, dt)
    mover.position = start
    if move != wanted and is_leaping(mover, scene):
        move = wanted
    clip_mover_velocity(mover, wanted, move, dt)
    mover.velocity += inherited
    # The mean of the two speeds traces the true parabola, at any tick rate.
    move += drift + mover.up * (((before + after) * 0.5 + motion.additive.dot(mover.up)) * dt)
    mover.floor = Floor()
    if _try_fast_path(mover, scene, move):
        return 0.0
    mover.velocity -= mover.carried
    outcome = slide(mover, scene, move, lands=True)
    mover.velocity += mover.carried
    hit = outcome.hit
    if hit.platform < 0:  # the fixed level stops what it has from a platform too
        mover.inherited -= hit.normal * min(mover.inherited.dot(hit.normal), 0.0)
    if outcome.landed:
        _land(mover, scene, outcome, (before - after) * outcome.fraction_left)
    elif hit.normal.dot(mover.up) > 0:
        mover.floor = Floor(True, False, f32(0), hit.normal, f32(0), hit.level_triangle(), hit.platform)
    return dt * outcome.fraction_left


@jit
def _steer_in_air(mover: Mover, dt: f32) -> Vec3:
    """Its own horizontal velocity after air control. With no friction, a speed above the limit is kept, not raised."""
    horizontal = mover.horizontal(mover.velocity - mover.inherited)
    direction = mover.direction
    if mover.floor.hit:  # pressing against a steep slope does not hold a body on it
        downhill = mover.horizontal(mover.floor.normal).normalized()
        direction -= downhill * min(direction.dot(downhill), 0.0)
    limit = max(mover.top_speed() * mover.throttle, horizontal.length())
    return (horizontal + direction * (mover.tuning.acceleration * mover.air_control * dt)).limited(limit)


@jit
def _try_fast_path(mover: Mut[Mover], scene: Scene, move: Vec3) -> bool:
    """Move without a sweep, if the floor grid shows that the air is clear."""
    terrain = scene.terrain
    capsule = WalkingCapsule(mover.position, mover.radius, mover.height)
    if not (mover.is_upright() and is_air_move_clear(terrain.floor_grid, terrain.geometry.triangles, capsule, move)):
        return False
    reach = move.length()
    if terrain.is_near_obstacle(mover.position, mover.radius + reach, reach, mover.height + reach):
        return False
    if mover.traced:
        scene.traces.send(Traced(mover.me, MoveOperation.SHORT_CUT, mover.position, move))
    mover.position += move
    return True


@jit
def _land(mover: Mut[Mover], scene: Scene, outcome: SlideResult, not_gained: f32) -> None:
    """Start walking on what was hit. `not_gained` is the speed that gravity would have added in the time left."""
    if not stand_on(mover, scene, outcome.hit, may_slip=False):
        mover.velocity = mover.horizontal(mover.velocity)
        return
    velocity = mover.velocity - platform_velocity(mover, scene)
    scene.landings.send(Landed(mover.me, max(-velocity.dot(mover.up) - not_gained, 0.0)))
    mover.velocity = mover.horizontal(velocity)
    enter(mover, scene, Mode.WALKING)
