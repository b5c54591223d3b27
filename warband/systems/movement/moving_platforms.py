"""Moving platforms: they carry the bodies that stand on them and push those in their way, but never into the level.

A body that they pin is moved to the nearest free place.
"""

from warband.components.movement import Crushed, Floor, Mode, MoveOperation, Traced
from warband.ecs import Mut, Vec3, f32, jit, local
from warband.systems.clock import end_of_tick
from warband.systems.movement.collide_and_slide import ContactPlanes, push_out
from warband.systems.movement.free_place import enclosing_platform, find_nearest_free_place
from warband.systems.movement.mover_state import Mover, Scene, is_grounded
from warband.systems.platform_riding import platform_under_body

_PIN_DEPTH = 0.005  # metres by which a platform must be in a body that cannot be pushed out


@jit(inline=False)
def move_with_platforms(mover: Mut[Mover], scene: Scene) -> f32:
    """Move a body as the platforms do over this tick. Returns how far that turns it, in radians."""
    platforms = scene.terrain.platforms
    before = scene.time.seconds
    after = end_of_tick(scene.time)
    find_base(mover, scene)
    base = mover.floor.platform if mover.mode == Mode.WALKING else -1
    base = _platform_in_way(mover, scene) if mover.mode == Mode.FALLING else base
    turn = f32(0)
    is_pressed = False
    if base >= 0:
        start = mover.position
        is_pressed = _push_body(mover, scene, platforms.carry(base, start, before, after) - start)
        mover.carried = (mover.position - start) / scene.time.dt
    if base >= 0 and mover.mode == Mode.WALKING:
        turn = f32(platforms.rows[base].spin) * scene.time.dt * mover.up.z
    centre = mover.capsule().centre()
    half_extents = mover.capsule().aabb_half_extents()
    for number in platforms.within(centre - half_extents, centre + half_extents):
        if number != base:
            # As the platform sees it, the body comes towards it: a sweep, so that no speed is too great.
            carried = platforms.carry(number, mover.position, before, after) - mover.position
            hit = platforms.sweep(after, mover.capsule().moved(carried), -carried)
            is_pressed |= hit.found
            if hit.platform == number and hit.depth == 0:
                _push_body(mover, scene, hit.normal * (carried.dot(hit.normal) * (1 - hit.fraction)))
    if is_pressed:
        _free_if_pinned(mover, scene)
    return turn


@jit
def find_base(mover: Mut[Mover], scene: Scene) -> None:
    """Find the platform under a walking body that has just been put where it is, so that it does not slip."""
    if mover.mode == Mode.WALKING and not mover.floor.hit:
        reach = mover.tuning.step_height
        mover.floor.platform = platform_under_body(scene.terrain, mover.capsule(), reach, scene.time.seconds)


@jit(inline=False)
def _platform_in_way(mover: Mover, scene: Scene) -> int:
    """A platform that a falling body may meet on this tick, or -1.

    Sweeps see platforms as the tick ends. So that one carries the body first, and the body falls relative to it.
    """
    platforms = scene.terrain.platforms
    after = end_of_tick(scene.time)
    capsule = mover.capsule()
    move = _expected_fall(mover, scene.time.dt)
    for number in platforms.bvh.along(capsule.centre(), capsule.aabb_half_extents(), move):
        carried = platforms.carry(number, mover.position, scene.time.seconds, after) - mover.position
        meets = platforms.sweep(after, capsule.moved(carried), move - carried).platform == number
        if meets or platforms.sweep(after, capsule, move).platform == number:
            return number
    return -1


@jit
def _expected_fall(mover: Mover, dt: f32) -> Vec3:
    motion = mover.motion
    driven = motion.velocity + mover.inherited
    horizontal = mover.horizontal(driven if motion.overrides else mover.velocity)
    rise = driven.dot(mover.up) if motion.sets_vertical else mover.velocity.dot(mover.up) - mover.tuning.gravity * dt
    return (horizontal + mover.up * rise + motion.additive) * dt


@jit(inline=False)
def _free_if_pinned(mover: Mut[Mover], scene: Scene) -> None:
    platform = _pinning_platform(mover, scene)
    if platform < 0:
        return
    start = mover.position
    push_out(mover, scene)
    if _pinning_platform(mover, scene) < 0:
        return
    mover.position = start
    place = find_nearest_free_place(scene.terrain, mover.capsule(), end_of_tick(scene.time), is_grounded(mover.mode))
    if place.found:
        mover.position = place.position
        mover.floor = Floor()
    scene.crushes.send(Crushed(mover.me, mover.position, place.found, platform=platform))


@jit(inline=False)
def _pinning_platform(mover: Mover, scene: Scene) -> int:
    """The platform that a body is in as this tick ends, or -1."""
    seconds = end_of_tick(scene.time)
    overlap = scene.terrain.platforms.overlap(seconds, mover.capsule())
    if overlap.depth > _PIN_DEPTH:
        return overlap.platform
    return enclosing_platform(scene.terrain, mover.capsule(), seconds)


@jit(inline=False)
def _push_body(mover: Mut[Mover], scene: Scene, move: Vec3) -> bool:
    """Collide and slide against the level and its obstacles alone. Returns whether it met any."""
    planes = local(ContactPlanes())
    for attempt in range(3):
        hit = scene.terrain.geometry.sweep(mover.capsule(), move)
        if mover.traced:
            scene.traces.send(
                Traced(
                    mover.me,
                    MoveOperation.PLATFORM,
                    mover.position,
                    move,
                    hit.found,
                    hit.fraction,
                    hit.normal,
                    hit.triangle,
                )
            )
        mover.position += move * hit.fraction
        if not hit.found:
            return attempt > 0
        planes.add(hit.normal)
        move = planes.deflect(move * (1 - hit.fraction))
    return True
