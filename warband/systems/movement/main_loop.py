"""The main loop of movement: each body takes the walk fast path, or else is loaded, moved in its modes and stored."""

from warband.components.body import Body, Transform
from warband.components.frames import UP, ZERO, rotate_about_z
from warband.components.intent import Action, Intent
from warband.components.movement import Floor, Gravity, InheritedVelocity, Mode, Movement, RootMotion
from warband.ecs import Entity, Mut, Span, Vec3, f32, jit, local, system
from warband.kernel.entry_points import BATCH_SIZE
from warband.kernel.simd import SetBits
from warband.spatial.floor.free_region import FreeRegion
from warband.systems.clock import end_of_tick
from warband.systems.movement.batch_steering import BodyBatch, WalkBatch, steer_batch
from warband.systems.movement.broad_phase import BroadPhase, run_broad_phase
from warband.systems.movement.falling import fall
from warband.systems.movement.load_and_store import handle_outside_changes, load_mover, store_mover
from warband.systems.movement.mover_state import CombinedMotion, Mover, Scene, enter, is_grounded
from warband.systems.movement.moving_platforms import move_with_platforms
from warband.systems.movement.nav_walking import nav_walk
from warband.systems.movement.root_motion import combine_motions
from warband.systems.movement.swimming_and_flying import SWIM_START_IMMERSION, fly, immersion, swim
from warband.systems.movement.walk_fast_path import walk_fast
from warband.systems.movement.walking import walk

MAX_MODES_PER_TICK = 4  # any time that is left after these is dropped


@system
def move_bodies(
    ids: Span[Entity],
    transforms: Mut[Span[Transform]],
    bodies: Mut[Span[Body]],
    movements: Mut[Span[Movement]],
    floors: Mut[Span[Floor]],
    intents: Mut[Span[Intent]],
    root_motions: Span[RootMotion],
    gravities: Span[Gravity] | None,
    inherited: Mut[Span[InheritedVelocity]] | None,
    scene: Scene,
) -> None:
    batch = BodyBatch(ids, transforms, bodies, movements, floors, intents, root_motions)
    rows = -1 if len(ids) == BATCH_SIZE else (1 << len(ids)) - 1
    upright = rows
    if gravities is not None:
        for row in range(len(ids)):
            upright ^= (gravities[row].up.z != 1) << row
    walks = local(WalkBatch())
    broad_phase = local(BroadPhase())
    steer_batch(walks, batch, upright, scene)
    run_broad_phase(broad_phase, walks, batch, scene)
    for row in SetBits(rows & ~walks.resting):  # only this pass sends events, so they come in the order of rows
        if walks.walking >> row & 1 and walk_fast(walks, broad_phase, batch, row, scene):
            continue
        if _is_moved_elsewhere(transforms[row], movements[row], scene):
            movements[row].last_position = transforms[row].position
        elif movements[row].mode != Mode.CUSTOM:  # which has a system of its own
            up = UP if gravities is None else gravities[row].up
            kept = _move_by_full_path(batch, row, up, ZERO if inherited is None else inherited[row].value, scene)
            if inherited is not None:
                inherited[row].value = kept


@jit
def _is_moved_elsewhere(transform: Transform, movement: Movement, scene: Scene) -> bool:
    """Whether another stage moves the body, and there is no event to send for that."""
    suspended = movement.mode == Mode.NONE and movement.last_mode == Mode.NONE
    return suspended and len(scene.terrain.volumes.rows) == 0 and transform.position.z >= scene.terrain.kill_height


