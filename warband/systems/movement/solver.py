"""One body's tick: take its state, let each mode that it passes through use up the time, and put the state back."""

from warband.components.body import Body, Transform
from warband.components.intent import Action, Intent
from warband.components.movement import Floor, Gravity, Mode, Movement, RootMotion
from warband.ecs import Entity, Mut, Vec3, f32, jit, local, system
from warband.spatial.floor_clearing import Clearing
from warband.systems.movement.falling import fall
from warband.systems.movement.fluids import SWIMS_FROM, fly, immersion, swim
from warband.systems.movement.handover import catch_up, put_back, put_back_motion, take_mover
from warband.systems.movement.mover import STILL, UP, Drive, Mover, Scene, end_of_tick, enter, is_grounded
from warband.systems.movement.nav_walking import nav_walk
from warband.systems.movement.platforms import meet_platforms
from warband.systems.movement.root_motion import drive_of
from warband.systems.movement.walking import stroll, walk

MOST_MODES = 4  # in one tick; any time that is left after these is dropped


@system
def move_bodies(
    me: Entity,
    transform: Mut[Transform],
    body: Mut[Body],
    movement: Mut[Movement],
    floor: Mut[Floor],
    intent: Mut[Intent],
    root: RootMotion,
    gravity: Gravity | None,
    scene: Scene,
) -> None:
    up = UP if gravity is None else gravity.up
    if up.z == 1 and root.latest < 0 and _simply_walks(transform, body, movement, floor, intent, scene):
        steers = movement.steering and body.alive
        if movement.resting and movement.velocity == STILL and not (steers and _is_pushed(intent)):
            transform.yaw = intent.yaw if steers else transform.yaw
            return  # those that come near it do the giving way
        mover = local(take_mover(me, transform, body, movement, floor, intent, UP, Drive(), scene))
        if stroll(mover, scene, floor, scene.time.dt):
            put_back_motion(mover, scene, transform, body, movement)
            return
    if _is_only_carried(transform, movement, scene):
        movement.last_position = transform.position
    elif movement.mode != Mode.CUSTOM:  # which has a system of its own
        _move_in_full(me, transform, body, movement, floor, intent, root, up, scene)


@jit
def _simply_walks(
    transform: Transform, body: Body, movement: Movement, floor: Floor, intent: Intent, scene: Scene
) -> bool:
    """Whether it stands at full height on the fixed level, just where this stage left it.

    No short cut leads into water or a platform's way, so neither needs a look.
    """
    walking = (movement.mode == Mode.WALKING) & (movement.last_mode == Mode.WALKING) & floor.walkable
    standing = (body.height == scene.table.kinds[body.kind].height) & (not intent.is_held(Action.CROUCH))
    return walking & standing & (floor.platform < 0) & (transform.position == movement.last_position)


@jit
def _is_pushed(intent: Intent) -> bool:
    return (intent.forward != 0) | (intent.right != 0)


@jit
def _is_only_carried(transform: Transform, movement: Movement, scene: Scene) -> bool:
    """Whether another stage moves it, and there is no event to raise for that."""
    suspended = movement.mode == Mode.NONE and movement.last_mode == Mode.NONE
    return suspended and len(scene.terrain.volumes.rows) == 0 and transform.position.z >= scene.terrain.kill_height


@jit(inline=False)
def _move_in_full(
    me: Entity,
    transform: Mut[Transform],
    body: Mut[Body],
    movement: Mut[Movement],
    floor: Mut[Floor],
    intent: Mut[Intent],
    root: RootMotion,
    up: Vec3,
    scene: Scene,
) -> None:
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
