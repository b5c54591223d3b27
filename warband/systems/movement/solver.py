"""One body's tick: take its state, let each mode that it passes through use up the time, and put the state back."""

from warband.components.body import Body, Transform
from warband.components.intent import Action, Intent
from warband.components.movement import Floor, Gravity, Mode, Movement, RootMotion
from warband.ecs import Entity, Mut, Span, Vec3, f32, jit, local, system
from warband.kernel.entries import BATCH
from warband.kernel.lanes import Bits
from warband.spatial.clearing import Clearing
from warband.systems.movement.batch import Batch, Strolls, set_out
from warband.systems.movement.falling import fall
from warband.systems.movement.fluids import SWIMS_FROM, fly, immersion, swim
from warband.systems.movement.foresight import Foresight, foresee
from warband.systems.movement.handover import catch_up, put_back, take_mover
from warband.systems.movement.mover import STILL, UP, Drive, Mover, Scene, end_of_tick, enter, is_grounded
from warband.systems.movement.nav_walking import nav_walk
from warband.systems.movement.platforms import meet_platforms
from warband.systems.movement.root_motion import drive_of
from warband.systems.movement.strolling import stroll
from warband.systems.movement.walking import walk

MOST_MODES = 4  # in one tick; any time that is left after these is dropped


@system
def move_bodies(
    ids: Span[Entity],
    transforms: Mut[Span[Transform]],
    bodies: Mut[Span[Body]],
    movements: Mut[Span[Movement]],
    floors: Mut[Span[Floor]],
    intents: Mut[Span[Intent]],
    roots: Span[RootMotion],
    gravities: Span[Gravity] | None,
    scene: Scene,
) -> None:
    batch = Batch(ids, transforms, bodies, movements, floors, intents, roots)
    rows = upright = -1 if len(ids) == BATCH else (1 << len(ids)) - 1
    if gravities is not None:
        for row in range(len(ids)):
            upright ^= (gravities[row].up.z != 1) << row
    strolls, foresight = local(Strolls()), local(Foresight())
    set_out(strolls, batch, upright, scene)
    foresee(foresight, strolls, batch, scene)
    for row in Bits(rows & ~strolls.resting):  # only this pass sends events, so they come in the order of rows
        if strolls.going >> row & 1 and stroll(strolls, foresight, batch, row, scene):
            continue
        if _is_only_carried(transforms[row], movements[row], scene):
            movements[row].last_position = transforms[row].position
        elif movements[row].mode != Mode.CUSTOM:  # which has a system of its own
            _move_in_full(batch, row, UP if gravities is None else gravities[row].up, scene)


@jit
def _is_only_carried(transform: Transform, movement: Movement, scene: Scene) -> bool:
    """Whether another stage moves it, and there is no event to raise for that."""
    suspended = movement.mode == Mode.NONE and movement.last_mode == Mode.NONE
    return suspended and len(scene.terrain.volumes.rows) == 0 and transform.position.z >= scene.terrain.kill_height


@jit(inline=False)
def _move_in_full(batch: Batch, row: int, up: Vec3, scene: Scene) -> None:
    me, transform, body, movement = batch.ids[row], batch.transforms[row], batch.bodies[row], batch.movements[row]
    floor, intent, root = batch.floors[row], batch.intents[row], batch.roots[row]
    drive = Drive() if root.latest < 0 else drive_of(scene.motions, root.latest, up)
    mover = local(take_mover(me, transform, body, movement, floor, intent, up, drive, scene))
    catch_up(mover, scene, movement)
    if mover.mode == Mode.NONE:
        mover.yaw = transform.yaw
    else:
        _spend_tick(mover, scene, intent, movement.steering and body.alive)
    put_back(mover, scene, transform, body, movement, floor)


@jit
def _spend_tick(mover: Mut[Mover], scene: Scene, intent: Mut[Intent], steers: bool) -> None:
    terrain, drive, left = scene.terrain, mover.drive, scene.time.dt
    if mover.position.z < terrain.kill_height:
        mover.velocity = STILL  # it has fallen far enough
        return
    if len(terrain.platforms.rows) > 0:
        turn = meet_platforms(mover, scene)
        mover.yaw, intent.yaw = mover.yaw + turn, intent.yaw + turn
    if drive.holds_yaw:
        mover.yaw = drive.yaw
    crouches = steers and intent.is_held(Action.CROUCH)
    if crouches or mover.height != mover.tuning.height:
        _crouch_or_stand(mover, scene, crouches)
    if drive.active or len(terrain.volumes.rows) > 0:
        _choose_mode(mover, scene)
    for _ in range(MOST_MODES):
        left = _move_in_mode(mover, scene, left)
        if left <= 1e-6:
            break
    if drive.share < 1:  # the source ended within the tick, and leaves its full speed behind
        mover.velocity += (mover.velocity if drive.lifts else mover.level(mover.velocity)) * (1 / drive.share - 1)


@jit
def _move_in_mode(mover: Mut[Mover], scene: Scene, dt: f32) -> f32:
    """Returns the time that is left if the mode ends early."""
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
    drive = mover.drive
    pull = drive.extra + (drive.velocity if drive.lifts else STILL)
    if is_grounded(mover.mode) and pull.dot(mover.up) > 1e-4 * pull.length():
        enter(mover, scene, Mode.FALLING)
    sinks = is_grounded(mover.mode) or (mover.mode == Mode.FALLING and mover.velocity.dot(mover.up) <= 0)
    if sinks and len(scene.terrain.volumes.rows) > 0 and immersion(mover, scene) > SWIMS_FROM:
        enter(mover, scene, Mode.SWIMMING)


@jit(inline=False)
def _crouch_or_stand(mover: Mut[Mover], scene: Scene, crouches: bool) -> None:
    """The feet stay where they are. Growing needs room."""
    on_foot = is_grounded(mover.mode) or mover.mode == Mode.FALLING
    height = mover.tuning.crouched_height if crouches and on_foot else mover.tuning.height
    growth = mover.up * (height - mover.height)
    if height == mover.height:
        return
    if height < mover.height or not scene.terrain.sweep(mover.capsule(), growth, end_of_tick(scene)).found:
        mover.height, mover.floor.clearing = height, Clearing()
