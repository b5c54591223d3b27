"""Stair stepping: sweeps up, forward and down, undone unless they end on walkable floor within the step height."""

from warband.components.movement import MoveOperation, Traced
from warband.ecs import Mut, Vec3, copy, f32, jit
from warband.spatial import Contact
from warband.spatial.floor.half_plane import HalfPlane, clip_to_half_planes
from warband.systems.clock import end_of_tick
from warband.systems.movement.collide_and_slide import advance
from warband.systems.movement.ground_probe import leads_to_tread, stand_on
from warband.systems.movement.mover_state import EPSILON, Mover, Scene

STEP_TOLERANCE = 1e-3  # metres, on the height of a step
_VERTICAL_NORMAL_Z = 0.01  # a normal with less of a vertical part is a wall's


@jit
def half_plane_of(mover: Mover, normal: Vec3, floor_normal: Vec3) -> HalfPlane:
    """The half-plane at which a surface stops a body that keeps to a floor: the crease of the two."""
    across_crease = normal - floor_normal * (normal.dot(mover.up) / floor_normal.dot(mover.up))
    return HalfPlane(mover.horizontal(across_crease).normalized())


@jit(inline=False)
def step_up(
    mover: Mut[Mover], scene: Scene, move: Vec3, hit: Contact, half_plane: HalfPlane, contact_height: f32
) -> bool:
    """Take a horizontal move over what has stopped it. `contact_height` is that of the old floor's contact."""
    start = mover.position
    floor = copy(mover.floor)
    highest = contact_height + mover.tuning.step_height + STEP_TOLERANCE
    edge = mover.height_of(hit.point) + STEP_TOLERANCE
    upward = hit.normal.dot(mover.up)
    if hit.depth > 0 or upward < -_VERTICAL_NORMAL_Z:
        return False
    if upward < _VERTICAL_NORMAL_Z and _is_too_high(mover, scene, hit, highest):
        return False
    # The smallest lift comes first, so that a sill under a low lintel is no obstacle.
    for attempt in range(0 if upward > _VERTICAL_NORMAL_Z and edge < highest else 1, 2):
        _sweep_up(mover, scene, highest if attempt else edge)
        arrived = _sweep_forward(mover, scene, move, max_sweeps=3 if attempt else 1)
        is_over = half_plane.penetration(mover.position - start) > EPSILON
        if is_over and (arrived or attempt):
            down = mover.up * (mover.height_of(start) - mover.tuning.step_height)
            below = advance(mover, scene, down, MoveOperation.STEP_DOWN)
            if _ends_on_step(mover, scene, below, max_rise=highest - (below.point - start).dot(mover.up)):
                return True
        if mover.traced:
            scene.traces.send(Traced(mover.me, MoveOperation.STEP_UNDONE, mover.position, start - mover.position))
        mover.position, mover.floor = start, floor
    return False


@jit
def _is_too_high(mover: Mover, scene: Scene, hit: Contact, highest: f32) -> bool:
    """Whether the obstacle is a wall higher than any step. This one ray spares three sweeps."""
    origin = mover.position + mover.up * (highest + STEP_TOLERANCE)
    move = hit.normal * -(mover.radius + STEP_TOLERANCE)
    return scene.terrain.ray(origin, move, end_of_tick(scene.time)).found


@jit
def _sweep_up(mover: Mut[Mover], scene: Scene, height: f32) -> None:
    """Sweep upwards. A ceiling cuts that short, but a wall that leans over a little only deflects it."""
    hit = advance(mover, scene, mover.up * height, MoveOperation.STEP_UP)
    if hit.found and hit.normal.dot(mover.up) > -0.5:
        along = mover.up - hit.normal * hit.normal.dot(mover.up)
        advance(mover, scene, along * (height * (1 - hit.fraction)), MoveOperation.STEP_UP)


@jit
def _sweep_forward(mover: Mut[Mover], scene: Scene, wanted: Vec3, max_sweeps: int) -> bool:
    """Sweep forwards, sliding along walls. Returns whether it got to the end of the move."""
    move = wanted
    half_plane = HalfPlane()
    for _ in range(max_sweeps):
        hit = advance(mover, scene, move, MoveOperation.STEP_FORWARD)
        if not hit.found:
            return True
        made = move * hit.fraction
        hit_plane = half_plane_of(mover, hit.normal, mover.up)
        wanted -= made
        move = clip_to_half_planes(wanted, hit_plane, half_plane.after_move(made))
        half_plane = hit_plane
        if move.length_squared() < EPSILON * EPSILON:
            break
    return False


@jit
def _ends_on_step(mover: Mut[Mover], scene: Scene, below: Contact, max_rise: f32) -> bool:
    if not below.found or below.depth > 0 or max_rise < 0:
        return False
    if not (mover.can_stand_on(below.normal) or leads_to_tread(mover, scene, below, max_rise)):
        return False
    return stand_on(mover, scene, below, may_slip=False)
