"""The ground probe: a downward sweep for the floor, with further tests where it ends on an edge or a steep face."""

import math

from warband.components.frames import ZERO
from warband.components.movement import Floor, MoveOperation
from warband.ecs import Mut, Point, Vec3, f32, jit, local
from warband.spatial import Contact
from warband.systems.clock import end_of_tick
from warband.systems.movement.collide_and_slide import ContactPlanes, advance, supporting_normal
from warband.systems.movement.mover_state import Mover, Scene, probe

_EDGE_INSET = 0.005  # metres
_RAY_LIFT = 0.001  # metres
_MAX_SLIP = 0.1  # times the radius: how far aside a body slips from a leaning wall to reach the floor
_MAX_WALL_NORMAL_Z = 0.25  # the largest upward component of such a wall's normal


@jit(inline=False)
def find_floor(mover: Mut[Mover], scene: Scene, reach: f32) -> bool:
    """Settle on walkable floor that is within `reach` below. If there is none, only `mover.floor` changes."""
    down = mover.up * -(reach + mover.tuning.floor_gap)
    hit = advance(mover, scene, down, MoveOperation.FIND_FLOOR)
    start = mover.position - down * hit.fraction
    if not stand_on(mover, scene, hit, may_slip=True):
        mover.position = start
        mover.floor.distance = -down.dot(mover.up) * hit.fraction
    return mover.floor.walkable


@jit(inline=False)
def stand_on(mover: Mut[Mover], scene: Scene, hit: Contact, may_slip: bool) -> bool:
    """Set `mover.floor` from a contact below the body. Returns whether it is walkable."""
    normal = hit.normal
    rise = mover.height_of(hit.point) if hit.found else f32(0)
    gap = mover.tuning.floor_gap
    if hit.found and hit.depth == 0 and not mover.can_stand_on(normal):
        support = _steep_contact_support(mover, scene, hit, may_slip)
        if support != ZERO:
            normal = support
            rise = f32(0) if is_on_face(hit) else rise  # a face that it leans on does not carry it
    walkable = mover.can_stand_on(normal)
    gap *= advance(mover, scene, mover.up * gap, MoveOperation.FIND_FLOOR).fraction if walkable and gap > 0 else f32(0)
    mover.floor = Floor(hit.found, walkable, gap, normal, rise - gap, hit.level_triangle(), hit.platform)
    return walkable


@jit
def _steep_contact_support(mover: Mut[Mover], scene: Scene, hit: Contact, may_slip: bool) -> Vec3:
    """The normal of the floor that lets a body stay on a steep contact, or zero."""
    under_feet = ZERO if is_on_face(hit) else floor_under_feet(mover, scene)
    if under_feet != ZERO:
        return under_feet
    support, place = _floor_below_slope(mover, scene, hit.normal)
    is_wall = is_on_face(hit) and hit.normal.dot(mover.up) < _MAX_WALL_NORMAL_Z
    is_near = mover.horizontal(place - mover.position).length() <= _MAX_SLIP * mover.radius
    if may_slip and is_wall and is_near and support != ZERO:
        mover.position = place
    return support


@jit
def is_on_face(hit: Contact) -> bool:
    return hit.normal.dot(hit.face_normal) > 1 - 1e-6


@jit
def floor_under_feet(mover: Mover, scene: Scene) -> Vec3:
    """The normal of walkable floor within a step below a body that hangs on an edge, or zero."""
    down = mover.up * -(mover.tuning.step_height + 2 * _RAY_LIFT)
    floor = scene.terrain.ray(mover.position + mover.up * _RAY_LIFT, down, end_of_tick(scene.time))
    return floor.normal if floor.found and mover.can_stand_on(floor.normal) else ZERO


@jit
def _floor_below_slope(mover: Mover, scene: Scene, normal: Vec3) -> tuple[Vec3, Point]:
    """The normal of the floor that would stop a slip down a steep contact within a step, or zero; and where."""
    planes = local(ContactPlanes())
    place = mover.position
    drop = mover.tuning.step_height + _RAY_LIFT
    planes.add(normal)
    for _ in range(3):
        direction = planes.deflect(-mover.up)
        slip = direction * (drop / max(direction.length_squared(), 1e-3))
        hit = probe(mover, scene, place, slip, MoveOperation.FIND_FLOOR)
        if not hit.found:
            break
        place += slip * hit.fraction
        drop *= 1 - hit.fraction
        planes.add(hit.normal)
        floor = supporting_normal(mover, planes)
        if floor != ZERO:
            return floor, place
    return ZERO, place


@jit(inline=False)
def leads_to_tread(mover: Mover, scene: Scene, hit: Contact, max_rise: f32) -> bool:
    """Whether there is walkable floor just past a steep contact, no more than `max_rise` above it.

    That tells the edge or the bevel of a step from the foot of a steep slope.
    """
    inward = -mover.horizontal(hit.normal).normalized()
    walkable = mover.tuning.walkable
    widest_bevel = max_rise * walkable / math.sqrt(1 - walkable * walkable)
    for part in range(4):
        past = max(widest_bevel * f32(part) / 3, _EDGE_INSET)
        origin = hit.point + inward * past + mover.up * (max_rise + _RAY_LIFT)
        # Past a kerb with no thickness, the tread is the floor behind it.
        below = mover.tuning.step_height if part == 0 and not is_on_face(hit) else f32(0)
        tread = scene.terrain.ray(origin, mover.up * -(max_rise + below + 2 * _RAY_LIFT), end_of_tick(scene.time))
        if tread.found and mover.can_stand_on(tread.normal):
            return True
    return False
