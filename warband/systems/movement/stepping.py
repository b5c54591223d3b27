"""Steps: up, forward and down, and undone unless that ends on walkable floor within the step height."""

from warband.components.movement import Deed, Traced
from warband.ecs import Mut, Vec3, copy, f32, jit
from warband.spatial import Contact
from warband.spatial.floor_fence import Fence, within_fences
from warband.systems.movement.footing import leads_to_tread, stand_on
from warband.systems.movement.mover import TINY, Mover, Scene, end_of_tick
from warband.systems.movement.sliding import advance

LEEWAY = 1e-3  # metres, on the height of a step
_SHEER = 0.01  # a normal with less of a vertical part is a wall's


@jit
def fence_of(mover: Mover, normal: Vec3, floor: Vec3) -> Fence:
    """Where a surface stops a body that keeps to a floor: at the crease of the two."""
    return Fence(mover.level(normal - floor * (normal.dot(mover.up) / floor.dot(mover.up))).normalized())


@jit(inline=False)
def step_up(mover: Mut[Mover], scene: Scene, move: Vec3, hit: Contact, fence: Fence, foothold: f32) -> bool:
    """Take a level move over what has stopped it. `foothold` is the height of the old floor's contact."""
    start, floor, highest = mover.position, copy(mover.floor), foothold + mover.tuning.step_height + LEEWAY
    edge, upward = mover.height_of(hit.point) + LEEWAY, hit.normal.dot(mover.up)
    if hit.depth > 0 or upward < -_SHEER or (upward < _SHEER and _is_too_high(mover, scene, hit, highest)):
        return False
    # The least lift comes first, so that a sill under a low lintel is no obstacle.
    for attempt in range(0 if upward > _SHEER and edge < highest else 1, 2):
        _lift(mover, scene, highest if attempt else edge)
        arrived = _forward(mover, scene, move, turns=3 if attempt else 1)
        is_over = fence.excess(mover.position - start) > TINY
        if is_over and (arrived or attempt):
            down = mover.up * (mover.height_of(start) - mover.tuning.step_height)
            below = advance(mover, scene, down, Deed.STEP_DOWN)
            if _ends_on_step(mover, scene, below, room=highest - (below.point - start).dot(mover.up)):
                return True
        if mover.traced:
            scene.traces.send(Traced(mover.me, Deed.STEP_UNDONE, mover.position, start - mover.position))
        mover.position, mover.floor = start, floor
    return False


@jit
def _is_too_high(mover: Mover, scene: Scene, hit: Contact, highest: f32) -> bool:
    """One ray tells a plain wall, which spares three sweeps."""
    origin, move = mover.position + mover.up * (highest + LEEWAY), hit.normal * -(mover.radius + LEEWAY)
    return scene.terrain.ray(origin, move, end_of_tick(scene)).found


@jit
def _lift(mover: Mut[Mover], scene: Scene, height: f32) -> None:
    """A ceiling cuts it short, but a wall that leans over a little only turns it."""
    hit = advance(mover, scene, mover.up * height, Deed.STEP_UP)
    if hit.found and hit.normal.dot(mover.up) > -0.5:
        along = mover.up - hit.normal * hit.normal.dot(mover.up)
        advance(mover, scene, along * (height * (1 - hit.fraction)), Deed.STEP_UP)


@jit
def _forward(mover: Mut[Mover], scene: Scene, wanted: Vec3, turns: int) -> bool:
    """Says whether it got to the end of the move."""
    move, fence = wanted, Fence()
    for _ in range(turns):
        hit = advance(mover, scene, move, Deed.STEP_FORWARD)
        if not hit.found:
            return True
        made, met = move * hit.fraction, fence_of(mover, hit.normal, mover.up)
        wanted -= made
        move, fence = within_fences(wanted, met, fence.after(made)), met
        if move.length_squared() < TINY * TINY:
            break
    return False


@jit
def _ends_on_step(mover: Mut[Mover], scene: Scene, below: Contact, room: f32) -> bool:
    if not below.found or below.depth > 0 or room < 0:
        return False
    if not (mover.can_stand_on(below.normal) or leads_to_tread(mover, scene, below, room)):
        return False
    return stand_on(mover, scene, below, may_slip=False)