@jit(inline=False)
def _move_by_full_path(batch: BodyBatch, row: int, up: Vec3, inherited: Vec3, scene: Scene) -> Vec3:
    """Load, move and store one row. Returns its inherited velocity."""
    me = batch.ids[row]
    transform = batch.transforms[row]
    body = batch.bodies[row]
    movement = batch.movements[row]
    floor = batch.floors[row]
    intent = batch.intents[row]
    root_motion = batch.root_motions[row]
    motion = CombinedMotion() if root_motion.latest < 0 else combine_motions(scene.motions, root_motion.latest, up)
    mover = local(load_mover(me, transform, body, movement, floor, intent, up, motion, scene))
    mover.inherited = inherited
    handle_outside_changes(mover, scene, movement)
    if mover.mode == Mode.NONE:
        mover.yaw = transform.yaw
    else:
        _move_for_tick(mover, scene, intent, movement.steering and body.alive)
    store_mover(mover, scene, transform, body, movement, floor)
    return mover.inherited


@jit
def _move_for_tick(mover: Mut[Mover], scene: Scene, intent: Mut[Intent], steers: bool) -> None:
    terrain = scene.terrain
    motion = mover.motion
    time_left = scene.time.dt
    if mover.position.z < terrain.kill_height:
        mover.velocity = ZERO  # it has fallen far enough
        return
    if len(terrain.platforms.rows) > 0:
        turn = move_with_platforms(mover, scene)
        mover.yaw += turn
        intent.yaw += turn
        if turn != 0:  # or it would slip outwards as it walks
            mover.velocity = rotate_about_z(mover.velocity, turn * mover.up.z)
            mover.direction = rotate_about_z(mover.direction, turn * mover.up.z)
    if motion.holds_yaw:
        mover.yaw = motion.yaw
    crouches = steers and intent.is_held(Action.CROUCH)
    if crouches or mover.height != mover.tuning.height:
        _crouch_or_stand(mover, scene, crouches)
    if motion.active or len(terrain.volumes.rows) > 0:
        _choose_mode(mover, scene)
    for _ in range(MAX_MODES_PER_TICK):
        time_left = _move_in_mode(mover, scene, time_left)
        if time_left <= 1e-6:
            break
    if motion.tick_fraction < 1:  # the source ended within the tick, and leaves its full speed behind
        own = mover.velocity - mover.inherited
        moved = own if motion.sets_vertical else mover.horizontal(own)
        mover.velocity += moved * (1 / motion.tick_fraction - 1)


@jit
def _move_in_mode(mover: Mut[Mover], scene: Scene, dt: f32) -> f32:
    """Move in the current mode. Returns the time that is left if the mode ends early."""
    if mover.mode == Mode.WALKING:
        return walk(mover, scene, dt)
    if mover.mode == Mode.FALLING:
        return fall(mover, scene, dt)
    if mover.mode == Mode.NAV_WALKING:
        return nav_walk(mover, scene, dt)
    if mover.mode == Mode.SWIMMING:
        swim(mover, scene, dt)
    else:
        fly(mover, scene, dt)
    return 0.0


@jit(inline=False)
def _choose_mode(mover: Mut[Mover], scene: Scene) -> None:
    motion = mover.motion
    pull = motion.additive + (motion.velocity if motion.sets_vertical else ZERO)
    if is_grounded(mover.mode) and pull.dot(mover.up) > 1e-4 * pull.length():
        enter(mover, scene, Mode.FALLING)
    sinks = is_grounded(mover.mode) or (mover.mode == Mode.FALLING and mover.velocity.dot(mover.up) <= 0)
    if sinks and len(scene.terrain.volumes.rows) > 0 and immersion(mover, scene) > SWIM_START_IMMERSION:
        enter(mover, scene, Mode.SWIMMING)


@jit(inline=False)
def _crouch_or_stand(mover: Mut[Mover], scene: Scene, crouches: bool) -> None:
    """Resize the capsule about its feet. It grows only if there is room."""
    on_foot = is_grounded(mover.mode) or mover.mode == Mode.FALLING
    height = mover.tuning.crouched_height if crouches and on_foot else mover.tuning.height
    growth = mover.up * (height - mover.height)
    if height == mover.height:
        return
    if height < mover.height or not scene.terrain.sweep(mover.capsule(), growth, end_of_tick(scene.time)).found:
        mover.height = height
        mover.floor.free_region = FreeRegion()
