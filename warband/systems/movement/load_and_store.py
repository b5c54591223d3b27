"""Loading a body's components into a `Mover` and storing it back, with the events that either sends."""

from warband.components.body import Blocking, Body, Transform
from warband.components.frames import ZERO, rotate_to_up
from warband.components.intent import Intent
from warband.components.movement import MAX_GRAZE, Crushed, FellOut, Floor, Mode, Movement
from warband.ecs import Entity, Mut, Point, Vec3, assign, copy, f32, jit
from warband.spatial import Capsule
from warband.spatial.collision.obstacle_queries import find_overlapping_obstacle
from warband.systems.movement.acceleration import read_stick
from warband.systems.movement.free_place import find_nearest_free_place, move_out_of_solids
from warband.systems.movement.mover_state import EPSILON, CombinedMotion, Mover, Scene, enter, is_grounded
from warband.systems.movement.moving_platforms import find_base
from warband.systems.movement.volume_events import send_spawn_volume_events, send_volume_events


@jit
def load_mover(
    me: Entity,
    transform: Transform,
    body: Body,
    movement: Movement,
    floor: Floor,
    intent: Intent,
    up: Vec3,
    motion: CombinedMotion,
    scene: Scene,
) -> Mover:
    steers = movement.steering and body.alive
    forward, right = (intent.forward, intent.right) if steers else (f32(0), f32(0))
    direction, throttle = read_stick(forward, right, intent.yaw)
    return Mover(
        me,
        transform.position,
        movement.velocity,
        up,
        body.radius,
        body.height,
        intent.yaw if steers else transform.yaw,
        rotate_to_up(direction, up),
        throttle,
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
        copy(motion),
        body.kind,
    )


@jit
def handle_outside_changes(mover: Mut[Mover], scene: Scene, movement: Movement) -> None:
    """Send the events for what other systems did to the body since its last move."""
    changed = mover.mode != movement.last_mode or mover.custom != movement.last_custom
    if changed or mover.position != movement.last_position or not movement.has_run:
        _handle_outside_changes(mover, scene, movement)


@jit(inline=False)
def _handle_outside_changes(mover: Mut[Mover], scene: Scene, movement: Movement) -> None:
    mode, custom = mover.mode, mover.custom
    mover.mode, mover.custom = movement.last_mode, movement.last_custom
    is_grazed = mover.floor.is_on_obstacle() and (mover.position - movement.last_position).length() <= MAX_GRAZE
    if mover.position != movement.last_position and not is_grazed:  # or the ledge guard would lose its hold
        mover.floor = Floor()
        mover.inherited = mover.inherited if mode == Mode.NONE else ZERO
    if mode != Mode.NONE and not movement.has_run:
        mover.position = move_out_of_solids(scene.terrain, mover.capsule(), scene.time.seconds)
    if len(scene.terrain.platforms.rows) > 0:
        find_base(mover, scene)
    enter(mover, scene, mode, custom)
    if mode != Mode.NONE and (mover.position != movement.last_position or not movement.has_run):
        _leave_obstacles(mover, scene, movement.has_run)
    if not movement.has_run:
        send_spawn_volume_events(scene, mover.me, mover.capsule())
    elif mover.position != movement.last_position:
        before = Capsule(movement.last_position, mover.radius, mover.height, mover.up)
        send_volume_events(scene, mover.me, before, mover.capsule(), travelled=False)


@jit
def _leave_obstacles(mover: Mut[Mover], scene: Scene, has_run: bool) -> None:
    """Free a body that a system has spawned, or put, in an obstacle. Only the second counts as being crushed."""
    terrain = scene.terrain
    obstacle = (
        0 if terrain.geometry.obstacles.is_empty() else find_overlapping_obstacle(terrain.geometry, mover.capsule())
    )
    if obstacle != 0:
        place = find_nearest_free_place(terrain, mover.capsule(), scene.time.seconds, is_grounded(mover.mode))
        if place.found:
            mover.position = place.position
            if has_run:
                scene.crushes.send(Crushed(mover.me, mover.position, True, obstacle))


@jit
def send_move_events(scene: Scene, who: Entity, body: Body, start: Point, end: Point, height: f32, up: Vec3) -> bool:
    """Send the volume and fall events of a move that ends at this height. Returns whether it fell out of the level."""
    if len(scene.terrain.volumes.rows) > 0:
        before, after = Capsule(start, body.radius, body.height, up), Capsule(end, body.radius, height, up)
        send_volume_events(scene, who, before, after, travelled=True)
    fell_out = end.z < scene.terrain.kill_height
    if fell_out and body.alive:
        scene.falls.send(FellOut(who))
    return fell_out


@jit(inline=False)
def store_mover(
    mover: Mover, scene: Scene, transform: Mut[Transform], body: Mut[Body], movement: Mut[Movement], floor: Mut[Floor]
) -> None:
    fell_out = send_move_events(scene, mover.me, body, transform.position, mover.position, mover.height, mover.up)
    is_idle = mover.throttle == 0 and mover.velocity == ZERO and not (mover.overlapping or fell_out)
    is_settled = mover.floor.walkable and (mover.position - transform.position).length_squared() < EPSILON * EPSILON
    movement.resting = is_idle and is_settled and mover.is_upright() and len(scene.terrain.platforms.rows) == 0
    transform.position = mover.position
    transform.yaw = mover.yaw
    movement.velocity = mover.velocity
    movement.last_position = mover.position
    body.height = mover.height
    movement.has_run = True
    movement.mode, movement.custom = mover.mode, mover.custom
    movement.last_mode, movement.last_custom = mover.mode, mover.custom
    assign(floor, mover.floor)
