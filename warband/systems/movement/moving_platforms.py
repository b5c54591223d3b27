"""Moving platforms: they carry the bodies that stand on them and push those in their way, but never into the level."""

from warband.components.movement import Mode, MoveOperation, Traced
from warband.ecs import Mut, Vec3, f32, jit, local
from warband.systems.clock import end_of_tick
from warband.systems.movement.collide_and_slide import ContactPlanes
from warband.systems.movement.mover_state import Mover, Scene


@jit(inline=False)
def move_with_platforms(mover: Mut[Mover], scene: Scene) -> f32:
    """Move a body as the platforms do over this tick. Returns how far that turns it, in radians."""
    platforms = scene.terrain.platforms
    before = scene.time.seconds
    after = end_of_tick(scene.time)
    base = mover.floor.platform if mover.mode == Mode.WALKING else -1
    turn = f32(0)
    if base >= 0:
        _push_body(mover, scene, platforms.carry(base, mover.position, before, after) - mover.position)
        turn = f32(platforms.rows[base].spin) * scene.time.dt * mover.up.z
    centre = mover.capsule().centre()
    half_extents = mover.capsule().aabb_half_extents()
    for number in platforms.within(centre - half_extents, centre + half_extents):
        if number != base:
            # As the platform sees it, the body comes towards it: a sweep, so that no speed is too great.
            carried = platforms.carry(number, mover.position, before, after) - mover.position
            hit = platforms.sweep(after, mover.capsule().moved(carried), -carried)
            if hit.platform == number and hit.depth == 0:
                _push_body(mover, scene, hit.normal * (carried.dot(hit.normal) * (1 - hit.fraction)))
    return turn


@jit(inline=False)
def _push_body(mover: Mut[Mover], scene: Scene, move: Vec3) -> None:
    """Collide and slide against the fixed level alone."""
    planes = local(ContactPlanes())
    for _ in range(3):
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
            return
        planes.add(hit.normal)
        move = planes.deflect(move * (1 - hit.fraction))
