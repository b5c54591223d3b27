"""Finding the floor: a downward sweep, with a closer look where it ends on an edge or a steep face."""

import math

from warband.components.movement import Deed, Floor
from warband.ecs import Mut, Point, Vec3, f32, jit, local
from warband.spatial import Contact
from warband.systems.movement.mover import STILL, Mover, Scene, end_of_tick, probe
from warband.systems.movement.sliding import Planes, advance, holds_up

_PAST_THE_EDGE = 0.005  # metres
_ABOVE = 0.001  # metres
_SETTLING = 0.1  # times the radius: how far aside a body slips from a leaning wall to reach the floor
_LEANING = 0.25  # the most upward part of such a wall's normal


@jit(inline=False)
def find_floor(mover: Mut[Mover], scene: Scene, reach: f32) -> bool:
    """Settle on walkable floor that is within `reach` below. If there is none, only `mover.floor` changes."""
    down = mover.up * -(reach + mover.tuning.floor_gap)
    hit = advance(mover, scene, down, Deed.FIND_FLOOR)
    start = mover.position - down * hit.fraction
    if not stand_on(mover, scene, hit, may_slip=True):
        mover.position = start
        mover.floor.distance = -down.dot(mover.up) * hit.fraction
    return mover.floor.walkable


@jit(inline=False)
def stand_on(mover: Mut[Mover], scene: Scene, hit: Contact, may_slip: bool) -> bool:
    """Take a surface that the body has come down on as its floor, and say whether that can be walked on."""
    normal, rise, gap = hit.normal, mover.height_of(hit.point) if hit.found else f32(0), mover.tuning.floor_gap
    if hit.found and hit.depth == 0 and not mover.can_stand_on(normal):
        support = _support(mover, scene, hit, may_slip)
        if support != STILL:
            normal, rise = support, f32(0) if is_on_face(hit) else rise  # a face that it leans on is no foothold
    walkable = mover.can_stand_on(normal)
    gap *= advance(mover, scene, mover.up * gap, Deed.FIND_FLOOR).fraction if walkable and gap > 0 else f32(0)
    mover.floor = Floor(hit.found, walkable, gap, normal, rise - gap, hit.triangle, hit.platform)
    return walkable


@jit
def _support(mover: Mut[Mover], scene: Scene, hit: Contact, may_slip: bool) -> Vec3:
    """The normal of the floor that lets a body stay on a steep contact, or zero."""
    under_feet = STILL if is_on_face(hit) else _floor_under_feet(mover, scene)
    if under_feet != STILL:
        return under_feet
    prop, place = _prop(mover, scene, hit.normal)
    is_wall = is_on_face(hit) and hit.normal.dot(mover.up) < _LEANING
    is_near = mover.level(place - mover.position).length() <= _SETTLING * mover.radius
    if may_slip and is_wall and is_near and prop != STILL:
        mover.position = place
    return prop


@jit
def is_on_face(hit: Contact) -> bool:
    return hit.normal.dot(hit.face_normal) > 1 - 1e-6


@jit
def _floor_under_feet(mover: Mover, scene: Scene) -> Vec3:
    """The normal of walkable floor within a step below a body that hangs on an edge, or zero."""
    down = mover.up * -(mover.tuning.step_height + 2 * _ABOVE)
    floor = scene.terrain.ray(mover.position + mover.up * _ABOVE, down, end_of_tick(scene))
    return floor.normal if floor.found and mover.can_stand_on(floor.normal) else STILL


@jit
def _prop(mover: Mover, scene: Scene, normal: Vec3) -> tuple[Vec3, Point]:
    """The floor that would stop a slip down a steep contact within a step's height, or zero; and where."""
    planes, place, drop = local(Planes()), mover.position, mover.tuning.step_height + _ABOVE
    planes.add(normal)
    for _ in range(3):
        way = planes.deflect(-mover.up)
        slip = way * (drop / max(way.length_squared(), 1e-3))
        hit = probe(mover, scene, place, slip, Deed.FIND_FLOOR)
        if not hit.found:
            break
        place, drop = place + slip * hit.fraction, drop * (1 - hit.fraction)
        planes.add(hit.normal)
        floor = holds_up(mover, planes)
        if floor != STILL:
            return floor, place
    return STILL, place


@jit(inline=False)
def leads_to_tread(mover: Mover, scene: Scene, hit: Contact, room: f32) -> bool:
    """Whether there is walkable floor just past a steep contact, no more than `room` above it.

    That tells the edge or the bevel of a step from the foot of a steep slope.
    """
    inward, walkable = -mover.level(hit.normal).normalized(), mover.tuning.walkable
    widest_bevel = room * walkable / math.sqrt(1 - walkable * walkable)
    for part in range(4):
        origin = hit.point + inward * max(widest_bevel * f32(part) / 3, _PAST_THE_EDGE) + mover.up * (room + _ABOVE)
        # Past a kerb with no thickness, the tread is the floor behind it.
        below = mover.tuning.step_height if part == 0 and not is_on_face(hit) else f32(0)
        tread = scene.terrain.ray(origin, mover.up * -(room + below + 2 * _ABOVE), end_of_tick(scene))
        if tread.found and mover.can_stand_on(tread.normal):
            return True
    return False
