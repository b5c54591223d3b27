"""One body's tick: take its state, let each mode that it passes through use up the time, and put the state back."""

from warband.components.body import Blocking, Body, Transform
from warband.components.intent import Action, Intent
from warband.components.movement import FellOut, Floor, Gravity, Mode, Movement, RootMotion
from warband.ecs import Entity, Mut, Vec3, assign, copy, f32, jit, local, system
from warband.spatial import Capsule
from warband.spatial.floor_clearing import Clearing
from warband.systems.movement.falling import fall
from warband.systems.movement.fluids import SWIMS_FROM, fly, immersion, swim
from warband.systems.movement.mover import STILL, UP, Drive, Mover, Scene, end_of_tick, enter, in_frame, is_grounded
from warband.systems.movement.nav_walking import nav_walk
from warband.systems.movement.platforms import meet_platforms
from warband.systems.movement.root_motion import drive_of
from warband.systems.movement.volumes import appear_in_volumes, cross_volumes
from warband.systems.movement.walking import walk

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
    if _stays_at_rest(transform, body, movement, floor, intent, root, scene) and gravity is None:
        if movement.steering and body.alive:
            transform.yaw = intent.yaw
        return
    if movement.mode == Mode.CUSTOM:
        return  # its own system moves it
    mover = local(take_mover(me, transform, body, movement, floor, intent, root, up, scene))
    catch_up(mover, scene, movement)
    if mover.mode != Mode.NONE:
        _spend_tick(mover, scene, intent, movement.steering and body.alive)
    put_back(mover, scene, transform, body, movement, floor)


@jit
def _stays_at_rest(
    transform: Transform, body: Body, movement: Movement, floor: Floor, intent: Intent, root: RootMotion, scene: Scene
) -> bool:
    """Whether a body that stood still has no reason to move. Those that come near it do the giving way."""
    if not movement.resting or (movement.steering and body.alive and (intent.forward != 0 or intent.right != 0)):
        return False
    untouched = transform.position == movement.last_position and movement.velocity == STILL and root.latest < 0
    standing = movement.mode == Mode.WALKING and body.height == scene.table.kinds[body.kind].height
    return untouched and standing and floor.walkable and not intent.is_held(Action.CROUCH)


@jit
def take_mover(
    me: Entity,
    transform: Transform,
    body: Body,
    movement: Movement,
    floor: Floor,
    intent: Intent,
    root: RootMotion,
    up: Vec3,
    scene: Scene,
) -> Mover:
    steers = movement.steering and body.alive
    stick = intent.stick() if steers else STILL
    return Mover(
        me,
        transform.position,
        movement.velocity,
        up,
        body.radius,
        body.height,
        transform.yaw,
        stick if up == UP else in_frame(stick, up),
        intent.up if steers else f32(0),
        max(movement.speed_scale, 0.0),
        movement.air_control,
        body.team,
        body.blocking if body.alive else Blocking.NOBODY,
        movement.mode,
        movement.custom if movement.mode == Mode.CUSTOM else 0,
        movement.traced,
        copy(floor),
        copy(scene.table.kinds[body.kind]),
        Drive() if root.latest < 0 else drive_of(scene.motions, root.latest, up),
        body.kind,
    )


@jit
def catch_up(mover: Mut[Mover], scene: Scene, movement: Movement) -> None:
    """Raise the events for what other systems did to the body since its last move."""
    changed = mover.mode != movement.last_mode or mover.custom != movement.last_custom
    if changed or mover.position != movement.last_position or not movement.has_run:
        _catch_up(mover, scene, movement)


@jit(inline=False)
def _catch_up(mover: Mut[Mover], scene: Scene, movement: Movement) -> None:
    mode, custom = mover.mode, mover.custom
    mover.mode, mover.custom = movement.last_mode, movement.last_custom
    enter(mover, scene, mode, custom)
    if mover.position != movement.last_position:
        mover.floor = Floor()
    if not movement.has_run:
        appear_in_volumes(scene, mover.me, mover.capsule())
    elif mover.position != movement.last_position:
        before = Capsule(movement.last_position, mover.radius, mover.height, mover.up)
        cross_volumes(scene, mover.me, before, mover.capsule(), travelled=False)


@jit
def _spend_tick(mover: Mut[Mover], scene: Scene, intent: Mut[Intent], steers: bool) -> None:
    terrain, drive, left = scene.terrain, mover.drive, scene.time.dt
    if mover.position.z < terrain.kill_height:
        mover.velocity = STILL  # it has fallen far enough
        return
    if len(terrain.platforms.rows) > 0:
        turn = meet_platforms(mover, scene)
        mover.yaw, intent.yaw = mover.yaw + turn, intent.yaw + turn
    mover.yaw = drive.yaw if drive.holds_yaw else intent.yaw if steers else mover.yaw
    crouches = steers and intent.is_held(Action.CROUCH)
    if crouches or mover.height != mover.tuning.height:
        _crouch_or_stand(mover, scene, crouches)
    if drive.active or len(terrain.volumes.rows) > 0:
        _choose_mode(mover, scene)
    for _ in range(MOST_MODES):
        left = walk(mover, scene, left) if mover.mode == Mode.WALKING else _other_mode(mover, scene, left)
        if left <= 1e-6:
            break
    if drive.share < 1:  # the source ended within the tick, and leaves its full speed behind
        mover.velocity += (mover.velocity if drive.lifts else mover.level(mover.velocity)) * (1 / drive.share - 1)


@jit(inline=False)
def _other_mode(mover: Mut[Mover], scene: Scene, dt: f32) -> f32:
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


@jit
def put_back(
    mover: Mover, scene: Scene, transform: Mut[Transform], body: Mut[Body], movement: Mut[Movement], floor: Mut[Floor]
) -> None:
    terrain = scene.terrain
    if len(terrain.volumes.rows) > 0:
        before = Capsule(transform.position, body.radius, body.height, mover.up)
        cross_volumes(scene, mover.me, before, mover.capsule(), travelled=True)
    fell_out = mover.position.z < terrain.kill_height
    if fell_out and body.alive:
        scene.falls.send(FellOut(mover.me))
    still = (
        mover.stick == STILL and not mover.squeezed and (mover.position - transform.position).length_squared() < 1e-12
    )
    movement.resting = (
        still and mover.mode == Mode.WALKING and mover.up == UP and not (fell_out or len(terrain.platforms.rows))
    )
    transform.position, transform.yaw, body.height = mover.position, mover.yaw, mover.height
    movement.velocity, movement.last_position, movement.has_run = mover.velocity, mover.position, True
    movement.mode, movement.custom = mover.mode, mover.custom
    movement.last_mode, movement.last_custom = mover.mode, mover.custom
    assign(floor, mover.floor)
