"""Formations: the slots of each shape, and which member takes which.

Members keep their arrangement: the foremost take the front rank, and each rank is filled from side to side. So paths
seldom cross, and whoever is first to come goes furthest in.
"""

import math
from enum import StrEnum

from warband.kernel import Mut, Point, Span, Vec3, Vec3d, copy, f32, f64, heading, jit, native, struct, yaw_of

MIN_SPACING = 2.0  # radii of the widest body
DEFAULT_SPACING = 4.0  # likewise: a body can just pass between two others


class FormationShape(StrEnum):
    BLOCK = "block"
    LINE = "line"
    COLUMN = "column"
    WEDGE = "wedge"
    CIRCLE = "circle"


@struct
class Formation:
    shape: FormationShape
    centre: Point  # the mean of its slots
    spacing: f32
    yaw: f32  # NaN for the direction from its members to its centre


@struct
class FormationMember:
    position: Point
    yaw: f32
    number: int  # its own, and no other member's. It breaks ties
    sort_key: f32 = 0.0
    slot: Point = Point(0, 0, 0)  # at the height of the formation's centre


@jit(inline=False)
def assign_slots(formation: Formation, members: Mut[Span[FormationMember]]) -> f32:
    """Give each of one or more members a slot, and reorder them. Returns the yaw that the formation faces."""
    middle = mean_position(members)
    yaw = _default_yaw(formation, middle, members) if math.isnan(formation.yaw) else formation.yaw
    if formation.shape == FormationShape.CIRCLE:
        _assign_ring(formation, yaw, middle, members)
    else:
        _assign_ranks(formation, yaw, middle, members)
    return yaw


@native
def assign_formation(formation: Formation, members: Mut[Span[FormationMember]]) -> f32:
    return assign_slots(formation, members)


@jit
def mean_position(members: Span[FormationMember]) -> Point:
    total = Vec3d(0, 0, 0)
    for member in members:
        total += Vec3d(member.position.x, member.position.y, member.position.z)
    return Point(total.x / len(members), total.y / len(members), total.z / len(members))


@jit
def _default_yaw(formation: Formation, middle: Point, members: Span[FormationMember]) -> f32:
    """Members that are already there keep their mean facing, so that a repeated order does not turn them."""
    direction = (formation.centre - middle).flat()
    if direction.length() < formation.spacing:
        direction = Vec3(0, 0, 0)
        for member in members:
            direction += heading(member.yaw)
    return yaw_of(direction)


@jit
def _rank_size(shape: FormationShape, rank: int, count: int) -> int:
    """How many stand abreast in a full rank. The front one is 0."""
    if shape == FormationShape.BLOCK:
        return math.ceil(math.sqrt(count))
    if shape == FormationShape.WEDGE:
        return rank + 1
    return count if shape == FormationShape.LINE else 1


@jit
def _mean_rank(shape: FormationShape, count: int) -> f64:
    rank = placed = total = 0
    while placed < count:
        size = min(_rank_size(shape, rank, count), count - placed)
        total += rank * size
        placed += size
        rank += 1
    return total / count


@jit
def _assign_ranks(formation: Formation, yaw: f32, middle: Point, members: Mut[Span[FormationMember]]) -> None:
    count = len(members)
    forward = heading(yaw)
    left = Vec3(-forward.y, forward.x, 0)
    _sort_along(members, middle, -forward)
    mean_rank = _mean_rank(formation.shape, count)
    rank = first = 0
    while first < count:
        size = min(_rank_size(formation.shape, rank, count), count - first)
        _sort_along(members[first : first + size], middle, left)
        for file in range(size):
            offset = forward * f32(mean_rank - rank) + left * f32(file - (size - 1) / 2)
            members[first + file].slot = formation.centre + offset * formation.spacing
        first += size
        rank += 1


@jit
def _assign_ring(formation: Formation, yaw: f32, middle: Point, members: Mut[Span[FormationMember]]) -> None:
    """Members keep their order round their middle, from the slot that turns them least. One slot is in front."""
    count = len(members)
    step = 2 * math.pi / count
    radius = formation.spacing / (2 * heading(step / 2).y) if count > 1 else f32(0)
    for row in range(count):
        members[row].sort_key = yaw_of(members[row].position - middle)
    _sort(members)
    turn = Vec3(0, 0, 0)
    for row in range(count):
        turn += heading(members[row].sort_key - yaw - row * step)
    shift = round(yaw_of(turn) / step)
    for row in range(count):
        members[row].slot = formation.centre + heading(yaw + (row + shift) % count * step) * radius


@jit
def _sort_along(members: Mut[Span[FormationMember]], origin: Point, axis: Vec3) -> None:
    for row in range(len(members)):
        members[row].sort_key = (members[row].position - origin).dot(axis)
    _sort(members)


@jit(inline=False)
def _sort(members: Mut[Span[FormationMember]]) -> None:
    """Heapsort, which needs no memory."""
    for root in range(len(members) // 2 - 1, -1, -1):
        _sift_down(members, root, copy(members[root]))
    for end in range(len(members) - 1, 0, -1):
        last = copy(members[end])
        members[end] = copy(members[0])
        _sift_down(members[:end], 0, last)


@jit
def _sift_down(heap: Mut[Span[FormationMember]], hole: int, member: FormationMember) -> None:
    while (child := 2 * hole + 1) < len(heap):
        if child + 1 < len(heap) and _precedes(heap[child], heap[child + 1]):
            child += 1
        if not _precedes(member, heap[child]):
            break
        heap[hole] = copy(heap[child])
        hole = child
    heap[hole] = member


@jit
def _precedes(a: FormationMember, b: FormationMember) -> bool:
    return a.sort_key < b.sort_key or (a.sort_key == b.sort_key and a.number < b.number)
